"""The runner's own rules, seen through a trainer whose scores are scripted."""

import numpy as np
import pytest

import seqrl_cli
from seqrl_cli.config.settings import Settings
from seqrl_cli.contract import Evaluation, Validation

ERRORS = [None, 5, 3, 4, 2, 2, 6, 7, 8, 9, 1]


class Scripted:
    def __init__(self, settings):
        self.settings, self.step = settings, 0

    def advance(self, until):
        self.step = until
        if self.settings.name == "raises" and until == 7:
            raise ZeroDivisionError("scripted")

    def metrics(self):
        return {"train/loss": float("nan")}

    def validate(self):
        if self.settings.name != "unvalidated":
            return Validation({"error": ERRORS[self.step]}, higher_is_better=False)
        return None

    def state(self):
        return {"model": {"step": np.array(self.step)}}

    def restore(self, state):
        self.step = int(state["model"]["step"])


class ScriptedModel:
    def __init__(self, settings, state):
        self.step = int(state["step"])

    def evaluate(self):
        return Evaluation({"step": self.step}, {})


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    plugin = seqrl_cli.Plugin(Settings, Scripted, ScriptedModel)
    monkeypatch.setattr("seqrl_cli.runner.plugins._registered", {"scripted": plugin})


CONFIG = {"trainer": "scripted", "train": {"steps": 9}, "validation": {"every": 1}}


@pytest.mark.parametrize(
    ("overrides", "last", "best"),
    [
        ({}, 9, 5),
        ({"validation.every": 2}, 9, 4),
        ({"validation.every": 7, "train.steps": 10}, 10, 10),
        ({"validation.patience": 2}, 6, 5),
        ({"validation.stop_at": 3}, 2, 2),
        ({"name": "unvalidated"}, 9, 9),
    ],
)
def test_the_best_checkpoint_and_the_stopping_rules(tmp_path, overrides, last, best):
    run = seqrl_cli.train(CONFIG, tmp_path, overrides)
    assert (run.record.step, run.record.scores["step"]) == (last, best)
    assert run.evaluate(checkpoint="last").scores["step"] == last
    assert run.metrics[0]["train/loss"] is None


def test_a_trainer_that_raises_fails_the_run_and_keeps_its_best(tmp_path):
    with pytest.raises(seqrl_cli.RunFailed, match="ZeroDivisionError: scripted"):
        seqrl_cli.train(CONFIG, tmp_path, {"name": "raises"})
    assert "Traceback" in (tmp_path / "log.txt").read_text()
    assert seqrl_cli.load(tmp_path).evaluate().scores["step"] == 5


def test_half_a_row_of_metrics_is_dropped(tmp_path):
    seqrl_cli.train(CONFIG, tmp_path, {"train.steps": 4})
    with (tmp_path / "metrics.jsonl").open("a") as file:
        file.write('{"step": 5}\n{"step": 6, "tra')
    assert [row["step"] for row in seqrl_cli.train(CONFIG, tmp_path).metrics] == [*range(1, 10)]
