"""A cycle's effect at each of its phases, from tables with a row for each turn of the cycle.

`totals` holds the weighted sums of the values, and `counts` the sums of their weights. Both are
(turns, phases), and their last column is for the rows that have no phase.

Each estimate comes in two forms. One is for the future. The other is for the past, as (turns, phases),
and leaves each turn out of its own estimate.
"""

import numpy as np

from seqrl_cli.numerics.arrays import Array
from seqrl_cli.numerics.compiled import kernel

FEW_PHASES = 20  # Weekdays and months are too unlike their neighbours to be pooled.
BLURS = (0.008, 0.02, 0.05)  # Shares of a cycle over which neighbouring phases may be pooled.
NARROWEST_BLUR = 0.4  # Phases. A narrower Gaussian barely reaches its neighbours.
BLUR_REACH = 4.0  # Deviations, beyond which a Gaussian is as good as 0.


def smooth_means(totals: Array, counts: Array) -> tuple[Array, Array]:
    """Blurred, and shrunk towards 0, by as much as best foresees each turn from the others."""
    best_gain = 0.0
    best = np.zeros(totals.shape[1]), np.zeros(totals.shape)
    for width in _blur_widths(totals.shape[1] - 1):
        means, from_others = _means(_blurred(totals, width), _blurred(counts, width))
        # With trust × from_others as the forecast, the squared error falls by `gain`.
        agreement = np.vdot(totals, from_others)
        size = np.vdot(counts * from_others, from_others)
        trust = min(max(agreement / (size + 1e-300), 0.0), 1.0)
        gain = 2 * trust * agreement - trust**2 * size
        if gain > best_gain:
            best_gain = gain
            best = trust * means, trust * from_others
    return best


def clear_means(totals: Array, counts: Array, evidence: float, fewest_repeats: int) -> tuple[Array, Array]:
    """Only means whose square is over `evidence` times their variance are kept."""
    means, from_others = _means(totals, counts)
    occurs = counts > 0
    repeats = occurs.sum(axis=0)  # (phases,)
    by_turn = totals / (counts + 1e-300)  # (turns, phases)
    squares = (occurs * (by_turn - means) ** 2).sum(axis=0)  # (phases,)
    freedom = np.maximum(repeats - 1, 0)
    own_noise = squares / np.maximum(freedom, 1)
    pooled_noise = squares.sum() / max(freedom.sum(), 1)  # A phase seen once or twice cannot show its own.
    variances = np.maximum(own_noise, pooled_noise) / np.maximum(repeats, 1)
    beyond_chance = np.maximum(means**2 - evidence * variances, 0)
    kept = beyond_chance / (means**2 + 1e-300) * (repeats >= fewest_repeats)
    return kept * means, kept * from_others


def _blur_widths(phase_count: int) -> list[float]:
    if phase_count <= FEW_PHASES:
        return [0.0]
    widths = [blur * phase_count for blur in BLURS]
    return [0.0] + [width for width in widths if width > NARROWEST_BLUR]


@kernel
def _means(totals: Array, counts: Array) -> tuple[Array, Array]:
    """Each phase's mean; and as (turns, phases), its mean over the other turns."""
    turns, phases = totals.shape
    total = np.zeros(phases)
    count = np.zeros(phases)
    for turn in range(turns):
        for phase in range(phases):
            total[phase] += totals[turn, phase]
            count[phase] += counts[turn, phase]
    floor = 1e-6 * count.max() + 1e-300  # So that a phase with no weight has a mean of 0.
    from_others = np.empty((turns, phases))
    for turn in range(turns):
        for phase in range(phases):
            their_total = total[phase] - totals[turn, phase]
            their_count = count[phase] - counts[turn, phase]
            from_others[turn, phase] = their_total / (their_count + floor)
    return total / (count + floor), from_others


@kernel
def _blurred(table: Array, width: float) -> Array:
    """Each phase becomes a Gaussian average of those around it. The last phase is next to the first."""
    if width == 0:
        return table
    turns = len(table)
    phases = table.shape[1] - 1
    reach = int(BLUR_REACH * width + 0.5)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    bell /= bell.sum()
    around = np.arange(-reach, phases + reach) % phases
    blurred = np.zeros_like(table)
    for turn in range(turns):
        wrapped = table[turn][around]  # (reach + phases + reach,)
        averages = blurred[turn]
        for shift in range(len(bell)):
            shifted = wrapped[shift:]
            weight = bell[shift]
            for phase in range(phases):
                averages[phase] += weight * shifted[phase]
        averages[phases] = table[turn, phases]  # The rows with no phase have no neighbours.
    return blurred
