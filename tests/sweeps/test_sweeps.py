import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

import seqrl_cli
from seqrl_cli.numerics.machine import usable_cores
from seqrl_cli.testing import outcome

SEQRL = [sys.executable, "-m", "seqrl_cli"]
LONG = ["train.steps=60000", "validation.every=20000", "train.checkpoint_seconds=0.1"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def a_trial_under_way():
    """Its directory, and the id of the process that is training it."""
    for beat in Path("s").glob("*/.heartbeat"):
        with suppress(OSError):
            if (
                seqrl_cli.load(beat.parent).directory.record().step
                if (beat.parent / "run.json").exists()
                else 0
            ):
                return beat.parent, int(beat.read_text().split()[1])
    return None


def statuses():
    return sorted(seqrl_cli.load(path.parent).record.status for path in Path("s").glob("*/run.json"))


def test_widening_runs_only_what_is_new_and_trials_match_solo_runs(seqrl):
    first = seqrl("sweep", "tiny.yaml", "seed=1..2", "--out", "s", "--dry-run").stdout.splitlines()
    assert seqrl("sweep", "s").stdout == "s\n"
    logs = {path: path.read_bytes() for path in Path("s").glob("*/log.txt")}
    wider = ["sweep", "tiny.yaml", "seed=0..2", "train.gamma=0.5,0.99", "--out", "s"]
    listed = seqrl(*wider, "--dry-run").stdout.splitlines()
    assert listed[:2] == first and [line.split("\t")[0] for line in listed] == list("012345")
    seqrl("sweep", "s", "--trial", 3)
    assert statuses().count("finished") == 3
    seqrl(*wider)
    assert all(path.read_bytes() == text for path, text in logs.items())
    trial = seqrl_cli.load(listed[-1].split("\t")[1])
    assert outcome(trial) == outcome(seqrl_cli.train(trial.directory.config, "alone"))

    rows = json.loads(seqrl("compare", "s", "--json").stdout)
    assert {row["settings"]["train.gamma"]: row["count"] for row in rows} == {0.99: 3, 0.5: 3}
    assert rows[0]["validation"] >= rows[1]["validation"]
    assert sum(row["p_beats_best_other"] for row in rows) == pytest.approx(1)
    assert max(rows, key=lambda row: row["validation"])["best_on_validation"]
    assert seqrl("compare", "s", "--csv").stdout.startswith("train.gamma,")
    assert "train.gamma=0.5" in seqrl("plot", "s", "--terminal").stdout
    assert [Path(file).stem for file in seqrl("plot", "s").stdout.split()] == [
        "final-scores",
        "learning-curves",
        "score-by-train.gamma",
    ]


def test_one_bad_trial_is_found_before_any_starts(seqrl):
    assert "Nowhere" in seqrl("sweep", "tiny.yaml", "env.id=CartPole-v1,Nowhere-v0", status=2).stderr
    assert not Path("runs").exists()


def test_a_diverging_trial_spares_the_others_and_is_counted(seqrl):
    words = ["train.lr=1e30,1e-3", "train.optimizer=sgd", "train.clip=null", "--out", "s"]
    assert "NaN or infinite" in seqrl("sweep", "tiny.yaml", *words, status=1).stderr
    assert [row["failed"] for row in json.loads(seqrl("compare", "s", "--json").stdout)] == [0, 1]


def test_fail_fast_leaves_the_rest_unfinished(seqrl):
    words = ["train.lr=1e30,1e-3", "train.optimizer=sgd", "train.clip=null", "train.steps=1e9"]
    seqrl("sweep", "tiny.yaml", *words, "--out", "s", "--fail-fast", status=1)
    assert statuses() == ["failed", "interrupted"]


def test_other_tasks_are_never_pooled_or_ranked(seqrl):
    for name, kwargs in ("a", "{}"), ("b", "{sutton_barto_reward: true}"):
        seqrl("train", "tiny.yaml", f"env.kwargs={kwargs}", "--out", name)
    rows = json.loads(seqrl("compare", "a", "b", "--json").stdout)
    assert [(row["count"], row["p_beats_best_other"]) for row in rows] == [(1, None)] * 2


def test_a_report_keeps_a_name_as_text(seqrl):
    seqrl("train", "tiny.yaml", "name=<script>$x^$[red]\x1b[2J", "--out", "run")
    page = Path(seqrl("plot", "run", "--format", "html").stdout.strip()).read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;$x^$[red]" in page and "data:image/png" in page
    assert "$x^$[red]\ufffd[2J" in seqrl("compare", "run").stdout


def test_tensorboard_mirrors_the_metrics_across_a_resume(here):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    seqrl_cli.train("tiny.yaml", "run", ["train.tensorboard=true", "train.steps=300"])
    rows = seqrl_cli.resume("run", ["train.steps=600"]).metrics
    events = EventAccumulator("run").Reload().Scalars("validation/return_mean")
    name = "validation/return_mean"
    assert [(e.step, e.value) for e in events] == [(row["step"], row[name]) for row in rows if name in row]


@posix
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_stopping_a_sweep_checkpoints_its_trials_and_leaves_no_process(here, name, status):
    with subprocess.Popen(
        [*SEQRL, "sweep", "tiny.yaml", "seed=0..2", "train.steps=1e9", "--out", "s"]
    ) as sweep:
        until(a_trial_under_way)
        children = psutil.Process(sweep.pid).children(recursive=True)
        sweep.send_signal(getattr(signal, name))
    assert sweep.returncode == status

    def is_gone(child):
        with suppress(psutil.NoSuchProcess):
            return child.status() == psutil.STATUS_ZOMBIE
        return True

    until(lambda: all(map(is_gone, children)))
    assert {json.loads(path.read_text())["status"] for path in Path("s").glob("*/run.json")} == {
        "interrupted"
    }


@posix
def test_a_killed_trial_spares_the_others(here):
    with subprocess.Popen(
        [
            *SEQRL,
            "sweep",
            "tiny.yaml",
            "seed=0..2",
            *LONG,
            "--out",
            "s",
            "--jobs",
            str(min(2, usable_cores())),
        ]
    ) as sweep:
        os.kill(until(a_trial_under_way)[1], signal.SIGKILL)
    assert (sweep.returncode, statuses()) == (1, ["finished", "finished", "interrupted"])


@posix
def test_a_trial_on_a_killed_dask_worker_resumes_elsewhere(here):
    local = [
        "--host",
        "127.0.0.1",
        "--dashboard-address",
        "127.0.0.1:0",
        "--no-dashboard",
        "--scheduler-file",
        "s.json",
    ]
    with ExitStack() as running:

        def start(*words):
            process = running.enter_context(subprocess.Popen(words))
            running.callback(process.kill)
            return process

        start(sys.executable, "-m", "dask", "scheduler", "--port", "0", *local)
        address = json.loads(until(lambda: Path("s.json").exists() and Path("s.json").read_text()))["address"]
        for _ in range(2):
            start(sys.executable, "-m", "dask", "worker", "--nthreads", "1", "--no-nanny", *local)
        sweep = start(*SEQRL, "sweep", "tiny.yaml", "seed=0..1", *LONG, "--out", "s", "--scheduler", address)
        path, trainer = until(a_trial_under_way)
        psutil.Process(trainer).parent().kill()
        assert sweep.wait(120) == 0
    assert "continuing from step" in (path / "log.txt").read_text()
    assert outcome(seqrl_cli.load(path)) == outcome(seqrl_cli.train(path / "config.yaml", "alone"))


def test_scores_of_different_tasks_get_lines_of_their_own(here):
    from seqrl_cli.sweeps.groups import group_runs, runs_in
    from seqrl_cli.sweeps.pictures import scores_by_setting

    scores = [
        [
            best_validation(seqrl_cli.train("tiny.yaml", None, {"env.id": env, "train.gamma": gamma}))
            for gamma in (0.5, 0.9)
        ]
        for env in ("CartPole-v1", "MountainCar-v0")
    ]
    (axes,) = scores_by_setting(group_runs(runs_in([Path("runs")])))["score-by-train.gamma"].axes
    lines = {line.get_label(): list(line.get_ydata()) for line in axes.lines[1::2]}
    assert lines == {" env.id=CartPole-v1": scores[0], " env.id=MountainCar-v0": scores[1]}


def best_validation(run):
    return max(row["validation/return_mean"] for row in run.metrics if "validation/return_mean" in row)
