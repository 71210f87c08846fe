"""Learning curves drawn in characters, for a shell with no display."""

from collections.abc import Iterator, Sequence

import numpy as np
import plotext

from seqrl_cli.plots.curves import Curves, middle_and_band, panel_lines, panel_titles, wants_log_scale

MARKERS = "•+x*o#@"


def text_curves(groups: Sequence[Curves], width: int) -> Iterator[str]:
    """Lines differ by marker, and not by colour, so that they survive a pipe or a log."""
    figure = plotext.figure
    for title in panel_titles(groups):
        figure.clear()
        figure.plot_size(width, 14)
        lines = [(label, *middle_and_band(runs)[:2]) for label, runs in panel_lines(groups, title)]
        every = np.concatenate([values for *_, values in lines])
        is_log, legend = wants_log_scale(title, every.min(), every.max()), ""
        for (label, steps, values), marker in zip(lines, MARKERS, strict=False):
            shown = np.log10(values) if is_log else values
            figure.draw(figure.signal(steps.tolist(), shown.tolist(), marker=marker).lines())
            legend += f"  {marker} {label}\n"
        if len(lines) > len(MARKERS):
            legend += f"  and {len(lines) - len(MARKERS)} more, not drawn\n"
        heading = f"{'log10 of ' * is_log}{title} against step"
        yield f"{heading}\n{legend}{figure.build().string(colorless=True)}"
