"""Series made from a formula, so that the right forecast is known."""

import numpy as np
import pandas as pd
import pytest
import torch

from seqrl_cli import InputError
from seqrl_cli.trainers.forecast.bands import calibrate
from seqrl_cli.trainers.forecast.regression.zeros import has_stopped
from seqrl_cli.trainers.forecast.trainer import pinball
from tests.trainers.forecast.conftest import QUICK

FULL = {"threads": 1}


def noise(count, deviation=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, deviation, count)


def dated(y, start="2019-01-01", step="D", **columns):
    return pd.DataFrame({"t": pd.date_range(start, periods=len(y), freq=step), "y": y, **columns})


def with_blank_future(frame, horizon):
    return frame.assign(y=frame.y.where(frame.t <= frame.t.max() - pd.Timedelta(days=horizon)))


def test_daily_data_keeps_its_year_and_its_dates_even_from_a_short_input(train):
    days = pd.date_range("2019-01-01", "2024-12-31")
    is_break = (days.month == 12) & (days.day >= 24)
    truth = (200 + 50 * np.sin(2 * np.pi * days.day_of_year / 365.25)) * np.where(is_break, 0.5, 1)
    frame = dated(truth + noise(len(days), 3))[:-20]
    run = train(frame, horizon=20)
    np.testing.assert_allclose(run.predict().y, truth[-20:], rtol=0.07)
    pd.testing.assert_frame_equal(run.predict(frame[-30:]), run.predict())


def test_hourly_data_keeps_its_week(train):
    hours = pd.date_range("2024-01-01", periods=24 * 41, freq="h")
    truth = (50 + 20 * np.sin(2 * np.pi * hours.hour / 24)) * np.where(hours.day_of_week >= 5, 0.5, 1)
    forecast = train(dated(truth + noise(len(hours)), "2024", "h")[:-24], horizon=24).predict()
    np.testing.assert_allclose(forecast.y, truth[-24:], atol=4)  # The first day of a weekend.


def test_a_moving_holiday_is_found_by_name(train):
    good_fridays = ["2020-04-10", "2021-04-02", "2022-04-15", "2023-04-07", "2024-03-29"]
    days = pd.date_range("2020-01-01", "2024-04-03")
    truth = np.where(days.isin(pd.to_datetime(good_fridays)), 40, 100)
    frame = dated(truth + noise(len(days), 2), "2020")[:-14]
    np.testing.assert_allclose(train(frame, horizon=14, holidays="DE").predict().y, truth[-14:], atol=9)
    with pytest.raises(InputError, match=r"data\.holidays: 'Narnia' is not known"):
        train(frame, horizon=14, holidays="Narnia")


@pytest.mark.parametrize("place", [-1, -3, -30, -150])
def test_one_glitch_is_named_and_moves_nothing(train, place, caplog):
    y = 50 + 10 * np.sin(2 * np.pi * np.arange(300) / 7) + noise(300)
    spoilt = y.copy()
    spoilt[place] = 9999
    clean, run = train(dated(y), horizon=7), train(dated(spoilt), horizon=7)
    assert "y 9999 at" in " ".join(run.record.warnings)
    np.testing.assert_allclose(run.predict().y, clean.predict().y, atol=2)
    caplog.clear()
    np.testing.assert_allclose(clean.predict(dated(spoilt)).y, clean.predict().y, atol=2)
    assert "y 9999 at" in caplog.text


def test_a_lasting_change_of_level_is_followed(train):
    y = np.where(np.arange(300) < 292, 50, 150) + noise(300)
    np.testing.assert_allclose(train(dated(y), horizon=7).predict().y, 150, rtol=0.05)


def test_growth_and_a_growing_season_carry_on(train):
    t = np.arange(84)
    truth = 10 * 1.025**t * (1 + 0.2 * np.cos(2 * np.pi * t / 12))
    frame = dated(truth * (1 + noise(84, 0.01)), step="MS")[:-12]
    np.testing.assert_allclose(train(frame, FULL, horizon=12).predict().y, truth[-12:], rtol=0.05)


