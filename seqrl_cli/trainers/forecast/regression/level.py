"""Forecasting what the effects leave: a mixture of smoothers, corrected by a regression."""

import math
from dataclasses import dataclass

import numpy as np

from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.trainers.forecast.regression import correction, smoothing
from seqrl_cli.trainers.forecast.regression.decomposition import Series
from seqrl_cli.trainers.forecast.regression.smoothing import Smoothers

MOST_ORIGINS = 600  # More would only take time.
OWN_LAGS = 8  # Enough for a cycle of no fixed length, such as sunspots', to show.
FEWEST_ORIGINS = 20  # For a correction by observed inputs.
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
    def of(cls, series: Series, horizon: int, most_errors: int) -> "Rehearsal":
        seen = np.flatnonzero(~np.isnan(series.history))
        start = seen[len(seen) // 5] + 1  # The first rows only start the smoothers.
        reach = min(series.past - start, max(100 * horizon, 1000))
        count = min(MOST_ORIGINS, max(most_errors // horizon, 20))
        stride = max(math.ceil(reach / count), 1)
        season = max(round(series.cycles[0].period), 1) if series.cycles else 1
        while np.gcd(stride, season) > 1:  # So that origins fall all over the season.
            stride += 1
        origins = (series.past - 1 - np.arange(0, reach, stride))[::-1]
        half_life = max(reach / 2, 4 * horizon)
        recency = 0.5 ** ((series.past - origins) / half_life)
        return cls(origins, recency, origins[:, None] + np.arange(horizon), stride * recency.sum())

    def outcomes(self, history: Array) -> Array:
        """(origins, horizon), with NaN beyond the history."""
        return np.where(self.rows < len(history), history.take(self.rows, mode="clip"), np.nan)

    @property
    def independent(self) -> Array:
        """By step. Errors far ahead overlap, and so are worth fewer than their number."""
        steps = np.arange(1, self.rows.shape[1] + 1)
        return self.span / (0.5 + 0.5 * steps)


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
        levels = each[:, 0, smoothers.are_plain] - next_value
        latest = z.take(all_origins[:, None] - np.arange(1, OWN_LAGS + 1), mode="clip") - next_value
        inputs = correction.recent_values(series.observed, all_origins, horizon)
        features = np.hstack([levels, np.nan_to_num(latest), inputs])  # (origins, features)
        misses = truth - mixed[:rehearsed]
        mixed += np.vstack(correction.corrections(features[:rehearsed], misses, features[rehearsed:]))
    return np.split(centre + unit * mixed, [rehearsed])


def _short_periods(series: Series) -> list[int]:
    """Seasons that have come round often enough for a smoother to follow their drift."""
    periods = [round(cycle.period) for cycle in series.cycles if cycle.name.startswith("season")]
    return [period for period in periods if period > 1 and 3 * period < series.past][:2]


def _weights(series: Series, each: Array, truth: Array, rehearsal: Rehearsal, smoothers: Smoothers) -> Array:
    is_squared = series.is_sparse  # Absolute errors would favour whichever says 0 most often.
    errors = smoothing.summed_errors(each, truth, rehearsal.recency, is_squared)  # (horizon, smoothers)
    prior = 1.0 if series.is_sparse else smoothers.prior
    weights = smoothing.weights_by_error(_pooled_over_steps(errors), rehearsal.independent, prior)
    return weights.astype(np.float32)


def _pooled_over_steps(errors: Array) -> Array:
    """Each step's errors with those from half to twice as far ahead, so that weights change smoothly."""
    last_known = max(int(errors.any(axis=1).sum()) - 1, 0)
    steps = np.minimum(np.arange(len(errors)), last_known)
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
