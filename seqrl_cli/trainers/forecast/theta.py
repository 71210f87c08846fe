"""The Theta method (Assimakopoulos and Nikolopoulos 2000), for `model.classical: theta`."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from seqrl_cli.numerics.arrays import Array
from seqrl_cli.trainers.forecast.windows import observed_mean

SMOOTHINGS = np.array([0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.85, 1.0])
SEASON_MEMORY = 0.8  # Each earlier season has this share of the weight of the one after it.
WHOLE_WINDOW = 0.95  # The share of its values that a moving average needs.
FIRST_VALUES = 3  # The level starts at the mean of so many.


def theta_forecast(past: Array, season: int, horizon: int) -> Array:
    """Smoothed level + half the trend + season, from rows of past values with NaN where missing."""
    before = np.arange(-past.shape[1], 0)  # Times are counted from the origin.
    ahead = np.arange(horizon)
    pattern = seasonal_pattern(past, season)  # (rows, season)
    adjusted = past - pattern[:, before % season]  # (rows, context)
    t = np.where(np.isnan(past), np.nan, before)
    t -= observed_mean(t)
    slope = observed_mean(t * adjusted) / np.maximum(observed_mean(t * t), 1e-9)  # (rows, 1)
    drift = slope / 2
    level = smoothed_level(adjusted - drift * before)  # (rows, 1)
    return level + drift * ahead + pattern[:, ahead % season]  # (rows, horizon)


def seasonal_pattern(past: Array, season: int) -> Array:
    """Each phase's departure from a moving average, shrunk by as much as noise could explain."""
    rows, context = past.shape
    if season == 1 or context < 2 * season:
        return np.zeros((rows, season))
    total = uniform_filter1d(np.nan_to_num(past), season, mode="constant")  # (rows, context)
    seen = uniform_filter1d(1.0 - np.isnan(past), season, mode="constant")
    departures = past - total / np.where(seen > WHOLE_WINDOW, seen, np.nan)
    whole_seasons = departures[:, context % season :]
    by_turn = whole_seasons.reshape(rows, -1, season)  # (rows, turns, season)

    ages = np.arange(context // season)[::-1, None]  # (turns, 1)
    weights = ~np.isnan(by_turn) * SEASON_MEMORY**ages
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    pattern = np.nansum(weights * by_turn, axis=1)  # (rows, season)

    # A mean of n values has a variance of their scatter / (n - 1). With weights, 1 / n is Σ weight².
    squares = weights * (by_turn - pattern[:, None]) ** 2
    scatter = np.nansum(squares, axis=1).mean(axis=1)  # (rows,)
    inverse_count = (weights**2).sum(axis=1).mean(axis=1)
    inverse_count = np.minimum(inverse_count, 0.99)  # A single turn would divide by 0.
    noise = scatter * inverse_count / (1 - inverse_count)
    pattern -= pattern.mean(axis=1, keepdims=True)
    trust = np.maximum(1 - noise / (pattern.var(axis=1) + 1e-300), 0)  # (rows,)
    return pattern * trust[:, None]


def smoothed_level(past: Array) -> Array:
    """Exponential smoothing, at the rate that foresees each row best."""
    seen = ~np.isnan(past)
    is_early = seen.cumsum(axis=1) <= FIRST_VALUES
    first = observed_mean(np.where(is_early, past, np.nan)).T  # (1, rows)
    levels = first.repeat(len(SMOOTHINGS), 0)  # (smoothings, rows)
    squares = np.zeros_like(levels)
    for values, counts in zip(np.nan_to_num(past).T.copy(), seen.T.copy(), strict=True):
        errors = (values - levels) * counts
        squares += errors * errors
        levels += SMOOTHINGS[:, None] * errors
    best = squares.argmin(axis=0, keepdims=True)  # (1, rows)
    return np.take_along_axis(levels, best, axis=0).T
