"""The `seqrl` command."""

import codecs
import gc
import io
import os
import sys
from typing import Any


def main() -> None:
    _leave_ascii_locale()
    _open_closed_streams()
    # Imports make many objects and little garbage: collecting during them slows a short run by 10%.
    gc.set_threshold(1_000_000)
    # Idle BLAS threads spin. A run that wants more of them starts them through `threads`.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # So do torch's, which makes runs several times slower on a machine that has other work.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    if isinstance(sys.stdout, io.TextIOWrapper):
        codecs.register_error("seqrl", _write_anyway)
        sys.stdout.reconfigure(errors="seqrl")
    from seqrl_cli.commands import app

    try:
        app(prog_name="seqrl")
    finally:
        # Nor is it worth collecting on the way out, unless a user's own code has things to close.
        if "--import" not in " ".join(sys.argv) and "SEQRL_IMPORT" not in os.environ:
            gc.freeze()


def _leave_ascii_locale() -> None:
    """Python fixes the encoding of file names as it starts, so start again, in UTF-8."""
    if sys.getfilesystemencoding() == "ascii" and not sys.flags.utf8_mode:
        os.environ["PYTHONUTF8"] = "1"  # For a sweep's workers.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def _open_closed_streams() -> None:
    """Or else the next file to be opened takes a closed stream's number, and gets its messages."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            number = os.open(os.devnull, os.O_RDWR)  # The lowest that is free, so this stream's own.
            os.set_inheritable(number, True)
            setattr(sys, name, os.fdopen(number, mode, errors="backslashreplace"))


def _write_anyway(error: Any) -> tuple[str | bytes, int]:
    """A file's name keeps its own bytes, so that scripts can use it. Other missing letters are escaped."""
    try:
        return codecs.lookup_error("surrogateescape")(error)
    except UnicodeError:
        return codecs.lookup_error("backslashreplace")(error)


if __name__ == "__main__":
    main()
