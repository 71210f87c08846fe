"""The processes that train a sweep's trials, on this machine or beside a Dask worker."""

import gc
import logging
import multiprocessing
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from pebble import ProcessPool

from seqrl_cli.contract import SeqrlError, Stopped, log
from seqrl_cli.runner.signals import obeying_signals, stop_on_signals
from seqrl_cli.store.directory import RunDirectory

_busy = threading.Lock()
_orphaned = threading.Event()


@contextmanager
def process_pool(jobs: int) -> Iterator[ProcessPool]:
    """Unlike the standard library's pool, Pebble's outlives a worker that is killed."""
    # A new Python would import from the current folder first, which may be someone else's run.
    os.environ["PYTHONSAFEPATH"] = "1"
    pool = ProcessPool(jobs, initializer=_start, context=multiprocessing.get_context("spawn"))
    try:
        yield pool
    finally:
        pool.stop()
        pool.join()


def run_trial(path: Path, go_on: Path, imports: list[str], until: int | None) -> str | None:
    """Train while the file `go_on` exists and the parent lives. Return what went wrong, if anything did.

    At step `until`, the trial is set aside as pruned.
    """
    from seqrl_cli.runner import resume
    from seqrl_cli.runner.loop import Progress

    has_arrived = False

    def note(progress: Progress) -> None:
        nonlocal has_arrived
        has_arrived = until is not None and progress.step >= until

    def is_called_off() -> bool:
        return _orphaned.is_set() or not go_on.exists()

    if is_called_off():
        return None
    with _busy, redirect_stdout(sys.stderr):
        try:
            with (
                obeying_signals(own_process=True, go_on=go_on, lifeline=_parent().sentinel),
                stop_on_signals() as signalled,
            ):
                run = resume(
                    path,
                    imports=imports,
                    report=note,
                    should_stop=lambda: has_arrived or signalled() or is_called_off(),
                )
                if has_arrived:
                    mark_as_pruned(run.directory)
        except Stopped:
            pass
        except (Exception, SystemExit) as error:
            return str(error) if isinstance(error, SeqrlError) else f"{path}: {error!r}"
    return None


def mark_as_pruned(trial: RunDirectory) -> None:
    from seqrl_cli.store.writer import claim

    with claim(trial) as writer:
        record = trial.record()
        if record.status in ("interrupted", "running"):
            writer.write_record(record.model_copy(update={"status": "interrupted", "pruned": True}))


def _start() -> None:
    gc.set_threshold(100_000)
    # A trial's messages go to its log.txt, not over the display.
    log.addHandler(logging.NullHandler())
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    """Leave no process behind, even if the sweep itself is killed."""
    _parent().join()
    _orphaned.set()
    with _busy:
        os._exit(1)


def _parent() -> multiprocessing.process.BaseProcess:
    parent = multiprocessing.parent_process()
    assert parent
    return parent
