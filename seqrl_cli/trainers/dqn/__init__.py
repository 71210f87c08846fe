"""Deep Q-learning. Start reading at trainer.py."""

from seqrl_cli.contract import Plugin
from seqrl_cli.trainers.dqn.settings import DqnSettings

PLUGIN = Plugin(
    DqnSettings, f"{__name__}.trainer:DqnTrainer", f"{__name__}.model:DqnModel", higher_is_better=True
)
