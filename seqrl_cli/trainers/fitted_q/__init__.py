"""Approximate dynamic programming from a batch of transitions. Start reading at methods.py."""

from seqrl_cli.contract import Plugin
from seqrl_cli.trainers.fitted_q.settings import FittedQSettings

PLUGIN = Plugin(
    FittedQSettings,
    f"{__name__}.trainer:FittedQTrainer",
    f"{__name__}.model:FittedQModel",
    higher_is_better=True,
    read=f"{__name__}.logs:read_log",
    advice="try more samples, or another model.kind",
    former_defaults={"env.limit_before_wrappers": True},
    migrate=f"{__name__}.migration:from_format_1",
)
