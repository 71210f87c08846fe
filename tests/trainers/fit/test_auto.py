import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

from seqrl_cli.least_squares.evidence import fit_classes
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.trainers.fit.auto.candidates import ADDITIVE, KERNEL, TREES, candidates
from seqrl_cli.trainers.fit.auto.inputs import Evened
from seqrl_cli.trainers.fit.auto.kernel import _cost_and_gradient
from seqrl_cli.trainers.fit.auto.outliers import gross_outliers
from seqrl_cli.trainers.fit.auto.trees import Trees
from seqrl_cli.trainers.fit.splits import with_copies_grouped
from tests.trainers.fit.conftest import coefficients, scores_on


def lab(rows, seed):
    rng = np.random.default_rng(seed)
    dose, heat = rng.lognormal(0, 1.5, rows), rng.uniform(20, 80, rows)
    jar = rng.choice(["glass", "steel"], rows)
    y = 3 * np.log(dose) + np.sin(heat / 10) * 4 + 5 * (jar == "steel") + rng.normal(0, 0.5, rows)
    return pd.DataFrame({"id": np.arange(rows), "dose": dose, "heat": heat, "jar": jar, "y": y})


def test_an_untidy_table_is_fitted_to_its_noise_and_scored_honestly(fit):
    table, new = lab(300, seed=0), lab(2000, seed=1)
    table.loc[[10, 200], "y"] += 80
    run = fit(table)
    real = scores_on(run, new)
    assert real["heldout_rmse"] < 0.6
    assert run.record.scores["heldout_rmse"] == pytest.approx(real["heldout_rmse"], rel=0.2)
    assert real["r2"] == pytest.approx(1 - real["heldout_rmse"] ** 2 / new.y.var(ddof=0))
    assert "line 12, 202)" in run.record.warnings[0]
    predicted = run.predict(new)
    assert 0.92 < new.y.between(predicted.y_lo, predicted.y_hi).mean() < 0.98
    assert "effects" in run.figures()


def test_noise_alone_is_not_reported_as_explained(fit):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 21))).add_prefix("c")
    assert fit(table).record.scores["r2"] < 0.1


def test_a_low_polynomial_is_preferred_and_printed(fit):
    x = np.linspace(-2, 3, 80)
    run = fit({"x": x, "y": 1 - 2 * x + 0.5 * x**2 + np.random.default_rng(0).normal(0, 1e-6, 80)})
    assert "y = 1 - 2*x + 0.5*x^2" in run.record.notes
    assert coefficients(run).value.tolist() == pytest.approx([1, -2, 0.5], abs=1e-5)


@pytest.mark.parametrize("shape", ["step", "heavy tail", "spike"])
def test_real_features_are_not_taken_for_outliers(fit, shape):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 400)
    y = {
        "step": 10 * (x > 0.5) + rng.normal(0, 0.01, 400),
        "heavy tail": x + rng.lognormal(0, 0.8, 400),
        "spike": 50 * np.exp(-(((x - 0.3) / 0.01) ** 2)) + rng.normal(0, 0.1, 400),
    }
    assert not [warning for warning in fit({"x": x, "y": y[shape]}).record.warnings if "outliers" in warning]


def test_a_missing_input_gets_a_prediction_or_a_reason(fit):
    table = lab(200, seed=0)
    table.loc[::10, "heat"] = np.nan
    rows = {"dose": [1, np.nan, 1], "heat": [np.nan, 50, 50], "jar": ["glass", "glass", "tin"]}
    predicted = fit(table).predict(rows)
    assert abs(predicted.y_pred[0]) < 3
    assert predicted.reason.tolist() == ["", "dose is missing", "jar has a category that training never saw"]


def test_trees_find_a_box():
    x = np.random.default_rng(0).random((2000, 3))
    y = 7.0 * ((x[:, :1] > 0.4) & (x[:, 1:2] < 0.7))
    trees = Trees.of(Samples(x, y), False, np.random.default_rng(0))
    np.testing.assert_allclose(
        trees.predict(np.array([[0.8, 0.2, 0.5], [0.8, 0.9, 0.5]])), [[7], [0]], atol=0.1
    )


