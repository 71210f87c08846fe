"""How large the errors are: by the steps ahead, by the time of the season, and on special days."""

import numpy as np
from scipy.special import stdtrit

from seqrl_cli.numerics.arrays import Array, Indices, Mask

PRIOR_ERRORS = 4.0  # Errors are taken to be bell-shaped and even, until about so many show otherwise.
OPTIMISM = 2.5  # The errors also chose the smoothers, so new ones are larger, by about so many of them.


def by_step(errors: Array, weights: Array) -> Array:
    """The mean size at each step ahead. It rises steadily, and as a random walk's where none is known."""
    is_known = ~np.isnan(errors)  # (origins, horizon)
    counts = weights @ is_known  # (horizon,)
    totals = weights @ np.where(is_known, abs(errors), 0)
    steps = np.arange(1, errors.shape[1] + 1)
    if not counts.any():
        return np.zeros(len(steps))
    known = np.flatnonzero(counts > 0.4 * counts.max())
    sizes = totals[known] / counts[known]
    beyond = np.maximum(steps / steps[known[-1]], 1)
    return np.interp(steps, steps[known], rising(sizes)) * np.sqrt(beyond)


def rising(sizes: Array) -> Array:
    """A curve through them that never falls, along the first axis. It is steadier than they are."""
    highest_so_far = np.maximum.accumulate(sizes)
    lowest_to_come = np.minimum.accumulate(sizes[::-1])[::-1]
    return (highest_so_far + lowest_to_come) / 2


def by_kind(sizes: Array, rows: Indices, kinds: Indices) -> Array:
    """For every row, its kind's errors beside all errors. `sizes` were met on `rows`, and average 1."""
    kind_count = kinds.max() + 1
    totals = np.bincount(kinds[rows], sizes, kind_count)
    counts = np.bincount(kinds[rows], minlength=kind_count)
    distinct_rows = np.flatnonzero(np.bincount(rows))
    occasions = np.bincount(kinds[distinct_rows], minlength=kind_count)
    ratios = totals / np.maximum(counts, 1)
    # The scatter between kinds, less what chance would give, says how far to believe it.
    noise = 0.6 / np.maximum(occasions, 1)  # An absolute error's variance is about 0.6 of its squared mean.
    between = max(float(np.mean(((ratios - 1) ** 2 - noise)[counts > 0])), 0.0)
    trust = between / (between + noise) * (counts > 0)
    return np.maximum(1 + trust * (ratios - 1), 0.05)[kinds]


def unusual_rows(inputs: Array, past: int) -> Mask:
    """(rows, inputs): where an input that mostly has one value has another, as a promotion does."""
    if not inputs.shape[1]:
        return inputs.astype(bool)
    is_usual = inputs == np.median(inputs[:past], axis=0)
    return ~is_usual & (is_usual[:past].mean(axis=0) > 0.5)


def quantiles_of(scaled_errors: Array, independent: float, levels: Array) -> Array:
    """For errors of mean size 1. A few of them lean one way by chance, and understate the rest."""
    bell = stdtrit(4 + independent, levels) * np.sqrt(np.pi / 2)
    if not scaled_errors.size:
        return bell
    in_order = np.sort(scaled_errors)
    ranks = np.linspace(0, 1, len(in_order))
    own = np.interp(levels, ranks, in_order)  # (levels,)
    opposite = np.interp(1 - levels, ranks, in_order)
    mirrored = (own - opposite) / 2
    trust_shape = independent / (independent + PRIOR_ERRORS)
    trust_lean = independent / (independent + 15 * PRIOR_ERRORS)
    shape = trust_shape * mirrored + (1 - trust_shape) * bell
    return shape * (1 + OPTIMISM / (independent + 1)) + trust_lean * (own - mirrored)
