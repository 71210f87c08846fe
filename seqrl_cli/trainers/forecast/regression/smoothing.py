"""Exponential smoothing at many rates at once. Each step ahead trusts those that foresaw it best."""

import itertools
from functools import cache
from typing import NamedTuple

import numpy as np

from seqrl_cli.numerics.arrays import Array, Floats, Indices, Mask
from seqrl_cli.numerics.compiled import kernel


class Trend(NamedTuple):
    slope_rate: float
    """How fast a slope is learnt."""
    slope_share: float
    """How much of it is used."""
    damping: float
    """How much of that is left after each step."""


# There is a smoother for every combination of these three. A rate is the share of an error that is taken in.
LEVEL_RATES = (0.002, 0.008, 0.025, 0.07, 0.15, 0.3, 0.55, 1.0)
TRENDS = (
    Trend(slope_rate=0.0, slope_share=0.0, damping=1.0),  # None.
    Trend(slope_rate=0.002, slope_share=0.5, damping=1.0),  # Half the long-run slope, as Theta has.
    Trend(slope_rate=0.002, slope_share=1.0, damping=1.0),  # The long-run slope.
    Trend(slope_rate=0.03, slope_share=1.0, damping=0.99),  # The recent slope, fading slowly.
    Trend(slope_rate=0.2, slope_share=1.0, damping=0.88),  # The latest slope, fading fast.
)
SEASON_RATES = (0.12, 0.4)

PRIOR_POWER = 0.6  # Of the level's rate. At 0, all smoothers would start with the same weight.
SHIFT_RUN = 3  # So many large errors in a row, all one way, move the level at once.
SHIFT_SIZE = 4.0  # Times the usual error, from which one is large.
SETTLING = 8  # Values, before which the usual error is not known.
ERROR_RATE = 0.02  # How fast the usual error follows new ones.
SHARPNESS = 4.0  # How strongly weights favour the smoother with the least error.
LEVEL, SLOPE, USUAL_ERROR, RUN = range(4)  # The rows of the smoothers' state.


class Smoothers(NamedTuple):
    """Each array has an entry for every smoother. Those of one period stand together."""

    level_rate: Array
    slope_rate: Array
    slope_share: Array
    damping: Array
    season_rate: Array

    @property
    def are_plain(self) -> Mask:
        """Those with a level alone."""
        return (self.slope_share == 0) & (self.season_rate == 0)

    @property
    def prior(self) -> Array:
        """Most real levels wander, so a slow smoother has to earn its weight."""
        return self.level_rate**PRIOR_POWER


@cache
def smoothers(has_season: bool) -> Smoothers:
    """Every combination of the rates."""
    season_rates = SEASON_RATES if has_season else (0.0,)
    choices = itertools.product(LEVEL_RATES, TRENDS, season_rates)
    rows = [(level_rate, *trend, season_rate) for level_rate, trend, season_rate in choices]
    columns = np.array(rows).T.copy()  # (rates, smoothers), copied so that each is contiguous.
    return Smoothers(*columns)


def all_forecasts(
    values: Array, origins: Indices, horizon: int, periods: list[int]
) -> tuple[Floats, Smoothers]:
    """From smoothers with no season, and with each period: (origins, horizon, smoothers), and their rates."""
    periods = [1, *periods]
    families = [smoothers(period > 1) for period in periods]
    together = Smoothers(*np.hstack(families))
    found = np.empty((len(origins), horizon, len(together.level_rate)), np.float32)
    first = 0
    for period, family in zip(periods, families, strict=True):
        _smooth(values, origins, period, family, found, first)
        first += len(family.level_rate)
    return found, together


@kernel
def _smooth(
    values: Array, origins: Indices, period: int, rates: Smoothers, found: Floats, first: int
) -> None:
    """Follow the values, and forecast from each of the rising origins into found[:, :, first:]."""
    count = len(rates.level_rate)
    state = np.zeros((RUN + 1, count))
    season = np.zeros((period, count))
    seen = 0
    t = 0
    for number, origin in enumerate(origins):
        while t < origin:
            if np.isnan(values[t]):
                _drift(state, rates)
            else:
                seen += 1
                _learn(values[t], seen, state, season[t % period], rates)
            t += 1
        _extrapolate(state, season, t, rates, found[number], first)


