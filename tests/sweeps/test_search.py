import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import stats

import seqrl_cli
from seqrl_cli.commands.progress import small_curve
from seqrl_cli.store.directory import RunDirectory
from seqrl_cli.sweeps import search, tables
from seqrl_cli.sweeps.statistics import difference_interval, winner

CONFIG = "trainer: fit\ndata: {function: sine}\nmodel: {kind: mlp, hidden: [8]}\ntrain: {steps: 900}\n"
SEARCH = (
    "c.yaml",
    "seed=0..1",
    "train.lr=log(1e-5,1e-1)",
    "model.activation=choice(tanh,relu)",
    "--search",
    "tpe",
    "--prune",
)


def steps_by_trial(folder):
    return {
        path.parent.name: json.loads(path.read_text())["step"] for path in Path(folder).glob("*/run.json")
    }


def test_a_search_prunes_and_takes_one_path_whatever_the_jobs_and_interruptions(seqrl, here):
    Path("c.yaml").write_text(CONFIG)
    seqrl("sweep", *SEARCH, "--samples", 12, "--jobs", 2, "--out", "whole")
    steps = steps_by_trial("whole")
    assert len(steps) == 24 and set(steps.values()) == {90, 315, 900}
    assert sum(steps.values()) < 24 * 900 / 2
    assert "pruned" in seqrl("ls", "whole").stdout

    seqrl("sweep", *SEARCH, "--samples", 8, "--jobs", 1, "--out", "widened")
    shutil.rmtree(next(Path("widened").glob("*-seed1")))
    seqrl("sweep", *SEARCH, "--samples", 12, "--jobs", 1, "--out", "widened")
    assert steps_by_trial("widened").keys() == steps.keys()
    assert Path("widened/best.yaml").read_text() == Path("whole/best.yaml").read_text()

    rows = json.loads(seqrl("compare", "whole", "--json").stdout)
    best = seqrl_cli.train("whole/best.yaml", "again")
    assert best.record.scores["heldout_rmse"] == rows[0]["scores"][0] < 0.1


def test_a_search_refuses_to_rank_different_tasks(seqrl, here):
    Path("c.yaml").write_text(CONFIG)
    result = seqrl("sweep", "c.yaml", "data.function=sine,step", "--prune", "--out", "mixed", status=2)
    assert "data.function has several values" in result.stderr
    assert not Path("mixed").exists()


@pytest.mark.parametrize(
    ("validation", "column", "values", "loss"),
    [({"mine/error": 1.0}, "mine/error", [3.0, 1.0], 1.0), ({}, "validation/error", [None, None], np.inf)],
)
def test_a_trial_is_judged_by_its_deciding_metric_or_else_comes_last(here, validation, column, values, loss):
    trial = RunDirectory(Path())
    record = {"format": 2, "trainer": "mine", "status": "finished", "validation": validation}
    trial.record_file.write_text(json.dumps(record))
    rows = [{"step": step, column: value} for step, value in enumerate(values)]
    trial.metrics_file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert search._loss(trial, goal=None) == loss


@pytest.fixture(scope="module")
def ablation(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ablation")
    (folder / "c.yaml").write_text(CONFIG)
    for lr in 1e-4, 1e-2:
        for seed in range(3):
            seqrl_cli.train(folder / "c.yaml", folder / f"{lr}-{seed}", {"train.lr": lr, "seed": seed})
    return folder


def test_tables_are_sorted_by_validation_and_give_differences(seqrl, ablation):
    fast, slow = json.loads(seqrl("compare", ablation, "--json", "--against", "train.lr=0.0001").stdout)
    assert fast["group"] == "train.lr=0.01" and fast["validation"] < slow["validation"]
    expected = stats.ttest_ind(fast["scores"], slow["scores"], equal_var=False).confidence_interval()
    assert (fast["difference_low"], fast["difference_high"]) == pytest.approx(expected)
    assert np.isnan(difference_interval(np.ones(1), np.ones(3))).all()

    labels = "--label", "slow | 5%", "--label", "a_b & c"
    markdown = seqrl("compare", ablation, "--format", "markdown", *labels).stdout
    assert "| slow \\| 5% | 3 |" in markdown and "reference" in markdown and "best checkpoint" in markdown
    latex = seqrl("compare", ablation, "--format", "latex", "--checkpoint", "last", *labels).stdout
    assert r"a\_b \& c & 3 &" in latex and "last checkpoint" in latex


def test_a_group_does_not_win_by_losing_seeds_or_by_another_measure(seqrl, ablation, here):
    shutil.copytree(ablation, "runs")
    file = Path("runs/0.01-0/run.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"status": "failed"}))
    whole, survivors = json.loads(seqrl("compare", "runs", "--json").stdout)
    assert survivors["failed"] == 1 and survivors["validation"] < whole["validation"]
    assert whole["best_on_validation"] and winner([survivors, whole]) is whole
    assert winner([whole, survivors | {"validation_score": "mae"}]) is None


def test_a_table_for_a_paper_keeps_labels_as_text_and_says_when_there_is_no_test(seqrl, ablation):
    row = json.loads(seqrl("compare", ablation, "--json").stdout)[0]
    assert r"| \_\_my_net\_\_ |" in tables.markdown([row | {"group": "__my_net__"}], "best")
    assert "\n{*}ours & " in tables.latex([row | {"group": "*ours"}], "best")
    assert "no test apart from validation" in tables.latex([row | {"has_test": False}], "best")


def test_a_figure_has_the_metric_labels_and_size_asked_for(seqrl, ablation, here):
    choices = "--metric", "validation/rmse", "--label", "slow", "--label", "fast", "--out", "."
    files = seqrl("plot", ablation, *choices, "--size", "5x3").stdout.split()
    assert {name: Image.open(name).size for name in files} == dict.fromkeys(
        ["final-scores.png", "learning-curves.png"], (600, 360)
    )
    assert "did you mean" in seqrl("plot", ablation, "--metric", "validation/rmes", status=2).stderr


def test_curves_fit_the_terminal_with_the_main_score_first(seqrl, ablation, monkeypatch):
    monkeypatch.setenv("LINES", "20")
    monkeypatch.setenv("COLUMNS", "50")
    lines = seqrl("plot", ablation, "--terminal").stdout.splitlines()
    assert len(lines) < 20 and max(map(len, lines)) <= 50 and "rmse" in lines[0]
    assert small_curve([0, 7, 3]) == "▁█▄"
