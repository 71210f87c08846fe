"""What goes to the terminal: results to standard output, all else to standard error."""

import io
import logging
import os
import re
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from typing import IO, Any, TextIO

import typer

from seqrl_cli.contract import SeqrlError, log


def printable(text: object) -> str:
    """Users' text must not be able to move the cursor or recolour the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", str(text))


def say(message: str) -> None:
    with suppress(OSError):  # A closed terminal is no reason to lose a run.
        print(printable(message), file=sys.stderr)


class _Screen(io.BufferedIOBase):
    """Results on their way to a terminal. A file or a pipe gets them unchanged."""

    def __init__(self, terminal: TextIO) -> None:
        self.terminal = terminal

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self.terminal.fileno()

    def write(self, data: Any) -> int:
        text = bytes(data).decode(errors="replace").replace("\r\n", "\n")
        self.terminal.write(printable(text))
        return len(data)


def _results_stream() -> TextIO:
    if not sys.stdout.isatty():
        return sys.stdout
    screen: Any = _Screen(sys.stdout)
    return io.TextIOWrapper(screen, "utf-8", "replace", write_through=True)


def _say_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    """A library's warning may quote users' text, as Matplotlib's does of a letter that it lacks."""
    say(f"warning: {message}")


class _Messages(logging.Handler):
    def __init__(self, level: int) -> None:
        super().__init__(level)
        self.warnings: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno < logging.WARNING:
            say(record.getMessage())
        elif (message := record.getMessage()) not in self.warnings:
            self.warnings.add(message)
            say(f"warning: {message}")


@contextmanager
def command(quiet: bool = False) -> Iterator[TextIO]:
    """Give the stream for results, and turn each problem into a message and a status."""
    out = _results_stream()
    handler = _Messages(logging.WARNING if quiet else logging.INFO)
    show_warning = warnings.showwarning
    warnings.showwarning = _say_warning
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with redirect_stdout(sys.stderr):  # An environment's own prints must not spoil the result.
            yield out
        out.flush()
    except SeqrlError as error:
        say(f"error: {error}")
        raise typer.Exit(error.exit_status) from None
    except KeyboardInterrupt as stop:
        raise typer.Exit(getattr(stop, "exit_status", 130)) from None
    except BrokenPipeError:  # As in `seqrl ls | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), out.fileno())
        raise typer.Exit(141) from None
    except OSError as error:
        say(f"error: {error.filename or 'cannot go on'}: {error.strerror or error}")
        raise typer.Exit(1) from None
    except typer.Exit:
        raise
    except Exception as error:  # A trainer or an environment may raise anything.
        place = traceback.extract_tb(error.__traceback__)[-1]
        say(f"error: {type(error).__name__}: {error} ({place.filename}, line {place.lineno})")
        raise typer.Exit(1) from None
    finally:
        log.removeHandler(handler)
        warnings.showwarning = show_warning


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], file: IO[str]) -> None:
    """Plain columns that are never cut or wrapped, so that paths survive a pipe or a copy."""
    table = [list(map(_on_one_line, row)) for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print("  ".join(cells).rstrip(), file=file)


def _on_one_line(cell: Any) -> str:
    return re.sub(r"[\t\n]", " ", printable(cell))


def print_json(document: Any, file: IO[str]) -> None:
    from seqrl_cli.store.files import strict_json

    print(strict_json(document, indent=2), file=file)