def shop(days=500, seed=0):
    rng = np.random.default_rng(seed)
    offer = rng.choice(["none", "leaflet", "tv"], days, p=[0.7, 0.15, 0.15])
    closed = (np.arange(days) % 17 == 3) * 1
    price = rng.uniform(4, 6, days)
    mean = (100 - 8 * price + 20 * (offer == "leaflet") + 60 * (offer == "tv")) * (1 - closed)
    y = mean + rng.normal(0, 1, days) * np.where(offer == "tv", 12, 2) * (1 - closed)
    return dated(y, offer=offer, closed=closed, price=price), mean


def test_inputs_move_the_forecast_widen_its_band_and_may_mean_zero(train, caplog):
    frame, mean = shop()
    frame = with_blank_future(frame, 28)
    run = train(frame, FULL, horizon=28, known=["offer", "closed", "price"])
    forecast, future = run.predict(), frame[-28:].reset_index()
    assert abs(forecast.y - mean[-28:]).mean() < 2
    assert (forecast[future.closed == 1].filter(like="y") == 0).all(axis=None)
    widths = (forecast["y_q0.9"] - forecast["y_q0.1"])[future.closed == 0].groupby(future.offer).mean()
    assert widths["tv"] > 2.5 * widths["none"]

    frame.loc[frame.index[-1], "price"] = -1e6
    assert run.predict(frame).y.max() < 250
    assert "price is far outside" in caplog.text


def test_an_input_seen_only_in_the_past_foretells_what_it_leads(train):
    visitors = noise(603, 10)
    frame = dated(100 + visitors[:-3] + noise(600, 1, seed=1), visitors=visitors[3:])
    run = train(frame, horizon=3, past="visitors", holdout=30)
    np.testing.assert_allclose(run.predict().y, 100 + visitors[-3:], atol=6)
    assert run.record.scores["mae"] < 3  # Without it, 8.


def test_a_past_input_is_not_read_beyond_the_origin(train):
    y = 100 + noise(400, 10)
    run = train(dated(y, twin=y), FULL, horizon=5, past="twin", holdout=50)
    assert run.record.scores["mae"] > 6


def test_nothing_after_an_origin_reaches_its_forecast(train):
    """Not the target, nor a past input that has always meant zero, nor one that had never changed."""
    sold_out = (np.random.default_rng(1).random(300) < 0.2) * 1
    frame = dated((50 + noise(300)) * (1 - sold_out), sold_out=sold_out, rival=2.0)
    changed = frame.copy()
    changed.loc[280:, ["y", "sold_out", "rival"]] = [500, 0, 9]
    runs = [train(each, horizon=5, holdout=60, past=["sold_out", "rival"]) for each in (frame, changed)]
    first, second = (pd.read_csv(run.path / "backtest.csv").filter(like="forecast") for run in runs)
    pd.testing.assert_frame_equal(first[:45], second[:45])  # The last of these is from step 280.
    assert not first[45:].equals(second[45:])


def test_the_first_change_of_a_price_leaves_the_forecast_sane(train):
    prices = [np.append([4.99 + 1.1 * k] * 100, [5.5 + k] * 4) for k in range(3)]
    frame = pd.concat(dated(50 + noise(104, seed=k), shop=k, price=price) for k, price in enumerate(prices))
    settings = QUICK | {"model.hedge": False}
    run = train(with_blank_future(frame, 4), settings, horizon=4, id="shop", known="price")
    np.testing.assert_allclose(run.predict().y, 50, atol=4)


def test_an_input_that_never_changed_in_training_has_no_effect_when_it_does(train, caplog):
    frame = with_blank_future(dated(50 + noise(104), promo=0.0), 4)
    run = train(frame, horizon=4, known="promo")
    frame.loc[100:, "promo"] = 1e6
    pd.testing.assert_frame_equal(run.predict(frame), run.predict())
    assert "promo is far outside" in caplog.text


def test_a_series_own_category_needs_no_future_rows(train):
    parts = [dated(10 * k + noise(60, seed=k), shop=k, region="NS"[k % 2]) for k in range(1, 5)]
    forecast = train(pd.concat(parts), horizon=3, id="shop", known="region").predict()
    np.testing.assert_allclose(forecast.y, np.repeat([10, 20, 30, 40], 3), atol=2)


def test_sparse_demand_has_a_mean_that_can_be_summed(train):
    counts = np.random.default_rng(0).poisson(0.3, (20, 300))
    frame = pd.concat(dated(y, item=k) for k, y in enumerate(counts))
    forecast = train(frame, horizon=14, id="item").predict()
    assert forecast.y_mean.mean() == pytest.approx(0.3, rel=0.15)


