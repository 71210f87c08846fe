"""Proximal policy optimisation. Start reading at trainer.py."""

from seqrl_cli.contract import Plugin
from seqrl_cli.trainers.ppo.settings import PpoSettings

PLUGIN = Plugin(
    PpoSettings,
    f"{__name__}.trainer:PpoTrainer",
    f"{__name__}.model:PpoModel",
    higher_is_better=True,
    inherited=("model.", "env.frames"),
    advice="try a larger train.steps, and check that random play is sometimes rewarded",
)
