"""Which pictures a run has, and where they go."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from seqrl_cli.contract import SeqrlError, log
from seqrl_cli.plots.curves import Curves, learning_curves
from seqrl_cli.plots.style import save
from seqrl_cli.runner.run import Run
from seqrl_cli.store.directory import safe_name


def run_figures(run: Run) -> dict[str, Figure]:
    """The learning curves need only the run. The model's figures may need its data too."""
    curves = Curves(run.path.absolute().name, [run.metrics], run.record.baselines)
    figures = {"learning-curves": learning_curves([curves])} if curves.panels() else {}
    try:
        figures |= run.figures()
    except SeqrlError as error:
        if not figures:
            raise
        log.warning("drew the learning curves only: %s", error)
    return figures


def plot(runs: Sequence[Run], file_format: str, out: Path | None) -> list[Path]:
    if len(runs) == 1:
        if out is None:
            runs[0].directory.refuse_links()
        figures, out = run_figures(runs[0]), out or runs[0].directory.plots
    else:
        groups = [Curves(str(run.path), [run.metrics], {}) for run in runs]
        figures, out = {"learning-curves": learning_curves(groups)}, out or Path("plots")
    out.mkdir(parents=True, exist_ok=True)
    return [
        save(figure, out / f"{safe_name(name)}.{file_format}") for name, figure in figures.items()
    ]
