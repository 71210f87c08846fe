"""`eval`, `predict`, `export`, `plot` and `ls`: the commands that read runs."""

import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import seqrl_cli
from seqrl_cli.commands.options import Checkpoint, Imports, Json, Labels, Overrides, Quiet, RunPath
from seqrl_cli.commands.scores import print_scores, print_warnings, scores_document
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
            print_warnings(evaluation)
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
    from seqrl_cli.runner.outputs import encode_predictions, refuse_input, refuse_sources_of, write_output

    if source and re.match(r"[\w.]+=", source) and not Path(source).exists():
        overrides = [source, *(overrides or ())]
        source = None
    with command(quiet) as stdout:
        path = Path(source) if source else None
        given = sys.stdin.buffer if source == "-" else path
        loaded = seqrl_cli.load(run, imports=imports or ())
        if out:
            refuse_input(out, given)
            refuse_sources_of(loaded, out, overrides or ())
        result = loaded.predict(given, overrides or (), checkpoint)
        blocks = encode_predictions(result, out)
        if out:
            write_output(out, blocks)
        else:
            stdout.buffer.writelines(blocks)


def export(
    run: RunPath,
    out: Annotated[Path, Option(metavar="FILE.onnx", help="The file to write.", show_default=False)],
    checkpoint: Checkpoint = "best",
    imports: Imports = None,
) -> None:
    """Write an agent or a perceptron as one ONNX file, which runs without seqrl."""
    with command() as stdout:
        seqrl_cli.load(run, imports=imports or ()).export(out, checkpoint)
        print(out, file=stdout)


def plot(
    runs: Annotated[list[Path], Argument(help="Runs or sweeps.", show_default=False)],
    file_format: Annotated[
        Literal["png", "svg", "pdf", "html"], Option("--format", help="html is one report.")
    ] = "png",
    out: Annotated[
        Path | None, Option(help="The folder to write to. Default: the run's plots folder.")
    ] = None,
    terminal: Annotated[bool, Option("--terminal", help="Draw the learning curves here instead.")] = False,
    metric: Annotated[
        list[str] | None, Option(metavar="NAME", help="Draw only this learning curve. May be repeated.")
    ] = None,
    label: Labels = None,
    size: Annotated[str | None, Option(metavar="WxH", help="In inches, as 6x4, or in pixels.")] = None,
    series: Annotated[
        list[str] | None, Option(metavar="ID", help="A series whose forecast to draw. May be repeated.")
    ] = None,
    imports: Imports = None,
    quiet: Quiet = False,
) -> None:
    """Draw runs, also while they train. Prints the files written."""
    from seqrl_cli.runner.imports import load_imports
    from seqrl_cli.sweeps import pictures

    with command(quiet) as stdout:
        load_imports(imports or ())
        choices = pictures.Choices(series or [], metric or [], label or [], size)
        results: Sequence[object]
        if terminal:
            screen = shutil.get_terminal_size()
            results = pictures.as_text(runs, screen.columns, screen.lines, choices)
        else:
            results = pictures.plot(runs, file_format, out, choices)
        for result in results:
            print(printable(result), file=stdout)


def ls(
    folder: Annotated[Path | None, Argument(help="Where to look. Default: ./runs.")] = None,
    json: Json = False,
) -> None:
    """List runs, with their status, main score and number of warnings."""
    from seqrl_cli.store.listing import list_runs

    with command() as out:
        runs = list_runs(folder)
        if json:
            print_json(runs, out)
            return
        header = ["run", "trainer", "status", "step", "score"]
        if any(run["warnings"] for run in runs):
            header.append("warnings")
        print_table(header, [_listed(run)[: len(header)] for run in runs], out)


def _listed(run: dict[str, Any]) -> list[object]:
    scores = [f"{name} {number(value)}" for name, value in run["scores"].items()]
    main_score = scores[0] if scores else ""
    mark = f"! {len(run['warnings'])}" if run["warnings"] else ""
    return [run["run"], run["trainer"], run["status"], run["step"], main_score, mark]
