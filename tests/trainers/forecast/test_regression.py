"""The regression's compiled loops, each beside a plain way to the same answer."""

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d

from seqrl_cli.series.collection import Collection
from seqrl_cli.trainers.forecast.backtest import Backtest
from seqrl_cli.trainers.forecast.regression import smoothing
from seqrl_cli.trainers.forecast.regression.effects import _departures
from seqrl_cli.trainers.forecast.regression.phases import _blurred
from seqrl_cli.trainers.forecast.windows import Panel, rolling_origins


@pytest.mark.parametrize("width", [0.5, 2.6, 9.0])  # The last reaches more than once round the cycle.
def test_the_blur_is_a_gaussian_filter_that_wraps_round(width):
    table = np.random.default_rng(0).normal(size=(3, 25))
    blurred = _blurred(table, width)
    expected = gaussian_filter1d(table[:, :-1], width, mode="wrap")
    np.testing.assert_allclose(blurred[:, :-1], expected, atol=1e-12)
    np.testing.assert_array_equal(blurred[:, -1], table[:, -1])  # The rows with no phase.


@pytest.mark.parametrize("window", [2, 4, 7, 12, 101])
def test_departures_are_from_a_centred_average_of_what_was_seen(window):
    values = np.random.default_rng(0).normal(size=40)
    seen = ~np.isin(np.arange(40), [0, 9, 10, 11, 25, 39])
    # The textbook's average for an even window has one more term, and half weight at both ends.
    weights = np.ones(window) if window % 2 else np.array([0.5, *np.ones(window - 1), 0.5])
    reach = len(weights) // 2
    padded = np.pad(np.where(seen, values, np.nan), reach, constant_values=np.nan)
    expected = []
    for row in np.flatnonzero(seen):
        around = np.ma.masked_invalid(padded[row : row + len(weights)])
        expected.append(values[row] - np.ma.average(around, weights=weights))
    np.testing.assert_allclose(_departures(values, seen, window)[seen], expected, atol=1e-12)


def test_a_departure_by_hand():
    values = np.array([1.0, 2.0, 100.0, 4.0, 8.0])
    seen = np.array([True, True, False, True, True])
    np.testing.assert_allclose(_departures(values, seen, 3), [-0.5, 0.5, 97, -2, 2])


def smoothed_level(values, rate):
    """Simple exponential smoothing, which starts as a plain mean and passes over gaps."""
    level = 0.0
    for count, value in enumerate(pd.Series(values).dropna(), start=1):
        level += max(rate, 1 / count) * (value - level)
    return level


def test_a_plain_smoother_is_simple_exponential_smoothing():
    values = np.random.default_rng(0).uniform(4, 6, 80)
    values[[0, 20, 21, 49]] = np.nan
    origins = np.array([2, 22, 50, 80])
    forecasts, smoothers = smoothing.all_forecasts(values, origins, horizon=3, periods=[7])
    assert smoothers.level_rate[smoothers.are_plain].tolist() == list(smoothing.LEVEL_RATES)
    for k in np.flatnonzero(smoothers.are_plain):
        levels = [smoothed_level(values[:origin], smoothers.level_rate[k]) for origin in origins]
        np.testing.assert_allclose(forecasts[:, :, k], np.outer(levels, np.ones(3)), rtol=1e-6)


def test_an_undamped_smoother_carries_a_line_on_through_a_gap():
    line = 3 + 0.5 * np.arange(34)
    values = np.where(np.isin(np.arange(34), [15, 16, 29]), np.nan, line)
    forecasts, smoothers = smoothing.all_forecasts(values, np.array([30]), horizon=4, periods=[])
    is_undamped = (smoothers.slope_share == 1) & (smoothers.damping == 1)
    (k,) = np.flatnonzero(is_undamped & (smoothers.level_rate == 1))
    np.testing.assert_allclose(forecasts[0, :, k], line[30:], rtol=1e-6)


def test_a_seasonal_smoother_keeps_its_phase_through_a_gap():
    truth = np.resize([1.0, -2.0, 0.5, 3.0, -1.0], 610)
    values = truth.copy()
    values[590:593] = np.nan
    forecasts, smoothers = smoothing.all_forecasts(values, np.array([603]), horizon=7, periods=[5])
    has_no_trend = smoothers.slope_share == 0
    (k,) = np.flatnonzero(has_no_trend & (smoothers.season_rate == 0.4) & (smoothers.level_rate == 0.15))
    np.testing.assert_allclose(forecasts[0, :, k], truth[603:], atol=1e-5)


@pytest.mark.parametrize(("is_squared", "power"), [(False, 1), (True, 2)])
def test_summed_errors_leave_out_an_unknown_truth(is_squared, power):
    rng = np.random.default_rng(0)
    forecasts = rng.normal(size=(6, 3, 5)).astype(np.float32)  # (origins, horizon, smoothers)
    truth = rng.normal(size=(6, 3))
    truth[-1, 1:] = np.nan
    recency = rng.uniform(size=6)
    misses = abs(forecasts - truth[..., None]) ** power
    expected = np.nansum(recency[:, None, None] * misses, axis=0)
    totals = smoothing.summed_errors(forecasts, truth, recency, is_squared)
    np.testing.assert_allclose(totals, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("count", "kept"), [(1, [1]), (3, [1, 4, 7]), (6, [1, 3, 5, 7]), (7, range(1, 8)), (99, range(1, 8))]
)
def test_a_thinned_backtest_keeps_whole_series_from_all_through_the_table(count, kept):
    lengths = np.array([1, *[10] * 7])  # The first is too short to have a window.
    numbers = np.repeat(np.arange(8), lengths)  # Each series' values are its own number.
    keys = [[str(number)] for number in range(8)]
    panel = Panel(Collection(keys, np.append(0, lengths.cumsum()), numbers[:, None] * 1.0))
    windows = rolling_origins(lengths, span=4, horizon=2, stride=2)
    thinned = Backtest.of(panel, windows, lengths, span=4, horizon=2, season=1).of_at_most(count)
    assert thinned.windows.series.tolist() == np.repeat(kept, 2).tolist()
    assert thinned.windows.origins.tolist() == [6, 8] * len(kept)
    np.testing.assert_array_equal(thinned.truth[:, 0, 0], thinned.windows.series)
