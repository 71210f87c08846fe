import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.numpy import load_file

import seqrl_cli
from seqrl_cli import InputError
from seqrl_cli.runner.examples import FOLDER
from seqrl_cli.trainers.forecast.figures import gradient_norms
from seqrl_cli.trainers.forecast.networks.ensemble import make_network
from seqrl_cli.trainers.forecast.networks.inputs import Inputs, Shape
from seqrl_cli.trainers.forecast.settings import ForecastNetwork
from seqrl_cli.trainers.forecast.theta import theta_forecast
from seqrl_cli.trainers.forecast.validation import network_share
from tests.trainers.forecast.conftest import QUICK


def seasonal(length=80, seed=0):
    t = np.arange(length)
    return 20 + 0.1 * t + 3 * np.sin(2 * np.pi * t / 8) + np.random.default_rng(seed).normal(0, 0.3, length)


def weights(run):
    arrays = load_file(run.directory.checkpoint("best"))
    return {name: array.tobytes() for name, array in arrays.items() if "weights" in name}


def test_scores_match_a_table_worked_by_hand(train):
    """History changes by 2 a season. From 9 and 12, the truth is 13 and 12, then 13 and 20."""
    y = [1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 13, 12, 13, 20]
    run = train(pd.DataFrame({"y": y}), horizon=2, season=2, holdout=4)
    naive, seasonal_naive, *_ = run.record.baselines.values()
    assert (naive["mae"], naive["mse"], naive["mase"]) == (2.5, 16.5, 1.25)
    assert seasonal_naive == pytest.approx(
        {"mase": 1.5, "smape": (800 / 22 + 50) / 4, "mse": 20, "mae": 3, "wql": 12 / 58}
    )
    rows = pd.read_csv(run.path / "backtest.csv")
    assert (rows.truth.tolist(), rows.origin.tolist()) == (y[10:], [9, 9, 11, 11])
    errors = {0.1: rows.truth - rows["forecast_q0.1"], 0.5: rows.truth - rows.forecast}
    errors[0.9] = rows.truth - rows["forecast_q0.9"]
    pinball = [(e * np.where(e > 0, level, level - 1)).sum() for level, e in errors.items()]
    assert run.record.scores["wql"] == pytest.approx(2 * np.mean(pinball) / 58)
    assert run.record.scores["mae"] == pytest.approx(abs(errors[0.5]).mean())
    assert run.record.scores["coverage"] == ((errors[0.1] >= 0) & (errors[0.9] <= 0)).mean()
    by_origin = pd.read_csv(run.path / "origin_scores.csv")
    assert by_origin.mae.tolist() == pytest.approx(abs(errors[0.5]).groupby(rows.origin).mean().tolist())


@pytest.mark.parametrize("kind", ["lstm", "markov"])
def test_the_test_span_never_reaches_the_weights(train, kind):
    y, settings = seasonal(), QUICK | {"model.kind": kind}
    runs = [train(pd.DataFrame({"y": np.append(y[:-6], y[-6:] * k)}), settings, horizon=6) for k in (1, 1000)]
    assert weights(runs[0]) == weights(runs[1])
    assert runs[0].config.data.season == runs[1].config.data.season == 8


def test_without_a_holdout_the_newest_value_counts_and_scores_say_so(train):
    y = seasonal()
    runs = [train(pd.DataFrame({"y": np.append(y, last)}), horizon=6, holdout=0) for last in (27, 29)]
    assert weights(runs[0]) != weights(runs[1])
    assert "validation scores" in runs[0].record.notes[0]


