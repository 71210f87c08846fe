"""The regression, applied to every series of a panel; and what it leaves for the network to learn."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.numerics.arrays import Array, Indices, Mask
from seqrl_cli.trainers.forecast.findings import Findings
from seqrl_cli.trainers.forecast.regression import outlook
from seqrl_cli.trainers.forecast.regression.cycles import cycles_of
from seqrl_cli.trainers.forecast.regression.decomposition import (
    Decomposition,
    Series,
    decompose,
    without_plain_glitches,
)
from seqrl_cli.trainers.forecast.regression.effects import supported
from seqrl_cli.trainers.forecast.regression.glitches import last_break
from seqrl_cli.trainers.forecast.regression.level import Rehearsal
from seqrl_cli.trainers.forecast.regression.zeros import closed_rows
from seqrl_cli.trainers.forecast.settings import ForecastSettings
from seqrl_cli.trainers.forecast.windows import Panel, Windows

MOST_HISTORY = 50_000  # Steps. Older ones would change little, and cost time.
MOST_REFITS, REFITS_IN_ALL = 8, 64  # Between refits, the level follows new values and the effects stay.
MOST_VALUES = 200_000  # Forecast from one fit, since each is kept for every smoother.
FEW_SERIES = 200


@dataclass(frozen=True)
class Classical:
    """For each window, as (windows, horizon, targets)."""

    quantiles: Array
    """With a last axis for the median and then each quantile."""
    mean: Array
    gain: Array
    shift: Array
    """A forecast of what was left for the network becomes gain × forecast + shift."""
    is_closed: Mask
    is_event: Mask
    floor: Array
    zero_share: Array
    history: Array
    """How many values the series had."""
    findings: Findings = field(default_factory=Findings)


class Regression:
    def __init__(self, settings: ForecastSettings, statistics: State) -> None:
        self.data = settings.data
        self.statistics = statistics
        self.context = settings.model.context
        self.levels = np.array([0.5, *settings.model.quantiles])

    def leftovers(self, panel: Panel, ends: Indices) -> tuple[Panel, Findings]:
        """The values before `ends` as the network learns them: without glitches or the slower cycles."""
        values = np.full_like(panel.values, np.nan)
        findings = Findings()
        for number, end in enumerate(ends):
            first = max(end - MOST_HISTORY, 0)
            rows = slice(panel.offsets[number] + first, panel.offsets[number] + end)
            inputs, _ = self._inputs(panel, number, first, end, end)
            for target, series, _ in self._each_target(panel, number, first, end, inputs):
                if len(ends) <= FEW_SERIES or self._slower_cycles(series):
                    clean, parts = decompose(series)
                    gain, shift = self._slower_effects(clean, parts)
                    values[rows, target] = (clean.values - shift) / gain
                else:  # A small glitch among many series does training no harm.
                    clean = without_plain_glitches(series)
                    values[rows, target] = clean.values
                findings.add_glitches(number, target, first, series.values, clean.values)
        return panel.with_values(values), findings

    def forecast(self, panel: Panel, windows: Windows) -> tuple[Classical, Panel, Windows]:
        """The regression's forecasts; and the same windows on what it leaves for the network."""
        horizon = self.data.horizon
        found = _blank(len(windows), horizon, panel.values.shape[1], len(self.levels))
        pieces = []
        left_series, left_origins = np.zeros((2, len(windows)), np.int64)
        for piece, chosen in enumerate(_groups(windows, horizon)):
            number = windows.series[chosen[0]]
            origins = windows.origins[chosen]
            first = max(origins[0] - MOST_HISTORY, 0)
            inputs, clipped = self._inputs(panel, number, first, origins[0], origins[-1] + horizon)
            found.findings.clipped.extend((number, term) for term in clipped)
            left = self._forecast_group(panel, number, first, origins, inputs, found, chosen)
            unseen = max(origins[0] - first - self.context, 0)
            pieces.append((number, first + unseen, _with_last_seen(left, unseen), inputs[unseen:]))
            left_series[chosen] = piece
            left_origins[chosen] = origins - first - unseen
        return found, _panel_of(panel, pieces), Windows(left_series, left_origins)

    def _forecast_group(
        self,
        panel: Panel,
        number: int,
        first: int,
        origins: Indices,
        inputs: Array,
        found: Classical,
        chosen: Indices,
    ) -> Array:
        """Fill in the chosen windows from one fit, and return what is left, as (rows, targets)."""
        horizon = self.data.horizon
        future = (origins - first)[:, None] + np.arange(horizon)  # (origins, horizon)
        left = np.full((len(inputs), panel.values.shape[1]), np.nan)
        for target, series, is_closed in self._each_target(panel, number, first, origins[0], inputs):
            clean, parts = decompose(series)
            found.findings.add_glitches(number, target, first, series.values, clean.values)
            gain, shift = self._slower_effects(clean, parts)
            # The network would expect a return to the old level, so it is shown only the new one.
            row, leap = last_break(parts[0].adjusted[: clean.past])
            levelled = clean.values + leap * (np.arange(len(left)) < row)
            left[:, target] = (levelled - shift) / gain
            history = clean.history[~np.isnan(clean.history)]
            place = (chosen, slice(None), target)
            rehearsal = Rehearsal.of(clean, horizon, self.statistics["rehearsed"])
            forecast = outlook.forecast(clean, parts, rehearsal, origins - first, self.levels)
            found.quantiles[place], found.mean[place] = forecast
            found.gain[place] = gain[future]
            found.shift[place] = shift[future]
            found.is_closed[place] = is_closed[future]
            found.is_event[place] = clean.events[future].any(axis=2)
            found.zero_share[place] = np.mean(history == 0)
            found.history[place] = len(history)
            if self.statistics["never_negative"][target] and history.min() >= 0:
                found.floor[place] = 0
        return left

    def _inputs(self, panel: Panel, number: int, first: int, origin: int, end: int) -> tuple[Array, Indices]:
        """(rows, terms), held within reach of their range before the origin; and the terms held back."""
        one = Windows(np.array([number]), np.array([0]))
        inputs = panel.gather(panel.collection.known, one, np.arange(first, end))[0]
        if not inputs.size:
            return inputs, np.zeros(0, np.int64)
        inputs = np.where(self.statistics["is_static"], panel.usual_inputs[number], inputs)
        low = np.fmin.reduce(inputs[: origin - first])
        high = np.fmax.reduce(inputs[: origin - first])
        reach = np.maximum(high - low, self.statistics["known_span"])
        is_far = (inputs < low - reach) | (inputs > high + reach)
        held = np.where(is_far, inputs.clip(low - reach, high + reach), inputs)
        return held, np.flatnonzero(is_far.any(axis=0))

    def _each_target(
        self, panel: Panel, number: int, first: int, origin: int, inputs: Array
    ) -> Iterator[tuple[int, Series, Mask]]:
        """Each target that has a history, with gaps on its closed rows; and which rows those are."""
        if origin <= first:
            return
        collection = panel.collection
        steps = first + np.arange(len(inputs))
        values = panel.gather(panel.values, Windows(np.array([number]), np.array([0])), steps)[0]
        positions = collection.starts[number] + steps
        cycles = cycles_of(collection.calendar, positions, self.data.seasons, self.data.holidays)
        past = origin - first
        varies = ~self.statistics["is_static"]
        known = _without_gaps(inputs[:, varies & ~collection.is_past], past)
        observed = inputs[:, varies & collection.is_past]
        for target, column in enumerate(values.T):
            if np.isnan(column[:past]).all():
                continue
            series = Series(column, past, cycles, known, observed)
            when_off, when_on = self.statistics["means_zero"][target].T
            is_closed = closed_rows(series) | ((inputs == 0) & when_off | (inputs == 1) & when_on).any(axis=1)
            while_open = np.where(is_closed, np.nan, column)
            if not np.isnan(while_open[:past]).all():
                series = replace(series, values=while_open)
            yield target, series, is_closed

    def _slower_cycles(self, series: Series) -> list[str]:
        """Those that a context is too short to show. The network learns the others itself."""
        others = supported(series.cycles[1:], series.past)
        return [cycle.name for cycle in others if 2 * cycle.period > self.context or cycle.is_sparse]

    def _slower_effects(self, series: Series, parts: list[Decomposition]) -> tuple[Array, Array]:
        """Their gain and shift on each row."""
        rows = len(series.values)
        names = self._slower_cycles(series)
        if not names:
            return np.ones(rows), np.zeros(rows)
        part = min(parts, key=lambda part: part.roughness(series))
        effects = [part.effects.get(name, np.zeros(rows)) for name in names]
        return part.scale.gain_and_shift(np.sum(effects, axis=0))


