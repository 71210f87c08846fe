"""What a Dask worker runs. A thread that hangs cannot be stopped, so it trains in a child process."""

import multiprocessing
import threading
import time
from concurrent.futures import wait
from contextlib import ExitStack
from pathlib import Path

from distributed import Reschedule, Status, get_worker
from pebble import ProcessPool

from seqrl_cli.store.lock import WriterLock
from seqrl_cli.sweeps import worker

POLL_SECONDS = 0.25
HANDOVER_SECONDS = 30.0

_turn = threading.Lock()  # One trial at a time, however many threads the worker has.
_pools: dict[Path, ProcessPool] = {}  # A sweep's trials share one process, to import only once.


def run_trial(path: Path, go_on: Path, imports: list[str], until: int | None) -> str | None:
    with _turn:
        _wait_for_handover(path, go_on)
        if not go_on.exists():
            return None
        pool = _pool_for(go_on)
        trial = pool.schedule(worker.run_trial, [path, go_on, imports, until])
        while not wait([trial], POLL_SECONDS).done:
            if get_worker().status in (Status.closing, Status.closed):
                pool.stop()  # The trial saves itself, to go on elsewhere.
                raise Reschedule
            if _is_cancelled():  # The sweep was killed, and could not call its trials off.
                go_on.unlink(missing_ok=True)
        if error := trial.exception():
            return f"{path} was killed: {error!r}"
        problem: str | None = trial.result()
        return problem


def _wait_for_handover(path: Path, go_on: Path) -> None:
    """The trial of a worker that has just died may still be saving itself."""
    deadline = time.monotonic() + HANDOVER_SECONDS
    while go_on.exists() and WriterLock(path).is_held() and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)


def _is_cancelled() -> bool:
    """The scheduler cancels the tasks of a client that has gone."""
    dask_worker = get_worker()
    task = dask_worker.state.tasks.get(dask_worker.get_current_task())
    return task is not None and task.state == "cancelled"


def _pool_for(go_on: Path) -> ProcessPool:
    if go_on not in _pools:
        # A daemon, as Dask's workers are, may have no children, lest they outlive it. Ours never do.
        multiprocessing.current_process().daemon = False
        closing = ExitStack()
        _pools[go_on] = closing.enter_context(worker.process_pool(1))
        threading.Thread(target=_close_after_the_sweep, args=(go_on, closing), daemon=True).start()
    return _pools[go_on]


def _close_after_the_sweep(go_on: Path, closing: ExitStack) -> None:
    while go_on.exists():
        time.sleep(POLL_SECONDS)
    with _turn, closing:
        del _pools[go_on]
