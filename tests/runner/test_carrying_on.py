import shutil

import numpy as np
import pandas as pd
import pytest

import seqrl_cli
from seqrl_cli import InputError
from seqrl_cli.testing import outcome

QUICK = {"validation.episodes": 2, "eval.episodes": 5}


def test_an_agent_keeps_its_skill_on_a_changed_task_and_needs_its_parent_only_once(here):
    config = {"trainer": "dqn", "env.id": "CartPole-v1"} | QUICK
    parent = seqrl_cli.train(
        config, "parent", {"model.hidden": [48, 48], "train.steps": 50_000, "validation.stop_at": 500}
    )
    child = config | {"start_from": "parent", "env.max_steps": 200, "train.steps": 1200}
    unbroken = seqrl_cli.train(child, "unbroken")
    steps = [0]
    seqrl_cli.train(
        child, "child", report=lambda now: steps.append(now.step), should_stop=lambda: steps[-1] > 0
    )
    assert unbroken.record.parent["fingerprint"] == parent.record.fingerprint
    assert unbroken.config.model.hidden == [48, 48] and unbroken.record.scores["return_mean"] > 180

    for wrong, message in (
        ({"model.hidden": [8]}, r"hidden is \[48, 48\] in"),
        ({"env.id": "Acrobot-v1"}, "shapes"),
    ):
        with pytest.raises(InputError, match=f"start_from: .*{message}"):
            seqrl_cli.check(child | wrong)
    shutil.rmtree("parent")
    assert outcome(seqrl_cli.train(child, "child")) == outcome(unbroken)


@pytest.mark.parametrize("trainer", ["sac", "ppo"])
def test_before_it_learns_a_child_acts_as_its_parent(here, trainer):
    config = {"trainer": trainer, "env.id": "Pendulum-v1", "env.max_steps": 20} | QUICK
    parent = seqrl_cli.train(config, "parent", {"train.steps": 2500})
    child = seqrl_cli.train(
        config, "child", {"start_from": "parent", "train.steps": 1, "train.lr": 1e-9, "seed": 1}
    )
    rows = [[1, 0, 0.5], [0, -1, -3]]
    pd.testing.assert_frame_equal(child.predict(rows), parent.predict(rows), atol=0.01, rtol=0.01)


def test_a_perceptron_is_never_tested_on_its_parents_rows(here):
    x = np.random.default_rng(0).random(300)
    table = pd.DataFrame({"x": x, "y": np.sin(6 * x)})
    config = {"trainer": "fit", "model.kind": "mlp", "train.steps": 500}
    seqrl_cli.train(config | {"data.path": table[:260], "data.holdout": 0}, "parent")
    child = seqrl_cli.train(
        {"trainer": "fit", "data.path": table, "start_from": "parent", "train.steps": 5, "train.lr": 1e-5}
    )
    assert "on 20 held-out rows" in child.record.notes[0] and not child.record.warnings
    assert child.record.scores["heldout_rmse"] < 0.1
    again = seqrl_cli.train(config | {"data.path": table[:260], "start_from": "parent"})
    assert "started from, were trained on" in again.record.warnings[0]


def test_a_forecaster_carries_on_and_warns_of_a_test_that_its_parent_saw(here):
    y = 20 + np.sin(np.arange(207) * 2 * np.pi / 7) + np.random.default_rng(0).normal(0, 0.1, 207)
    series = pd.Series(y, pd.date_range("2024", periods=207), name="y")
    config = {"trainer": "forecast", "data.horizon": 7, "threads": 1}
    parent = seqrl_cli.train(config | {"data.path": series[:200], "train.steps": 60}, "parent")
    child = seqrl_cli.train(config | {"data.path": series, "start_from": "parent"})
    assert child.record.notes[3] == parent.record.notes[3] and not child.record.warnings
    assert child.record.baselines["network_alone"]["mae"] < 0.2
    longer = seqrl_cli.train(config | {"data.path": series, "start_from": "parent", "data.holdout": 28})
    assert "2 of the 4 test spans, in the run that this one started from" in longer.record.warnings[0]
    with pytest.raises(InputError, match="only the last 7 steps"):
        seqrl_cli.check(config | {"data.path": series[200:], "start_from": "parent"})


