"""Learning curves drawn in characters, for a shell with no display."""

from collections.abc import Iterator, Sequence

import plotext

from seqrl_cli.plots.curves import Curves, middle_and_band, panel_lines, panel_titles

MARKERS = "•+x*o#@"


def text_curves(groups: Sequence[Curves], width: int) -> Iterator[str]:
    """Lines differ by marker, and not by colour, so that they survive a pipe or a log."""
    figure = plotext.figure
    for title in panel_titles(groups):
        figure.clear()
        figure.plot_size(width, 14)
        lines = list(zip(panel_lines(groups, title), MARKERS, strict=False))
        for (_, runs), marker in lines:
            steps, values, _ = middle_and_band(runs)
            figure.draw(figure.signal(steps.tolist(), values.tolist(), marker=marker).lines())
        legend = "".join(f"  {marker} {label}\n" for (label, _), marker in lines)
        yield f"{title} against step\n{legend}{figure.build().string(colorless=True)}"