def _without_gaps(inputs: Array, past: int) -> Array:
    """An input's usual value stands in where it is missing."""
    if not np.isnan(inputs).any():
        return inputs
    usual = np.ma.median(np.ma.masked_invalid(inputs[:past]), axis=0).filled(0)
    return np.where(np.isnan(inputs), usual, inputs)


def _groups(windows: Windows, horizon: int) -> Iterator[Indices]:
    """Runs of windows on one series that share a fit. Windows are in order of series, then origin."""
    by_series = np.split(np.arange(len(windows)), np.flatnonzero(np.diff(windows.series)) + 1)
    refits = int(np.clip(REFITS_IN_ALL // len(by_series), 1, MOST_REFITS))
    for chosen in by_series:
        for_memory = -(-len(chosen) * horizon // MOST_VALUES)
        yield from np.array_split(chosen, min(max(refits, for_memory), len(chosen)))


def _blank(windows: int, horizon: int, targets: int, levels: int) -> Classical:
    shape = (windows, horizon, targets)
    by_window = (windows, 1, targets)
    return Classical(
        quantiles=np.full((*shape, levels), np.nan),
        mean=np.full(shape, np.nan),
        gain=np.ones(shape),
        shift=np.zeros(shape),
        is_closed=np.zeros(shape, bool),
        is_event=np.zeros(shape, bool),
        floor=np.full(by_window, -np.inf),
        zero_share=np.zeros(by_window),
        history=np.zeros(by_window),
    )


def _with_last_seen(values: Array, unseen: int) -> Array:
    """The rows from `unseen` on. A target with a gap there starts from the last value that it had."""
    kept = values[unseen:].copy()
    for target in np.flatnonzero(np.isnan(kept[0])):
        earlier = values[:unseen, target]
        kept[0, target] = np.append(np.nan, earlier[~np.isnan(earlier)])[-1]
    return kept


def _panel_of(whole: Panel, pieces: list[tuple[int, int, Array, Array]]) -> Panel:
    """Each piece is a series' number, its first step, its values and its inputs."""
    numbers, firsts, values, inputs = zip(*pieces, strict=True)
    collection = whole.collection
    lengths = np.array([len(piece) for piece in values])
    return Panel(
        replace(
            collection,
            keys=[collection.keys[number] for number in numbers],
            offsets=np.append(0, np.cumsum(lengths)),
            values=np.vstack(values),
            known=np.vstack(inputs),
            lengths=lengths,
            starts=collection.starts[list(numbers)] + firsts,
            shifts=collection.shifts[list(numbers)],
        )
    )
