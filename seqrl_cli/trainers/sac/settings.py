from typing import Annotated, Literal

from pydantic import Field

from seqrl_cli.config.settings import (
    Activation,
    Auto,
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
from seqrl_cli.control.settings import EpisodeEval, EpisodeValidation, FramedEnv

PositiveShare = Annotated[float, Field(gt=0, le=1)]


class SacNetworks(Section):
    kind: Literal["dense"] = setting("dense", "The actor and the critics are dense networks.")
    hidden: Auto[Widths] = setting(
        None, "Widths of each one's hidden layers. Default: [128, 128]; [64, 64] for a small task."
    )
    activation: Activation = setting("relu", "The hidden units.")
    standardise: bool = setting(True, "Scale observations by their running mean and deviation.")
    layer_norm: Auto[bool] = setting(None, "Normalise the critics' hidden layers. Default: for a small task.")


class SacTraining(GradientSettings):
    steps: Count = setting(100_000, "The budget, in environment steps. `resume` can raise it.")
    warmup: Auto[CountOrZero] = setting(
        None, "Steps of random play before learning starts. Default: a tenth of the budget, up to 5,000."
    )
    max_hold: Auto[Count] = setting(
        None, "The longest that the warm-up holds a random action. Default: 1; 100 for a small task."
    )
    update_every: Count = setting(1, "Environment steps between rounds of updates.")
    updates: Annotated[int, Field(ge=1, le=100_000)] = setting(1, "Gradient steps of the critics in a round.")
    actor_every: Count = setting(2, "Steps of the critics for each step of the actor and the temperature.")
    batch_size: Auto[Count] = setting(None, "Transitions in each update. Default: 128; 96 for a small task.")
    buffer: Count = setting(300_000, "Transitions kept for replay; the oldest go first.")
    gamma: Fraction = setting(0.99, "The discount.")
    n_step: Annotated[int, Field(ge=1, le=10_000)] = setting(
        3, "Real rewards in a target, before it bootstraps."
    )
    tau: PositiveShare = setting(0.01, "How far the target critics move at each update.")
    entropy: Annotated[float, Field(ge=-10, le=0.6)] = setting(
        -1.0, "The entropy that the temperature is tuned to keep, for each action scaled to ±1."
    )
    temperature: Positive = setting(0.1, "α at the start, on the scale of the standardised values.")
    standardise_values: bool = setting(True, "Learn values in units that come from the rewards.")
    lr: Auto[Positive] = setting(
        None, "The learning rate at the start. Default: 1e-3; 3e-3 for a small task."
    )
    lr_decay: PositiveShare = setting(
        0.3, "The share of the learning rate that is left after `lr_steps`. 1 keeps it constant."
    )
    lr_steps: Auto[Count] = setting(None, "The length of that decay. Default: the budget.")
    average: CountOrZero = setting(
        2000, "The model is the mean of the actor's weights over about this many steps. 0: none."
    )
    clip: Positive | None = setting(None, "The longest gradient norm allowed. null: no clipping.")


class SacSettings(Settings):
    env: FramedEnv
    model: SacNetworks = section(SacNetworks)
    train: SacTraining = section(SacTraining)
    validation: EpisodeValidation = section(EpisodeValidation)
    eval: EpisodeEval = section(EpisodeEval)