@kernel
def _drift(state: Array, rates: Smoothers) -> None:
    """In a gap, the level only follows its slope."""
    for k in range(state.shape[1]):
        state[LEVEL, k] += rates.slope_share[k] * rates.damping[k] * state[SLOPE, k]


@kernel
def _learn(value: float, seen: int, state: Array, season: Array, rates: Smoothers) -> None:
    """Each smoother takes in one value. `season` is their seasonal terms for its phase."""
    levels = state[LEVEL]  # (smoothers,)
    slopes = state[SLOPE]
    usual_errors = state[USUAL_ERROR]
    runs = state[RUN]
    # At first each estimate is a plain mean, since it has nothing older to keep.
    mean_rate = 1 / seen
    mean_rate_of_changes = 1 / max(seen - 1, 1)
    has_changes = seen > 1
    error_rate = max(ERROR_RATE, mean_rate_of_changes) * has_changes
    for k in range(len(levels)):
        previous = levels[k]
        expected = previous + rates.slope_share[k] * rates.damping[k] * slopes[k]
        error = value - expected - season[k]

        # A run counts up for high values, and down for low.
        is_large = (seen > SETTLING) & (abs(error) > SHIFT_SIZE * usual_errors[k])
        run_so_far = runs[k] if runs[k] * error > 0 else 0.0
        direction = 1.0 if error > 0 else -1.0
        run = run_so_far + direction if is_large else 0.0
        has_shifted = abs(run) >= SHIFT_RUN

        level_rate = 1.0 if has_shifted else max(rates.level_rate[k], mean_rate)
        slope_rate = 0.0 if has_shifted else max(rates.slope_rate[k], mean_rate_of_changes) * has_changes
        level = expected + level_rate * error
        levels[k] = level
        runs[k] = run
        season[k] += rates.season_rate[k] * (1 - level_rate) * error
        slopes[k] += slope_rate * (level - previous - slopes[k])
        usual_errors[k] += error_rate * (abs(error) - usual_errors[k])


@kernel
def _extrapolate(state: Array, season: Array, t: int, rates: Smoothers, ahead: Floats, first: int) -> None:
    """Forecast the steps from `t` on into ahead[:, first:], which is (horizon, smoothers)."""
    level = state[LEVEL].copy()
    slope = state[SLOPE] * rates.slope_share
    for step in range(len(ahead)):
        seasonal = season[(t + step) % len(season)]
        forecasts = ahead[step, first:]
        for k in range(len(level)):
            slope[k] *= rates.damping[k]
            level[k] += slope[k]
            forecasts[k] = level[k] + seasonal[k]


@kernel
def summed_errors(each: Floats, truth: Array, recency: Array, is_squared: bool) -> Floats:
    """(horizon, smoothers), over the origins whose truth is known. `truth` is (origins, horizon)."""
    origins, horizon = truth.shape
    count = each.shape[2]
    totals = np.zeros((horizon, count), np.float32)
    for origin in range(origins):
        weight = np.float32(recency[origin])
        for step in range(horizon):
            target = np.float32(truth[origin, step])
            if np.isnan(target):
                continue
            for k in range(count):
                miss = abs(each[origin, step, k] - target)
                totals[step, k] += weight * (miss * miss if is_squared else miss)
    return totals


def weights_by_error(errors: Array, independent: Array, prior: Array | float = 1.0) -> Array:
    """From mean absolute errors, as (steps, rivals): more errors give sharper weights."""
    ratios = (errors.min(axis=-1, keepdims=True) + 1e-30) / (errors + 1e-30)
    weights = prior * ratios ** (SHARPNESS * np.sqrt(independent[:, None]))
    return weights / weights.sum(axis=-1, keepdims=True)
