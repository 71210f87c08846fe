"""Some steps of one series in a panel, made ready for the regression."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.numerics.arrays import Array, Indices, Mask
from seqrl_cli.trainers.forecast.regression.cycles import cycles_of
from seqrl_cli.trainers.forecast.regression.decomposition import Series
from seqrl_cli.trainers.forecast.regression.zeros import closed_rows
from seqrl_cli.trainers.forecast.settings import ForecastData
from seqrl_cli.trainers.forecast.windows import Panel, Windows

MOST_HISTORY = 50_000  # Steps. Older ones would change little, and cost time.


class Excerpt:
    """Series `number`, from step `first` up to `end`. Only the steps before `origin` may be learnt from."""

    def __init__(self, panel: Panel, statistics: State, number: int, origin: int, end: int) -> None:
        self.collection = panel.collection
        self.statistics = statistics
        self.number = number
        self.first = max(origin - MOST_HISTORY, 0)
        self.past = origin - self.first
        self.steps = np.arange(self.first, end)
        whole_series = Windows(np.array([number]), np.array([0]))
        self.values = panel.gather(panel.values, whole_series, self.steps)[0]  # (rows, targets)
        given = panel.gather(panel.collection.known, whole_series, self.steps)[0]  # (rows, terms)
        self.inputs, self.clipped = self._within_reach(given, panel.first_inputs[number])

    def _within_reach(self, given: Array, first_inputs: Array) -> tuple[Array, Indices]:
        """The inputs, held within reach of their range before the origin; and the terms held back."""
        if not given.size:
            return given, np.zeros(0, np.int64)
        is_static = self.statistics["is_static"]
        inputs = np.where(is_static, first_inputs, given)
        low = np.fmin.reduce(inputs[: self.past])  # (terms,)
        high = np.fmax.reduce(inputs[: self.past])
        reach = np.maximum(high - low, self.statistics["known_span"])
        is_far = (given < low - reach) | (given > high + reach)
        held = np.where(is_far, inputs.clip(low - reach, high + reach), inputs)
        return held, np.flatnonzero(is_far.any(axis=0))

    def each_target(self, data: ForecastData) -> Iterator[tuple[int, Series, Mask]]:
        """Each target that has a history, with gaps on its closed rows; and which rows those are."""
        if not self.past:
            return
        collection, past = self.collection, self.past
        positions = collection.starts[self.number] + self.steps
        cycles = cycles_of(collection.calendar, positions, data.seasons, data.holidays)
        varies = ~self.statistics["is_static"]
        known = _without_gaps(self.inputs[:, varies & ~collection.is_past], past)
        observed = self.inputs[:, varies & collection.is_past]
        for target, column in enumerate(self.values.T):
            if np.isnan(column[:past]).all():
                continue
            series = Series(column, past, cycles, known, observed)
            is_closed = closed_rows(series) | self._switched_to_zero(target)
            while_open = np.where(is_closed, np.nan, column)
            if not np.isnan(while_open[:past]).all():
                series = replace(series, values=while_open)
            yield target, series, is_closed

    def _switched_to_zero(self, target: int) -> Mask:
        """The rows on which a switch stands where, over all series, it has always meant zero."""
        when_off, when_on = self.statistics["means_zero"][target].T  # (terms,)
        by_being_off = (self.inputs == 0) & when_off  # (rows, terms)
        by_being_on = (self.inputs == 1) & when_on
        is_known_ahead = ~self.collection.is_past  # Any other would give the future away.
        return ((by_being_off | by_being_on) & is_known_ahead).any(axis=1)


def _without_gaps(inputs: Array, past: int) -> Array:
    """An input's usual value stands in where it is missing."""
    if not np.isnan(inputs).any():
        return inputs
    usual = np.ma.median(np.ma.masked_invalid(inputs[:past]), axis=0).filled(0)
    return np.where(np.isnan(inputs), usual, inputs)
