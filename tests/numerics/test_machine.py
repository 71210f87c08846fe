import os
from types import SimpleNamespace

import pytest

from seqrl_cli import InputError
from seqrl_cli.numerics import machine

GB = 2**30


@pytest.fixture
def limits(tmp_path, monkeypatch):
    """The cores and memory found on a machine with 64 of each, given its control groups."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    monkeypatch.setattr(machine.psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GB))
    monkeypatch.setattr(machine, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)

    def find(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")
        return machine.usable_cores(), machine.usable_memory() / GB

    return find


def test_a_parent_group_limits_its_children(limits):
    parent = {"job/cpu.max": "400000 100000", "job/memory.max": 8 * GB}
    child = {"job/step/cpu.max": "max 100000", "job/step/memory.max": "max"}
    assert limits({"own": "0::/job/step", **parent, **child, "other/memory.max": GB}) == (4, 8)
    assert limits({"job/step/cpu.max": "50000 100000", "job/step/memory.max": 2 * GB}) == (1, 2)


def test_version_1_groups(limits):
    files = {
        "own": "5:memory:/slurm/job\n4:cpu,cpuacct:/docker/unseen\n1:name=systemd:/",
        "memory/memory.limit_in_bytes": 9223372036854771712,
        "memory/slurm/job/memory.limit_in_bytes": 3 * GB,
        "cpu,cpuacct/cpu.cfs_quota_us": -1,
        "cpu,cpuacct/cpu.cfs_period_us": 100000,
    }
    assert limits(files) == (64, 3)
    assert limits({"cpu,cpuacct/cpu.cfs_quota_us": 250000}) == (2, 3)
    with pytest.raises(InputError, match=r"this machine has 3\.2 GB"):
        machine.require_memory(4 * GB, "the buffer", "shorten it")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, (64, 64)),
        ({"MEM_PER_NODE": "4096", "CPUS_PER_TASK": "2", "CPUS_ON_NODE": "8"}, (2, 4)),
        ({"MEM_PER_CPU": "2048", "CPUS_ON_NODE": "3"}, (3, 6)),
        ({"MEM_PER_NODE": "0", "CPUS_PER_TASK": "many"}, (64, 64)),
    ],
)
def test_slurms_limits(limits, monkeypatch, given, expected):
    for name, value in given.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert limits({}) == expected
