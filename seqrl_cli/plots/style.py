"""The house style. Figures are made without pyplot, so no window or display is ever needed."""

import warnings
from collections.abc import Callable
from functools import wraps
from io import BytesIO
from typing import Any, Literal

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seqrl_cli.plots.text import make_drawable

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
BLUE, RED, GREEN = COLOURS[:3]
GREY = "#666666"
DOTS_PER_INCH = 120
DASHES = ["--", ":", "-."]

_STYLE: Any = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 6),
    "grid.color": "#E8E8E8",
    "font.size": 10,
    "axes.titlesize": 11,
    "legend.fontsize": 9,
    "legend.edgecolor": "none",
    "lines.linewidth": 1.5,
    "savefig.dpi": DOTS_PER_INCH,
    "text.parse_math": False,  # A user's "$" is a dollar sign.
    "date.converter": "concise",
    "svg.hashsalt": "seqrl",
}


def styled[**P, R](draw: Callable[P, R]) -> Callable[P, R]:
    """Draw in the house style, without changing the style of the caller's own plots."""

    @wraps(draw)
    def drawn(*args: P.args, **kwargs: P.kwargs) -> R:
        with matplotlib.rc_context(_STYLE):
            return draw(*args, **kwargs)

    return drawn


def panels(count: int = 1, columns: int = 2, projection: str | None = None) -> tuple[Figure, list[Axes]]:
    columns = min(count, columns)
    rows = -(-count // columns)
    size = (7.0, 4.4) if count == 1 else (5.2 * columns, 3.4 * rows)
    figure = Figure(figsize=size, layout="constrained")
    return figure, [
        figure.add_subplot(rows, columns, index + 1, projection=projection) for index in range(count)
    ]


def log_scale(axes: Axes, which: Literal["x", "y"] = "y") -> None:
    """Matplotlib's own labels for a logarithmic axis need the maths parser, which is off."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("{x:g}" if high < 6 * low else "")


@styled
def render(figure: Figure, file_format: str) -> bytes:
    make_drawable(figure)
    picture = BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(picture, format=file_format)
    return picture.getvalue()
