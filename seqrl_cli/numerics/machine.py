"""What this machine can give: cores and memory."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from threadpoolctl import threadpool_limits

from seqrl_cli.contract import InputError


def usable_cores() -> int:
    """The cores that this process may use, which a scheduler or container may have cut down."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, max(1, int(quota) // int(period)))
    return cores


def require_memory(size: float, what: str, way_out: str) -> None:
    memory = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if size > memory:
        raise InputError(
            f"{what} needs {size / 1e9:,.1f} GB, and this machine has {memory / 1e9:,.1f} GB; {way_out}"
        )


@contextmanager
def limited_threads(count: int) -> Iterator[None]:
    """Use `count` threads in the numerical libraries. Import them first, or they are missed."""
    torch = sys.modules.get("torch")
    before = torch.get_num_threads() if torch else 0
    with threadpool_limits(count):
        if torch:
            torch.set_num_threads(count)
        try:
            yield
        finally:
            if torch:
                torch.set_num_threads(before)
