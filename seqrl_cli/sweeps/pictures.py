"""Which pictures a run or a sweep has, and where they go."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from seqrl_cli.contract import InputError, Metrics, log, suggestion
from seqrl_cli.plots.curves import Curves, learning_curves
from seqrl_cli.plots.scores import final_scores
from seqrl_cli.plots.settings import score_against
from seqrl_cli.plots.style import DOTS_PER_INCH, render
from seqrl_cli.runner.outputs import refuse_sources
from seqrl_cli.runner.run import Run
from seqrl_cli.store.directory import RunDirectory, safe_name
from seqrl_cli.store.files import write_whole
from seqrl_cli.sweeps.groups import Group, group_runs, in_common, is_one_run, labelled, runs_in, world_of
from seqrl_cli.sweeps.statistics import by_validation, compare, validation_scores

MAX_CURVES = 14  # Seven colours, each solid and dashed.
MAX_SETTINGS = 10  # Each has a figure of its own.
MOST_INCHES = 50  # A larger size is taken to be in pixels.


@dataclass(frozen=True)
class Choices:
    """What the user asked to see."""

    series: Sequence[str] = ()
    metrics: Sequence[str] = ()
    labels: Sequence[str] = ()
    size: str | None = None

    def inches(self) -> tuple[float, float] | None:
        if self.size is None:
            return None
        found = re.fullmatch(r"(\d+\.?\d*)[xX×](\d+\.?\d*)", self.size)
        if found:
            width, height = map(float, found.groups())
            if min(width, height) > MOST_INCHES:
                width /= DOTS_PER_INCH
                height /= DOTS_PER_INCH
            if 1 <= width <= MOST_INCHES and 1 <= height <= MOST_INCHES:
                return width, height
        raise InputError(f"--size {self.size}: give inches, as in 6x4, or pixels, as in 800x600")


USUAL = Choices()


def plot(paths: Sequence[Path], file_format: str, out: Path | None, choices: Choices = USUAL) -> list[Path]:
    groups = labelled(group_runs(runs_in(paths)), choices.labels)
    folder = out or _own_folder(paths)
    title = ", ".join(path.absolute().name for path in paths[:5])
    files = {folder / name: content for name, content in _files(title, groups, file_format, choices).items()}
    runs = {run: record for group in groups for run, record in group.runs.items()}
    for file in files:
        refuse_sources(file, runs)
    folder.mkdir(parents=True, exist_ok=True)
    for file, content in files.items():
        write_whole(file, [content])
    return list(files)


def _own_folder(paths: Sequence[Path]) -> Path:
    if len(paths) == 1:
        home = RunDirectory(paths[0])
        home.refuse_links()
    else:
        home = RunDirectory(Path())
    if home.plots.is_symlink():
        raise InputError(f"{home.plots} is a link; choose a folder with --out")
    return home.plots


def _files(title: str, groups: list[Group], file_format: str, choices: Choices) -> dict[str, bytes]:
    """The content of each file, by name."""
    inches = choices.inches()
    figures = _figures(groups, choices)
    if inches:
        for figure in figures.values():
            figure.set_size_inches(inches)
    if file_format == "html":
        from seqrl_cli.plots.report import report
        from seqrl_cli.sweeps.report_content import content

        return {"report.html": report(title, figures, **content(groups))}
    return {f"{safe_name(name)}.{file_format}": render(each, file_format) for name, each in figures.items()}


def as_text(paths: Sequence[Path], width: int, height: int, choices: Choices = USUAL) -> list[str]:
    from seqrl_cli.plots.terminal import text_curves

    groups = labelled(group_runs(runs_in(paths)), choices.labels)
    return list(text_curves(curves_of(groups, choices.metrics), width, height))


def curves_of(groups: list[Group], metrics: Sequence[str]) -> list[Curves]:
    if len(groups) > MAX_CURVES:
        log.warning(f"drawing the curves of the {MAX_CURVES} best on validation, of {len(groups):,} groups")
        rows = [row | {"place": place} for place, row in enumerate(compare(groups))]
        groups = [groups[row["place"]] for row in by_validation(rows)[:MAX_CURVES]]
    curves = [
        Curves(group.label, [_rows(run) for run in group.runs], group.first.baselines, metrics)
        for group in groups
    ]
    known = dict.fromkeys(name for each in curves for rows in each.runs for row in rows for name in row)
    for metric in metrics:
        if not any(metric in (name, name.rpartition("/")[2]) for name in known):
            raise InputError(f"--metric: there is no {metric!r}; {suggestion(metric, known)}")
    return curves


def _rows(run: RunDirectory) -> list[Metrics]:
    try:
        return run.metrics()
    except InputError as error:
        log.warning("%s", error)
        return []


def _figures(groups: list[Group], choices: Choices) -> dict[str, Figure]:
    """The learning curves need only the runs. A model's own figures may need its data too."""
    curves = curves_of(groups, choices.metrics)
    has_curves = any(each.panels() for each in curves)
    figures = {"learning-curves": learning_curves(curves)} if has_curves or choices.metrics else {}
    if not is_one_run(groups):
        if choices.series:
            raise InputError("--series draws one run's forecasts; name a single run")
        figures = _final_scores(groups) | figures
        if not choices.metrics:
            figures |= scores_by_setting(groups)
    elif choices.series or not choices.metrics:
        try:
            figures = Run(groups[0].first_directory.path).figures(choices.series) | figures
        except Exception as error:
            if choices.series or not figures:
                raise
            log.warning("drew the learning curves only: %s", error)
    if not figures:
        raise InputError("there is nothing to draw yet")
    return figures


def _final_scores(groups: list[Group]) -> dict[str, Figure]:
    rows = [row for row in by_validation(compare(groups)) if row["scores"]]
    rows = [row for row in rows if row["score"] == rows[0]["score"]]
    return {"final-scores": final_scores(rows)} if rows else {}


def scores_by_setting(groups: list[Group]) -> dict[str, Figure]:
    first_runs = [group.finished[0] for group in groups if group.finished]
    validated = [record for record in first_runs if record.validation]
    if not validated:
        return {}
    score = next(iter(validated[0].validation))
    groups = [group for group in groups if not group.finished or score in group.finished[0].validation]
    worlds: dict[str, list[Group]] = {}
    for group in groups:
        worlds.setdefault(world_of(group.first), []).append(group)
    if len(worlds) == 1:
        lines = {"": groups}
    else:
        lines = {_shared_label(members): members for members in worlds.values()}
    unscored = sum(len(group.runs) - len(validation_scores(group)) for group in groups)
    figures = {}
    for key in list(groups[0].settings)[:MAX_SETTINGS] or ["group"]:
        points = {
            label: [(group.settings.get(key, group.label), validation_scores(group)) for group in members]
            for label, members in lines.items()
        }
        figures[f"score-by-{key}"] = score_against(key, score, points, unscored)
    return figures


def _shared_label(groups: list[Group]) -> str:
    shared = in_common([group.settings for group in groups])
    return Group(shared, groups[0].runs).label
