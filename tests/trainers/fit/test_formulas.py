import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from seqrl_cli import InputError
from seqrl_cli.least_squares.formulas.expressions import FUNCTIONS
from seqrl_cli.least_squares.formulas.parsing import parse
from tests.trainers.fit.conftest import coefficients

T = np.linspace(0, 10, 60)
NOISE = np.random.default_rng(0).normal(size=60)
DECAY = "a*exp(-t/tau) + c"


def decay(t, a, tau, c):
    return a * np.exp(-t / tau) + c


@pytest.mark.parametrize("has_sigma", [False, True])
def test_values_errors_and_correlations_match_curve_fit(fit, has_sigma):
    sigma = 0.02 + 0.01 * T * has_sigma
    y = decay(T, 5, 2.5, 0.3) + sigma * NOISE
    run = fit(
        {"t": T, "y": y, "s": sigma},
        model__formula=DECAY,
        data__y="y",
        data__sigma="s" if has_sigma else None,
    )
    values, covariance = optimize.curve_fit(decay, T, y, [5, 2, 0], sigma, absolute_sigma=has_sigma)
    errors = np.sqrt(covariance.diagonal())
    np.testing.assert_allclose(coefficients(run)[["value", "std_error"]].T, [values, errors], rtol=1e-4)
    correlations = pd.read_csv(run.path / "correlations.csv", index_col=0)
    np.testing.assert_allclose(correlations, covariance / np.outer(errors, errors), atol=1e-4)


@pytest.mark.parametrize(
    ("formula", "truth"),
    [
        ("A*sin(2*pi*f*t + phase)", {"A": 2, "f": 0.83, "phase": 1}),
        ("A*exp(-lambda*t)*cos(w*t)", {"A": 3, "lambda": 0.2, "w": 7}),
        ("h*exp(-(t-mu)^2/(2*s^2)) + b", {"h": 4, "mu": 7.3, "s": 0.4, "b": 1}),
        ("top/(1 + (half/t)^n)", {"top": 9, "half": 3, "n": 2.5}),
        ("a + b*max(t - knee, 0)", {"a": 1, "b": 2, "knee": 6.1}),
    ],
)
@pytest.mark.parametrize("unit", [1, 1e6])
def test_no_start_is_needed_in_any_units(fit, formula, truth, unit):
    t = T[1:]
    y, _ = parse(formula).evaluate({"t": t} | truth)
    run = fit({"t": t * unit, "y": y}, model__formula=formula)
    assert run.record.scores["train_rmse"] < 1e-9
    if unit == 1:
        assert coefficients(run).value.to_dict() == pytest.approx(truth)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_derivatives_match_autograd(name):
    a, b = (torch.tensor(value, dtype=torch.float64, requires_grad=True) for value in (0.3, 0.7))
    ((3 + getattr(torch, name)(a * b)) ** b / (a - b)).backward()
    _, slopes = parse(f"(3 + {name}(a*b))^b / (a - b)").evaluate({"a": 0.3, "b": 0.7}, "ab")
    assert slopes == pytest.approx({"a": a.grad.item(), "b": b.grad.item()})


def test_bounds_hold_and_a_redundant_parameter_is_named(fit):
    table = {"t": T, "y": decay(T, 5, 2.5, 0.3) + 0.01 * NOISE}
    bounded = fit(table, model__formula=DECAY, model__bounds={"tau": [0, 2]})
    assert coefficients(bounded).value["tau"] == pytest.approx(2)
    assert "tau ended on a limit" in bounded.record.warnings[0]
    redundant = fit(table, model__formula="a*exp(b - t/tau) + c")
    assert "cannot determine a, b:" in redundant.record.warnings[0]
    assert coefficients(redundant).std_error.isna().tolist() == [True, True, False, False]


@pytest.mark.parametrize("model", [{"model__formula": "a + b*t"}, {"model__degree": 1}])
def test_hubers_loss_resists_outliers_and_the_default_does_not(fit, model):
    table = {"t": T, "y": 1 + 2 * T + 0.1 * NOISE + 100 * (T > 9.7)}
    assert coefficients(fit(table, **model)).value.iloc[1] == pytest.approx(np.polyfit(T, table["y"], 1)[0])
    assert coefficients(fit(table, train__loss="huber", **model)).value.iloc[1] == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("a*exp(-t/tau", r"character 6 \(a\*exp▶\(-t/tau\): this bracket"),
        ("2t + a", "character 2 .* a sign is missing"),
        ("a*expp(t)", "character 3 .* did you mean exp"),
        ("a*t +", "character 6 .* missing"),
        ("__import__('os').system('x')", "character 12"),
        ("a*z", "must use some of the columns"),
        ("2*t", "has 0 parameters"),
    ],
)
def test_a_mistake_is_shown_at_its_place(fit, formula, message):
    with pytest.raises(InputError, match=message):
        fit({"t": T, "y": T}, model__formula=formula)


@given(st.text("ab1.e*^/+-(), `_=é", max_size=12))
def test_any_text_parses_or_is_refused(text):
    try:
        names = parse(text).names()
    except InputError as error:
        assert "character" in str(error)
    else:
        assert all(name in text for name in names)


def test_intervals_follow_the_weights_and_invert(fit):
    x = np.repeat([0, 1, 2, 5, 10, 20, 50, 100.0], 30)
    sigma = 0.01 + 0.002 * x
    y = 0.1 + 0.05 * x + sigma * np.random.default_rng(0).normal(size=len(x))
    run = fit({"x": x, "s": sigma, "y": y}, data__sigma="s", model__degree=1)
    usual = run.predict({"x": [1, 35]})
    np.testing.assert_allclose(usual.y_hi - usual.y_pred, 1.96 * np.array([0.012, 0.08]), rtol=0.03)
    own = run.predict({"x": [1], "s": [2]})
    assert (own.y_hi - own.y_pred)[0] == pytest.approx(1.96 * 2, rel=1e-3)

    found = run.predict({"y": [1.85, 99]})
    assert found.x_pred[0] == pytest.approx(35, abs=0.3) and "does not reach" in found.reason[1]
    edges = run.predict({"x": [found.x_lo[0], found.x_hi[0]]})
    assert [edges.y_hi[0], edges.y_lo[1]] == pytest.approx([1.85, 1.85])


@pytest.mark.parametrize("unit", [1e-7, 1, 1e4])
def test_a_noisy_wave_is_not_taken_for_its_alias(fit, unit):
    y = 3 * np.sin(2 * np.pi * 0.7 * T + 1) + 0.05 * NOISE
    found = coefficients(fit({"t": T * unit, "y": y}, model__formula="A*sin(2*pi*f*t + phase)")).value
    assert found.to_dict() == pytest.approx({"A": 3, "f": 0.7 / unit, "phase": 1}, rel=0.02)


def test_a_pole_beside_the_data_is_no_crossing(fit):
    x = np.linspace(1, 200, 60)
    found = fit({"x": x, "y": 2 * x / (10 + x)}, model__formula="V*x/(K + x)").predict({"y": [0.1, 1, 2.1]})
    np.testing.assert_allclose(found.x_pred, [10 / 19, 10, np.nan])
