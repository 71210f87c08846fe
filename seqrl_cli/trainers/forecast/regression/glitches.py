"""A glitch is a value far from all its neighbours, or two or three after which the series returns."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seqrl_cli.numerics.arrays import Array, Indices, Mask

FAR = 3.0  # Times the size of a large but usual change.
ROUNDING = 1e-6  # Beside the values' size, a smaller change is as good as none.
FEWEST_CHANGES = 5  # So that a glitch's own two changes do not count as usual.
RARE = 50  # In a long series, the largest change in so many still counts as usual.
AROUND_A_BREAK = 7  # Values that show the level on each side.
LONGEST_GLITCH = 3
FEWEST_SALES = 10  # Where most values are 0, fewer than this do not show what is usual.
SPARSE_ALLOWANCE = 5.0  # Where most values are 0, each of the others stands out.


def glitches(values: Array, periods: list[float]) -> Mask:
    """The neighbours of a value are those beside it, and those a whole period away."""
    seen = np.flatnonzero(~np.isnan(values))
    found = np.zeros(len(values), bool)
    if len(seen) < 2 * FEWEST_CHANGES:
        return found
    observed = values[seen]
    limit = _largest_usual_change(observed)
    if abs(np.diff(observed)).max() <= limit:
        return found

    lowest, highest = _range_a_period_away(values, seen, periods)
    lowered = observed - limit
    raised = observed + limit
    # Where nothing lies a period away, the range is NaN, and these comparisons are false.
    is_high_as_usual = lowered <= highest
    is_low_as_usual = raised >= lowest
    is_high = _leads_its_sides(lowered, observed) & ~is_high_as_usual
    is_low = _leads_its_sides(-raised, -observed) & ~is_low_as_usual
    found[seen] = is_high | is_low
    return found


def _range_a_period_away(values: Array, rows: Indices, periods: list[float]) -> tuple[Array, Array]:
    """For each of the rows: the lowest and the highest of the values one period before and after it."""
    lags = set()
    for period in periods:
        slack = (0,) if period % 1 == 0 else (-1, 0, 1)  # A fractional period falls between rows.
        for extra in slack:
            lag = round(period) + extra
            lags |= {-lag, lag}
    lowest, highest = np.full((2, len(rows)), np.nan)
    for lag in lags - {0}:
        inside = (rows + lag >= 0) & (rows + lag < len(values))
        others = np.where(inside, values.take(rows + lag, mode="clip"), np.nan)
        lowest = np.fmin(lowest, others)
        highest = np.fmax(highest, others)
    return lowest, highest


def _leads_its_sides(lowered: Array, observed: Array) -> Mask:
    """Whether each value is in a short run that, even so lowered, stays above the values beside it."""
    found = np.zeros(len(observed), bool)
    for length in range(1, LONGEST_GLITCH + 1):
        least = sliding_window_view(lowered[1:-1], length).min(axis=1)  # (runs,)
        sides = np.maximum(observed[: -length - 1], observed[length + 1 :])
        starts = 1 + np.flatnonzero(least > sides)
        found[starts[:, None] + np.arange(length)] = True
    # At an end there is one side only, and two in a row may be a new level.
    found[0] = lowered[0] > observed[1:3].max()
    found[-1] = lowered[-1] > observed[-3:-1].max()
    return found


def wild_values(column: Array) -> Mask:
    """For an input: values far beyond the range of all but its two highest and two lowest."""
    observed = np.sort(column[~np.isnan(column)])
    if len(observed) < 4 * FEWEST_CHANGES or observed[2] == observed[-3]:
        return np.zeros(len(column), bool)
    low, high = observed[2], observed[-3]
    reach = FAR * (high - low)
    return (column < low - reach) | (column > high + reach)


def _largest_usual_change(observed: Array) -> float:
    changes = np.sort(abs(np.diff(observed)))
    rare_changes = int(np.count_nonzero(changes)) // RARE
    large_change = changes[-max(FEWEST_CHANGES, rare_changes)]
    middle_size = np.sort(abs(observed))[len(observed) // 2]
    limit = FAR * max(large_change, ROUNDING * middle_size)
    sales = np.count_nonzero(observed)
    is_mostly_zero = 2 * sales < len(observed)
    if not is_mostly_zero:
        return limit
    return SPARSE_ALLOWANCE * limit if sales >= FEWEST_SALES else np.inf


def last_break(level: Array) -> tuple[int, float, float]:
    """The first row after the latest leap from which the level has not come back; and the two levels."""
    seen = np.flatnonzero(~np.isnan(level))
    observed = level[seen]
    if len(seen) < 2 * FEWEST_CHANGES:
        return 0, 0.0, 0.0
    leaps = np.flatnonzero(abs(np.diff(observed)) > _largest_usual_change(observed)) + 1
    if not leaps.size or leaps[-1] == len(observed) - 1:
        return 0, 0.0, 0.0
    before, after = np.split(observed, [leaps[-1]])
    old = np.median(before[-AROUND_A_BREAK:])
    new = np.median(after[:AROUND_A_BREAK])
    was_steady = (abs(before[-AROUND_A_BREAK:] - old) < abs(new - old) / 2).all()
    has_lasted = (abs(after - new) < abs(after - old)).all()
    if not (was_steady and has_lasted):
        return 0, 0.0, 0.0
    return int(seen[leaps[-1]]), float(old), float(new)
