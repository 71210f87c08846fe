"""What this machine can give: cores and memory."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import psutil
from threadpoolctl import ThreadpoolController

from seqrl_cli.contract import InputError

CGROUP_ROOT = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
SURELY_FITS = 1e7  # Bytes. Reading the limits takes longer than the work on a smaller array does.


def usable_cores() -> int:
    """The cores that this process may use, which a scheduler or container may have cut down."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    limits.append(_slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE"))
    for group in _cgroups("cpu"):
        version_2 = _numbers(group / "cpu.max")
        version_1 = _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        if len(share := version_2 or version_1) == 2:
            quota, period = share
            limits.append(max(1, quota // period))
    return min(limit for limit in limits if limit > 0)


def usable_memory() -> int:
    """The bytes that this process may use, which a scheduler or container may have cut down."""
    megabytes = _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE")
    limits = [psutil.virtual_memory().total, megabytes * 2**20]
    for group in _cgroups("memory"):
        limits += _numbers(group / "memory.max")  # Version 2.
        limits += _numbers(group / "memory.limit_in_bytes")  # Version 1.
    return min(limit for limit in limits if limit > 0)


def _slurm(name: str) -> int:
    """What Slurm gave this job, or 0 if it does not say."""
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdecimal() else 0


def _cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of its parents, whose limits all apply."""
    yield CGROUP_ROOT
    for line in _text(OWN_CGROUPS).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # Version 2 names none.
            own = Path(name.lstrip("/"))
            for group in own, *own.parents:
                yield CGROUP_ROOT / controllers / group


def _numbers(file: Path) -> list[int]:
    """A limit's numbers. "max" and -1 mean that there is no limit, and are left out."""
    return [int(word) for word in _text(file).split() if word.isdecimal()]


def _text(file: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(file.read_bytes())
    return ""


def require_memory(size: float, what: str, way_out: str) -> None:
    if size < SURELY_FITS:
        return
    memory = usable_memory()
    if size > memory:
        raise InputError(
            f"{what} needs {size / 1e9:,.1f} GB, and this machine has {memory / 1e9:,.1f} GB; {way_out}"
        )


@contextmanager
def limited_threads(count: int) -> Iterator[None]:
    """Use `count` threads in the numerical libraries. Import them first, or they are missed."""
    torch = sys.modules.get("torch")
    before = torch.get_num_threads() if torch else 0
    with _thread_pools(len(sys.modules)).limit(limits=count):
        if torch:
            torch.set_num_threads(count)
        try:
            yield
        finally:
            if torch:
                torch.set_num_threads(before)


@lru_cache(maxsize=1)
def _thread_pools(module_count: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so it is done again only once more has been imported."""
    return ThreadpoolController()
