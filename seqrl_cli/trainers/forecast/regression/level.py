"""Forecasting what the effects leave: a mixture of smoothers, corrected by a regression."""

import math
from dataclasses import dataclass

import numpy as np

from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.trainers.forecast.regression import correction, smoothing
from seqrl_cli.trainers.forecast.regression.decomposition import Series
from seqrl_cli.trainers.forecast.regression.smoothing import Smoothers

MOST_ORIGINS = 600  # More would only take time.
LEAST_ORIGIN_BUDGET = 20  # However long the horizon, so many origins may be rehearsed.
WARM_UP_PART = 5  # The first fifth of the values only starts the smoothers.
REACH_HORIZONS = 100  # Origins go back so many horizons,
REACH_STEPS = 1000  # or so many steps if that is further.
SHORTEST_HALF_LIFE = 4  # Horizons, over which an origin's weight halves.

MOST_PERIODS = 2  # Each adds a family of smoothers, and so takes time.
FEWEST_TURNS = 3  # A season needs more than so many, for smoothers to follow it.

OWN_LAGS = 8  # Enough for a cycle of no fixed length, such as sunspots', to show.
FEWEST_ORIGINS = 20  # For a correction by observed inputs. One by the series' own past needs twice as many.
FEWEST_STRETCHES = 10  # Of a horizon's length, for a correction by the series' own past.


@dataclass(frozen=True)
class Rehearsal:
    """Origins all through the history, whose outcomes are known. They judge the smoothers and the band."""

    origins: Indices
    recency: Array
    """Each origin's weight."""
    rows: Indices
    """(origins, horizon): the rows that each forecasts."""
    span: float
    """How many steps of history the weighted origins stand for."""

    @classmethod
    def of(cls, series: Series, horizon: int, most_errors: int) -> Rehearsal:
        """Evenly spaced origins, whose forecasts have about `most_errors` values in all."""
        seen = np.flatnonzero(~np.isnan(series.history))
        start = seen[len(seen) // WARM_UP_PART] + 1
        furthest = max(REACH_HORIZONS * horizon, REACH_STEPS)
        reach = min(series.past - start, furthest)
        affordable = max(most_errors // horizon, LEAST_ORIGIN_BUDGET)
        stride = _stride(series, reach, min(affordable, MOST_ORIGINS))

        ages = 1 + np.arange(0, reach, stride)[::-1]  # (origins,), the oldest first
        origins = series.past - ages
        half_life = max(reach / 2, SHORTEST_HALF_LIFE * horizon)
        recency = 0.5 ** (ages / half_life)
        rows = origins[:, None] + np.arange(horizon)
        return cls(origins, recency, rows, span=stride * recency.sum())

    def outcomes(self, history: Array) -> Array:
        """(origins, horizon), with NaN beyond the history."""
        return np.where(self.rows < len(history), history.take(self.rows, mode="clip"), np.nan)

    @property
    def independent(self) -> Array:
        """By step. Errors far ahead overlap, and so are worth fewer than their number."""
        steps = np.arange(1, self.rows.shape[1] + 1)
        overlap = (1 + steps) / 2  # So many steps of history are worth one error.
        return self.span / overlap


def _stride(series: Series, reach: int, most_origins: int) -> int:
    """Steps between origins. It shares no factor with the season, so that origins fall all over that."""
    stride = max(math.ceil(reach / most_origins), 1)
    season = max(round(series.cycles[0].period), 1) if series.cycles else 1
    while math.gcd(stride, season) > 1:
        stride += 1
    return stride


def forecast_level(series: Series, adjusted: Array, rehearsal: Rehearsal, origins: Indices) -> list[Array]:
    """Forecasts from the rehearsal's origins, and from the new ones. Each is (origins, horizon)."""
    history = adjusted[: series.past]
    history = history[~np.isnan(history)]
    centre = history.mean()
    unit = history.std() or 1.0
    z = (adjusted - centre) / unit  # The smoothers' forecasts are kept in float32.
    truth = rehearsal.outcomes(z[: series.past])  # (rehearsed, horizon)
    rehearsed, horizon = truth.shape
    all_origins = np.append(rehearsal.origins, origins)

    periods = _short_periods(series)
    each, smoothers = smoothing.all_forecasts(z, all_origins, horizon, periods)  # (origins, horizon, k)
    weights = _weights(series, each[:rehearsed], truth, rehearsal, smoothers)  # (horizon, k)
    mixed = np.vecdot(each, weights).astype(float)  # (origins, horizon)

    if _has_enough_to_correct(series, rehearsal):
        next_value = mixed[:, :1]  # (origins, 1)
        levels = each[:, 0, smoothers.are_plain] - next_value  # (origins, plain smoothers)
        lagged_rows = all_origins[:, None] - np.arange(1, OWN_LAGS + 1)  # (origins, lags)
        latest = z.take(lagged_rows, mode="clip") - next_value
        inputs = correction.recent_values(series.observed, all_origins, horizon)
        features = np.hstack([levels, np.nan_to_num(latest), inputs])  # (origins, features)
        misses = truth - mixed[:rehearsed]
        past, new = correction.corrections(features[:rehearsed], misses, features[rehearsed:])
        mixed += np.vstack([past, new])
    return np.split(centre + unit * mixed, [rehearsed])


def _short_periods(series: Series) -> list[int]:
    """Seasons that have come round often enough for a smoother to follow their drift."""
    periods = [round(cycle.period) for cycle in series.cycles if cycle.name.startswith("season")]
    repeated = [period for period in periods if period > 1 and FEWEST_TURNS * period < series.past]
    return repeated[:MOST_PERIODS]


def _weights(series: Series, each: Array, truth: Array, rehearsal: Rehearsal, smoothers: Smoothers) -> Array:
    is_squared = series.is_sparse  # Absolute errors would favour whichever says 0 most often.
    errors = smoothing.summed_errors(each, truth, rehearsal.recency, is_squared)  # (horizon, smoothers)
    prior = 1.0 if series.is_sparse else smoothers.prior
    weights = smoothing.weights_by_error(_pooled_over_steps(errors), rehearsal.independent, prior)
    return weights.astype(np.float32)


def _pooled_over_steps(errors: Array) -> Array:
    """Each step's errors with those from half to twice as far ahead, so that weights change smoothly."""
    known_steps = int(errors.any(axis=1).sum())  # A short history has no errors for the later steps.
    last_known = max(known_steps - 1, 0)
    steps = np.minimum(np.arange(len(errors)), last_known)  # (horizon,)
    running = np.zeros((len(errors) + 1, errors.shape[1]))  # The sum of all the steps before each.
    np.cumsum(errors.astype(float), axis=0, out=running[1:])
    ends = np.minimum(2 * steps + 1, len(errors))
    return running[ends] - running[steps // 2]


def _has_enough_to_correct(series: Series, rehearsal: Rehearsal) -> bool:
    count = len(rehearsal.origins)
    if series.is_sparse:
        return False
    if series.observed.shape[1]:
        return count >= FEWEST_ORIGINS
    return count >= 2 * FEWEST_ORIGINS and rehearsal.independent[-1] >= FEWEST_STRETCHES
