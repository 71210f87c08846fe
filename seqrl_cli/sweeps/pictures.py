"""Which pictures a run or a sweep has, and where they go."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from seqrl_cli.contract import InputError, Metrics, log
from seqrl_cli.plots.curves import Curves, learning_curves
from seqrl_cli.plots.settings import score_against
from seqrl_cli.plots.style import render
from seqrl_cli.runner.outputs import refuse_sources
from seqrl_cli.runner.run import Run
from seqrl_cli.store.directory import RunDirectory, safe_name
from seqrl_cli.store.files import write_whole
from seqrl_cli.sweeps.groups import Group, group_runs, runs_in, world_of
from seqrl_cli.sweeps.statistics import compare, main_scores

MAX_CURVES = 14


@dataclass(frozen=True)
class Choices:
    """What the user asked to see."""

    series: Sequence[str] = ()


USUAL = Choices()


def plot(paths: Sequence[Path], file_format: str, out: Path | None, choices: Choices = USUAL) -> list[Path]:
    groups = group_runs(runs_in(paths))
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
    home = RunDirectory(paths[0] if len(paths) == 1 else Path())
    if len(paths) == 1:
        home.refuse_links()
    if home.plots.is_symlink():
        raise InputError(f"{home.plots} is a link; choose a folder with --out")
    return home.plots


def _files(title: str, groups: list[Group], file_format: str, choices: Choices) -> dict[str, bytes]:
    """The content of each file, by name."""
    figures = _figures(groups, choices)
    if file_format == "html":
        from seqrl_cli.plots.report import report

        return {"report.html": report(title, groups_shown(groups), figures)}
    return {f"{safe_name(name)}.{file_format}": render(each, file_format) for name, each in figures.items()}


def as_text(paths: Sequence[Path], width: int) -> list[str]:
    from seqrl_cli.plots.terminal import text_curves

    return list(text_curves(curves_of(group_runs(runs_in(paths))), width))


def curves_of(groups: list[Group]) -> list[Curves]:
    if len(groups) > MAX_CURVES:
        log.warning(f"drawing the curves of the first {MAX_CURVES} of {len(groups):,} groups")
    return [
        Curves(group.label, [_rows(run) for run in group.runs], group.first.baselines)
        for group in groups[:MAX_CURVES]
    ]


def _rows(run: RunDirectory) -> list[Metrics]:
    try:
        return run.metrics()
    except InputError as error:
        log.warning("%s", error)
        return []


def groups_shown(groups: list[Group]) -> list[dict[str, object]]:
    """What the report says of each group."""
    shown = []
    for row, group in zip(compare(groups), groups, strict=True):
        counts = Counter(warning for record in group.runs.values() for warning in record.warnings)
        shown.append(row | {"first": group.first, "warning_counts": counts, "run_count": len(group.runs)})
    return shown


def _figures(groups: list[Group], choices: Choices) -> dict[str, Figure]:
    """The learning curves need only the runs. A model's own figures may need its data too."""
    curves = curves_of(groups)
    figures = {"learning-curves": learning_curves(curves)} if any(each.panels() for each in curves) else {}
    if len(groups) == len(groups[0].runs) == 1:
        try:
            return figures | Run(next(iter(groups[0].runs)).path).figures(choices.series)
        except Exception as error:
            if choices.series or not figures:
                raise
            log.warning("drew the learning curves only: %s", error)
    elif choices.series:
        raise InputError("--series draws one run's forecasts; name a single run")
    else:
        figures |= scores_by_setting(groups)
    if not figures:
        raise InputError("there is nothing to draw yet")
    return figures


def scores_by_setting(groups: list[Group]) -> dict[str, Figure]:
    if not (names := [next(iter(group.finished[0].scores)) for group in groups if group.finished]):
        return {}
    groups = [group for group in groups if not group.finished or names[0] in group.finished[0].scores]
    worlds: dict[str, list[Group]] = {}
    for group in groups:
        worlds.setdefault(world_of(group.first), []).append(group)
    lines = {_shared_label(members) * (len(worlds) > 1): members for members in worlds.values()}
    unscored = sum(len(group.runs) - len(main_scores(group)) for group in groups)
    figures = {}
    for key in list(groups[0].settings)[:10] or ["group"]:
        points = {
            label: [(group.settings.get(key, group.label), main_scores(group)) for group in members]
            for label, members in lines.items()
        }
        figures[f"score-by-{key}"] = score_against(key, names[0], points, unscored)
    return figures


def _shared_label(groups: list[Group]) -> str:
    shared = {k: v for k, v in groups[0].settings.items() if all(g.settings.get(k) == v for g in groups)}
    return Group(shared, groups[0].runs).label
