"""One writer to a run, on any host.

The system's file lock ends with its process, however that dies. Some shared file systems keep such
locks to one host, so the writer also keeps up a heartbeat that other hosts can see. Others have no
locks at all, and there the heartbeat stands alone.
"""

import errno
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, SoftFileLease, Timeout

from seqrl_cli.contract import InputError, RunFailed

LOCK, HEARTBEAT = ".lock", ".heartbeat"
BEAT_SECONDS = 1.0
LISTEN_SECONDS = 5.0
STALE_SECONDS = 60.0
LEASE_SECONDS = 10.0
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def taking_turns(path: Path) -> Iterator[None]:
    """Wait for the lock on this file. A file system without locks gets a lease beside it."""
    lock = _system_lock(path)
    with ExitStack() as held:
        if _acquire(lock, timeout=-1):
            held.callback(lock.release)
        else:
            held.enter_context(_lease(path))
        yield


def _system_lock(path: Path) -> FileLock:
    return FileLock(path, preserve_lock_file=True, fallback_to_soft=False)


def _lease(path: Path) -> SoftFileLease:
    path.touch()  # The lock file also marks its folder as ours.
    return SoftFileLease(f"{path}-lease", lease_duration=LEASE_SECONDS)


def _acquire(lock: FileLock, timeout: float) -> bool:
    """Take the lock, or return False if the file system has none."""
    try:
        lock.acquire(timeout=timeout)
    except OSError as error:
        if error.errno in _NO_LOCKS:
            return False
        raise
    return True


class WriterLock:
    def __init__(self, run: Path) -> None:
        self.run = run
        self.heartbeat = run / HEARTBEAT
        self.lock = _system_lock(run / LOCK)
        self.identity = f"{socket.gethostname()} {os.getpid()}"
        self.released = threading.Event()

    def __enter__(self) -> Self:
        try:
            is_locked = _acquire(self.lock, timeout=0.5)  # `ls` takes the lock for an instant, to test it.
        except Timeout:
            raise self._busy() from None
        try:
            if is_locked:
                self._take_heartbeat(may_be_alive=self._is_foreign())
            else:
                with _lease(self.run / LOCK):  # Or two that start together would both find silence.
                    self._take_heartbeat(may_be_alive=True)
        except BaseException:
            self.lock.release()
            raise
        self.pulse = threading.Thread(target=self._keep_beating, daemon=True)
        self.pulse.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.released.set()
        self.pulse.join()
        with suppress(OSError):
            if self._owner() == self.identity:
                self.heartbeat.unlink()
        self.lock.release()

    def confirm(self) -> None:
        """A writer that was frozen for long may have been taken for dead, and replaced."""
        if (owner := self._owner()) not in (self.identity, ""):
            raise RunFailed(f"{self.run} was taken over by another writer ({owner})")

    def is_held(self) -> bool:
        """Whether someone is writing now. It does not wait, so it trusts the clock."""
        try:
            is_locked = _acquire(self.lock, timeout=0)
        except Timeout:
            return True
        except OSError:  # Another user's run, or a read-only disk.
            return self._age() < STALE_SECONDS
        self.lock.release()
        may_be_alive = self._is_foreign() or not is_locked
        return may_be_alive and self._age() < LISTEN_SECONDS

    def _take_heartbeat(self, may_be_alive: bool) -> None:
        if may_be_alive and self._is_beating():
            raise self._busy()
        self.heartbeat.write_text(f"{self.identity} {0:012}", "utf-8")

    def _keep_beating(self) -> None:
        beats = 0
        while not self.released.wait(BEAT_SECONDS) and self._owner() == self.identity:
            beats += 1
            # Written in place, so that it is never seen empty, even on a full disk.
            with suppress(OSError), self.heartbeat.open("r+", encoding="utf-8") as file:
                file.write(f"{self.identity} {beats:012}")

    def _is_beating(self) -> bool:
        if self._age() > STALE_SECONDS:
            return False
        first, deadline = self._read(), time.monotonic() + LISTEN_SECONDS
        while self._read() == first and time.monotonic() < deadline:
            time.sleep(0.1)
        return self._read() not in (first, "")

    def _is_foreign(self) -> bool:
        return self._read().partition(" ")[0] not in ("", socket.gethostname())

    def _read(self) -> str:
        with suppress(OSError):
            if self.heartbeat.is_file():  # Reading a pipe or a device might never end.
                return self.heartbeat.read_text("utf-8", "replace")
        return ""

    def _owner(self) -> str:
        return self._read().rpartition(" ")[0]

    def _age(self) -> float:
        with suppress(OSError):
            return time.time() - self.heartbeat.stat().st_mtime
        return float("inf")

    def _busy(self) -> InputError:
        return InputError(
            f"{self.run} is being written by another process (host and id: {self._owner()}); "
            "wait for it, or choose another --out"
        )
