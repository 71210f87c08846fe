"""What the calendar and the known inputs add to a series, by robust least squares.

The parts are fitted in turn, each to what the others leave (backfitting). On indicators, least
squares is a weighted mean, so this takes time in proportion to the rows. A past row gets the effect
that the other turns of its cycle suggest. So errors on past rows are as large as future ones will be.
"""

import numpy as np

from seqrl_cli.numerics.arrays import Array, Mask
from seqrl_cli.numerics.compiled import kernel
from seqrl_cli.trainers.forecast.regression.cycles import Cycle
from seqrl_cli.trainers.forecast.regression.phases import clear_means, smooth_means

SWEEPS = 3  # Over all the parts. Each sweep hands back what one part took from another.
LONE_SWEEPS = 2  # For a single part, which has nothing to hand back.
FEWEST_TURNS = 1.3  # Of a cycle, so that some of its phases have been seen twice.
SHORTEST_PERIOD = 1.5  # Steps. A shorter cycle has only one phase.
HUBER = 2.5  # Mean absolute residuals, beyond which a row counts for less.
HALF_LIFE = 4  # Turns of a cycle, unless a tenth of the history is more.
EVIDENCE = {"holidays": 1.0, "dates": 7.0, "days of the month": 7.0}  # Squared standard errors.
SHORTEST_LEVEL = 13  # Steps. A shorter average would follow an input's effect, and hide it.
LEVEL_SEASONS = 4  # Main seasons in the average that inputs' effects are measured from.
LEVELS_IN_A_YEAR = 6  # Dates and holidays are measured from an average over two months.
INPUTS = "known inputs"


def fit_effects(z: Array, cycles: list[Cycle], inputs: Array) -> dict[str, Array]:
    """Each part's effect on every row. `z` is the history, with NaN in gaps; the rows go on beyond it."""
    past, rows = len(z), len(inputs)
    seen = ~np.isnan(z)
    cycles = supported(cycles, past)
    parts: dict[str, Cycle | None] = {cycle.name: cycle for cycle in cycles}
    if inputs.shape[1]:  # They come straight after the main season.
        main_season = {cycle.name: cycle for cycle in cycles[:1]}
        parts = main_season | {INPUTS: None} | parts
    tables = {cycle.name: CycleTable(cycle, past) for cycle in cycles}
    effects = {name: np.zeros(rows) for name in parts}  # A past row is left out of its own estimate.
    fitted = {name: np.zeros(past) for name in parts}  # Here it is not.
    rest = np.where(seen, z - _line(z, seen), 0)  # (past,): what no part explains yet.
    for _ in range(SWEEPS if len(parts) > 1 else LONE_SWEEPS):
        for name, cycle in parts.items():
            window = _level_window(cycle, cycles, past)
            residuals = _departures(rest, seen, window)
            weights = _huber_weights(residuals, seen)
            # Put this part back, and fit it afresh.
            partial = residuals + fitted[name]
            rest = rest + fitted[name]
            if cycle is None:
                fitted[name], effects[name] = _input_effect(rest, weights, seen, inputs, window)
            else:
                fitted[name], effects[name] = tables[name].effect(partial, weights)
            rest = rest - fitted[name]
    return {name: effect for name, effect in effects.items() if effect.any()}


def supported(cycles: list[Cycle], past: int) -> list[Cycle]:
    """Those of which the history has more than one turn. Holidays are named, so they need none."""
    real = [cycle for cycle in cycles if cycle.period > SHORTEST_PERIOD]
    return [cycle for cycle in real if cycle.name == "holidays" or past >= FEWEST_TURNS * cycle.period]


def _level_window(cycle: Cycle | None, cycles: list[Cycle], past: int) -> int:
    """Steps in the moving average, which must be slower than the effect. No cycle means the known inputs."""
    if cycle is None:
        seasons = LEVEL_SEASONS * round(cycles[0].period) if cycles else 0
        return min(max(SHORTEST_LEVEL, seasons), 2 * past)
    if cycle.name in ("holidays", "dates"):  # Their effects last up to a fortnight.
        return round(cycle.period / LEVELS_IN_A_YEAR)
    return round(cycle.period)


