"""Windows of context and future, gathered by index from series that are stored once."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seqrl_cli.numerics.arrays import Array, Indices, Mask
from seqrl_cli.series.collection import Collection


@dataclass(frozen=True)
class Windows:
    """A forecast from origin t sees the steps before t, and is for t and after."""

    series: Indices
    origins: Indices

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, chosen: slice | Indices | Mask) -> Windows:
        return Windows(self.series[chosen], self.origins[chosen])

    def of_every_nth_series(self, n: int) -> Indices:
        """The places of those series' windows."""
        kept = np.unique(self.series)[::n]
        return np.flatnonzero(np.isin(self.series, kept))


class Panel:
    """A collection of series, with the look-ups that windows need."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.values = collection.values
        self.offsets = collection.offsets
        self.lengths = collection.lengths
        self.rows = np.diff(self.offsets)

    @cached_property
    def series_of_row(self) -> Indices:
        return np.repeat(np.arange(len(self.rows)), self.rows)

    @cached_property
    def step_of_row(self) -> Indices:
        return np.arange(len(self.values)) - self.offsets[self.series_of_row]

    @cached_property
    def carried(self) -> Array:
        """The latest observed value at each step. It is NaN only before a target's first."""
        keep = ~np.isnan(self.values) | (self.step_of_row == 0)[:, None]
        source = np.maximum.accumulate(np.where(keep, np.arange(len(keep))[:, None], 0), axis=0)
        return np.take_along_axis(self.values, source, axis=0)

    @cached_property
    def first_inputs(self) -> Array:
        """(series, terms): each input's first given value. For one that never changes, that is its value."""
        known = self.collection.known
        blank_row = len(known)  # It stands for an input that a series never gives.
        given_rows = np.where(np.isnan(known), blank_row, np.arange(len(known))[:, None])
        first_rows = np.minimum.reduceat(given_rows, self.offsets[:-1])  # (series, terms)
        padded = np.vstack([known, np.full(known.shape[1], np.nan)])
        return np.take_along_axis(padded, first_rows, axis=0)

    def with_values(self, values: Array) -> Panel:
        return Panel(replace(self.collection, values=values))

    def last_windows(self) -> Windows:
        """A forecast from the end of each series."""
        return Windows(np.arange(len(self.lengths)), self.lengths)

    def gather(self, table: Array, windows: Windows, steps: Indices, ends: Indices | None = None) -> Array:
        """(windows, steps, columns), for steps counted from each origin. NaN outside the series."""
        at = windows.origins[:, None] + steps
        inside = (at >= 0) & (at < (self.rows if ends is None else ends)[windows.series, None])
        found = table.take(self.offsets[windows.series, None] + at, axis=0, mode="clip")
        found[~inside] = np.nan
        return found

    def latest(self, windows: Windows) -> Array:
        return self.gather(self.carried, windows, np.array([-1]))

    def mean_by_series(self, table: Array, ends: Indices) -> Array:
        """(series, columns), over the observed values before each series' end."""
        counted = ~np.isnan(table) & (self.step_of_row < ends[self.series_of_row])[:, None]
        totals = np.add.reduceat(np.where(counted, table, 0), self.offsets[:-1])
        counts = np.add.reduceat(counted, self.offsets[:-1], dtype=np.int64)
        return totals / np.where(counts > 0, counts, np.nan)

    def naive_errors(self, season: int, ends: Indices) -> Array:
        """MASE's denominator: mean |yₜ - yₜ₋ₛ|, with s = 1 for a series shorter than a season."""
        errors = []
        for lag in season, 1:
            change = abs(self.values - np.roll(self.values, lag, axis=0))
            change[self.step_of_row < lag] = np.nan
            errors.append(self.mean_by_series(change, ends))
        seasonal, stepwise = errors
        is_rounding = seasonal < 1e-9 * stepwise  # A series that repeats exactly, such as a sine.
        return np.where(np.isnan(seasonal), stepwise, np.where(is_rounding, 0, seasonal))


def rolling_origins(ends: Indices, span: int, horizon: int, stride: int) -> Windows:
    """Forecasts that cover the last `span` steps before each end, and have some history."""
    last = span if stride >= horizon else max(span - horizon, 0) + 1
    origins = (ends - span)[:, None] + np.arange(0, last, stride)
    series = np.broadcast_to(np.arange(len(ends))[:, None], origins.shape)
    has_history = origins > 0
    return Windows(series[has_history], origins[has_history])


class Sampler:
    """Training windows. Series count about equally, and old history is left once there is plenty."""

    RECENT_HORIZONS = 8  # Origins go back at least so far in each series,
    ENOUGH_WINDOWS = 100_000  # and further until there are so many in all.

    def __init__(self, ends: Indices, horizon: int, season: int, context: int) -> None:
        self.ends = ends
        recent = max(self.RECENT_HORIZONS * horizon, self.ENOUGH_WINDOWS // len(ends))
        wanted_history = min(context, max(2 * season, horizon))  # Steps before the first origin.
        history = np.clip(ends // 2, 1, wanted_history)  # (series,)
        self.first = np.maximum(history, ends - recent)
        self.counts = np.maximum(ends - self.first, 0)
        if not self.counts.any():  # A single value gives one window, with nothing to learn.
            self.counts[0] = 1
        chances = np.minimum(self.counts, 2 * horizon)  # Only a very short series is drawn less often.
        self.cumulative = np.cumsum(chances)

    def draw(self, count: int, rng: np.random.Generator) -> Windows:
        series = np.searchsorted(self.cumulative, rng.random(count) * self.cumulative[-1], "right")
        places = (rng.random(count) * self.counts[series]).astype(int)
        return Windows(series, self.first[series] + places)


def observed_mean(x: Array) -> Array:
    """Along axis 1, which is kept. It is 0 where nothing was observed."""
    seen = ~np.isnan(x)
    total = np.where(seen, x, 0).sum(axis=1, keepdims=True)
    return total / np.maximum(seen.sum(axis=1, keepdims=True), 1)
