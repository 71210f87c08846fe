"""Inverse prediction: the x at which a calibration curve gives a measured y.

Its interval holds every x whose own prediction interval holds that y (Fieller's method).
"""

from collections.abc import Callable

import numpy as np

from seqrl_cli.least_squares.bases import Domain
from seqrl_cli.numerics.arrays import Array, Indices, Mask

GRID = 601  # Points at which the curve is tried. The ends of the data are among them.
BEYOND = 0.25  # Of the range of x, on each side.
HALVINGS = 45  # They take a cell of the grid down to rounding.
BLOCK_ROWS = 2000  # Each row needs an array as long as the grid.

Margins = Callable[[Array, Array | None], Array | None]


def invert(
    values: Callable[[Array], Array], margins: Margins, domain: Domain, y: Array, weights: Array | None
) -> tuple[dict[str, Array], np.ndarray]:
    """`pred`, and if there are intervals `lo` and `hi`; and why any row has none."""
    low, high = domain.low[0], domain.high[0]
    grid = low + (high - low) * np.linspace(-BEYOND, 1 + BEYOND, GRID)
    curve = values(grid[:, None])[:, 0]
    is_inside = (grid[1:] > low) & (grid[:-1] < high)  # (cells,)
    middles = values((grid[:-1, None] + grid[1:, None]) / 2)[:, 0]
    cells, reasons = _crossings(_own_branch(curve, middles, is_inside), is_inside, y)

    def miss(x: Array) -> Array:
        return values(x[:, None])[:, 0] - y

    rises = curve[cells + 1] > curve[cells]

    def is_before_crossing(x: Array) -> Mask:
        return (miss(x) <= 0) == rises

    estimate = _last_true(is_before_crossing, grid[cells], grid[cells + 1])
    if margins(grid[:1, None], None) is None:
        return {"pred": estimate}, reasons

    def is_plausible(x: Array) -> Mask:
        return abs(miss(x)) <= np.ravel(np.asarray(margins(x[:, None], weights)))

    ends = [_edge(is_plausible, estimate, sign * (high - low)) for sign in (-1, 1)]
    return {"pred": estimate, "lo": ends[0], "hi": ends[1]}, reasons


def _own_branch(curve: Array, middles: Array, is_inside: Mask) -> Array:
    """The curve with NaN beyond the first pole or turn on each side of the data."""
    is_steady = (middles - curve[:-1]) * (curve[1:] - middles) >= 0  # (cells,)
    first, last = np.flatnonzero(is_inside)[[0, -1]]
    slopes = np.sign(np.diff(curve))
    is_on_left = np.arange(len(slopes)) < first
    slope_at_edge = np.where(is_on_left, slopes[first], slopes[last])
    carries_on = is_steady & (slopes == slope_at_edge)
    breaks = np.flatnonzero(~carries_on & ~is_inside)
    start = breaks[breaks < first].max(initial=-1) + 1
    end = breaks[breaks > last].min(initial=len(slopes)) + 1
    branch = np.full(len(curve), np.nan)
    branch[start:end] = curve[start:end]
    return branch


def _crossings(curve: Array, is_inside: Mask, y: Array) -> tuple[Indices, np.ndarray]:
    """The cell of the grid in which the curve passes each y; and the reason, if not just one does."""
    cells = np.zeros(len(y), np.int64)
    reasons = np.full(len(y), "", object)
    for start in range(0, len(y), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        misses = curve - y[rows, None]  # (rows, GRID)
        upwards = (misses[:, :-1] <= 0) & (misses[:, 1:] > 0)  # (rows, cells)
        downwards = (misses[:, :-1] >= 0) & (misses[:, 1:] < 0)
        crosses = upwards | downwards
        # A curve may turn back beyond the data, and that is no rival to a crossing within it.
        has_one_inside = (crosses & is_inside).any(axis=1, keepdims=True)  # (rows, 1)
        crosses &= is_inside | ~has_one_inside
        cells[rows] = crosses.argmax(axis=1)
        counts = crosses.sum(axis=1)
        reasons[rows][counts > 1] = "the curve has this value at several places"
        reasons[rows][counts == 0] = "the curve does not reach this value near the data"
    reasons[np.isnan(y)] = "the value is missing"
    return cells, reasons


def _edge(is_plausible: Callable[[Array], Mask], start: Array, reach: float) -> Array:
    """Walk out in ever longer steps, until x is no longer plausible. If it always is, the edge is NaN."""
    inner = start.copy()
    outer = np.full(len(start), np.nan)
    for step in reach * 2.0 ** np.arange(-10, 3):  # From a thousandth of the data's range to four times it.
        is_open = np.isnan(outer)
        holds = is_plausible(start + step)
        outer[is_open & ~holds] = (start + step)[is_open & ~holds]
        inner[is_open & holds] = (start + step)[is_open & holds]
    return np.where(np.isnan(outer), np.nan, _last_true(is_plausible, inner, np.nan_to_num(outer)))


def _last_true(holds: Callable[[Array], Mask], inner: Array, outer: Array) -> Array:
    """Bisection, between points where it holds and points where it does not."""
    for _ in range(HALVINGS):
        middle = (inner + outer) / 2
        is_true = holds(middle)
        inner = np.where(is_true, middle, inner)
        outer = np.where(is_true, outer, middle)
    return inner
