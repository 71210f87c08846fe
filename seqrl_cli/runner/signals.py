"""Turning Ctrl-C and a scheduler's signals into a stop, by the gentlest means that works.

1. `should_stop()` turns true, and the work saves itself and returns.
2. If it has not within a few seconds, Stopped is raised wherever the work has got to.
3. If that fails too, as it does in C code that hangs, the watchdog kills the process.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seqrl_cli.contract import Stopped, log
from seqrl_cli.runner import watchdog


@dataclass
class _Listener:
    received: list[int] = field(default_factory=list)
    replaced_handlers: dict[int, Any] = field(default_factory=dict)
    is_patient: bool = False  # Whether some work is asking `should_stop`.
    is_saving: bool = False
    pipe: int | None = None  # To the watchdog.

    def note(self, number: int, frame: object) -> None:
        self.received.append(number)
        is_second_ctrl_c = self.received.count(signal.SIGINT) > 1
        if is_second_ctrl_c or not self.is_patient:
            raise Stopped(number)

    def interrupt(self, number: int, frame: object) -> None:
        if self.received and not self.is_saving:
            raise Stopped(self.received[0])

    def handle(self, number: int, handler: Callable[[int, object], None]) -> None:
        self.replaced_handlers[number] = signal.signal(number, handler)

    def restore_handlers(self) -> None:
        for number, handler in self.replaced_handlers.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def set_saving(self, is_saving: bool) -> None:
        self.is_saving = is_saving
        if self.pipe is not None:
            with suppress(OSError):
                os.write(self.pipe, bytes([watchdog.PAUSE if is_saving else watchdog.RESUME]))


_listeners: list[_Listener] = []  # At most one, as signals belong to the whole process.


@contextmanager
def stop_on_signals() -> Iterator[Callable[[], bool]]:
    """Give a `should_stop`, and raise Stopped afterwards. A second Ctrl-C stops at once."""
    with obeying_signals():
        listener = _current_listener()
        was_patient = listener.is_patient
        listener.is_patient = True
        try:
            yield lambda: bool(listener.received)
        except Stopped:
            log.info("stopped in the middle of the work; the last checkpoint stands")
            raise
        finally:
            listener.is_patient = was_patient
    if listener.received:
        raise Stopped(listener.received[0])


@contextmanager
def obeying_signals(
    *, own_process: bool = False, go_on: Path | None = None, lifeline: int | None = None
) -> Iterator[None]:
    """Raise Stopped on a signal. Someone else's process is killed only by one that would kill it anyway.

    It counts as SIGTERM if the file `go_on` vanishes, or the far end of the pipe `lifeline` closes.
    """
    if _listeners or not _on_main_thread():
        yield
        return
    heeded = [number for number in watchdog.STOP_SIGNALS if not _is_nohup(number)]
    fatal = [number for number in heeded if own_process or signal.getsignal(number) is signal.SIG_DFL]
    listener = _Listener()
    with ExitStack() as cleanup:
        _listeners.append(listener)
        cleanup.callback(_listeners.clear)
        cleanup.callback(listener.restore_handlers)
        for number in heeded:
            listener.handle(number, listener.note)
        if os.name == "posix":
            listener.handle(signal.SIGURG, listener.interrupt)
            listener.pipe = cleanup.enter_context(_watched(heeded, fatal, go_on, lifeline))
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let a save take as long as it needs. Only a second Ctrl-C cuts it short."""
    listener = _current_listener()
    was_saving = listener.is_saving
    listener.set_saving(True)
    try:
        yield
    finally:
        listener.set_saving(was_saving)


@contextmanager
def _watched(heeded: list[int], fatal: list[int], go_on: Path | None, lifeline: int | None) -> Iterator[int]:
    """Start the watchdog, and give the pipe to it."""
    orders = {
        "parent": os.getpid(),
        "heeded": heeded,
        "fatal": fatal,
        "go_on": str(go_on or ""),
        "lifeline": lifeline,
    }
    with subprocess.Popen(
        [sys.executable, "-I", "-S", watchdog.__file__, json.dumps(orders)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        pass_fds=[] if lifeline is None else [lifeline],
        start_new_session=True,  # Out of the reach of the terminal's Ctrl-C.
    ) as process:
        assert process.stdin
        pipe = process.stdin.fileno()
        os.set_blocking(pipe, False)
        # Python writes each signal's number here at once, even while it cannot run the handler.
        previous = signal.set_wakeup_fd(pipe, warn_on_full_buffer=False)
        try:
            yield pipe
        finally:
            signal.set_wakeup_fd(previous)
            process.kill()


def _current_listener() -> _Listener:
    """Only the main thread hears signals. Any other gets a listener that never does."""
    return _listeners[0] if _listeners and _on_main_thread() else _Listener()


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _is_nohup(number: int) -> bool:
    return number == getattr(signal, "SIGHUP", None) and signal.getsignal(number) is signal.SIG_IGN


def _forget_after_fork() -> None:
    """A signal to an environment's own child process is no signal to the run."""
    if _listeners:
        signal.set_wakeup_fd(-1)
        _listeners.pop().restore_handlers()


if os.name == "posix":
    os.register_at_fork(after_in_child=_forget_after_fork)