def test_a_translator_keeps_its_tokens_and_learns_new_ones(here):
    def pairs(words):
        lines = [f"{a} {b}" for a in words for b in words]
        return pd.DataFrame({"from": lines, "to": [line.upper() for line in lines]})

    config = {"trainer": "seq2seq", "threads": 1, "train": {"steps": 150, "lr": 0.02}}
    model = {"kind": "lstm", "hidden": [24], "embedding": 12, "dropout": 0}
    seqrl_cli.train(config | {"data.train": pairs("abcdefg"), "model": model}, "parent")
    child = seqrl_cli.train(config | {"data.train": pairs("abcdefgxyz"), "start_from": "parent"})
    assert child.predict(["a x", "z b"]) == ["A X", "Z B"]
    assert "started from" not in " ".join(child.record.warnings)


def test_a_run_can_be_scored_on_the_dataframe_that_another_run_kept(here):
    x = np.arange(9.0)
    for name, y in ("line", 2 * x), ("shifted", 2 * x + 3):
        table = pd.DataFrame({"x": x, "y": y})
        seqrl_cli.train({"trainer": "fit", "data.path": table, "model.degree": 1}, name)
    scores = seqrl_cli.load("line").evaluate({"data.path": "shifted/data.path.parquet"}).scores
    assert next(iter(scores.values())) == pytest.approx(3)


def test_a_dataframe_is_data_that_the_run_keeps_and_predict_keeps_its_index(here):
    table = pd.DataFrame({"x": np.arange(9.0), "y": 2 * np.arange(9.0)}, index=list("abcdefghi"))
    config = {"trainer": "fit", "data.path": table, "model.degree": 1}
    scores = seqrl_cli.train(config, "run").record.scores
    assert seqrl_cli.train(config, "run").record.scores == scores
    moved = seqrl_cli.load(shutil.move("run", "moved"))
    assert moved.evaluate().scores == pytest.approx(scores)
    new = pd.DataFrame({"x": [5, None, 1], "n": [1, None, 3]}, index=[30, 10, 30])
    predicted = moved.predict(new)
    pd.testing.assert_frame_equal(predicted[["x", "n"]], new)
    np.testing.assert_allclose(predicted.y_pred, [10, np.nan, 2])
    assert moved.model("best")[0] is moved.model("best")[0]


def test_a_perceptron_follows_new_units_and_names_a_new_level(here):
    x = np.random.default_rng(0).random(200)
    table = pd.DataFrame({"x": x, "site": ["a", "b"] * 100, "y": np.sin(6 * x)})
    config = {"trainer": "fit", "model.kind": "mlp", "train.steps": 600}
    seqrl_cli.train(config | {"data.path": table}, "parent")
    child = config | {"start_from": "parent", "train.steps": 5, "train.lr": 1e-5}
    run = seqrl_cli.train(child | {"data.path": table.assign(x=60 * x, y=1000 * table.y)})
    assert run.record.scores["heldout_rmse"] < 150
    with pytest.raises(InputError, match="never seen 'c' in site"):
        seqrl_cli.check(child | {"data.path": table.assign(site=["a", "c"] * 100)})
    with pytest.raises(InputError, match="predicts numbers"):
        seqrl_cli.check(child | {"data.path": table.assign(y=np.where(x > 0.5, "up", "down"))})


def test_a_duration_counts_in_seconds(here):
    table = pd.DataFrame({"t": pd.to_timedelta(range(9), unit="min"), "y": 120.0 * np.arange(9)})
    run = seqrl_cli.train({"trainer": "fit", "data.path": table, "model.degree": 1})
    assert run.predict({"t": [10]}).y_pred[0] == pytest.approx(20)
