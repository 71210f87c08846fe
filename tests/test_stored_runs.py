"""A run of each trainer, as its first release stored it. These files are never made anew."""

import json
import os
import shutil
from importlib.metadata import entry_points
from pathlib import Path

import pandas as pd
import pytest

import seqrl_cli

STORED = Path(__file__).parent / "stored_runs"
PREDICTIONS = json.loads((STORED / "predictions.json").read_text(encoding="utf-8"))
FIRST_FORMATS = {"sac": 2, "ppo": 2}  # Of the trainers that came after format 1.


@pytest.fixture(params=PREDICTIONS)
def run(request, here):
    return seqrl_cli.load(shutil.copytree(STORED / request.param, request.param))


def assert_predicts_as_it_did(run):
    expected = PREDICTIONS[run.path.name]
    found = pd.DataFrame(run.predict(expected["input"])).rename(columns=str)
    then = pd.DataFrame(expected["output"])
    pd.testing.assert_frame_equal(found, then, check_dtype=False, rtol=1e-3, atol=1e-5)


def test_every_trainer_has_one():
    stored = {seqrl_cli.load(STORED / name).record.trainer for name in PREDICTIONS}
    assert stored >= entry_points(group="seqrl.trainers").names


def test_it_predicts_and_scores_as_it_did(run):
    assert run.record.format == FIRST_FORMATS.get(run.record.trainer, 1)
    assert_predicts_as_it_did(run)
    assert run.evaluate().scores == pytest.approx(run.record.scores, rel=1e-3)


def test_it_is_drawn(run, seqrl):
    files = seqrl("plot", run.path, "--format", "svg").stdout.split()
    assert files
    assert all("<svg" in Path(file).read_text(encoding="utf-8") for file in files)


def test_it_continues(run):
    rows, budget = run.metrics, run.config.train.steps + 2
    longer = seqrl_cli.resume(run.path, {"train.steps": budget})
    assert longer.metrics[: len(rows)] == rows
    assert longer.record.step == budget or longer.record.stopped_by


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: os.truncate(path, path.stat().st_size // 2)])
def test_damage_to_any_file_is_named_and_spoils_no_other(run, seqrl, damage):
    for name in "run.json", "config.yaml", "checkpoints/best.safetensors", "checkpoints/last.safetensors":
        damage(run.path / name)
        which = "last" if "last" in name else "best"
        assert Path(name).stem in seqrl("eval", run.path, "--checkpoint", which, status=2).stderr
        shutil.copy(STORED / run.path.name / name, run.path / name)
    assert_predicts_as_it_did(seqrl_cli.load(run.path))
