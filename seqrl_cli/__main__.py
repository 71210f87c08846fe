"""The `seqrl` command."""

import gc
import io
import os
import sys


def main() -> None:
    # Imports make many objects and little garbage: collecting during them slows a short run by 10%.
    gc.set_threshold(1_000_000)
    # Idle BLAS threads spin. A run that wants more of them starts them through `threads`.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # So do torch's, which makes runs several times slower on a machine that has other work.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every terminal or pipe has every letter.
        sys.stdout.reconfigure(errors="backslashreplace")
    from seqrl_cli.commands import app

    try:
        app(prog_name="seqrl")
    finally:
        # Nor is it worth collecting on the way out, unless a user's own code has things to close.
        if "--import" not in " ".join(sys.argv) and "SEQRL_IMPORT" not in os.environ:
            gc.freeze()


if __name__ == "__main__":
    main()