def test_a_slow_seller_has_a_median_of_zero_except_on_its_busy_day(train):
    rates = np.array([[0.1] * 7, [0.3] * 7, [0.2] * 6 + [6], [5] * 7])  # (items, weekdays)
    counts = np.random.default_rng(0).poisson(np.tile(rates, 40))
    frame = pd.concat(dated(y, item=k) for k, y in enumerate(counts))
    medians = train(frame, horizon=7, id="item").predict().y.to_numpy().reshape(rates.shape)
    assert (medians[rates < 1] == 0).all()
    np.testing.assert_allclose(medians[rates > 1], rates[rates > 1], atol=2)


def test_a_series_that_has_stopped_stays_at_zero_until_it_sells_again(train, caplog):
    y = np.append(np.random.default_rng(0).poisson(50, 180), np.zeros(20))
    run = train(dated(y), horizon=14)
    assert (run.predict().filter(like="y") == 0).all(axis=None)
    assert "y ends in a long run of zeros" in caplog.text
    assert run.predict(dated(np.append(y, [50, 48, 53]))).y_mean.mean() > 10


def test_only_a_pause_unlike_earlier_ones_is_a_stop():
    y = np.repeat([5.0, 0, 5, 0, 5], [30, 10, 30, 25, 1])
    origins = np.array([0, 33, 40, 41, 85, 95, 96])
    assert origins[has_stopped(y, origins, season=7)].tolist() == [40, 95]


def test_a_band_above_zero_has_a_mean_above_zero(train):
    y = np.maximum(200 - 2 * np.arange(100) + noise(100, 5), 0)
    forecast = train(dated(y), horizon=7).predict()
    assert (forecast.y_mean >= 0.099 * forecast["y_q0.9"]).all()


@pytest.mark.parametrize("length", [1, 2, 9])
def test_a_short_history_gets_a_wide_band_and_a_warning(train, length):
    run = train(dated(100 + 5.0 * np.arange(length), step="MS"), horizon=6)
    last = run.predict().iloc[-1]
    assert "could not be tested" in " ".join(run.record.warnings)
    assert last["y_q0.9"] - last["y_q0.1"] > 0.15 * last.y > 0
    assert "forecast" in run.figures()


def test_the_network_learns_what_the_regression_cannot(train):
    """The logistic map is chaotic, but each value is a parabola in the one before."""
    y = [0.3]
    for _ in range(1500):
        y.append(3.9 * y[-1] * (1 - y[-1]))
    settings = FULL | {"train.steps": 400, "model.context": 6, "model.scale": "global", "model.members": 1}
    record = train(pd.DataFrame({"y": y}), settings, horizon=1, season=1, holdout=100).record
    assert record.baselines["network_alone"]["mae"] < 0.25 * record.baselines["regression_alone"]["mae"]
    assert record.scores["mae"] < 0.5 * record.baselines["regression_alone"]["mae"]


def test_predict_learns_from_the_test_span_and_the_test_does_not(train):
    y = 20 + noise(100)
    settings = QUICK | {"model.hedge": False, "train.steps": 50}
    runs = [train(pd.DataFrame({"y": np.append(y[:-20], y[-20:] + k)}), settings, horizon=20) for k in (0, 9)]
    tested = [pd.read_csv(run.path / "backtest.csv").forecast.tolist() for run in runs]
    assert tested[0] == tested[1]
    assert runs[0].predict({"y": y}).y.tolist() != runs[1].predict({"y": y}).y.tolist()


def test_plot_draws_the_future_of_the_series_named(train, seqrl):
    frame = pd.concat(dated(k + noise(60), shop=f"s{k}") for k in range(9))
    run = train(frame, horizon=4, id="shop")
    (axes,) = run.figures(["s7"])["forecast"].axes
    assert axes.get_title() == "s7"
    np.testing.assert_allclose(axes.lines[-1].get_ydata(), run.predict().query("shop == 's7'").y, rtol=1e-5)
    assert "no series 's77'" in seqrl("plot", run.path, "--series", "s77", status=2).stderr


