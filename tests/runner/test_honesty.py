"""No score comes from rows that were trained on, and a bad result says so."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import seqrl_cli
from seqrl_cli.contract import Evaluation
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.trained_on import MAX_KEYS, TrainedOn, keys_of_rows, sampled_row_keys, sampling_rate
from seqrl_cli.runner.plugins import find_plugin
from seqrl_cli.runner.scoring import verdict
from seqrl_cli.store.checkpoints import read_state, write_state
from seqrl_cli.trainers.fit.splits import repeats_are_natural, split, with_copies_grouped
from seqrl_cli.trainers.seq2seq.corpus import Pairs

STORED = Path(__file__).parent.parent / "stored_runs"


def noise_table(rows=60, copies=1):
    values = np.random.default_rng(0).normal(size=(rows, 3))
    frame = pd.DataFrame(np.tile(values, (copies, 1)), columns=["a", "b", "y"])
    frame.to_csv("data.csv", index=False)
    return frame


def noise_pairs():
    words = np.random.default_rng(0).choice(list("abcdefgh"), (200, 2, 5))
    Path("data.csv").write_text("".join(f"{' '.join(a)}\t{' '.join(b)}\n" for a, b in words))


GROWING = {
    "fit": ({"data.path": "data.csv", "model.kind": "mlp"}, noise_table, "1,2,3\n"),
    "forecast": ({"data.path": "data.csv", "data.target": "y", "data.horizon": 2}, noise_table, "1,2,3\n"),
    "seq2seq": ({"data.train": "data.csv", "model.hidden": [8]}, noise_pairs, "a a\tb b\n"),
}


@pytest.mark.parametrize("trainer", GROWING)
def test_a_line_appended_during_training_changes_no_score(here, trainer):
    keys, write, line = GROWING[trainer]
    config = {"trainer": trainer, "train.steps": 5, **keys}
    write()
    undisturbed = seqrl_cli.train(config, "first").record

    def append(progress):
        with Path("data.csv").open("a") as file:
            file.write(line)

    disturbed = seqrl_cli.train(config, "second", report=append).record
    assert disturbed.scores == undisturbed.scores
    assert disturbed.baselines == undisturbed.baselines
    assert disturbed.data_hashes == undisturbed.data_hashes


def test_leaving_one_out_takes_its_copies_too(here):
    config = {"trainer": "fit", "data.path": "data.csv", "model.degree": 3}
    noise_table()
    once = seqrl_cli.train(config, "once").record.scores["heldout_rmse"]
    noise_table(copies=3)
    thrice = seqrl_cli.train(config, "thrice").record.scores["heldout_rmse"]
    assert thrice == pytest.approx(once, rel=1e-9)


def test_a_perceptron_cannot_score_on_copies_of_noise(here):
    noise_table(copies=3)
    config = {"trainer": "fit", "data.path": "data.csv", "model.kind": "mlp", "train.steps": 3000}
    record = seqrl_cli.train(config, "run").record
    assert record.scores["heldout_rmse"] > 0.9 * record.baselines["constant"]["heldout_rmse"]


@given(st.lists(st.integers(0, 30), min_size=8, unique=True), st.integers(1, 4), st.integers(0, 9))
def test_no_row_is_on_both_sides_of_a_split(values, copies, seed):
    x = np.tile(np.array(values, float), copies)[:, None]
    kept, held = split(with_copies_grouped(Samples(x, -x)), 0.25, seed, "test")
    assert len(kept) + len(held) == len(x)
    assert len(held) >= round(len(x) / 4)
    assert not set(kept.x[:, 0]) & set(held.x[:, 0])


def test_dice_repeat_naturally_and_measurements_do_not():
    rng = np.random.default_rng(0)
    dice = rng.integers(1, 7, (500, 2)).astype(float)
    assert repeats_are_natural(Samples(dice, dice.sum(axis=1, keepdims=True)))
    rounded = np.tile(rng.normal(size=(200, 3)).round(1), (3, 1))
    assert not repeats_are_natural(Samples(rounded[:, :2], rounded[:, 2:]))


def test_a_sample_of_keys_estimates_the_overlap():
    rows = np.random.default_rng(0).normal(size=(5 * MAX_KEYS, 2))
    trained = rows[: 3 * MAX_KEYS]
    known = TrainedOn("", np.unique(sampled_row_keys(trained)), sampling_rate(len(trained)))
    assert known.count(keys_of_rows(rows[2 * MAX_KEYS :])) == pytest.approx(MAX_KEYS, rel=0.03)
    assert known.count(keys_of_rows(rows[3 * MAX_KEYS :])) == 0


def test_generated_data_scores_the_same_on_another_processor(here):
    fit = {"trainer": "fit", "data.function": "franke", "data.noise": 0.1, "data.holdout": 0.3}
    forecast = {"trainer": "forecast", "data.generator": "lorenz", "data.horizon": 3, "train.steps": 3}
    runs = [seqrl_cli.train(fit), seqrl_cli.train(forecast), seqrl_cli.load(STORED / "fit-mlp")]
    script = (
        "import json, sys, seqrl_cli\n"
        "print(json.dumps([seqrl_cli.load(run).evaluate().scores for run in sys.argv[1:]]))"
    )
    features = " ".join(np._core._multiarray_umath.__cpu_dispatch__)
    plainer = os.environ | {"NPY_DISABLE_CPU_FEATURES": features}
    output = subprocess.check_output([sys.executable, "-c", script, *runs], env=plainer)
    for run, scores in zip(runs, json.loads(output), strict=True):
        assert scores == pytest.approx(run.record.scores, rel=1e-3)


def test_a_sweep_of_linear_fits_chooses_without_its_test(seqrl):
    frame = noise_table()
    Path("fit.yaml").write_text("trainer: fit\ndata: {path: data.csv}")
    seqrl("sweep", "fit.yaml", "model.degree=0,1,2", "--out", "first", "--jobs", 1)
    first = json.loads(seqrl("compare", "first", "--json").stdout)
    assert sum(row["best_on_validation"] for row in first) == 1

    places = np.arange(len(frame), dtype=float)[:, None]
    test_rows = split(Samples(places, places), 0.2, 0, "test")[1].x[:, 0].astype(int)
    frame.loc[test_rows, "y"] += 100
    frame.to_csv("data.csv", index=False)
    seqrl("sweep", "fit.yaml", "model.degree=0,1,2", "--out", "second", "--jobs", 1)
    second = json.loads(seqrl("compare", "second", "--json").stdout)
    assert [row["validation"] for row in second] == [row["validation"] for row in first]
    assert all(row["mean"] > 90 for row in second)


def test_runs_with_no_test_have_no_best(seqrl):
    for degree in 1, 3:
        seqrl_cli.train({"trainer": "fit", "data.function": "sine", "model.degree": degree})
    table = seqrl("compare", "runs").stdout
    assert "Best on validation" not in table
    assert "data.holdout 0" in table


def test_other_time_limits_are_other_tasks(seqrl):
    for limit in 400, 500:  # Random play reaches neither, so the baselines agree.
        seqrl("train", "tiny.yaml", f"env.max_steps={limit}")
    for row in json.loads(seqrl("compare", "runs", "--json").stdout):
        assert row["p_beats_best_other"] is None
        assert not row["best_on_validation"]


def test_a_bad_result_is_the_last_thing_said_and_stays_in_the_run(seqrl):
    noise_table()
    with Path("data.csv").open("a") as file:
        file.write("1,,3\n")
    Path("fit.yaml").write_text("trainer: fit\ndata: {path: data.csv}\nmodel: {degree: 4}")
    for words in ("train", "fit.yaml", "--out", "run"), ("eval", "run"), ("eval", "run", "--json", "-q"):
        messages = seqrl(*words).stderr.splitlines()
        assert "does not beat its simplest baseline, `constant`" in messages[-1]
        assert len(set(messages)) == len(messages)
    about_data, bad = json.loads(seqrl("eval", "run", "--json").stdout)["warnings"]
    assert "data.csv" in about_data
    assert seqrl_cli.load("run").record.warnings == [about_data, bad]
    assert json.loads(seqrl("compare", "run", "--json").stdout)[0]["warned"] == 1
    messages = seqrl("sweep", "fit.yaml", "seed=0..2", "--jobs", 1).stderr
    assert messages.count(bad) == messages.count(about_data) == 1
    footer = seqrl("sweep", "fit.yaml", "model.degree=4,5", "--jobs", 1, "--out", "two").stderr
    assert "In each group, score: heldout_rmse; failed: 0; unfinished: 0; warned: 1" in footer


def test_a_good_result_has_no_warning():
    assert seqrl_cli.load(STORED / "fit").evaluate().warnings == []


def test_a_cuda_run_is_frozen_and_drawn_with_no_gpu(seqrl):
    Path("f.yaml").write_text("trainer: forecast\ndata: {generator: sine, horizon: 2}\ntrain: {steps: 2}")
    trial = seqrl("sweep", "f.yaml", "device=cuda", "--dry-run").stdout.split()[1]
    assert seqrl_cli.load(trial).config.device == "cuda"
    assert seqrl_cli.resume(trial, {"device": "cpu"}).record.device == "cpu"
    config = Path(trial, "config.yaml")
    config.write_text(config.read_text().replace("device: cpu", "device: cuda"))
    assert "forecast.png" in seqrl("plot", trial).stdout


def judged_natural(rows):
    rows = np.array(rows, float)
    return repeats_are_natural(Samples(rows[:, :-1], rows[:, -1:]))


@pytest.mark.parametrize("levels", [2, 5])
@pytest.mark.parametrize("copies", [3, 100])
def test_a_continuous_input_makes_repeats_copies(levels, copies):
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(size=60), rng.integers(levels, size=60)])
    assert not judged_natural(np.tile(rows, (copies, 1)))


def test_truth_tables_and_designed_experiments_repeat_naturally():
    assert judged_natural([(a, b, a ^ b) for a in (0, 1) for b in (0, 1)] * 100)
    assert judged_natural([(a, b, a + b) for a in range(3) for b in range(3)] * 5)
    assert judged_natural([(dose, dose**2) for dose in range(5)] * 10)


@pytest.mark.parametrize("seed", range(3))
def test_one_row_that_is_half_of_a_large_table_stays_on_one_side(seed):
    rows = np.random.default_rng(seed).normal(size=(600_000, 2))
    rows[1::2] = rows[1]
    assert not judged_natural(rows)
    sides = split(with_copies_grouped(Samples(rows[:, :1], rows[:, 1:])), 0.2, 0, "test")
    assert sorted((side.x == rows[1, 0]).sum() for side in sides) == [0, 300_000]


def write_dice(name, seed):
    dice = np.random.default_rng(seed).integers(1, 7, (500, 2))
    pd.DataFrame({"a": dice[:, 0], "b": dice[:, 1], "y": dice.sum(axis=1)}).to_csv(name, index=False)


def optimistic(warnings):
    return any("optimistic" in warning for warning in warnings)


@pytest.mark.parametrize("place", [1, 200, 501])
def test_old_throws_of_dice_are_told_from_new_ones(here, place):
    write_dice("data.csv", 0)
    run = seqrl_cli.train({"trainer": "fit", "data.path": "data.csv", "model.degree": 1})
    assert not run.record.warnings
    assert any("separate observations" in note for note in run.record.notes)
    write_dice("new.csv", 1)
    assert not run.evaluate({"data.path": "new.csv"}).warnings
    lines = Path("data.csv").read_text().splitlines()
    lines.insert(place, "1,2,3")
    Path("longer.csv").write_text("\n".join(lines))
    assert optimistic(run.evaluate({"data.path": "longer.csv"}).warnings)


def test_separated_copies_are_warned_of_in_either_format(here):
    noise_table(copies=3)
    config = {"trainer": "fit", "data.path": "data.csv", "model.kind": "polynomial"}
    run = seqrl_cli.train(config | {"data.copies_together": False})
    Path("longer.csv").write_text(Path("data.csv").read_text() + "1,2,3\n")
    assert optimistic(run.record.warnings)
    assert optimistic(run.evaluate({"data.path": "longer.csv"}).warnings)

    best = run.directory.checkpoint("best")
    model = read_state(best)["model"]
    known = model.pop("trained_on")
    del model["opening"], model["copies_together"]
    write_state({"model": model | {"fingerprint": known["identity"], "row_hashes": known["keys"]}}, best)
    assert optimistic(run.evaluate().warnings)
    assert optimistic(run.evaluate({"data.path": "longer.csv"}).warnings)


def test_an_undefined_score_is_not_passed_as_good():
    evaluation = Evaluation({"rmse": np.nan}, {"constant": {"rmse": 1.0}})
    (warning,) = verdict(evaluation, find_plugin("fit"))
    assert "rmse is undefined" in warning
    assert "does not beat" not in warning


@pytest.mark.parametrize(("shared", "remedy"), [(5, "left out"), (20, "split from the training")])
def test_validation_has_no_source_of_the_test(here, caplog, shared, remedy):
    spans = {"train": range(100, 200), "test": range(20), "valid": range(20 - shared, 40 - shared)}
    for name, span in spans.items():
        Path(name).write_text("".join(f"word {number}\tmot {number}\n" for number in span))
    settings = find_plugin("seq2seq").settings(trainer="seq2seq", data={name: name for name in spans})
    corpus = Pairs(settings).corpus()
    assert len(corpus.valid) == (15 if shared == 5 else 5)
    assert not set(corpus.valid) & set(corpus.test + corpus.train)
    assert remedy in caplog.text

    as_in_format_1 = Pairs(settings.replace(find_plugin("seq2seq").former_defaults)).corpus()
    assert (len(as_in_format_1.train), len(as_in_format_1.valid)) == (100, 20)
