"""The one training loop, and the Python interface around it."""

from seqrl_cli.runner.plugins import register
from seqrl_cli.runner.run import Run, load
from seqrl_cli.runner.starting import check, resume, train

__all__ = ["Run", "check", "load", "register", "resume", "train"]