def test_the_pinball_loss_is_least_at_the_quantile():
    values, guesses = torch.arange(101.0)[:, None, None], torch.arange(101.0)[:, None]
    losses = pinball(values - guesses, torch.tensor([0.1, 0.5, 0.8])).sum(0)
    assert losses.argmin(0).tolist() == [10, 50, 80]


def test_a_calibrated_band_is_the_normal_one_for_normal_errors():
    truth = np.random.default_rng(0).normal(0, [[1.0], [3.0]], (20_000, 2, 1))
    band = calibrate(np.zeros((*truth.shape, 1)), np.ones((len(truth), 1, 1)), truth, [0.1, 0.9])
    np.testing.assert_allclose(band["offsets"][:, 0], np.outer([1, 3], [-1.2816, 1.2816]), rtol=0.03)


@pytest.mark.parametrize("role", ["known", "past"])
def test_a_glitch_in_an_input_moves_nothing(train, role):
    u = 10 + noise(403)
    frame = dated(100 + 8 * (u[3:] if role == "known" else u[:-3]) + noise(400, seed=1), u=u[3:])
    truth = frame.y[-3:]
    frame = with_blank_future(frame, 3)
    frame.loc[380, "u"] = 9999
    run = train(frame, horizon=3, **{role: "u"})
    assert "u 9999 at" in run.record.warnings[0]
    np.testing.assert_allclose(run.predict().y, truth, atol=6)


def test_an_old_two_day_spike_does_not_echo(train):
    y = 50 + noise(300)
    y[-20:-18] += 1000
    np.testing.assert_allclose(train(dated(y), horizon=14).predict().y, 50, atol=2)


def test_an_event_seen_twice_has_its_whole_effect(train):
    is_event = np.isin(np.arange(414), [20, 350, 405])
    truth = 100 * (1 + 2 * is_event)
    frame = with_blank_future(dated(truth + noise(414, 3), k=is_event * 1), 14)
    np.testing.assert_allclose(train(frame, FULL, horizon=14, known="k").predict().y, truth[-14:], rtol=0.05)


def with_a_yearly_peak(months):
    t = np.arange(months)
    return 100 + t + 300 * (t % 12 == 11)


def test_a_peak_that_validation_missed_leaves_the_month_before_it_a_narrow_band(train):
    truth = with_a_yearly_peak(48)
    forecast = train(dated(truth + noise(48, 3), step="MS")[:-12], horizon=12).predict()
    assert forecast.y[11] == pytest.approx(truth[-1], rel=0.05)
    november = forecast.iloc[10]
    assert 80 < november["y_q0.1"] < truth[-2] < november["y_q0.9"] < 250


@pytest.mark.parametrize(("months", "loses"), [(30, True), (60, False)])
def test_a_loss_to_repeating_the_last_season_is_told(train, months, loses):
    run = train(dated(with_a_yearly_peak(months) + noise(months, 3), step="MS"), horizon=12)
    assert ("loses to `seasonal_naive`" in " ".join(run.record.warnings)) == loses


@pytest.mark.parametrize(
    "days",
    [("2021-11-26", "2022-11-25", "2023-11-24"), ("2022-03-10", "2023-03-10", "2024-03-10")],
    ids=["on one weekday", "on one date"],
)
def test_a_peak_seen_in_two_years_running_is_expected_again(train, days, caplog):
    t = pd.date_range(end=pd.Timestamp(days[-1]) + pd.Timedelta(days=6), periods=1000)
    truth = 100 + pd.Series([300, 400, 400], pd.to_datetime(days)).reindex(t, fill_value=0).to_numpy()
    run = train(dated(truth + noise(1000, 3), t[0])[:-14], horizon=14)
    np.testing.assert_allclose(run.predict().y, truth[-14:], rtol=0.06)
    assert "glitches" not in caplog.text + " ".join(run.record.warnings)


@pytest.mark.parametrize(("months", "is_possible"), [(23, True), (35, False)])
def test_a_lone_peak_widens_the_band_a_year_on_unless_the_year_before_had_none(train, months, is_possible):
    y = 100 + noise(months, 3)
    y[-12] += 300
    forecast = train(dated(y, step="MS"), horizon=12).predict()
    np.testing.assert_allclose(forecast.y, 100, atol=10)
    assert (forecast["y_q0.9"] > 350).tolist() == [is_possible] + [False] * 11