def test_the_kernels_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    arguments = rng.normal(size=(20, 3)), rng.normal(size=(20, 2)), rng.uniform(1, 2, 20), 0.5
    logs = rng.normal(0, 0.5, 5)
    expected = optimize.approx_fprime(logs, lambda at: _cost_and_gradient(at, *arguments)[0], 1e-7)
    np.testing.assert_allclose(_cost_and_gradient(logs, *arguments)[1], expected, atol=1e-4)


def test_softmax_regression_with_no_ridge_is_maximum_likelihood():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 1))
    is_second = rng.random(500) < special.expit(0.5 + 2 * x[:, 0])
    signs = 2 * is_second - 1
    expected = optimize.minimize(
        lambda w: -special.log_expit(signs * (w[0] + w[1] * x[:, 0])).sum(), [0, 0]
    ).x
    found = fit_classes(x, np.eye(2)[is_second * 1], np.ones(500), ridge=0)
    assert [np.diff(found.offsets)[0], np.diff(found.slopes[0])[0]] == pytest.approx(expected, rel=1e-3)


def rings(rows, seed):
    x = np.random.default_rng(seed).normal(size=(rows, 2))
    return {
        "a": x[:, 0],
        "b": x[:, 1],
        "ring": np.array(["in", "mid", "out"])[np.digitize(np.hypot(*x.T), [0.9, 1.6])],
    }


@pytest.mark.parametrize(
    "model", [{}, {"model__degree": 2}, {"model__kind": "mlp", "train__steps": 1500}], ids=str
)
def test_separable_rings_beat_both_baselines_with_finite_probabilities(fit, model):
    run, new = fit(rings(300, seed=0), **model), rings(1000, seed=1)
    scores, predicted = scores_on(run, new), run.predict(new)
    assert scores["accuracy"] == (predicted.ring_pred == predicted.ring).mean() > 0.93
    own = [predicted[f"ring_p_{ring}"][row] for row, ring in enumerate(new["ring"])]
    assert scores["log_loss"] == pytest.approx(-np.log(own).mean())
    assert max(each["accuracy"] for each in run.record.baselines.values()) < 0.6
    assert run.record.higher_is_better and not run.record.warnings
    assert {"boundary", "confusion"} <= set(run.figures())


@pytest.mark.parametrize(("labels", "classes"), [(["no", "yes"], None), ([0, 1], True)])
def test_yes_and_no_are_classes_and_so_are_numbers_if_asked(fit, labels, classes):
    x = np.arange(40.0)
    run = fit({"x": x, "y": np.array(labels)[1 * (x >= 20)]}, data__classes=classes)
    assert run.predict({"x": [3, 35]}).y_pred.tolist() == labels


def test_a_skewed_input_is_evened_out_in_a_sorted_table():
    logs = np.sort(np.random.default_rng(0).normal(0, 2, 20_000))
    x = np.exp(logs)[:, None]
    assert np.corrcoef(Evened.of(x)(x)[:, 0], logs)[0, 1] > 0.95


def test_an_outlier_is_found_after_a_long_flat_start():
    x = np.linspace(-1, 1, 4000)[:, None]
    truth = np.maximum(x, 0)
    y = truth * np.random.default_rng(0).normal(1, 0.01, x.shape)
    y[3000] *= 10
    assert np.flatnonzero(gross_outliers(Samples(x, y), truth)).tolist() == [3000]


@pytest.mark.parametrize("kind", [ADDITIVE, KERNEL, TREES])
def test_copying_every_row_changes_no_prediction(kind):
    rng = np.random.default_rng(0)
    x = rng.random((80, 2))
    once = Samples(x, np.sin(5 * x[:, :1]) + rng.normal(0, 0.5, (80, 1)))
    four_times = with_copies_grouped(once[np.tile(np.arange(80), 4)])
    fit = candidates(once, is_classes=False, seed=0)[kind]
    np.testing.assert_allclose(fit(four_times).predict(x), fit(once).predict(x), atol=1e-6)
