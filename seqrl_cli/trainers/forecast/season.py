"""Finding the length of a season in the values themselves, when the calendar gives none."""

import math

import numpy as np

from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.trainers.forecast.windows import Panel

MOST_SERIES = 100  # More would only take time,
MOST_STEPS = 10_000  # and so would more of each.
FEWEST_TURNS = 3  # Of a season, in the history.
SHORTEST_SEASON, LONGEST_SEASON = 2, 1000
CHANCE = 4  # A peak must be so many standard errors high, since short series peak by chance.
LEAST_BAR, MOST_BAR = 0.3, 0.8  # The correlation that this asks for stays between these.
LEAST_RISE = 0.4  # Above the lowest correlation at a shorter lag. A slow decay has no such peak.
NEARLY_HIGHEST = 0.85  # Of the highest peak, which may be at a multiple of the season.


def find_season(panel: Panel, ends: Indices) -> int:
    """The first clear peak of the autocorrelation, averaged over the longest series; or else 1."""
    longest = np.argsort(-ends, kind="stable")[:MOST_SERIES]
    lags = min(int(np.median(ends[longest])) // FEWEST_TURNS, LONGEST_SEASON)
    if lags <= SHORTEST_SEASON:
        return 1
    pieces = []
    for i in longest[ends[longest] >= FEWEST_TURNS * lags]:
        first_row = panel.offsets[i]
        history = panel.carried[first_row : first_row + ends[i], 0]
        pieces.append(np.nan_to_num(history[-MOST_STEPS:]))
    values = sum(len(piece) for piece in pieces)
    bar = float(np.clip(CHANCE / math.sqrt(values), LEAST_BAR, MOST_BAR))
    # A trend hides a cycle in the values, and noise hides one in their changes. Try both.
    for transform in np.diff, _without_trend:
        # From lag 0 to one beyond the longest, which needs a neighbour to be a peak.
        by_series = [_autocorrelation(transform(piece), lags + 2) for piece in pieces]
        season = _first_peak(np.mean(by_series, axis=0), bar)
        if season:
            return season
    return 1


def _first_peak(correlation: Array, bar: float) -> int | None:
    lags = np.arange(SHORTEST_SEASON, len(correlation) - 1)
    heights = correlation[lags]
    rises = heights - np.minimum.accumulate(correlation)[lags]
    is_above_neighbours = (heights > correlation[lags - 1]) & (heights >= correlation[lags + 1])
    is_peak = is_above_neighbours & (heights > bar) & (rises > LEAST_RISE)
    if not is_peak.any():
        return None
    is_high = heights >= NEARLY_HIGHEST * heights[is_peak].max()
    first = int(np.argmax(is_peak & is_high))
    # Noise may put a small peak on the way up to the true one, so look a third further.
    nearby = heights[first : first + first // 3 + 1]
    return int(lags[first + np.argmax(nearby)])


def _without_trend(x: Array) -> Array:
    t = np.linspace(-1, 1, len(x))
    return x - t * (t @ x) / (t @ t)


def _autocorrelation(x: Array, lags: int) -> Array:
    spectrum = np.fft.rfft(x - x.mean(), 2 * len(x))  # Padded, so that the end does not wrap round.
    covariance = np.fft.irfft(abs(spectrum) ** 2)[:lags]
    pairs = len(x) - np.arange(lags)  # A longer lag has fewer.
    return covariance / (covariance[0] or 1) * len(x) / pairs
