"""seqrl's Python interface: `train` or `load` a `Run`, or `register` a trainer of your own."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seqrl_cli.contract import InputError, Plugin, RunFailed, SeqrlError
    from seqrl_cli.runner import Run, check, load, register, resume, train

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "Plugin",
    "Run",
    "RunFailed",
    "SeqrlError",
    "check",
    "load",
    "register",
    "resume",
    "train",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `seqrl --help` and completion start at once."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    contract = import_module("seqrl_cli.contract")
    return getattr(contract, name, None) or getattr(import_module("seqrl_cli.runner"), name)
