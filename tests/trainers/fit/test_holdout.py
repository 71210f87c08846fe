"""The test rows have no say in how a table is encoded."""

import numpy as np
import pandas as pd
import pytest

import seqrl_cli
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.trainers.fit.splits import split
from tests.trainers.fit.conftest import scores_on

ROWS = np.arange(60)
IS_HELD = np.isin(ROWS, split(Samples(ROWS, ROWS), 0.25, 0, "test")[1].x)
MLP = {"model__kind": "mlp", "train__steps": 50, "data__holdout": 0.25}


def jars():
    rng = np.random.default_rng(0)
    x = rng.random(len(ROWS))
    jar = np.where(ROWS % 5 < 3, "glass", "steel").astype(object)
    return pd.DataFrame({"x": x, "jar": jar, "y": np.sin(5 * x) + (jar == "steel")})


def with_a_held_out_tin():
    table = jars()
    table.loc[IS_HELD.argmax(), "jar"] = "tin"
    return table


def test_blanks_get_the_median_of_the_training_rows(fit):
    table = jars()
    table.loc[::6, "x"] = np.nan
    shifted = table.assign(x=table.x + 100 * IS_HELD)
    predictions = [fit(each, data__holdout=0.25).predict(table) for each in (table, shifted)]
    pd.testing.assert_frame_equal(*predictions, check_exact=True)


@pytest.mark.parametrize("settings", [{"model__degree": 2, "model__ridge": 1, "data__holdout": 0.25}, MLP])
@pytest.mark.parametrize("level", ["steel", "tin"])
def test_held_out_categories_change_no_prediction(fit, settings, level):
    table = jars()
    changed = table.assign(jar=table.jar.mask(IS_HELD, level))
    predictions = [fit(each, **settings).predict(table) for each in (table, changed)]
    pd.testing.assert_frame_equal(*predictions, check_exact=True)


@pytest.mark.parametrize("copies", [1, 2])
def test_the_same_rows_are_held_out_after_the_new_encoding(fit, copies):
    table = pd.concat([jars()] * copies)
    table["batch"] = np.tile([f"b{row % 7}" for row in ROWS], copies)
    run = fit(table, data__y="y", model__degree=1, data__holdout=0.25)
    model, _ = run.model("best")
    assert model.state["first_split"]
    scores = run.evaluate().scores
    error = (run.predict(table).y_pred - table.y).pow(2).sum()
    held = 15 if copies == 1 else 30
    parts = held * scores["heldout_rmse"] ** 2 + (len(table) - held) * scores["train_rmse"] ** 2
    assert parts == pytest.approx(error)


def test_a_category_of_the_test_rows_alone_gets_no_prediction(fit):
    run = fit(with_a_held_out_tin(), **MLP)
    assert "the error on 14 held-out rows" in run.record.notes[0]
    assert "never saw" in run.predict({"x": [0.5], "jar": ["tin"]}).reason[0]


def test_a_class_of_the_test_rows_alone_counts_as_a_miss(fit):
    run = fit(with_a_held_out_tin(), data__y="jar", **MLP)
    assert "jar_p_tin" not in run.predict(jars())
    assert any("1 rows have a class that training never saw" in text for text in run.record.warnings)


def test_a_perceptron_carries_on_with_its_own_table(fit):
    parent = fit(with_a_held_out_tin(), **MLP)
    child = fit(with_a_held_out_tin(), start_from=parent.path, **MLP)
    assert np.isfinite(child.record.scores["heldout_rmse"])


def test_a_checkpoint_with_the_whole_tables_encoding_goes_on_with_it(here, monkeypatch):
    with_a_held_out_tin().to_csv("jars.csv", index=False)
    config = {"trainer": "fit", "data": {"path": "jars.csv", "holdout": 0.25}, "model.kind": "mlp"}
    with monkeypatch.context() as patch:
        patch.setattr("seqrl_cli.trainers.fit.descent.encoded_from_training_rows", lambda dataset, _: dataset)
        seqrl_cli.train(config, "run", {"train.steps": 20})
    run = seqrl_cli.train(config, "run", {"train.steps": 40})
    assert "the error on 15 held-out rows" in run.record.notes[0]


def test_a_renamed_category_keeps_the_levels_of_training(fit):
    run = fit(jars(), model__degree=1)
    new = jars()[2:5]  # Steel is the commoner here.
    new.rename(columns={"jar": "pot"}).to_csv("renamed.csv", index=False)
    renamed = run.evaluate({"data.path": "renamed.csv", "data.x": ["x", "pot"]})
    assert renamed.scores == scores_on(run, new)