def _line(z: Array, seen: Array) -> Array:
    """It is taken off first, because a moving average lags behind a trend at both ends."""
    t = np.arange(len(z)) - np.flatnonzero(seen).mean()
    slope = t[seen] @ z[seen] / max(float(t[seen] @ t[seen]), 1e-9)
    return z[seen].mean() + slope * t


@kernel
def _departures(values: Array, seen: Mask, window: int) -> Array:
    """The values, less the moving average of those that were seen."""
    rows = len(values)
    totals = np.zeros(rows + 1)  # Of all the rows before each.
    counts = np.zeros(rows + 1)
    for row in range(rows):
        totals[row + 1] = totals[row] + values[row] * seen[row]
        counts[row + 1] = counts[row] + seen[row]
    # An even window has no middle, so it is laid both half a step early and half a step late.
    longer = window // 2
    shorter = (window - 1) // 2
    departures = np.empty(rows)
    for row in range(rows):
        total = 0.0
        count = 0.0
        for back, ahead in (longer, shorter), (shorter, longer):
            first = max(row - back, 0)
            end = min(row + ahead + 1, rows)
            total += totals[end] - totals[first]
            count += counts[end] - counts[first]
        departures[row] = values[row] - total / max(count, 1.0)
    return departures


@kernel
def _huber_weights(residuals: Array, seen: Mask) -> Array:
    """1 for an ordinary row, less for one that is far off, and 0 in a gap."""
    sizes = np.abs(residuals) + 1e-300
    usual = (sizes * seen).sum() / seen.sum()
    return seen * np.minimum(1.0, HUBER * usual / sizes)


def _input_effect(
    rest: Array, weights: Array, seen: Array, inputs: Array, window: int
) -> tuple[Array, Array]:
    """A ridge regression of departures from the level, so that a trend is not taken for an effect."""
    past = len(rest)
    centred = inputs - np.median(inputs[:past], axis=0)  # (rows, inputs)
    columns = np.ascontiguousarray(centred[:past].T)
    x = np.column_stack([_departures(column, seen, window) for column in columns])  # (past, inputs)
    y = _departures(rest, seen, window)  # (past,)
    gram = x.T @ (weights[:, None] * x)
    # As if there were one more typical row, on which no input had any effect.
    ridge = gram.diagonal() / seen.sum() + 1e-6 * (centred[:past] ** 2).sum(axis=0) + 1e-300
    slopes = np.linalg.solve(gram + np.diag(ridge), x.T @ (weights * y))  # (inputs,)
    effect = centred @ slopes  # (rows,)
    return effect[:past], effect


class CycleTable:
    """A cycle's past rows, laid out with a row for each turn and a column for each phase."""

    def __init__(self, cycle: Cycle, past: int) -> None:
        self.cycle = cycle
        turns = cycle.turns[:past] - cycle.turns[0]
        turn_count = int(turns[-1]) + 1
        columns = int(cycle.phases.max()) + 2  # Phase -1 gets the last column, and no weight.
        self.shape = turn_count, columns
        phases = cycle.phases % columns
        self.past_phases = phases[:past]
        self.future_phases = phases[past:]
        self.cells = turns * columns + self.past_phases
        self.has_phase = cycle.phases[:past] >= 0
        ages = np.arange(turn_count)[::-1, None]  # (turns, 1)
        self.recency = 0.5 ** (ages / max(HALF_LIFE, turn_count / 10))

    def effect(self, partial: Array, weights: Array) -> tuple[Array, Array]:
        """As fitted to the past; and for all rows, with past ones left out of their own estimate."""
        weights = weights * self.has_phase
        counts = self._sums(weights)  # (turns, phases)
        totals = self._sums(weights * partial)
        if self.cycle.is_sparse:
            # A date must recur to count. One sight of a holiday is enough, since the user named those.
            fewest_repeats = 1 if self.cycle.name == "holidays" else 2
            means, from_others = clear_means(totals, counts, EVIDENCE[self.cycle.name], fewest_repeats)
        else:
            means, from_others = smooth_means(self.recency * totals, self.recency * counts)
        on_all_rows = np.concatenate([from_others.take(self.cells), means[self.future_phases]])
        return means[self.past_phases], on_all_rows

    def _sums(self, values: Array) -> Array:
        turns, columns = self.shape
        return np.bincount(self.cells, values, turns * columns).reshape(self.shape)