@pytest.mark.parametrize(
    "model",
    [
        {"kind": "markov", "time": True},
        {"kind": "markov", "hidden": [], "context": 3},
        {"kind": "latent"},
        {"kind": "rnn", "head": "recursive"},
        {"kind": "gru", "joint": True},
        {"kind": "lstm"},
    ],
    ids=str,
)
def test_awkward_series_get_finite_ordered_forecasts(train, model):
    gappy = np.where(np.arange(80) % 5 == 2, np.nan, seasonal())
    series = {
        "007": seasonal(),
        "gaps": gappy,
        "flat": [4.0] * 30,
        "zero": [0.0] * 30,
        "neg": -seasonal(),
        "new": [1.0, 2.0],
    }
    parts = [pd.DataFrame({"id": name, "y": y, "z": 2 * np.array(y), "u": 1.0}) for name, y in series.items()]
    future = pd.DataFrame({"id": np.repeat(list(series), 3), "u": 0.0})
    settings = QUICK | {f"model.{key}": value for key, value in model.items()}
    run = train(pd.concat([*parts, future]), settings, id="id", target=["y", "z"], known="u", horizon=3)
    forecast = run.predict().set_index("id")
    assert set(forecast.index) == set(series)
    assert (
        np.isfinite(forecast).all(axis=None)
        and forecast.y.between(forecast["y_q0.1"], forecast["y_q0.9"]).all()
    )
    assert "undefined for 4 flat" in " ".join(run.record.notes)
    assert np.isfinite(run.record.scores["mase"])
    if run.config.model.scale == "window":
        assert forecast.y["flat"].tolist() == [4, 4, 4]
    assert len(run.figures()) == 3


def test_naming_the_promotion_clearly_lowers_the_error(train):
    rng = np.random.default_rng(0)
    promotion, level = rng.random((30, 60)) < 0.2, rng.uniform(50, 500, (30, 1))
    sales = level * (1 + rng.uniform(0.3, 1, (30, 1)) * promotion + rng.normal(0, 0.04, (30, 60)))
    frame = pd.DataFrame({"id": np.arange(30).repeat(60), "y": sales.ravel(), "promo": promotion.ravel() * 1})
    settings = QUICK | {"train.steps": 100}
    blind, told = (train(frame, settings, id="id", horizon=4, known=known) for known in (None, "promo"))
    assert told.record.scores["mase"] < 0.5 * blind.record.scores["mase"]
    with pytest.raises(InputError, match="lack promo"):
        told.predict()


def test_too_little_data_gets_the_length_needed(train):
    with pytest.raises(InputError, match=r"has 20 steps .* needs 31"):
        train(pd.DataFrame({"y": seasonal(20)}), {"model.kind": "markov"}, horizon=12)


def test_the_seasonal_example_beats_seasonal_naive_and_continues_the_calendar(tmp_path):
    run = seqrl_cli.train(FOLDER / "seasonal-csv.yaml", tmp_path, {"threads": 1})
    assert run.record.scores["mase"] < run.record.baselines["seasonal_naive"]["mase"]
    assert run.predict().month[:2].astype(str).tolist() == ["2025-01-01", "2025-02-01"]
    pd.testing.assert_frame_equal(run.predict(), run.predict(FOLDER / "seasonal-csv.csv"))


def test_the_sine_with_context_comes_close_to_the_noise(tmp_path):
    run = seqrl_cli.train(FOLDER / "sine-context.yaml", tmp_path, {"threads": 1})
    assert 0.036 < run.record.scores["mse"] < 1.25 * 0.04


def inputs(past, future_known):
    past, known = torch.tensor(past).view(1, -1, 1), torch.tensor([0.0] * len(past) + future_known)
    return Inputs(past, torch.ones_like(past), past[:, -1:], past[:, -1:], known.view(1, -1, 1), None)


