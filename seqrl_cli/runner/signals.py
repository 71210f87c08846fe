"""Turning Ctrl-C and a scheduler's signals into a request to stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from seqrl_cli.contract import Stopped

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGBREAK")


@contextmanager
def stop_on_signals() -> Iterator[Callable[[], bool]]:
    """Give a `should_stop`, and raise Stopped afterwards. A second Ctrl-C stops at once."""
    received: list[int] = []

    def note(number: int, frame: object) -> None:
        received.append(number)
        if received.count(signal.SIGINT) > 1:
            raise Stopped(number)

    numbers = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
    if signal.getsignal(getattr(signal, "SIGHUP", signal.SIGTERM)) is signal.SIG_IGN:
        numbers = [number for number in numbers if number.name != "SIGHUP"]  # Under nohup.
    on_main_thread = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, note) for number in numbers if on_main_thread}
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if received:
        raise Stopped(received[0])
