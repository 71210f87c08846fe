"""What the calendar and the known inputs add to a series, by robust least squares.

The parts are fitted in turn, each to what the others leave (backfitting). On indicators, least
squares is a weighted mean, so this takes time in proportion to the rows. A past row gets the effect
that the other turns of its cycle suggest. So errors on past rows are as large as future ones will be.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from seqrl_cli.numerics.arrays import Array
from seqrl_cli.trainers.forecast.regression.cycles import Cycle

SWEEPS = 3  # Over all the parts. Each sweep hands back what one part took from another.
HUBER = 2.5  # Mean absolute residuals, beyond which a row counts for less.
HALF_LIFE = 4  # Turns of a cycle, unless a tenth of the history is more.
FEW_PHASES = 20  # Weekdays and months are too unlike their neighbours to be pooled.
BLURS = (0.008, 0.02, 0.05)  # Shares of a cycle over which neighbouring phases may be pooled.
EVIDENCE = {"holidays": 1.0, "dates": 7.0, "days of the month": 7.0}  # Squared standard errors.
SHORTEST_LEVEL = 13  # Steps. A shorter average would follow an input's effect, and hide it.
INPUTS = "known inputs"


def fit_effects(z: Array, cycles: list[Cycle], inputs: Array) -> dict[str, Array]:
    """Each part's effect on every row. `z` is the history, with NaN in gaps; the rows go on beyond it."""
    past, rows = len(z), len(inputs)
    seen = ~np.isnan(z)
    cycles = supported(cycles, past)
    parts: dict[str, Cycle | None] = {cycle.name: cycle for cycle in cycles}
    if inputs.shape[1]:
        parts = dict(list(parts.items())[:1]) | {INPUTS: None} | parts
    effects = {name: np.zeros(rows) for name in parts}
    fitted = {name: np.zeros(past) for name in parts}
    rest = np.where(seen, z - _line(z, seen), 0)
    for _ in range(SWEEPS if len(parts) > 1 else 2):
        for name, cycle in parts.items():
            residuals = rest - _moving_average(rest, seen, _level_window(cycle, cycles, past))
            weights = seen * _huber_weights(residuals, seen)
            partial = residuals + fitted[name]
            rest = rest + fitted[name]
            if cycle is None:
                window = _level_window(None, cycles, past)
                fitted[name], effects[name] = _input_effect(rest, weights, seen, inputs, window)
            else:
                fitted[name], effects[name] = _cycle_effect(partial, weights, cycle)
            rest = rest - fitted[name]
    return {name: effect for name, effect in effects.items() if effect.any()}


def supported(cycles: list[Cycle], past: int) -> list[Cycle]:
    """Those of which the history has more than one turn. Holidays are named, so they need none."""
    real = [cycle for cycle in cycles if cycle.period > 1.5]
    return [cycle for cycle in real if cycle.name == "holidays" or past >= 1.3 * cycle.period]


def _level_window(cycle: Cycle | None, cycles: list[Cycle], past: int) -> int:
    """A level that moves more slowly than the effect does. Events last up to a fortnight."""
    if cycle is not None and not cycle.is_sparse:
        return round(cycle.period)
    if cycle is not None:
        return round(cycle.period / 6) if cycle.name != "days of the month" else round(cycle.period)
    four_seasons = 4 * round(cycles[0].period) if cycles else 0
    return min(max(SHORTEST_LEVEL, four_seasons), 2 * past)


def _line(z: Array, seen: Array) -> Array:
    """It is taken off first, because a moving average lags behind a trend at both ends."""
    t = np.arange(len(z)) - np.flatnonzero(seen).mean()
    slope = t[seen] @ z[seen] / max(t[seen] @ t[seen], 1e-9)
    return z[seen].mean() + slope * t


def _moving_average(values: Array, seen: Array, window: int) -> Array:
    def smooth(x: Array) -> Array:
        if window % 2 or window < 2:
            return uniform_filter1d(x, window, axis=0, mode="constant")
        early = uniform_filter1d(x, window, axis=0, mode="constant")
        late = uniform_filter1d(x, window, axis=0, mode="constant", origin=-1)
        return (early + late) / 2  # An even window has no middle.

    return smooth(values * seen) / np.maximum(smooth(seen * 1.0), 1e-9)


def _huber_weights(residuals: Array, seen: Array) -> Array:
    sizes = abs(residuals) + 1e-300
    return np.minimum(1, HUBER * sizes[seen].mean() / sizes)


