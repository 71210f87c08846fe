"""Running a sweep's unfinished trials, and watching over them."""

import os
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from pathlib import Path

from seqrl_cli.contract import InputError, log
from seqrl_cli.numerics.machine import usable_cores
from seqrl_cli.runner.signals import stop_on_signals
from seqrl_cli.store.directory import Record, RunDirectory
from seqrl_cli.store.sweep import SweepDirectory
from seqrl_cli.sweeps.executors import Submit, dask_cluster, local_pool
from seqrl_cli.sweeps.trials import Trials

IN_FLIGHT = 1000
Report = Callable[[int, int, str], None]


def run_trials(
    sweep: SweepDirectory,
    trials: Trials,
    imports: list[str],
    jobs: int | None = None,
    scheduler: str | None = None,
    fail_fast: bool = False,
    report: Report = lambda done, total, words: None,
) -> None:
    records = {directory: directory.record() for directory in trials.values()}
    waiting = {directory: record for directory, record in records.items() if record.status != "finished"}
    log.info(f"{len(trials):,} trials in {sweep.path}, of which {len(waiting):,} are unfinished")
    if not waiting:
        return
    imports = [os.path.abspath(name) if name.endswith(".py") else name for name in imports]  # noqa: PTH100
    with sweep.go_on_file() as go_on, stop_on_signals() as signalled:
        threads = max(_count(record, "threads") for record in waiting.values())
        executor = (
            dask_cluster(scheduler, go_on, imports)
            if scheduler
            else local_pool(_jobs(jobs, threads, len(waiting)), go_on, imports)
        )
        with executor as submit:
            _watch(
                submit, waiting, go_on, lambda failures: signalled() or (fail_fast and failures > 0), report
            )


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
    submit: Submit,
    waiting: dict[RunDirectory, Record],
    go_on: Path,
    should_stop: Callable[[int], bool],
    report: Report,
) -> None:
    budgets = {directory: _count(record, "train.steps") for directory, record in waiting.items()}
    queue, total, done, ended, failures = iter(waiting), sum(budgets.values()), 0, 0, 0
    running: dict[Future[str | None], RunDirectory] = {}
    while True:
        if should_stop(failures):
            # Every trial now checkpoints and returns, or never starts.
            go_on.unlink(missing_ok=True)
        else:
            running |= {
                submit(trial.path.absolute()): trial for trial in islice(queue, IN_FLIGHT - len(running))
            }
        if not running:
            return
        for future in wait(running, 0.25, FIRST_COMPLETED).done:
            trial = running.pop(future)
            if (
                problem := f"{trial.path} was killed: {future.exception()!r}"
                if future.exception()
                else future.result()
            ):
                log.warning("%s", problem)
            done, ended, failures = done + budgets[trial], ended + 1, failures + bool(problem)
        under_way = sum(trial.latest_step() for trial in islice(running.values(), 2 * usable_cores()))
        report(done + under_way, total, f"{ended:,} of {len(waiting):,} trials ended, {failures} failed")
