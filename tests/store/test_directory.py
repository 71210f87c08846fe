import errno
import json
import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import seqrl_cli
from seqrl_cli import InputError, RunFailed
from seqrl_cli.store import lock
from seqrl_cli.store.checkpoints import read_state, write_state
from seqrl_cli.store.directory import RunDirectory, new_directory
from seqrl_cli.store.sweep import SweepDirectory
from seqrl_cli.store.writer import claim


def test_a_state_comes_back_as_it_went_in(tmp_path):
    strided = np.arange(12.0).reshape(3, 4).T
    write_state({"a": {"b": strided, "n": np.int64(3)}, "big": 2**100}, tmp_path / "s")
    state = read_state(tmp_path / "s")
    assert state["a"].pop("b").tolist() == strided.tolist()
    assert state == {"a": {"n": 3}, "big": 2**100}


def test_simultaneous_starts_get_a_directory_each(tmp_path):
    gate = threading.Barrier(32)

    def start(_):
        gate.wait()
        return new_directory(tmp_path, "../same name").path

    with ThreadPoolExecutor(32) as pool:
        paths = set(pool.map(start, range(32)))
    assert len(paths) == 32
    assert {path.parent for path in paths} == {tmp_path}


def test_a_second_writer_is_refused(here):
    run = seqrl_cli.train("tiny.yaml", "run", should_stop=lambda: True)
    with claim(run.directory), pytest.raises(InputError, match="another process"):
        seqrl_cli.resume("run")


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    """A writer on another host, on a file system whose locks do not reach this one."""
    monkeypatch.setattr(lock, "BEAT_SECONDS", 0.02)
    with monkeypatch.context() as patch:
        patch.setattr(socket, "gethostname", lambda: "far-away")
        writer = lock.WriterLock(tmp_path).__enter__()
    writer.lock.release()
    yield writer
    writer.__exit__()


def test_a_live_writer_on_another_host_is_refused(tmp_path, elsewhere):
    with pytest.raises(InputError, match="far-away"), claim(RunDirectory(tmp_path)):
        pass


def test_a_silent_writer_on_another_host_is_replaced_and_finds_out(tmp_path, elsewhere, monkeypatch):
    monkeypatch.setattr(lock, "LISTEN_SECONDS", 0.2)
    elsewhere.released.set()
    elsewhere.pulse.join()
    with claim(RunDirectory(tmp_path)), pytest.raises(RunFailed, match="taken over"):
        elsewhere.confirm()


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK])
def no_locks(request, monkeypatch):
    def flock(*arguments):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    monkeypatch.setattr(lock, "BEAT_SECONDS", 0.02)


def test_without_locks_a_run_trains_and_has_one_writer(here, no_locks):
    run = seqrl_cli.train("tiny.yaml", "run", should_stop=lambda: True)
    with claim(run.directory):
        assert lock.WriterLock(run.path).is_held()
        with pytest.raises(InputError, match="another process"):
            seqrl_cli.resume("run")
    assert not lock.WriterLock(run.path).is_held()
    assert seqrl_cli.resume("run").record.status == "finished"


def test_without_locks_a_killed_writer_is_replaced(tmp_path, no_locks, monkeypatch):
    monkeypatch.setattr(lock, "LISTEN_SECONDS", 0.2)
    (tmp_path / lock.HEARTBEAT).write_text(f"{socket.gethostname()} 1 000000000007")
    with claim(RunDirectory(tmp_path)):
        assert f" {os.getpid()} " in (tmp_path / lock.HEARTBEAT).read_text()


def test_without_locks_a_sweep_is_numbered_by_one_at_a_time(tmp_path, no_locks):
    taken = []

    def take_a_number(_):
        with SweepDirectory(tmp_path).locked():
            number = len(taken)
            time.sleep(0.02)
            taken.append(number)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(take_a_number, range(4)))
    assert taken == [0, 1, 2, 3]
    SweepDirectory(tmp_path).require_sweep_or_vacant()


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="format 99"):
        seqrl_cli.load(tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_nothing_is_written_through_a_link(here):
    seqrl_cli.train("tiny.yaml", "run", should_stop=lambda: True)
    (here / "run/log.txt").unlink()
    (here / "run/log.txt").symlink_to(here / "outside")
    with pytest.raises(InputError, match="is a link"):
        seqrl_cli.resume("run")
    assert not (here / "outside").exists()
