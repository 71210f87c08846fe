"""Soft actor-critic. Start reading at trainer.py."""

from seqrl_cli.contract import Plugin
from seqrl_cli.trainers.sac.settings import SacSettings

PLUGIN = Plugin(
    SacSettings,
    f"{__name__}.trainer:SacTrainer",
    f"{__name__}.model:SacModel",
    higher_is_better=True,
    inherited=("model.", "env.frames"),
    advice="try a larger train.steps, and check that random play is sometimes rewarded",
)
