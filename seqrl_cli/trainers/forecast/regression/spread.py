"""How large the errors are: by the steps ahead, by the time of the season, and on special days."""

import numpy as np
from scipy.special import stdtrit

from seqrl_cli.numerics.arrays import Array, Indices, Mask

PRIOR_ERRORS = 4.0  # Errors are taken to be bell-shaped and even, until about so many show otherwise.
PRIOR_ERRORS_FOR_LEAN = 60.0  # It takes so many to half believe that they lean to one side.
OPTIMISM = 2.5  # The errors also chose the smoothers, so new ones are larger, by about so many of them.
WELL_MEASURED = 0.4  # The weight of errors that a step needs, beside the step with the most.
LEAST_FACTOR = 0.05  # No kind of row gets a band narrower than this share of the usual one.
FEWEST_DEGREES = 4  # Of freedom, for Student's t. With fewer, its tails are very heavy.
BELL_VARIANCE = np.pi / 2  # Of normal errors whose mean size is 1.
SIZE_VARIANCE = 0.6  # Of those errors' sizes: about π/2 - 1.


def by_step(errors: Array, weights: Array) -> Array:
    """The mean size at each step ahead. It rises steadily, and as a random walk's where none is known."""
    is_known = ~np.isnan(errors)  # (origins, horizon)
    counts = weights @ is_known  # (horizon,)
    totals = weights @ np.where(is_known, abs(errors), 0)
    steps = np.arange(1, errors.shape[1] + 1)
    if not counts.any():
        return np.zeros(len(steps))
    is_measured = counts > WELL_MEASURED * counts.max()
    measured_steps = steps[is_measured]
    sizes = totals[is_measured] / counts[is_measured]
    curve = np.interp(steps, measured_steps, rising(sizes))  # (horizon,), flat after the last measured.
    beyond = np.maximum(steps / measured_steps[-1], 1)
    return curve * np.sqrt(beyond)


def rising(sizes: Array) -> Array:
    """A curve through them that never falls, along the first axis. It is steadier than they are."""
    highest_so_far = np.maximum.accumulate(sizes)
    lowest_to_come = np.minimum.accumulate(sizes[::-1])[::-1]
    return (highest_so_far + lowest_to_come) / 2


def by_kind(sizes: Array, rows: Indices, kinds: Indices) -> Array:
    """For every row, its kind's errors beside all errors. `sizes` were met on `rows`, and average 1."""
    kind_count = kinds.max() + 1
    totals = np.bincount(kinds[rows], sizes, kind_count)  # (kinds,)
    counts = np.bincount(kinds[rows], minlength=kind_count)
    was_met = counts > 0
    ratios = totals / np.maximum(counts, 1)

    # Several origins forecast each row, but it is one occasion.
    distinct_rows = np.flatnonzero(np.bincount(rows))
    occasions = np.bincount(kinds[distinct_rows], minlength=kind_count)
    # The scatter between kinds, less what chance would give, says how far to believe it.
    noise = SIZE_VARIANCE / np.maximum(occasions, 1)
    beyond_chance = (ratios - 1) ** 2 - noise
    between = max(float(beyond_chance[was_met].mean()), 0.0)
    trust = between / (between + noise) * was_met
    factors = np.maximum(1 + trust * (ratios - 1), LEAST_FACTOR)  # (kinds,)
    return factors[kinds]


def unusual_rows(inputs: Array, past: int) -> Mask:
    """(rows, inputs): where an input that mostly has one value has another, as a promotion does."""
    if not inputs.shape[1]:
        return inputs.astype(bool)
    is_usual = inputs == np.median(inputs[:past], axis=0)
    mostly_has_one_value = is_usual[:past].mean(axis=0) > 0.5  # (inputs,)
    return ~is_usual & mostly_has_one_value


def quantiles_of(scaled_errors: Array, independent: float, levels: Array) -> Array:
    """For errors of mean size 1. A few of them lean one way by chance, and understate the rest."""
    student = stdtrit(FEWEST_DEGREES + independent, levels)  # (levels,): quantiles of Student's t.
    bell = student * np.sqrt(BELL_VARIANCE)
    if not scaled_errors.size:
        return bell
    in_order = np.sort(scaled_errors)
    ranks = np.linspace(0, 1, len(in_order))
    own = np.interp(levels, ranks, in_order)  # (levels,)
    opposite = np.interp(1 - levels, ranks, in_order)
    even = (own - opposite) / 2  # The same width on both sides of 0.
    lean = own - even

    trust_shape = independent / (independent + PRIOR_ERRORS)
    trust_lean = independent / (independent + PRIOR_ERRORS_FOR_LEAN)
    shape = trust_shape * even + (1 - trust_shape) * bell
    widening = 1 + OPTIMISM / (independent + 1)
    return shape * widening + trust_lean * lean
