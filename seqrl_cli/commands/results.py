"""`eval`, `predict`, `plot` and `ls`: the commands that read runs."""

import re
import shutil
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import seqrl_cli
from seqrl_cli.commands.options import Checkpoint, Imports, Json, Overrides, Quiet, RunPath
from seqrl_cli.commands.scores import print_scores, scores_document
from seqrl_cli.commands.terminal import command, print_json, print_table, printable
from seqrl_cli.numerics.formatting import number


def eval(
    run: RunPath,
    overrides: Overrides = None,
    checkpoint: Checkpoint = "best",
    video: Annotated[
        Path | None, Option(metavar="FILE.gif", help="Record the agent's first test episode.")
    ] = None,
    imports: Imports = None,
    json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Score a run beside its baselines, on new data if data.* names some."""
    with command(quiet) as out:
        loaded = seqrl_cli.load(run, imports=imports or ())
        if video:
            loaded.record_video(video, overrides or (), checkpoint)
        evaluation = loaded.evaluate(overrides or (), checkpoint)
        if json:
            print_json(scores_document(loaded, checkpoint, evaluation), out)
        else:
            print_scores(evaluation, out)


def predict(
    run: RunPath,
    source: Annotated[
        str | None, Argument(metavar="[INPUT]", help="A file, or - for standard input.")
    ] = None,
    overrides: Overrides = None,
    out: Annotated[Path | None, Option(help="Write here. The ending picks CSV, Parquet or xlsx.")] = None,
    checkpoint: Checkpoint = "best",
    imports: Imports = None,
    quiet: Quiet = False,
) -> None:
    """Apply a run's model to new input."""
    from pandas import DataFrame

    from seqrl_cli.contract import InputError
    from seqrl_cli.data.writing import write_table

    if source and re.match(r"[\w.]+=", source) and not Path(source).exists():
        overrides = [source, *(overrides or ())]
        source = None
    with command(quiet) as stdout:
        given = sys.stdin.buffer if source == "-" else source and Path(source)
        if out and isinstance(given, Path) and out.resolve() == given.resolve():
            raise InputError(f"--out {out} is the input; choose another name")
        result = seqrl_cli.load(run, imports=imports or ()).predict(given, overrides or (), checkpoint)
        if isinstance(result, list) and out and out.suffix.lower() in (".parquet", ".xlsx"):
            result = DataFrame({"output": result})
        if not isinstance(result, list):
            write_table(result, out or stdout.buffer)
        else:
            text = "".join(f"{line}\n" for line in result).encode()
            out.write_bytes(text) if out else stdout.buffer.write(text)


def plot(
    runs: Annotated[list[Path], Argument(help="Runs or sweeps.", show_default=False)],
    file_format: Annotated[
        Literal["png", "svg", "pdf", "html"], Option("--format", help="html is one report.")
    ] = "png",
    out: Annotated[
        Path | None, Option(help="The folder to write to. Default: the run's plots folder.")
    ] = None,
    terminal: Annotated[bool, Option("--terminal", help="Draw the learning curves here instead.")] = False,
    imports: Imports = None,
    quiet: Quiet = False,
) -> None:
    """Draw runs, also while they train. Prints the files written."""
    from seqrl_cli.runner.imports import load_imports
    from seqrl_cli.sweeps import pictures

    with command(quiet) as stdout:
        load_imports(imports or ())
        width = shutil.get_terminal_size().columns
        for result in pictures.as_text(runs, width) if terminal else pictures.plot(runs, file_format, out):
            print(printable(result), file=stdout)


def ls(
    folder: Annotated[Path | None, Argument(help="Where to look. Default: ./runs.")] = None,
    json: Json = False,
) -> None:
    """List runs, with their status and main score."""
    from seqrl_cli.store.listing import list_runs

    with command() as out:
        runs = list_runs(folder)
        if json:
            print_json(runs, out)
            return
        rows = []
        for run in runs:
            main = [f"{name} {number(value)}" for name, value in run["scores"].items()][:1]
            rows.append([run["run"], run["trainer"], run["status"], run["step"], "".join(main)])
        print_table(["run", "trainer", "status", "step", "score"], rows, out)
