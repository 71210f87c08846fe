"""Proximal policy optimisation. Three steps repeat:

1. Play the policy for a while, to fill a rollout (collector.py).
2. Find each step's advantage: how much better it turned out than the critic expected (rules.py).
3. Make actions likelier in proportion to their advantages, and correct the critic (trainer.py).

Start reading at `advance` in trainer.py.
"""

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
