"""How `train` and `eval` show a result: an Evaluation, or the Record that stores one."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from seqrl_cli.commands.terminal import print_table, printable
from seqrl_cli.contract import log
from seqrl_cli.numerics.formatting import number


def print_scores(result: Any, file: IO[str]) -> None:
    """The scores, above the baselines and the notes."""
    rows = []
    for name, scores in {"model": result.scores, **result.baselines}.items():
        cells = [number(scores.get(key)) for key in result.scores]
        rows.append([name, *cells])
    print_table(["", *result.scores], rows, file)
    for note in result.notes:
        print(printable(note), file=file)
    file.flush()  # The warnings go to another stream, and must come last.
    print_warnings(result)


def print_warnings(result: Any) -> None:
    """Those that this command has not shown yet."""
    for warning in result.warnings:
        log.warning("%s", warning)


@contextmanager
def scores_first() -> Iterator[None]:
    """Hold back the warnings about scores, so that they can come after the table."""

    def is_shown_now(message: logging.LogRecord) -> bool:
        return not hasattr(message, "is_about_scores")

    for handler in log.handlers:
        handler.addFilter(is_shown_now)
    try:
        yield
    finally:
        for handler in log.handlers:
            handler.removeFilter(is_shown_now)


def scores_document(run: Any, checkpoint: str, result: Any) -> dict[str, Any]:
    return {
        "run": str(run.path),
        "trainer": run.record.trainer,
        "checkpoint": checkpoint,
        "scores": result.scores,
        "baselines": result.baselines,
        "notes": result.notes,
        "warnings": result.warnings,
    }