def test_the_bare_markov_and_latent_models_follow_their_equations():
    markov = make_network(ForecastNetwork(kind="markov", hidden=[]), Shape(1, 2, 1, 1, 1, 1, 1))
    torch.nn.init.constant_(markov.f[1].weight, 0.5)
    first = 1 + 0.5 * np.tanh(1)
    second = first + 0.5 * (np.tanh(first) + np.tanh(2))
    assert markov(inputs([1.0], [0.0, 2.0])).flatten().tolist() == pytest.approx([first, second])
    slopes = 1 + 0.5 / np.cosh([first, 1]) ** 2
    assert gradient_norms(markov, inputs([1.0], [0.0, 2.0])) == pytest.approx(np.cumprod(slopes))

    latent = make_network(ForecastNetwork(kind="latent", hidden=[1]), Shape(1, 1, 1, 1, 1, 1, 1))
    for value, weight in zip((2, 3, 0.5, 0, 4), latent.parameters(), strict=True):
        torch.nn.init.constant_(weight, value)
    assert latent(inputs([1.0], [-0.4])).item() == pytest.approx(
        4 * np.tanh(2 * np.tanh(0.5) + 3 * np.tanh(-0.4)), abs=1e-5
    )


def test_eval_never_passes_training_steps_off_as_a_test(train):
    frame = pd.DataFrame({"t": pd.date_range("2015-01", periods=80, freq="MS"), "y": seasonal()})
    run = train(frame, horizon=4, time="t")

    def notes_on(rows):
        rows.to_csv("new.csv", index=False)
        return " ".join(run.evaluate({"data.path": "new.csv"}).warnings)

    assert "optimistic" in notes_on(frame[:-1])
    assert "optimistic" not in notes_on(frame[30:])
    with pytest.raises(InputError, match="a step of 1 day"):
        notes_on(frame.assign(t=pd.date_range("2030", periods=80)))
    with pytest.raises(InputError, match="all but the last 4 steps"):
        run.evaluate({"data.holdout": 5})


def test_a_series_that_repeats_exactly_has_no_mase(train):
    run = train(pd.DataFrame({"y": np.sin(np.arange(80) * np.pi / 4)}), horizon=4, season=8)
    assert np.isnan(run.evaluate().scores["mase"])


def test_a_target_last_seen_before_the_context_keeps_its_last_value(train):
    frame = pd.DataFrame({"y": seasonal(), "z": [500, 400, 7] + [None] * 77})
    run = train(frame, QUICK | {"model.hedge": False}, horizon=4, target=["y", "z"])
    assert run.predict().z.tolist() == run.predict(frame).z.tolist() == [7] * 4


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_values_that_cannot_be_squared_are_refused(train, unit):
    with pytest.raises(InputError, match=r"1e[-+]100"):
        train(pd.DataFrame({"y": seasonal() * unit}), horizon=4)


def test_theta_continues_a_season_and_half_the_trend():
    t, pattern = np.arange(36.0), np.array([3.0, -1, -2])
    past = np.array([2 * t + pattern[t.astype(int) % 3], np.where(t % 4 == 1, np.nan, 5.0)])
    expected = [70 + np.arange(1, 5) + pattern[[0, 1, 2, 0]], [5] * 4]
    np.testing.assert_allclose(theta_forecast(past, 3, 4), expected)


def test_the_share_goes_to_the_mixture_whose_errors_cancel():
    errors = np.random.default_rng(0).normal(size=50)
    assert network_share(errors, -4 * errors, 1000, prior=1) == pytest.approx(0.8)


def test_a_monthly_random_walk_is_forecast_about_as_well_as_it_can_be(train):
    walk = 100 + np.random.default_rng(4).normal(size=150).cumsum()
    frame = pd.DataFrame({"t": pd.date_range("2010", periods=150, freq="MS"), "y": walk})
    record = train(frame, {"threads": 1}, horizon=3, holdout=24).record
    assert record.scores["mae"] < 1.3 * record.baselines["naive"]["mae"]
    assert record.scores["coverage"] > 0.5


@pytest.mark.parametrize("seed", range(5))
def test_a_noisy_line_has_no_season(here, seed):
    pd.DataFrame({"y": 5 * np.arange(40) + np.random.default_rng(seed).normal(0, 2, 40)}).to_csv("y.csv")
    assert seqrl_cli.check({"trainer": "forecast", "data": {"path": "y.csv", "horizon": 3}}).data.season == 1
