"""What runs in a worker process, of the local pool or of Dask."""

import gc
import logging
import multiprocessing
import os
import sys
import threading
from contextlib import redirect_stdout
from pathlib import Path

from seqrl_cli.contract import SeqrlError, Stopped, log

# Thread limits and torch's generator belong to the process, so its trials take turns.
_busy = threading.Lock()
_orphaned = threading.Event()


def run_trial(path: Path, go_on: Path, imports: list[str]) -> str | None:
    """Train for as long as the file `go_on` exists. Return what went wrong, if anything did."""
    from seqrl_cli.runner import resume
    from seqrl_cli.runner.signals import stop_on_signals

    def is_called_off() -> bool:
        return _orphaned.is_set() or not go_on.exists()

    with _busy, redirect_stdout(sys.stderr):
        try:
            with stop_on_signals() as signalled:
                if not is_called_off():
                    resume(path, imports=imports, should_stop=lambda: signalled() or is_called_off())
        except Stopped:
            pass
        except Exception as error:
            return str(error) if isinstance(error, SeqrlError) else f"{path}: {error!r}"
    return None


def start_local() -> None:
    """Leave no process behind, even if the sweep itself is killed."""
    gc.set_threshold(100_000)
    # A trial's messages go to its log.txt, not over the display.
    log.addHandler(logging.NullHandler())
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    _orphaned.set()
    with _busy:
        os._exit(1)
