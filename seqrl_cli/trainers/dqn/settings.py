from typing import Annotated, Literal

from pydantic import Field

from seqrl_cli.config.settings import (
    Auto,
    Count,
    CountOrZero,
    Fraction,
    GradientSettings,
    Positive,
    Settings,
    section,
    setting,
)
from seqrl_cli.control.settings import EpisodeEval, EpisodeValidation, FramedEnv
from seqrl_cli.rl.settings import AgentNetwork


class DqnNetwork(AgentNetwork):
    dueling: Auto[bool] = setting(
        None, "Learn a state's value apart from each action's advantage. Default: unless linear."
    )


class DqnTraining(GradientSettings):
    steps: Count = setting(100_000, "The budget, in environment steps. `resume` can raise it.")
    warmup: CountOrZero = setting(1000, "Steps of random play before learning starts.")
    surprises: Auto[CountOrZero] = setting(
        None,
        "Random play goes on, for up to half of `lr_steps`, until this many rewards have differed "
        "from the rest. Default: 10.",
    )
    update_every: Auto[Count] = setting(
        None, "Environment steps between rounds of updates. Default: 1; 4 for images."
    )
    updates: Annotated[int, Field(ge=1, le=100_000)] = setting(1, "Gradient steps in a round.")
    batch_size: Auto[Count] = setting(None, "Transitions in each update. Default: 64; 32 for images.")
    buffer: Auto[Count] = setting(
        None, "Transitions kept for replay; the oldest go first. Default: 100,000; half that for vectors."
    )
    gamma: Fraction = setting(0.99, "The discount.")
    n_step: Auto[Annotated[int, Field(ge=1, le=10_000)]] = setting(
        None,
        "Real rewards in a target, before it bootstraps. Default: 5; 3 for images, 1 for discrete states.",
    )
    cut_at_random: bool = setting(True, "End an n-step return before a random action.")
    target: Literal["q-learning", "expected-sarsa"] = setting(
        "q-learning", "Value the greedy policy, or the ε-greedy one that is really played."
    )
    priority: Fraction = setting(0.0, "α of prioritised replay, usually 0.6. With 0, sampling is uniform.")
    priority_correction: Fraction = setting(0.4, "Its β at the start, which rises to 1 over `lr_steps`.")
    double: bool = setting(True, "Let the online network pick the action that the target values.")
    target_every: Auto[CountOrZero] = setting(
        None,
        "Environment steps between updates of the target network; 0 for none. Default: 200; more for images.",
    )
    tau: Annotated[float, Field(gt=0, le=1)] = setting(
        1.0, "How far the target moves at each update. 1 is a copy; less is a soft update."
    )
    loss: Auto[Literal["squared", "huber"]] = setting(
        None, "The penalty on the Bellman error. Default: squared, the one that estimates a mean."
    )
    standardise_values: Auto[bool] = setting(
        None, "Learn values in units that come from the rewards. Default: true."
    )
    lr: Auto[Positive] = setting(None, "The learning rate at the start. Default: 2e-3; less for images.")
    lr_decay: Annotated[float, Field(gt=0, le=1)] = setting(
        0.1, "The share of the learning rate that is left after `lr_steps`. 1 keeps it constant."
    )
    lr_steps: Auto[Count] = setting(None, "The length of that decay. Default: the budget.")
    average: CountOrZero = setting(
        2000, "The model is the mean of the weights over about this many steps. 0: none."
    )
    clip: Positive | None = setting(None, "The longest gradient norm allowed. null: no clipping.")
    epsilon_start: Fraction = setting(1.0, "The chance of a random action, at first.")
    epsilon_end: Fraction = setting(0.02, "That chance after `epsilon_steps`.")
    epsilon_steps: Auto[Count] = setting(
        None, "The length of that decline. Default: a fifth of the budget; for vectors, at most 20,000."
    )
    max_hold: Count = setting(
        100, "The most steps for which a random action is repeated. 1 is plain ε-greedy."
    )


class DqnSettings(Settings):
    env: FramedEnv
    model: DqnNetwork = section(DqnNetwork)
    train: DqnTraining = section(DqnTraining)
    validation: EpisodeValidation = section(EpisodeValidation)
    eval: EpisodeEval = section(EpisodeEval)
