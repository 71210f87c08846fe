"""Which pictures a run or a sweep has, and where they go."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from seqrl_cli.contract import InputError, Metrics, log
from seqrl_cli.plots.curves import Curves, learning_curves
from seqrl_cli.plots.settings import score_against
from seqrl_cli.plots.style import save
from seqrl_cli.runner.run import Run
from seqrl_cli.store.directory import RunDirectory, safe_name
from seqrl_cli.sweeps.groups import Group, group_runs, runs_in, world_of
from seqrl_cli.sweeps.statistics import compare, main_scores

MAX_CURVES = 14


def plot(paths: Sequence[Path], file_format: str, out: Path | None) -> list[Path]:
    directories = runs_in(paths)
    groups = group_runs(directories)
    if out is None:
        home = RunDirectory(paths[0] if len(paths) == 1 else Path())
        if len(paths) == 1:
            home.refuse_links()
        if (out := home.plots).is_symlink():
            raise InputError(f"{out} is a link; choose a folder with --out")
    figures = _figures(groups)
    out.mkdir(parents=True, exist_ok=True)
    if file_format == "html":
        from seqrl_cli.plots.report import write_report

        title = ", ".join(path.absolute().name for path in paths[:5])
        return [write_report(_vacated(out / "report.html"), title, groups_shown(groups), figures)]
    return [
        save(figure, _vacated(out / f"{safe_name(name)}.{file_format}")) for name, figure in figures.items()
    ]


def _vacated(path: Path) -> Path:
    """Replace a link, rather than write through it."""
    path.unlink(missing_ok=True)
    return path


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
    return [row | {"first": group.first} for row, group in zip(compare(groups), groups, strict=True)]


def _figures(groups: list[Group]) -> dict[str, Figure]:
    """The learning curves need only the runs. A model's own figures may need its data too."""
    curves = curves_of(groups)
    figures = {"learning-curves": learning_curves(curves)} if any(each.panels() for each in curves) else {}
    if len(groups) == len(groups[0].runs) == 1:
        try:
            return figures | Run(next(iter(groups[0].runs)).path).figures()
        except Exception as error:
            if not figures:
                raise
            log.warning("drew the learning curves only: %s", error)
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
