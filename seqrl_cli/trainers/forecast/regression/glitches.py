"""A glitch is one value far from all its neighbours. Two in a row are taken for a change of level."""

import numpy as np

from seqrl_cli.numerics.arrays import Array, Mask

FAR = 3.0  # Times the size of a large but usual change.
FEWEST_CHANGES = 5  # So that a glitch's own two changes do not count as usual.
AROUND_A_BREAK = 7  # Values that show the level on each side.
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

    beside = np.pad(observed, 1, mode="reflect")
    lowest = np.minimum(beside[:-2], beside[2:])
    highest = np.maximum(beside[:-2], beside[2:])
    for period in periods:
        slack = (0,) if period % 1 == 0 else (-1, 0, 1)
        for lag in {sign * (round(period) + extra) for sign in (-1, 1) for extra in slack} - {0}:
            inside = (seen + lag >= 0) & (seen + lag < len(values))
            others = np.where(inside, values.take(seen + lag, mode="clip"), np.nan)
            lowest, highest = np.fmin(lowest, others), np.fmax(highest, others)
    found[seen] = (observed > highest + limit) | (observed < lowest - limit)
    return found


def _largest_usual_change(observed: Array) -> float:
    changes = np.sort(abs(np.diff(observed)))
    largest_fiftieth = int(np.count_nonzero(changes)) // 50
    large_change = changes[-max(FEWEST_CHANGES, largest_fiftieth)]
    limit = FAR * max(large_change, 1e-6 * np.median(abs(observed)))
    if 2 * np.count_nonzero(observed) < len(observed):
        return SPARSE_ALLOWANCE * limit or np.inf
    return limit


def last_break(level: Array) -> tuple[int, float]:
    """The first row after the latest leap from which the level has not come back, and its size."""
    seen = np.flatnonzero(~np.isnan(level))
    observed = level[seen]
    if len(seen) < 2 * FEWEST_CHANGES:
        return 0, 0.0
    leaps = np.flatnonzero(abs(np.diff(observed)) > _largest_usual_change(observed)) + 1
    if not leaps.size or leaps[-1] == len(observed) - 1:
        return 0, 0.0
    before, after = np.split(observed, [leaps[-1]])
    old = np.median(before[-AROUND_A_BREAK:])
    new = np.median(after[:AROUND_A_BREAK])
    was_steady = (abs(before[-AROUND_A_BREAK:] - old) < abs(new - old) / 2).all()
    has_lasted = (abs(after - new) < abs(after - old)).all()
    if not (was_steady and has_lasted):
        return 0, 0.0
    return int(seen[leaps[-1]]), float(new - old)
