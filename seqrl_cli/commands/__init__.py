"""The command line: parse, call, print. Heavy modules are imported inside the commands."""

import os
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from seqrl_cli import __version__
from seqrl_cli.commands import batches, configs, results, terminal, training
from seqrl_cli.commands.options import Imports
from seqrl_cli.contract import Stopped
from seqrl_cli.store.files import refuse_planted_settings


def _stoppable(command: Callable[..., None]) -> Callable[..., None]:
    """The command, made to end soon after a signal, whatever it is doing."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        from seqrl_cli.runner.signals import obeying_signals

        try:
            with obeying_signals(own_process=True):
                command(**arguments)
        except Stopped as stop:
            raise typer.Exit(stop.exit_status) from None
        except SystemExit as error:  # Even with status 0, the command has not done its work.
            terminal.say(f"error: an environment or a trainer called sys.exit({error.code!r})")
            raise typer.Exit(1) from None

    return run


app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    training.train,
    training.resume,
    results.eval,
    results.predict,
    results.export,
    results.plot,
    batches.sweep,
    batches.compare,
    results.ls,
    configs.init,
    configs.check,
    configs.schema,
):
    app.command()(_stoppable(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"seqrl {__version__}")
        raise typer.Exit


@app.callback()
def seqrl(
    imports: Imports = None,
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    """Train, score and plot experiments that one YAML file describes. Start with `seqrl init`."""
    with terminal.command():
        refuse_planted_settings()
    if imports:
        os.environ["SEQRL_IMPORT"] = os.pathsep.join([os.environ.get("SEQRL_IMPORT", ""), *imports])
