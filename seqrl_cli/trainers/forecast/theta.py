"""The Theta method (Assimakopoulos and Nikolopoulos 2000), for `model.classical: theta`."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from seqrl_cli.numerics.arrays import Array
from seqrl_cli.trainers.forecast.windows import observed_mean

SMOOTHINGS = np.array([0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.85, 1.0])
SEASON_MEMORY = 0.8


def theta_forecast(past: Array, season: int, horizon: int) -> Array:
    """Smoothed level + half the trend + season, from rows of past values with NaN where missing."""
    before, ahead = np.arange(-past.shape[1], 0), np.arange(horizon)
    pattern = seasonal_pattern(past, season)
    adjusted = past - pattern[:, before % season]
    t = np.where(np.isnan(past), np.nan, before)
    t -= observed_mean(t)
    drift = observed_mean(t * adjusted) / np.maximum(observed_mean(t * t), 1e-9) / 2
    return smoothed_level(adjusted - drift * before) + drift * ahead + pattern[:, ahead % season]


def seasonal_pattern(past: Array, season: int) -> Array:
    """Each phase's departure from a moving average, shrunk by as much as noise could explain."""
    if season == 1 or past.shape[1] < 2 * season:
        return np.zeros((len(past), season))
    total = uniform_filter1d(np.nan_to_num(past), season, mode="constant")
    seen = uniform_filter1d(1.0 - np.isnan(past), season, mode="constant")
    departures = past - total / np.where(seen > 0.95, seen, np.nan)
    departures = departures[:, past.shape[1] % season :].reshape(len(past), -1, season)
    weights = ~np.isnan(departures) * SEASON_MEMORY ** np.arange(departures.shape[1])[::-1, None]
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    pattern = np.nansum(weights * departures, axis=1)
    scatter = np.nansum(weights * (departures - pattern[:, None]) ** 2, axis=1).mean(axis=1)
    inverse_count = np.minimum((weights**2).sum(axis=1).mean(axis=1), 0.99)
    noise = scatter * inverse_count / (1 - inverse_count)
    pattern -= pattern.mean(axis=1, keepdims=True)
    return pattern * np.maximum(1 - noise / (pattern.var(axis=1) + 1e-300), 0)[:, None]


def smoothed_level(past: Array) -> Array:
    """Exponential smoothing, at the rate that foresees each row best."""
    seen = ~np.isnan(past)
    first = observed_mean(np.where(seen.cumsum(axis=1) <= 3, past, np.nan)).T
    levels = first.repeat(len(SMOOTHINGS), 0)  # (smoothings, rows)
    squares = np.zeros_like(levels)
    for values, counts in zip(np.nan_to_num(past).T.copy(), seen.T.copy(), strict=True):
        errors = (values - levels) * counts
        squares += errors * errors
        levels += SMOOTHINGS[:, None] * errors
    return np.take_along_axis(levels, squares.argmin(axis=0)[None], 0).T
