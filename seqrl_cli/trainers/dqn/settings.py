from typing import Annotated, Literal

from pydantic import Field

from seqrl_cli.config.settings import (
    Activation,
    Count,
    CountOrZero,
    Fraction,
    GradientSettings,
    Positive,
    Section,
    Settings,
    Widths,
    section,
    setting,
)
from seqrl_cli.control.settings import EnvSettings, EpisodeEval, EpisodeValidation


class DqnEnv(EnvSettings):
    frames: Annotated[int, Field(ge=1, le=64)] | None = setting(
        None, "How many recent observations the network sees. Default: 1; 4 for grey screens."
    )


class DqnNetwork(Section):
    kind: Literal["dense", "conv"] | None = setting(None, "Default: conv for images, and otherwise dense.")
    hidden: Widths | None = setting(
        None, "Widths of the dense hidden layers; [] is linear. Default: [64, 64]; for images [128] or [512]."
    )
    activation: Activation = setting("relu", "The hidden units.")
    dueling: bool | None = setting(
        None, "Learn a state's value apart from each action's advantage. Default: unless linear."
    )
    standardise: bool = setting(True, "Scale observations by their running mean and deviation.")


class DqnTraining(GradientSettings):
    steps: Count = setting(100_000, "The budget, in environment steps. `resume` can raise it.")
    warmup: CountOrZero = setting(1000, "Steps of random play before learning starts.")
    update_every: Count | None = setting(
        None, "Environment steps between rounds of updates. Default: 1; 4 for images."
    )
    updates: Annotated[int, Field(ge=1, le=100_000)] = setting(1, "Gradient steps in a round.")
    batch_size: Count | None = setting(None, "Transitions in each update. Default: 64; 32 for images.")
    buffer: Count = setting(100_000, "Transitions kept for replay; the oldest go first.")
    gamma: Fraction = setting(0.99, "The discount.")
    n_step: Annotated[int, Field(ge=1, le=10_000)] | None = setting(
        None, "Real rewards in a target, before it bootstraps. Default: 3; 1 for discrete states."
    )
    cut_at_random: bool = setting(True, "End an n-step return before a random action.")
    target: Literal["q-learning", "expected-sarsa"] = setting(
        "q-learning", "Value the greedy policy, or the ε-greedy one that is really played."
    )
    priority: Fraction = setting(0.0, "α of prioritised replay, usually 0.6. With 0, sampling is uniform.")
    priority_correction: Fraction = setting(0.4, "Its β at the start, which rises to 1 over `lr_steps`.")
    double: bool = setting(True, "Let the online network pick the action that the target values.")
    target_every: CountOrZero | None = setting(
        None,
        "Environment steps between updates of the target network; 0 for none. Default: 200; more for images.",
    )
    tau: Annotated[float, Field(gt=0, le=1)] = setting(
        1.0, "How far the target moves at each update. 1 is a copy; less is a soft update."
    )
    loss: Literal["squared", "huber"] = setting("huber", "The penalty on the Bellman error.")
    lr: Positive | None = setting(None, "The learning rate at the start. Default: 2e-3; less for images.")
    lr_decay: Annotated[float, Field(gt=0, le=1)] = setting(
        0.1, "The share of the learning rate that is left after `lr_steps`. 1 keeps it constant."
    )
    lr_steps: Count | None = setting(None, "The length of that decay. Default: the budget.")
    average: CountOrZero = setting(
        2000, "The model is the mean of the weights over about this many steps. 0: none."
    )
    clip: Positive | None = setting(10.0, "The longest gradient norm allowed. null: no clipping.")
    epsilon_start: Fraction = setting(1.0, "The chance of a random action, at first.")
    epsilon_end: Fraction = setting(0.02, "That chance after `epsilon_steps`.")
    epsilon_steps: Count | None = setting(None, "The length of that decline. Default: a fifth of the budget.")
    max_hold: Count = setting(
        100, "The most steps for which a random action is repeated. 1 is plain ε-greedy."
    )


class DqnSettings(Settings):
    env: DqnEnv
    model: DqnNetwork = section(DqnNetwork)
    train: DqnTraining = section(DqnTraining)
    validation: EpisodeValidation = section(EpisodeValidation)
    eval: EpisodeEval = section(EpisodeEval)
