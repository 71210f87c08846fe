"""One series, taken apart: its glitches, the effects on it, and the level that is left."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seqrl_cli.numerics.arrays import Array, Mask
from seqrl_cli.trainers.forecast.regression.cycles import Cycle
from seqrl_cli.trainers.forecast.regression.effects import fit_effects
from seqrl_cli.trainers.forecast.regression.glitches import glitches
from seqrl_cli.trainers.forecast.regression.spread import unusual_rows

FEWEST_FOR_LOGS = 8  # A few values cannot show steady growth, and their band would explode.
MOST_ZEROS = 0.5  # With a greater share of zeros, logarithms say little about the other values.
NEAR_ZERO = 0.01  # Of the mean. The logarithm of a smaller value would lie far below all the others.
LOG_OFFSET = 0.1  # Of the mean. It is added to a series that comes near zero.
HIGHEST_LOG = 300  # So that neither exp(z) nor its square overflows.


@dataclass(frozen=True)
class Series:
    """The arrays have a row for each step, and go on beyond the history as far as is forecast."""

    values: Array
    past: int
    """How many rows may be learnt from. Later ones are only followed by the smoothers."""
    cycles: list[Cycle]
    known: Array
    """(rows, inputs known in advance), with no gaps."""
    observed: Array
    """(rows, inputs observed only up to now)."""

    @property
    def history(self) -> Array:
        return self.values[: self.past]

    @cached_property
    def seen_values(self) -> Array:
        """The history, without its gaps."""
        return self.history[~np.isnan(self.history)]

    @cached_property
    def is_sparse(self) -> bool:
        """Mostly zeros, as demand for a slow seller is."""
        return bool(np.mean(self.seen_values == 0) > MOST_ZEROS)

    @cached_property
    def holidays(self) -> Mask:
        """(rows, 1), or (rows, 0) if none are named."""
        columns = [cycle.is_holiday() for cycle in self.cycles if cycle.name == "holidays"]
        return np.array(columns, bool).reshape(-1, len(self.values)).T

    @cached_property
    def events(self) -> Mask:
        """(rows, kinds of event), such as promotions and holidays."""
        return np.hstack([unusual_rows(self.known, self.past), self.holidays])

    def without(self, found: Mask) -> Series:
        """An event may explain an odd value, so those stay."""
        suspects = np.flatnonzero(found)
        rows = suspects[~self.events[suspects].any(axis=1)]
        if not rows.size:
            return self
        values = self.values.copy()
        values[rows] = np.nan
        return replace(self, values=values)


@dataclass(frozen=True)
class Scale:
    """The values as they are, or log(value + offset), on which effects multiply and growth is steady."""

    is_log: bool = False
    offset: float = 0.0

    def to(self, values: Array) -> Array:
        if not self.is_log:
            return values
        shifted = values + self.offset
        return np.log(np.where(shifted > 0, shifted, np.nan))

    def back(self, z: Array) -> Array:
        if not self.is_log:
            return z
        return np.exp(np.minimum(z, HIGHEST_LOG)) - self.offset

    def gain_and_shift(self, effect: Array) -> tuple[Array, Array]:
        """An effect on this scale turns a value into gain × value + shift."""
        if not self.is_log:
            return np.ones_like(effect), effect
        gain = np.exp(effect)
        return gain, self.offset * (gain - 1)


@dataclass(frozen=True)
class Decomposition:
    scale: Scale
    effects: dict[str, Array]
    adjusted: Array
    """The values on that scale, less the effects."""

    @cached_property
    def total_effect(self) -> Array:
        return sum(self.effects.values(), np.zeros(len(self.adjusted)))

    def roughness(self, series: Series) -> float:
        """How far, in the series' own units, each value is from the last one's level with its own effects."""
        foreseen = self.scale.back(self.adjusted[: series.past - 1] + self.total_effect[1 : series.past])
        return float(np.nansum(abs(series.history[1:] - foreseen)))


def without_plain_glitches(series: Series) -> Series:
    periods = [cycle.period for cycle in series.cycles if cycle.period > 1]
    return series.without(glitches(series.history, periods))


def decompose(series: Series) -> tuple[Series, list[Decomposition]]:
    """The series without its glitches, and its parts on each scale that suits it."""
    series = without_plain_glitches(series)
    parts = _on_each_scale(series)
    # Once the seasons are out of the way, smaller glitches show.
    on_each_scale = [glitches(part.adjusted[: series.past], []) for part in parts]
    cleaner = series.without(np.all(on_each_scale, axis=0))
    if cleaner is series:
        return series, parts
    return cleaner, _on_each_scale(cleaner)


def _on_each_scale(series: Series) -> list[Decomposition]:
    inputs = np.hstack([series.known, series.holidays])
    parts = []
    for scale in _scales(series):
        z = scale.to(series.values)
        effects = fit_effects(z[: series.past], series.cycles, inputs)
        parts.append(Decomposition(scale, effects, z - sum(effects.values())))
    return parts


def _scales(series: Series) -> list[Scale]:
    values = series.seen_values
    if values.min() < 0 or series.is_sparse or len(values) < FEWEST_FOR_LOGS:
        return [Scale()]
    comes_near_zero = values.min() < NEAR_ZERO * values.mean()
    offset = LOG_OFFSET * values.mean() if comes_near_zero else 0.0
    return [Scale(), Scale(is_log=True, offset=offset)]
