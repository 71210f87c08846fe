"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Config = Annotated[Path, Argument(help="A YAML config.", show_default=False)]
RunPath = Annotated[Path, Argument(help="A run directory.", show_default=False)]
Overrides = Annotated[
    list[str] | None,
    Argument(metavar="[KEY=VALUE]...", help="Settings, such as train.lr=1e-3.", show_default=False),
]
Imports = Annotated[
    list[str] | None,
    Option(
        "--import",
        metavar="FILE.py|MODULE",
        help="Load your own environments, wrappers or trainers. SEQRL_IMPORT does the same.",
    ),
]
Checkpoint = Annotated[Literal["best", "last"], Option(help="Which saved model to use.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress; only warnings and errors.")]
Labels = Annotated[
    list[str] | None,
    Option("--label", metavar="TEXT", help="A name for each group, in order. May be repeated."),
]
