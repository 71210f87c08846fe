"""Deep Q-learning. Start reading at trainer.py."""

from seqrl_cli.contract import Plugin
from seqrl_cli.trainers.dqn.settings import DqnSettings

PLUGIN = Plugin(
    DqnSettings,
    f"{__name__}.trainer:DqnTrainer",
    f"{__name__}.model:DqnModel",
    higher_is_better=True,
    inherited=("model.", "env.frames"),
    advice="try a larger train.steps, and check that random play is sometimes rewarded",
    former_defaults={
        "env.limit_before_wrappers": True,
        "model.channels": "shorter",
        "train.standardise_values": False,
        "train.surprises": 0,
        "train.loss": "huber",
        "train.clip": 10.0,
        "train.buffer": 100_000,
    },
    migrate=f"{__name__}.migration:from_format_1",
)