def _input_effect(
    rest: Array, weights: Array, seen: Array, inputs: Array, window: int
) -> tuple[Array, Array]:
    """A ridge regression of departures from the level, so that a trend is not taken for an effect."""
    past = len(rest)
    centred = inputs - np.median(inputs[:past], axis=0)  # (rows, inputs)
    both = np.column_stack([centred[:past], rest])
    departures = both - _moving_average(both, seen[:, None], window)
    x, y = departures[:, :-1], departures[:, -1]
    gram = x.T @ (weights[:, None] * x)
    # As if there were one more typical row, on which no input had any effect.
    ridge = gram.diagonal() / seen.sum() + 1e-6 * (centred[:past] ** 2).sum(axis=0) + 1e-300
    effect = centred @ np.linalg.solve(gram + np.diag(ridge), x.T @ (weights * y))
    return effect[:past], effect


def _cycle_effect(partial: Array, weights: Array, cycle: Cycle) -> tuple[Array, Array]:
    """The effect as fitted to the past; and for all rows, with past ones left out of their own estimate."""
    past = len(partial)
    turns = cycle.turns[:past] - cycle.turns[0]
    shape = (turns[-1] + 1, cycle.phases.max() + 2)  # Phase -1 is the last, and has no weight.
    phases = cycle.phases % shape[1]
    cells = turns * shape[1] + phases[:past]
    weights = weights * (cycle.phases[:past] >= 0)
    recency = 0.5 ** (np.arange(shape[0])[::-1, None] / max(HALF_LIFE, shape[0] / 10))
    counts = np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)  # (turns, phases)
    totals = np.bincount(cells, weights * partial, shape[0] * shape[1]).reshape(shape)
    if cycle.is_sparse:
        means, from_others = _clear_means(totals, counts, EVIDENCE[cycle.name])
    else:
        means, from_others = _smooth_means(recency * totals, recency * counts)
    return means[phases[:past]], np.append(from_others.ravel()[cells], means[phases[past:]])


def _means(totals: Array, counts: Array) -> tuple[Array, Array]:
    """Each phase's mean; and as (turns, phases), its mean over the other turns."""
    total, count = totals.sum(axis=0), counts.sum(axis=0)
    floor = 1e-6 * count.max() + 1e-300
    return total / (count + floor), (total - totals) / (count - counts + floor)


def _smooth_means(totals: Array, counts: Array) -> tuple[Array, Array]:
    """Blurred, and shrunk towards 0, by as much as best foresees each turn from the others."""
    best_gain, best = 0.0, (np.zeros(totals.shape[1]), np.zeros(totals.shape))
    phase_count = totals.shape[1] - 1
    widths = [blur * phase_count for blur in BLURS if blur * phase_count > 0.4]
    for width in [0.0, *widths] if phase_count > FEW_PHASES else [0.0]:
        blurred = [_blurred(table, width) for table in (totals, counts)]
        means, from_others = _means(*blurred)
        agreement, size = (totals * from_others).sum(), (counts * from_others**2).sum()
        trust = np.clip(agreement / (size + 1e-300), 0, 1)
        gain = 2 * trust * agreement - trust**2 * size
        if gain > best_gain:
            best_gain, best = gain, (trust * means, trust * from_others)
    return best


def _blurred(table: Array, width: float) -> Array:
    if not width:
        return table
    return np.column_stack([gaussian_filter1d(table[:, :-1], width, mode="wrap"), table[:, -1]])


def _clear_means(totals: Array, counts: Array, evidence: float) -> tuple[Array, Array]:
    """Only means well beyond their standard error are kept. What happened once has a large one."""
    means, from_others = _means(totals, counts)
    occurs = counts > 0
    repeats = occurs.sum(axis=0)
    squares = (occurs * (totals / (counts + 1e-300) - means) ** 2).sum(axis=0)
    pooled = squares.sum() / max((repeats - 1).clip(0).sum(), 1)
    variances = np.maximum(squares / np.maximum(repeats - 1, 1), pooled) / np.maximum(repeats, 1)
    # A date must recur to count. One sight of a holiday is enough, since the user named those.
    fewest_repeats = 2 if evidence > EVIDENCE["holidays"] else 1
    beyond_chance = np.maximum(means**2 - evidence * variances, 0)
    kept = beyond_chance / (means**2 + 1e-300) * (repeats >= fewest_repeats)
    return kept * means, kept * from_others
