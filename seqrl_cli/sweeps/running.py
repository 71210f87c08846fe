"""Running a sweep's unfinished trials, and watching over them."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from seqrl_cli.contract import InputError, log
from seqrl_cli.numerics.machine import usable_cores
from seqrl_cli.runner.imports import import_names
from seqrl_cli.runner.signals import stop_on_signals, uninterrupted
from seqrl_cli.store.directory import Record, RunDirectory
from seqrl_cli.store.lock import WriterLock
from seqrl_cli.store.sweep import SweepDirectory
from seqrl_cli.sweeps.executors import Executor, dask_cluster, local_pool
from seqrl_cli.sweeps.trials import Trials

IN_FLIGHT = 1000  # Trials submitted at a time: enough for a cluster, and few enough to poll.
POLL_SECONDS = 0.25
Report = Callable[[int, int, str], None]
Running = dict[Future[str | None], RunDirectory]


Goals = dict[RunDirectory, int | None]
"""The step at which to set each trial aside, or None to finish it."""
RunGoals = Callable[[Goals, Report], bool]


@dataclass
class Tally:
    steps: int = 0
    ended: int = 0
    failed: int = 0


@dataclass(frozen=True)
class Place:
    """Where and how trials run."""

    imports: list[str]
    jobs: int | None = None
    scheduler: str | None = None
    fail_fast: bool = False


def run_trials(sweep: SweepDirectory, trials: Trials, place: Place, report: Report) -> None:
    records = {directory: directory.record() for directory in trials.values()}
    waiting = {directory: record for directory, record in records.items() if record.status != "finished"}
    log.info(f"{len(trials):,} trials in {sweep.path}, of which {len(waiting):,} are unfinished")
    if waiting:
        threads = max(_count(record, "threads") for record in waiting.values())
        with workers(sweep, place, threads, len(waiting)) as run:
            run(dict.fromkeys(waiting), report)


@contextmanager
def workers(sweep: SweepDirectory, place: Place, threads: int, most: int) -> Iterator[RunGoals]:
    """A function that runs trials, and says whether the sweep may go on. Its workers stay between calls."""
    imports = [_for_a_worker(name) for name in import_names(place.imports)]
    with sweep.go_on_file() as go_on, stop_on_signals() as signalled:
        if place.scheduler:
            pool = dask_cluster(place.scheduler, go_on, imports)
        else:
            pool = local_pool(_jobs(place.jobs, threads, most), go_on, imports)

        def should_stop(tally: Tally) -> bool:
            return signalled() or (place.fail_fast and tally.failed > 0)

        running: Running = {}
        with pool as executor:
            try:
                yield lambda goals, report: _watch(executor, goals, running, should_stop, report)
            finally:
                _call_off(running, go_on)


def _for_a_worker(name: str) -> str:
    """A Dask worker has neither our environment variables nor our working directory."""
    return os.path.abspath(name) if name.endswith(".py") else name  # noqa: PTH100


def _count(record: Record, key: str) -> int:
    """A damaged value is for that trial's worker to report, so that the others still run."""
    value = record.settings.get(key)
    return value if isinstance(value, int) and value > 0 else 1


def _jobs(wanted: int | None, threads: int, trials: int) -> int:
    cores = usable_cores()
    if threads > cores:
        raise InputError(f"threads is {threads}, and this process may use {cores} cores; lower it")
    if wanted and wanted * threads > cores:
        log.warning(
            f"running {cores // threads} jobs, not {wanted}: there are {cores} cores, for {threads} a trial"
        )
    return min(wanted or cores, cores // threads, trials)


def _watch(
    executor: Executor, waiting: Goals, running: Running, should_stop: Callable[[Tally], bool], report: Report
) -> bool:
    """Submit the trials, and keep in `running` those that have not ended."""
    budgets = {trial: goal or _count(trial.record(), "train.steps") for trial, goal in waiting.items()}
    total_steps = sum(budgets.values())
    queue = iter(waiting)
    tally = Tally()
    while tally.ended < len(waiting) and not should_stop(tally):
        for trial in islice(queue, IN_FLIGHT - len(running)):
            running[executor.submit(trial.path.absolute(), waiting[trial])] = trial
        ended = wait(running, POLL_SECONDS, FIRST_COMPLETED).done
        executor.check()
        for future in ended:
            trial = running.pop(future)
            tally.steps += budgets[trial]
            tally.ended += 1
            if problem := _problem(future, trial):
                log.warning("%s", problem)
                tally.failed += 1
        oldest = islice(running.values(), 2 * usable_cores())
        under_way = sum(trial.latest_step() for trial in oldest)
        words = f"{tally.ended:,} of {len(waiting):,} trials ended, {tally.failed} failed"
        report(tally.steps + under_way, total_steps, words)
    return not should_stop(tally)


def _problem(future: Future[str | None], trial: RunDirectory) -> str | None:
    if future.cancelled():
        return f"{trial.path} was cancelled"
    if error := future.exception():
        return f"{trial.path} was killed: {error!r}"
    return future.result()


@uninterrupted()
def _call_off(running: Running, go_on: Path) -> None:
    """Every trial now checkpoints and returns, or never starts. Wait for those that are writing."""
    go_on.unlink(missing_ok=True)
    while unfinished := wait(running, 2 * POLL_SECONDS).not_done:
        # A task that no worker has taken might never end.
        if not any(WriterLock(running[future].path).is_held() for future in unfinished):
            return
