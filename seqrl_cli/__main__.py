"""The `seqrl` command."""

import gc


def main() -> None:
    # Imports make many objects and little garbage; collecting it early costs a sixth of a short run.
    gc.set_threshold(200_000)
    from seqrl_cli.commands import app

    try:
        app(prog_name="seqrl")
    finally:
        gc.freeze()  # Nor is it worth collecting on the way out.


if __name__ == "__main__":
    main()
