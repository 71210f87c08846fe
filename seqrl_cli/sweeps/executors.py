"""Where trials run: a pool of local processes, or a Dask cluster. Each gives a way to submit one."""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

from seqrl_cli.contract import InputError
from seqrl_cli.sweeps import worker

Submit = Callable[[Path], Future[str | None]]


@contextmanager
def local_pool(jobs: int, go_on: Path, imports: list[str]) -> Iterator[Submit]:
    """Unlike the standard library's pool, Pebble's outlives a worker that is killed."""
    from pebble import ProcessPool

    # A new Python would import from the current folder first, which may be someone else's run.
    os.environ["PYTHONSAFEPATH"] = "1"
    pool = ProcessPool(jobs, initializer=worker.start_local, context=multiprocessing.get_context("spawn"))
    try:
        yield lambda path: pool.schedule(worker.run_trial, [path, go_on, imports])
    finally:
        pool.stop()
        pool.join()


@contextmanager
def dask_cluster(address: str, go_on: Path, imports: list[str]) -> Iterator[Submit]:
    """If a worker dies, Dask runs its task again elsewhere, and the trial resumes."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask; run `pip install "dask[distributed]"`') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
        client.wait_for_workers(1, timeout=60)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: {error}; start `dask scheduler` and its workers") from None
    with client:
        if blind := [name for name, sees in client.run(go_on.exists).items() if not sees]:
            raise InputError(
                f"the worker {blind[0]} cannot see {go_on.parent}; put --out on a shared file system"
            )
        executor = client.get_executor(pure=False)
        yield lambda path: executor.submit(worker.run_trial, path, go_on, imports)
