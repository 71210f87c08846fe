from typing import Annotated, Literal

from pydantic import Field

from seqrl_cli.config.settings import (
    Count,
    CountOrZero,
    Fraction,
    Positive,
    Section,
    Settings,
    TrainSettings,
    Widths,
    section,
    setting,
)
from seqrl_cli.control.settings import EnvSettings, EpisodeEval, EpisodeValidation


class DqnNetwork(Section):
    hidden: Widths = setting([64, 64], "Widths of the hidden layers. [] is a linear model.")
    activation: Literal["relu", "tanh", "logistic"] = setting("relu", "The hidden units.")
    dueling: bool = setting(True, "Learn a state's value apart from each action's advantage.")
    standardise: bool = setting(True, "Scale observations by their running mean and deviation.")


class DqnTraining(TrainSettings):
    steps: Count = setting(100_000, "The budget, in environment steps. `resume` can raise it.")
    warmup: CountOrZero = setting(1000, "Steps of random play before learning starts.")
    update_every: Count = setting(1, "Environment steps between rounds of updates.")
    updates: Annotated[int, Field(ge=1, le=100_000)] = setting(1, "Gradient steps in a round.")
    batch_size: Count = setting(64, "Transitions in each update.")
    buffer: Count = setting(100_000, "Transitions kept for replay; the oldest go first.")
    gamma: Fraction = setting(0.99, "The discount.")
    n_step: Annotated[int, Field(ge=1, le=10_000)] = setting(
        3, "Real rewards in a target, before it bootstraps."
    )
    double: bool = setting(True, "Let the online network pick the action that the target values.")
    target_every: CountOrZero = setting(
        250, "Environment steps between updates of the target network. 0: no target network."
    )
    tau: Annotated[float, Field(gt=0, le=1)] = setting(
        1.0, "How far the target moves at each update. 1 is a copy; less is a soft update."
    )
    loss: Literal["squared", "huber"] = setting("huber", "The penalty on the Bellman error.")
    optimizer: Literal["adam", "sgd"] = setting("adam", "The update rule.")
    lr: Positive = setting(2e-3, "The learning rate at the start.")
    lr_decay: Annotated[float, Field(gt=0, le=1)] = setting(
        0.1, "The share of the learning rate that is left after `lr_steps`. 1 keeps it constant."
    )
    lr_steps: Count | None = setting(None, "The length of that decay. Default: the budget.")
    clip: Positive | None = setting(10.0, "The longest gradient norm allowed. null: no clipping.")
    epsilon_start: Fraction = setting(1.0, "The chance of a random action, at first.")
    epsilon_end: Fraction = setting(0.02, "That chance after `epsilon_steps`.")
    epsilon_steps: Count | None = setting(
        None, "The length of that decline. Default: a fifth of the budget."
    )
    max_hold: Count = setting(
        100, "The most steps for which a random action is repeated. 1 is plain ε-greedy."
    )


class DqnSettings(Settings):
    env: EnvSettings
    model: DqnNetwork = section(DqnNetwork)
    train: DqnTraining = section(DqnTraining)
    validation: EpisodeValidation = section(EpisodeValidation)
    eval: EpisodeEval = section(EpisodeEval)
