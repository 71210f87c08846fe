"""Approximate dynamic programming from a batch of transitions (s, a, r, s').

Fitted Q-iteration begins with Q = 0, and repeats three steps until the values stop changing:

1. Look ahead: V(s') = max over a' of Q(s', a'), at every next state.
2. Make a target for every transition: y = r + γ V(s').
3. Regress Q(s, a) on those targets.

Read q_function.py for the form of Q, methods.py for steps 2 and 3, and trainer.py for the loop.
"""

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
