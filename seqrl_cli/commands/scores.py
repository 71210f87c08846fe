"""How `train` and `eval` show a result: an Evaluation, or the Record that stores one."""

from typing import IO, Any

from seqrl_cli.commands.terminal import print_table, printable, say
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
    for warning in result.warnings:
        say(f"warning: {warning}")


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
