"""A tiny process that makes its parent obey a signal.

Python runs a signal's handler only between its own instructions, and C code can hold up every
thread. So only another process can keep the time. This file runs as a script, to start quickly.
"""

import json
import os
import select
import signal
import sys
import time

PATIENCE_SECONDS = 3.0
POLL_SECONDS = 0.2
# The parent sends single bytes: the number of each signal that it receives, and these two.
PAUSE, RESUME = 254, 255

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGBREAK")
STOP_SIGNALS: list[int] = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]


def watch(parent: int, heeded: list[int], fatal: list[int], go_on: str, lifeline: int | None) -> None:
    """After a signal, wait; then interrupt the parent; wait again; then kill it, if the signal is fatal."""
    received: set[int] = set()
    is_paused = was_interrupted = False
    deadline = float("inf")
    while os.getppid() == parent:
        if not received and _is_called_off(go_on, lifeline):
            os.kill(parent, signal.SIGTERM)

        for byte in _messages():
            if byte in (PAUSE, RESUME):
                is_paused = byte == PAUSE
            elif byte in heeded:
                received.add(byte)
        if is_paused or not received:
            deadline = float("inf")
            continue

        now = time.monotonic()
        deadline = min(deadline, now + PATIENCE_SECONDS)
        if now < deadline:
            continue
        if was_interrupted and received.intersection(fatal):
            os.kill(parent, signal.SIGKILL)
            print("seqrl was stuck, and has been killed; its last checkpoint stands", file=sys.stderr)
            return
        os.kill(parent, signal.SIGURG)  # Harmless if it comes late: by default it is ignored.
        was_interrupted = True
        deadline = now + PATIENCE_SECONDS


def _messages() -> bytes:
    readable, _, _ = select.select([sys.stdin], [], [], POLL_SECONDS)
    if not readable:
        return b""
    messages = os.read(sys.stdin.fileno(), 1024)
    if not messages:  # The parent has died.
        sys.exit()
    return messages


def _is_called_off(go_on: str, lifeline: int | None) -> bool:
    if go_on and not os.path.exists(go_on):  # noqa: PTH110
        return True
    if lifeline is None:
        return False
    closed, _, _ = select.select([lifeline], [], [], 0)
    return bool(closed)


if __name__ == "__main__":
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # A scheduler may signal every process of a job.
    watch(**json.loads(sys.argv[1]))
