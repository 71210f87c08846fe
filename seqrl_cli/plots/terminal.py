"""Learning curves drawn in characters, for a shell with no display."""

import textwrap
from collections.abc import Iterator, Sequence

import numpy as np
import plotext

from seqrl_cli.numerics.arrays import Array
from seqrl_cli.plots.curves import Curves, middle_and_band, panel_lines, panel_titles, wants_log_scale

MARKERS = "•+x*o#@"
LEAST_ROWS, MOST_ROWS = 8, 14


def text_curves(groups: Sequence[Curves], width: int, height: int) -> Iterator[str]:
    """As many panels as fit the screen, with the main score first."""
    titles = panel_titles(groups)
    room = height - 2  # For the prompt, and a last line that names the others.
    for place, title in enumerate(titles):
        lines = [(label, *middle_and_band(runs)[:2]) for label, runs in panel_lines(groups, title)]
        panel = _panel(title, lines, width, room)
        room -= panel.count("\n") + 1
        if place and room < 0:
            yield textwrap.shorten(f"Not shown (see --metric): {', '.join(titles[place:])}", max(width, 30))
            return
        yield panel


def _panel(title: str, lines: list[tuple[str, Array, Array]], width: int, room: int) -> str:
    """Lines differ by marker, and not by colour, so that they survive a pipe or a log."""
    every = np.concatenate([values for *_, values in lines])
    is_log = wants_log_scale(title, every.min(), every.max())
    text = [f"log10 of {title} against step" if is_log else f"{title} against step"]
    text += [f"  {marker} {line[0]}" for line, marker in zip(lines, MARKERS, strict=False)]
    if len(lines) > len(MARKERS):
        text.append(f"  and {len(lines) - len(MARKERS)} more, not drawn")
    figure = plotext.figure
    figure.clear()
    figure.plot_size(width, int(np.clip(room - len(text), LEAST_ROWS, MOST_ROWS)))
    for (_, steps, values), marker in zip(lines, MARKERS, strict=False):
        shown = np.log10(values) if is_log else values
        figure.draw(figure.signal(steps.tolist(), shown.tolist(), marker=marker).lines())
    text += figure.build().string(colorless=True).splitlines()
    return "\n".join(line[:width] for line in text)
