"""The regression, applied to every series of a panel; and what it leaves for the network to learn."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from seqrl_cli.contract import State
from seqrl_cli.numerics.arrays import Array, Indices, Mask
from seqrl_cli.trainers.forecast.excerpt import Excerpt
from seqrl_cli.trainers.forecast.findings import Findings
from seqrl_cli.trainers.forecast.networks.known import MOST_DELAYS
from seqrl_cli.trainers.forecast.regression import outlook
from seqrl_cli.trainers.forecast.regression.decomposition import (
    Decomposition,
    Series,
    decompose,
    without_plain_glitches,
)
from seqrl_cli.trainers.forecast.regression.effects import supported
from seqrl_cli.trainers.forecast.regression.glitches import last_break
from seqrl_cli.trainers.forecast.regression.level import Rehearsal
from seqrl_cli.trainers.forecast.regression.peaks import yearly_peaks
from seqrl_cli.trainers.forecast.regression.zeros import has_stopped, negligible_size
from seqrl_cli.trainers.forecast.settings import ForecastSettings
from seqrl_cli.trainers.forecast.windows import Panel, Windows

MOST_REFITS = 8  # For one series. Between refits, the level follows new values and the effects stay.
REFITS_IN_ALL = 64  # They are shared among the series, but each gets one.
MOST_VALUES = 200_000  # Forecast from one fit, since each is kept for every smoother.
ESTABLISHED = 24  # Values, from which a series speaks for itself.
FAMILIAR = 200  # Events of a kind, over all series, that earn the network half its say on them.
FEW_SERIES = 200  # Up to so many, each is worth a whole fit just to find its smaller glitches.
FULL_REACH = 0.4  # Quantiles this far from the median (0.1 and 0.9) move by the whole reach.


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
    familiarity: Array
    """From 0 to 1: how well the network can know a day of this kind."""
    floor: Array
    """0 where a target has never been negative, and -inf elsewhere. From here on, the horizon's axis is 1."""
    zero_share: Array
    negligible: Array
    """A median between 0 and this size is 0."""
    history: Array
    """How many values the series had."""
    findings: Findings = field(default_factory=Findings)


class Piece(NamedTuple):
    """What one fit leaves of series `number`, from step `first` on."""

    number: int
    first: int
    values: Array  # (rows, targets)
    inputs: Array  # (rows, terms)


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
            excerpt = Excerpt(panel, self.statistics, number, origin=end, end=end)
            rows = panel.offsets[number] + excerpt.steps
            for target, series, _ in excerpt.each_target(self.data):
                if len(ends) <= FEW_SERIES or self._slower_cycles(series):
                    clean, parts = decompose(series)
                    gain, shift = self._slower_effects(clean, parts)
                    values[rows, target] = (clean.values - shift) / gain
                    peaks = yearly_peaks(series, clean, parts[0])
                    series = series.without(peaks.has_recurred)  # So that they are not named as glitches.
                else:  # A small glitch among many series does training no harm.
                    clean = without_plain_glitches(series)
                    values[rows, target] = clean.values
                findings.add_glitches(number, target, excerpt.first, series.values, clean.values)
        return panel.with_values(values), findings

    def forecast(self, panel: Panel, windows: Windows) -> tuple[Classical, Panel, Windows]:
        """The regression's forecasts; and the same windows on what it leaves for the network."""
        horizon = self.data.horizon
        found = _blank(len(windows), horizon, panel.values.shape[1], len(self.levels))
        pieces: list[Piece] = []
        left_series, left_origins = np.zeros((2, len(windows)), np.int64)
        for chosen in _groups(windows, horizon):
            number = windows.series[chosen[0]]
            origins = windows.origins[chosen]
            excerpt = Excerpt(panel, self.statistics, number, origin=origins[0], end=origins[-1] + horizon)
            found.findings.clipped.extend((number, term) for term in excerpt.clipped)
            left = self._forecast_group(excerpt, origins - excerpt.first, found, chosen)

            unseen = max(excerpt.past - self.context, 0)  # Rows too old for any of these windows' contexts.
            first = excerpt.first + unseen
            left_series[chosen] = len(pieces)
            left_origins[chosen] = origins - first
            pieces.append(Piece(number, first, _with_last_seen(left, unseen), excerpt.inputs[unseen:]))
        return found, _panel_of(panel, pieces), Windows(left_series, left_origins)

    def _forecast_group(self, excerpt: Excerpt, origins: Indices, found: Classical, chosen: Indices) -> Array:
        """Fill in the chosen windows from one fit, and return what is left, as (rows, targets).

        The origins are rows of the excerpt.
        """
        horizon = self.data.horizon
        future = origins[:, None] + np.arange(horizon)  # (origins, horizon)
        left = np.full_like(excerpt.values, np.nan)
        for target, series, is_closed in excerpt.each_target(self.data):
            clean, parts = decompose(series)
            peaks = yearly_peaks(series, clean, parts[0])
            suspects = series.without(peaks.has_recurred).values
            found.findings.add_glitches(excerpt.number, target, excerpt.first, suspects, clean.values)
            history = clean.seen_values
            row, old, new = last_break(parts[0].adjusted[: clean.past])
            if row:
                clean, parts = decompose(_at_the_new_level(clean, row, old, new))
            gain, shift = self._slower_effects(clean, parts)  # (rows,)
            left[:, target] = (clean.values - shift) / gain

            place = (chosen, slice(None), target)
            rehearsal = Rehearsal.of(clean, horizon, self.statistics["rehearsed"])
            quantiles, mean = outlook.forecast(clean, parts, rehearsal, origins, self.levels)
            chance_of_a_return = 0.5 ** (origins - row - 1.0)  # It fades with every value at the new level.
            quantiles = _stretched(quantiles, (old - new) * chance_of_a_return[:, None], self.levels)
            quantiles = _stretched(quantiles, peaks.possible[future], self.levels)
            peak = peaks.expected[future]  # (origins, horizon)
            found.quantiles[place] = quantiles + peak[..., None]
            found.mean[place] = mean + peak
            found.gain[place] = gain[future]
            found.shift[place] = shift[future] + peak
            is_stopped = has_stopped(series.values, origins, self.data.main_season)  # (origins,)
            if is_stopped[-1]:
                found.findings.stopped.append((excerpt.number, target))
            found.is_closed[place] = is_closed[future] | is_stopped[:, None]
            found.is_event[place] = clean.events[future].any(axis=2) | (peaks.possible[future] != 0)
            found.familiarity[place] = _familiarity(clean, self.statistics["series"])[future]

            found.zero_share[place] = np.mean(history == 0)
            found.history[place] = len(history)
            is_telling = len(history) >= ESTABLISHED or self.statistics["never_negative"][target]
            if is_telling and history.min() >= 0:
                found.floor[place] = 0
                found.negligible[place] = negligible_size(history)
        return left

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


