"""Exponential smoothing at many rates at once. Each step ahead trusts those that foresaw it best."""

import itertools

import numpy as np

from seqrl_cli.numerics.arrays import Array, Indices, Mask
from seqrl_cli.numerics.compiled import kernel

LEVEL_RATES = (0.002, 0.008, 0.025, 0.07, 0.15, 0.3, 0.55, 1.0)
# How fast a slope is learnt, how much of it is used, and how much of that is left after each step.
TRENDS = ((0.0, 0.0, 1.0), (0.002, 0.5, 1.0), (0.002, 1.0, 1.0), (0.03, 1.0, 0.99), (0.2, 1.0, 0.88))
SEASON_RATES = (0.12, 0.4)
SHIFT_RUN = 3  # So many large errors in a row, all one way, move the level at once.
SHIFT_SIZE = 4.0  # Times the usual error, from which one is large.
SHARPNESS = 4.0  # How strongly weights favour the smoother with the least error.


def smoothers(periods: list[int]) -> Array:
    """As (6, smoothers): the level's rate, the trend's three numbers, the season's rate and its period."""
    seasons = [(0.0, 1), *itertools.product(SEASON_RATES, periods)]
    choices = itertools.product(LEVEL_RATES, TRENDS, seasons)
    return np.array([(rate, *trend, *season) for rate, trend, season in choices]).T.copy()


def are_plain(smoothers: Array) -> Mask:
    """Those with a level alone."""
    _, _, slope_share, _, season_rate, _ = smoothers
    return (slope_share == 0) & (season_rate == 0)


def prior(smoothers: Array) -> Array:
    """Most real levels wander, so a slow smoother has to earn its weight."""
    level_rate = smoothers[0]
    return level_rate**0.6


@kernel
def forecasts(values: Array, origins: Indices, horizon: int, smoothers: Array) -> Array:
    """Every smoother's forecast from each of the rising origins, as (origins, horizon, smoothers)."""
    level_rate, slope_rate, slope_share, damping, season_rate, periods = smoothers
    count = len(level_rate)
    found = np.empty((len(origins), horizon, count), np.float32)
    level, slope, usual_error, run = np.zeros((4, count))
    season = np.zeros((int(periods.max()), count))
    phase = np.zeros(count, np.int64)
    seen, next_origin = 0, 0
    for t in range(origins[-1] + 1):
        if t == origins[next_origin]:
            _extrapolate(level, slope * slope_share, damping, season, phase, periods, found[next_origin])
            next_origin += 1
        if t == origins[-1]:
            break
        is_seen = not np.isnan(values[t])
        seen += is_seen
        for k in range(count):
            previous = level[k]
            level[k] += slope_share[k] * damping[k] * slope[k]
            if is_seen:
                error = values[t] - level[k] - season[phase[k], k]
                is_large = seen > 8 and abs(error) > SHIFT_SIZE * usual_error[k]
                continues_run = run[k] * error > 0  # A run counts up for high values, and down for low.
                run[k] = (run[k] * continues_run + np.sign(error)) * is_large
                has_shifted = abs(run[k]) >= SHIFT_RUN
                # At first each estimate is a plain mean, since it has nothing older to keep.
                rate = 1.0 if has_shifted else max(level_rate[k], 1 / seen)
                level[k] += rate * error
                season[phase[k], k] += season_rate[k] * (1 - rate) * error
                if seen > 1 and not has_shifted:
                    slope[k] += max(slope_rate[k], 1 / (seen - 1)) * (level[k] - previous - slope[k])
                if seen > 1:
                    usual_error[k] += max(0.02, 1 / (seen - 1)) * (abs(error) - usual_error[k])
            phase[k] = phase[k] + 1 if phase[k] + 1 < periods[k] else 0
    return found


@kernel
def _extrapolate(
    level: Array, slope: Array, damping: Array, season: Array, phase: Indices, periods: Array, ahead: Array
) -> None:
    level, phase = level.copy(), phase.copy()
    for step in range(len(ahead)):
        for k in range(len(level)):
            slope[k] *= damping[k]
            level[k] += slope[k]
            ahead[step, k] = level[k] + season[phase[k], k]
            phase[k] = phase[k] + 1 if phase[k] + 1 < periods[k] else 0


def weights_by_error(errors: Array, independent: Array, prior: Array | float = 1.0) -> Array:
    """From mean absolute errors, as (steps, rivals): more errors give sharper weights."""
    ratios = (errors.min(axis=-1, keepdims=True) + 1e-30) / (errors + 1e-30)
    weights = prior * ratios ** (SHARPNESS * np.sqrt(independent[:, None]))
    return weights / weights.sum(axis=-1, keepdims=True)
