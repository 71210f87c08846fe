"""Where trials run: a pool of local processes, or a Dask cluster."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqrl_cli.contract import InputError, RunFailed, log

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 60


@dataclass(frozen=True)
class Executor:
    submit: Callable[[Path, int | None], Future[str | None]]
    check: Callable[[], None] = lambda: None  # Raises, or warns, if trials can no longer run.


@contextmanager
def local_pool(jobs: int, go_on: Path, imports: list[str]) -> Iterator[Executor]:
    from seqrl_cli.sweeps import worker

    with worker.process_pool(jobs) as pool:
        yield Executor(lambda path, until: pool.schedule(worker.run_trial, [path, go_on, imports, until]))


@contextmanager
def dask_cluster(address: str, go_on: Path, imports: list[str]) -> Iterator[Executor]:
    """If a worker dies, Dask runs its task again elsewhere, and the trial resumes."""
    with _dask_client(address) as client:
        from seqrl_cli.sweeps import dask_task

        sight = client.run(go_on.exists)  # Each worker's answer, by its address.
        blind = [worker for worker, sees in sight.items() if not sees]
        if blind:
            raise InputError(
                f"the worker {blind[0]} cannot see {go_on.parent}; put --out on a shared file system"
            )
        tasks = client.get_executor(pure=False)
        had_workers = True

        def submit(path: Path, until: int | None) -> Future[str | None]:
            _require_scheduler(client, address)
            future: Future[str | None] = tasks.submit(dask_task.run_trial, path, go_on, imports, until)
            return future

        def check() -> None:
            nonlocal had_workers
            has_workers = _count_workers(client, address) > 0
            if had_workers and not has_workers:
                log.warning(
                    "the Dask cluster at %s has no workers left; start one, or stop the sweep", address
                )
            had_workers = has_workers

        yield Executor(submit, check)


@contextmanager
def _dask_client(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask; run `pip install "dask[distributed]"`') from None
    # Dask would report a lost scheduler with a traceback for each of its connections.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    advice = "start `dask scheduler` and its workers"
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: {error}; {advice}") from None
    try:
        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        except OSError as error:
            raise InputError(f"--scheduler {address}: {error}; {advice}") from None
        yield client
    finally:
        with suppress(OSError, CancelledError):
            client.close(timeout=2)


def _count_workers(client: Any, address: str) -> int:
    _require_scheduler(client, address)
    try:
        return len(client.nthreads())
    except OSError, RuntimeError, CancelledError:
        raise _lost(address) from None


def _require_scheduler(client: Any, address: str) -> None:
    if client.status != "running":
        raise _lost(address)


def _lost(address: str) -> RunFailed:
    return RunFailed(
        f"lost the Dask scheduler at {address}. The trials keep their checkpoints; "
        "start it again, and repeat the command"
    )