def _at_the_new_level(series: Series, row: int, old: float, new: float) -> Series:
    """After a lasting leap both parts would expect a return, so they are shown only the new level."""
    before, after = np.split(series.values, [row])
    has_shrunk = 0 <= new < old and np.nanmin(before) >= 0  # Then the swings must shrink too.
    before = before * new / old if has_shrunk else before + new - old
    return replace(series, values=np.append(before, after))


def _stretched(quantiles: Array, reach: Array, levels: Array) -> Array:
    """Widen one side of the band by up to `reach`, which is (origins, horizon) or (origins, 1)."""
    towards = np.sign(reach)[..., None] * (levels - 0.5)  # Positive on that side.
    moves = reach[..., None] * np.clip(towards / FULL_REACH, 0, 1)
    return quantiles + moves  # (origins, horizon, levels)


def _familiarity(series: Series, series_count: int) -> Array:
    """By row. The network learns a rare event and its aftermath only from many series, and no holidays."""
    if not series.events.size:
        return np.ones(len(series.values))
    occasions = series_count * series.events[: series.past].sum(axis=0)  # (kinds of event,)
    looking_back = (MOST_DELAYS - 1) // 2  # This moves the filter's window to end on its own row.
    is_recent = maximum_filter1d(series.events, MOST_DELAYS, axis=0, mode="constant", origin=looking_back)
    by_kind = np.where(is_recent, occasions / (occasions + FAMILIAR), 1)  # (rows, kinds of event)
    return by_kind.min(axis=1, initial=1) * ~series.holidays.any(axis=1)


def _groups(windows: Windows, horizon: int) -> Iterator[Indices]:
    """Runs of windows on one series that share a fit. Windows are in order of series, then origin."""
    by_series = np.split(np.arange(len(windows)), np.flatnonzero(np.diff(windows.series)) + 1)
    refits = int(np.clip(REFITS_IN_ALL // len(by_series), 1, MOST_REFITS))
    for chosen in by_series:
        for_memory = math.ceil(len(chosen) * horizon / MOST_VALUES)
        fits = min(max(refits, for_memory), len(chosen))
        yield from np.array_split(chosen, fits)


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
        familiarity=np.ones(shape),
        floor=np.full(by_window, -np.inf),
        zero_share=np.zeros(by_window),
        negligible=np.zeros(by_window),
        history=np.zeros(by_window),
    )


def _with_last_seen(values: Array, unseen: int) -> Array:
    """The rows from `unseen` on. A target with a gap there starts from the last value that it had."""
    kept = values[unseen:].copy()
    for target in np.flatnonzero(np.isnan(kept[0])):
        earlier = values[:unseen, target]
        seen = earlier[~np.isnan(earlier)]
        if seen.size:
            kept[0, target] = seen[-1]
    return kept


def _panel_of(whole: Panel, pieces: list[Piece]) -> Panel:
    """Each piece becomes a series of its own."""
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
