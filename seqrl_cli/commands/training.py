"""`train` and `resume`."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import seqrl_cli
from seqrl_cli.commands.options import Config, Imports, Json, Overrides, Quiet, RunPath
from seqrl_cli.commands.progress import LatestScores, progress_display
from seqrl_cli.commands.scores import print_scores, print_warnings, scores_document, scores_first
from seqrl_cli.commands.terminal import command, print_json


def train(
    config: Config,
    overrides: Overrides = None,
    out: Annotated[
        Path | None, Option(help="The run directory; safe to repeat. Default: a new one in ./runs.")
    ] = None,
    imports: Imports = None,
    json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Train, then score the best checkpoint. Prints the run directory."""
    _show(partial(seqrl_cli.train, config, out, overrides or (), imports=imports or ()), json, quiet)


def resume(
    run: RunPath,
    overrides: Overrides = None,
    imports: Imports = None,
    json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Continue a run. Only the budget, train.steps, may be changed."""
    _show(partial(seqrl_cli.resume, run, overrides or (), imports=imports or ()), json, quiet)


def _show(start: Callable[..., Any], json: bool, quiet: bool) -> None:
    with command(quiet) as out:
        latest_scores = LatestScores()
        with scores_first(), progress_display("steps", quiet) as show:
            run = start(report=lambda now: show(now.step, now.budget, latest_scores(now.latest)))
        if quiet:
            print_warnings(run.record)
        else:
            print_scores(run.record, sys.stderr)
        if json:
            print_json(scores_document(run, "best", run.record), out)
        else:
            print(run.path, file=out)
