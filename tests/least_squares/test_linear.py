"""Least squares against exact rational solutions, and against refitting by brute force."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqrl_cli.least_squares.bases.basis import exponents
from seqrl_cli.least_squares.linear import Samples, fit_linear
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.least_squares.size_search import search_sizes, simplest_good

exact = np.frompyfunc(Fraction, 1, 1)


def samples(x, y, weights=None):
    x, y = (np.array(values, float).reshape(len(values), -1) for values in (x, y))
    return Samples(x, y, weights)


def fit(x, y, weights=None, **model):
    return fit_linear(Architecture(**model), samples(x, y, weights))


def rational_solution(x, y, weights, model):
    """Coefficients and standard errors, by Gauss-Jordan elimination in fractions."""
    powers = exponents(model, x.shape[1])[not model.intercept :].tolist()
    a = np.array([[math.prod(v**k for v, k in zip(row, p, strict=True)) for p in powers] for row in exact(x)])
    y, w, size = exact(y), exact(weights), len(powers)
    table = np.hstack([a.T * w @ a, exact(np.eye(size))])
    for k in range(size):
        table[k] /= table[k, k]
        table -= np.outer(table[:, k] * (np.arange(size) != k), table[k])
    theta = table[:, size:] @ (a.T * w @ y)
    noise = w @ (y - a @ theta) ** 2 / (len(y) - size)
    return theta.astype(float), np.sqrt((noise * table[:, size:].diagonal()).astype(float))


@settings(max_examples=40)
@given(
    seed=st.integers(0, 99),
    shape=st.sampled_from([(1, 1), (1, 4), (1, 9), (2, 2), (4, 1)]),
    offset=st.sampled_from([0, 5, -1e3, 1e7]),
    scale=st.sampled_from([1e-8, 1, 1e5]),
    noise=st.sampled_from([1e-9, 1, 1e4]),
    intercept=st.booleans(),
)
def test_coefficients_have_14_digits_and_errors_10(seed, shape, offset, scale, noise, intercept):
    rng, (inputs, degree) = np.random.default_rng(seed), shape
    u, weights = rng.random((20, inputs)), rng.integers(1, 5, 20) / 4
    x, y = (u + offset) * scale, u.sum(axis=1) + noise * rng.normal(size=20)
    found = fit(x, y, weights, degree=degree, intercept=intercept)
    theta, errors = rational_solution(x, y, weights, found.model)
    np.testing.assert_allclose(found.coefficients[:, 0], theta, rtol=1e-14)
    np.testing.assert_allclose(found.standard_errors()[:, 0], errors, rtol=1e-10)


def test_nearly_collinear_inputs_keep_their_digits():
    rng = np.random.default_rng(0)
    x, y = rng.random((30, 1)) + 1e-9 * rng.random((30, 3)), rng.random(30)
    found = fit(x, y, degree=1)
    theta, _ = rational_solution(x, y, np.ones(30), found.model)
    np.testing.assert_allclose(found.coefficients[:, 0], theta, rtol=1e-14)


def test_cases_that_other_tools_get_wrong():
    i = np.arange(30)
    assert fit(3_900_000_000 + 150 * i, i, degree=1).coefficients[:, 0].tolist() == [-26e6, 1 / 150]
    assert fit(i, np.full(30, 0.1), degree=1).coefficients[:, 0].tolist() == [0.1, 0]
    through_origin = fit([1000, 1001], [1, 0], degree=1, intercept=False)
    assert through_origin.coefficients.item() == 1000 / (1000**2 + 1001**2)


KINDS = ["polynomial", "chebyshev", "fourier", "rbf", "spline", "tiles", "random-features"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_units_of_x_change_no_prediction_and_no_t_statistic(kind):
    x = np.linspace(3, 7, 41)[:, None]
    y = np.sin(x) + np.random.default_rng(0).normal(0, 0.1, x.shape)
    large, small = (fit(x * unit, y, kind=kind, degree=3, size=5) for unit in (1, 1e-8))
    np.testing.assert_allclose(large.predict(x), small.predict(x * 1e-8), atol=1e-8)
    t_large, t_small = (f.coefficients / f.standard_errors() for f in (large, small))
    np.testing.assert_allclose(t_large, t_small, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("ridge", [1e-3, "auto"])
@pytest.mark.parametrize("kind", KINDS)
def test_weights_ridge_and_leave_one_out_match_refitting(kind, ridge):
    rng = np.random.default_rng(1)
    x, weights = rng.random((30, 2)), rng.uniform(0.5, 2, 30)
    y = 50 + np.sin(3 * x) + rng.normal(0, 0.1, (30, 2))
    found = fit(x, y, weights, kind=kind, degree=2, size=4, tilings=2, ridge=ridge)
    a, e = found.basis(x) @ np.eye(found.basis.size), found.basis.constant
    penalty = np.eye(len(e)) - np.outer(e, e) / (e @ e)

    def left_out_errors(ridge):
        def refit(w):
            return np.linalg.solve(a.T * w @ a + ridge * penalty, a.T * w @ y)

        errors = np.array([y[i] - a[i] @ refit(weights * (np.arange(30) != i)) for i in range(30)])
        return weights @ errors**2 / weights.sum()

    np.testing.assert_allclose(found.left_out_mse, left_out_errors(found.model.ridge), rtol=1e-5)
    if ridge == "auto":
        rivals = [left_out_errors(found.model.ridge * factor).prod() for factor in (0.1, 10)]
        assert found.left_out_mse.prod() <= min(rivals) * (1 + 1e-6)


@pytest.mark.parametrize(
    ("x", "degree", "dependent", "coefficients"),
    [
        ([[1, 7], [2, 7], [4, 7]], 1, ["b"], [1, 2, 0]),
        ([[1, 0.3], [2, 0.6], [4, 1.2]], 1, ["b"], [1, 2, 0]),
        ([[1], [1], [2], [2]], 3, ["a^2", "a^3"], [1, 2, 0, 0]),
    ],
)
def test_dependent_terms_are_named_and_left_out(x, degree, dependent, coefficients):
    found = fit(x, [1 + 2 * row[0] for row in x], degree=degree)
    assert [found.basis.terms("ab"[: len(x[0])])[k] for k in found.dependent] == dependent
    np.testing.assert_allclose(found.coefficients[:, 0], coefficients, atol=1e-14)
    assert np.isnan(found.standard_errors()[found.dependent]).all()


def test_a_spline_bridges_a_gap_in_the_data():
    x = np.concatenate([np.linspace(0, 1, 40), np.linspace(4, 5, 40)])
    found = fit(x, 1000 + np.sin(x), kind="spline", size=25)
    assert found.dependent and found.model.ridge > 0
    assert abs(found.predict(np.linspace(0, 5, 99)[:, None]) - 1000).max() < 1.5


@pytest.mark.parametrize("noise", [0, 0.05])
def test_the_search_finds_a_cubic(noise):
    rng = np.random.default_rng(2)
    x = rng.uniform(-2, 2, 100)
    rows = samples(x, x**3 - x + rng.normal(0, noise, 100))
    search = search_sizes(Architecture(), rows, 0)
    assert search["sizes"][simplest_good(search, rows)] == 3


@pytest.mark.filterwarnings("error")
def test_the_error_is_quietly_undefined_if_no_row_can_be_scored():
    groups = np.tile(np.arange(3), 10)
    corners = np.array([[0.0, 0], [1, 0], [0, 1]])
    rows = Samples(corners[groups], 1.0 * groups[:, None], groups=groups)
    assert np.isnan(fit_linear(Architecture(degree=1), rows).left_out_mse).all()
