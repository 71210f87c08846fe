"""Pictures of a classifier."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.plots.style import COLOURS, panels, styled
from seqrl_cli.tables.encoding import Column
from seqrl_cli.trainers.fit.figures import Values, effects_of, thinned

RESOLUTION = 150
MAX_POINTS = 2000
MAX_LABELLED = 20
MARKERS = "o^sDv"


@styled
def boundary_figure(
    values: Values, columns: list[Column], rows: Samples, classes: list[str]
) -> Figure | None:
    """The likeliest class over the two numbers that matter most, with the other inputs at their medians."""
    effects = [effect for effect in effects_of(values, columns, rows.x) if effect.column.kind != "category"]
    if len(effects) < 2:
        return None
    across, up = sorted(effects[:2], key=lambda effect: effect.first_term)
    shown = [across.first_term, up.first_term]
    low = rows.x[:, shown].min(axis=0)  # (2,)
    high = rows.x[:, shown].max(axis=0)  # (2,)
    a, b = np.meshgrid(*np.linspace(low, high, RESOLUTION).T)
    x = np.tile(np.median(rows.x, axis=0), (a.size, 1))
    x[:, shown] = np.column_stack([a.ravel(), b.ravel()])
    likeliest = values(x).argmax(axis=1).reshape(a.shape)

    figure, (axes,) = panels()
    colours = [COLOURS[k % len(COLOURS)] for k in range(len(classes))]
    limits = {"vmin": -0.5, "vmax": len(classes) - 0.5}
    axes.pcolormesh(a, b, likeliest, cmap=ListedColormap(colours), alpha=0.18, rasterized=True, **limits)  # type: ignore[arg-type]
    rows = thinned(rows, MAX_POINTS)
    for k, name in enumerate(classes):
        points = rows.x[rows.y[:, k] == 1][:, shown]
        axes.plot(
            *points.T, MARKERS[k % len(MARKERS)], color=colours[k], markersize=3, alpha=0.7, label=name[:30]
        )
    title = "The other inputs are at their medians" if len(columns) > 2 else ""
    axes.set(xlabel=across.column.terms[0], ylabel=up.column.terms[0], title=title)
    if len(classes) <= MAX_LABELLED:
        axes.legend()
    return figure


@styled
def confusion_figure(counts: Array, classes: list[str], method: str) -> Figure:
    figure, (axes,) = panels()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(image, label="share of the true class")
    axes.grid(False)
    axes.set(xlabel="predicted class", ylabel="true class", title=f"Rows, {method}")
    if len(classes) <= MAX_LABELLED:
        labels = [name[:20] for name in classes]
        slant = 45 if len(classes) > 4 else 0  # More labels than that would overlap.
        axes.set_xticks(range(len(classes)), labels, rotation=slant)
        axes.set_yticks(range(len(classes)), labels)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, f"{count:,.0f}", ha="center", va="center", color=colour, fontsize=8)
    return figure
