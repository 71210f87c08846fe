"""Signals and kills, sent to real processes whose trainer hangs."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from seqrl_cli.store.directory import RunDirectory
from seqrl_cli.store.lock import WriterLock

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX signals and glibc's mutex")

SEQRL = [sys.executable, "-m", "seqrl_cli", "--import", "hanging_trainer.py"]
CONFIG = "{trainer: hanging, train: {steps: 3, log_every: 1}, validation: {every: 1}}"
LOCAL = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
PATIENCE = 60  # Only so that a failing test ends.


@pytest.fixture
def start(here):
    """Start a process, and kill it and its children after the test."""
    shutil.copy(Path(__file__).with_name("hanging_trainer.py"), here)
    (here / "c.yaml").write_text(CONFIG)
    processes = []

    def call(*words, errors="errors.txt"):
        with Path(errors).open("a") as file:
            processes.append(psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=file))
        return processes[-1]

    yield call
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            for member in [process, *process.children(recursive=True)]:
                member.kill()
        process.communicate()


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, errors()
        time.sleep(0.02)
    return found


def errors():
    return Path("errors.txt").read_text()


def hung_process():
    marker = until(lambda: next(Path().glob("hung-*"), None))
    return psutil.Process(int(marker.name.removeprefix("hung-")))


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        # The main thread may end first, and files stay open until the last one has.
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
    return True


def record(path="run"):
    return RunDirectory(Path(path)).live_record()


def trial():
    return next(Path("s").glob("*/run.json")).parent


@pytest.mark.parametrize(
    ("name", "number", "status"),
    [("advance-python", "SIGTERM", 143), ("validate-c", "SIGINT", -9), ("score-python", "SIGUSR1", 138)],
)
def test_a_signal_ends_a_hung_run_which_then_resumes(start, name, number, status):
    words = [*SEQRL, "train", "c.yaml", f"name={name}", "--out", "run"]
    process = start(*words)
    hung_process().send_signal(getattr(signal, number))
    assert process.wait(PATIENCE) == status
    assert record().status == "interrupted"
    assert "Traceback" not in errors()
    Path("behave").touch()
    assert start(*words).wait(PATIENCE) == 0
    assert record().scores == {"step": 3}


def test_a_signal_ends_the_building_of_a_trainer(start):
    process = start(*SEQRL, "train", "c.yaml", "name=build-python", "--out", "run")
    hung_process().terminate()
    assert process.wait(PATIENCE) == 143
    assert not Path("run").exists()


def test_a_slow_checkpoint_gets_to_finish(start):
    process = start(*SEQRL, "train", "c.yaml", "name=save-slow", "--out", "run")
    hung_process().terminate()
    assert process.wait(PATIENCE) == 143
    assert record().step == 3


def test_a_signal_to_an_environments_child_does_not_stop_the_run(start):
    assert start(*SEQRL, "train", "c.yaml", "name=advance-child", "--out", "run").wait(PATIENCE) == 0


def test_from_python_a_hung_run_raises_and_spares_its_host(start):
    script = (
        "import seqrl_cli, hanging_trainer\n"
        "try: seqrl_cli.train('c.yaml', 'run', ['name=advance-python'])\n"
        "except KeyboardInterrupt: raise SystemExit(42)"
    )
    process = start(sys.executable, "-c", script)
    hung_process().terminate()
    assert process.wait(PATIENCE) == 42


def test_from_python_ctrl_c_waits_for_long_c_code_and_never_kills(start):
    script = (
        "import ctypes, os, signal\n"
        "from seqrl_cli.runner.signals import stop_on_signals\n"
        "try:\n"
        "    with stop_on_signals():\n"
        "        os.kill(os.getpid(), signal.SIGINT)\n"
        "        ctypes.PyDLL(None).system(b'sleep 7')\n"
        "except KeyboardInterrupt: raise SystemExit(42)"
    )
    assert start(sys.executable, "-c", script).wait(PATIENCE) == 42


@pytest.mark.parametrize("command", ["train", "sweep"])
def test_an_exit_in_the_users_code_fails_the_run(start, command):
    assert start(*SEQRL, command, "c.yaml", "name=advance-exit", "--out", "s").wait(PATIENCE) == 1
    failed = record("s" if command == "train" else trial())
    assert failed.status == "failed"
    assert "SystemExit" in failed.error


def test_an_exit_before_there_is_a_run_is_an_error(start):
    assert start(*SEQRL, "train", "c.yaml", "name=build-exit").wait(PATIENCE) == 1
    assert "exit" in errors().lower()


def test_a_signal_ends_a_hung_eval(start):
    Path("behave").touch()
    assert start(*SEQRL, "train", "c.yaml", "name=score-python", "--out", "run").wait(PATIENCE) == 0
    Path("behave").unlink()
    process = start(*SEQRL, "eval", "run")
    hung_process().terminate()
    assert process.wait(PATIENCE) == 143
    assert record().status == "finished"


@pytest.mark.parametrize(
    ("name", "number", "status"), [("advance-python", "SIGTERM", 143), ("advance-c", "SIGKILL", -9)]
)
def test_no_hung_trial_outlives_its_sweep(start, name, number, status):
    sweep = start(*SEQRL, "sweep", "c.yaml", f"name={name}", "--out", "s")
    hung_process()
    children = sweep.children(recursive=True)
    sweep.send_signal(getattr(signal, number))
    assert sweep.wait(PATIENCE) == status
    until(lambda: all(map(is_gone, children)))
    assert record(trial()).status == "interrupted"


@pytest.fixture
def dask_sweep(start):
    """A scheduler, a worker and a sweep. Only the sweep is told what to import."""

    def call(name, *worker_options):
        dask = [sys.executable, "-m", "dask"]
        options = [*LOCAL, "--scheduler-file", "s.json"]
        scheduler = start(*dask, "scheduler", "--port", "0", *options, errors="dask.txt")
        address = json.loads(until(lambda: Path("s.json").exists() and Path("s.json").read_text()))["address"]
        worker = start(*dask, "worker", "--nthreads", "1", *worker_options, *options, errors="dask.txt")
        sweep = start(*SEQRL, "sweep", "c.yaml", f"name={name}", "--out", "s", "--scheduler", address)
        return scheduler, worker, sweep

    return call


def test_a_hung_dask_trial_ends_with_its_killed_sweep_and_spares_the_worker(dask_sweep, start):
    _, worker, sweep = dask_sweep("advance-c")
    hung = hung_process()
    dask_process = hung.parent()
    words = sweep.cmdline()
    sweep.kill()
    until(lambda: is_gone(hung))
    assert not WriterLock(trial()).is_held()
    Path("behave").touch()
    assert start(*words).wait(PATIENCE) == 0
    assert not is_gone(dask_process) and not is_gone(worker)


def test_a_sweep_without_workers_says_so_and_obeys_a_signal(dask_sweep):
    _, worker, sweep = dask_sweep("advance-python", "--no-nanny")
    hung = hung_process()
    worker.kill()
    until(lambda: "no workers left" in errors())
    sweep.terminate()
    assert sweep.wait(PATIENCE) == 143
    until(lambda: is_gone(hung))


@pytest.mark.parametrize("number", ["SIGTERM", "SIGKILL"])
def test_a_hung_trial_moves_on_when_its_dask_worker_ends(dask_sweep, start, number):
    _, worker, sweep = dask_sweep("advance-python", "--no-nanny")
    hung_process()
    Path("behave").touch()
    start(*worker.cmdline(), errors="dask.txt")
    worker.send_signal(getattr(signal, number))
    assert sweep.wait(PATIENCE) == 0, errors()
    assert record(trial()).status == "finished"


def test_a_lost_scheduler_gets_one_message(dask_sweep):
    scheduler, _, sweep = dask_sweep("advance-python", "--no-nanny")
    hung = hung_process()
    os.kill(scheduler.pid, signal.SIGKILL)
    assert sweep.wait(PATIENCE) == 1
    _, *messages = errors().splitlines()
    assert len(messages) == 1 and messages[0].startswith("error: lost the Dask scheduler"), errors()
    until(lambda: is_gone(hung))
