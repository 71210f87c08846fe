from typing import Annotated, Literal

from pydantic import Field

from seqrl_cli.config.settings import (
    Activation,
    Auto,
    Count,
    Fraction,
    GradientSettings,
    NonNegative,
    Positive,
    Settings,
    Widths,
    section,
    setting,
)
from seqrl_cli.control.settings import EpisodeEval, EpisodeValidation, FramedEnv
from seqrl_cli.rl.settings import AgentNetwork


class CopiedEnv(FramedEnv):
    copies: Auto[Annotated[int, Field(ge=1, le=4096)]] = setting(
        None, "How many environments are played side by side. Default: 8; 32 for boards."
    )


class PpoNetworks(AgentNetwork):
    kind: Auto[Literal["dense", "conv", "gru", "lstm"]] = setting(  # type: ignore[assignment]
        None, "gru and lstm remember. Default: conv for images of over 1,024 numbers, and otherwise dense."
    )
    hidden: Auto[Widths] = setting(
        None,
        "Widths of the hidden layers, of which a gru or lstm is the first; [] is linear. "
        "Default: [64, 64]; [32, 64] with memory; wider for images.",
    )
    activation: Auto[Activation] = setting(
        None, "The hidden units. Default: relu; tanh for a short run on vectors."
    )
    critic: bool = setting(True, "Learn V(s) too. Without it, returns come from whole episodes.")


class PpoTraining(GradientSettings):
    steps: Count = setting(100_000, "The budget, in steps of all copies together. `resume` can raise it.")
    rollout: Auto[Count] = setting(
        None, "Steps of each copy between rounds of learning. Default: more for a larger budget."
    )
    epochs: Auto[Annotated[int, Field(ge=1, le=10_000)]] = setting(
        None, "Passes over each rollout. Default: 10; fewer for images; 1 with no `clip_range`."
    )
    batch_size: Auto[Count] = setting(
        None, "Steps in each update. Default: 64 to 512; a whole rollout with no `clip_range`."
    )
    window: Auto[Count] = setting(
        None, "How many successive steps a gru or lstm is trained through. Default: 32; otherwise 1."
    )
    gamma: Auto[Fraction] = setting(
        None, "The discount. Default: 0.99; 0.995 for vectors and a large budget."
    )
    gae_lambda: Auto[Fraction] = setting(
        None,
        "λ: 0 trusts the critic after one step, and 1 only at the end. "
        "Default: 0.9; 0.95 for vectors and a large budget; 1 with no critic.",
    )
    clip_range: Positive | None = setting(
        0.2, "ε: nothing is gained by moving an action's probability by more than this share. null: no limit."
    )
    entropy_bonus: Auto[NonNegative] = setting(
        None,
        "The weight of entropy, beside advantages of size 1. Default: 0; 0.01 for tables, images and memory.",
    )
    centre_advantages: Auto[bool] = setting(
        None, "Take the rollout's mean from each advantage. Default: if there is a critic."
    )
    deviation: Positive = setting(0.6, "σ at the start, for continuous actions scaled to ±1.")
    lr: Auto[Positive] = setting(None, "The learning rate at the start. Default: from the kind of network.")
    lr_decay: Annotated[float, Field(gt=0, le=1)] = setting(
        0.05, "The share of the learning rate that is left after `lr_steps`. 1 keeps it constant."
    )
    lr_steps: Auto[Count] = setting(None, "The length of that decay, which is linear. Default: the budget.")
    clip: Positive | None = setting(0.5, "The longest gradient norm allowed. null: no clipping.")


class PpoSettings(Settings):
    env: CopiedEnv
    model: PpoNetworks = section(PpoNetworks)
    train: PpoTraining = section(PpoTraining)
    validation: EpisodeValidation = section(EpisodeValidation)
    eval: EpisodeEval = section(EpisodeEval)
