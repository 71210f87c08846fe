"""`init`, `check` and `schema`: the commands that help to write a config."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import seqrl_cli
from seqrl_cli.commands.options import Config, Imports, Overrides, Quiet
from seqrl_cli.commands.terminal import command, print_json


def _complete_example(incomplete: str) -> list[str]:
    from seqrl_cli.runner.examples import example_names

    return [name for name in example_names() if name.startswith(incomplete)]


def init(
    example: Annotated[
        str | None, Argument(help="The example to copy.", autocompletion=_complete_example)
    ] = None,
) -> None:
    """List the shipped examples, or copy one here with its data."""
    from seqrl_cli.runner.examples import copy_example, example_names

    with command() as out:
        if example:
            print(copy_example(example, Path()), file=out)
        else:
            print("\n".join(example_names()), file=out)


def check(config: Config, overrides: Overrides = None, imports: Imports = None, quiet: Quiet = False) -> None:
    """Validate a config and its data without training. Prints the resolved config."""
    from seqrl_cli.config.writing import to_yaml

    with command(quiet) as out:
        settings = seqrl_cli.check(config, overrides or (), imports=imports or ())
        out.buffer.write(to_yaml(settings).encode())


def schema(imports: Imports = None) -> None:
    """Print the JSON Schema of a config, for editors."""
    from seqrl_cli.runner.imports import load_imports
    from seqrl_cli.runner.schema import json_schema

    with command() as out:
        load_imports(imports or ())
        print_json(json_schema(), out)
