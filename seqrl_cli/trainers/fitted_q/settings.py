from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from seqrl_cli.config.settings import (
    Auto,
    Count,
    Fraction,
    GradientSettings,
    Positive,
    Settings,
    section,
    setting,
)
from seqrl_cli.control.settings import EnvSettings, EpisodeEval, EpisodeValidation
from seqrl_cli.least_squares.settings import Architecture, BasisKind
from seqrl_cli.tables.settings import TableSettings


class OptionalEnv(EnvSettings):
    id: Auto[str] = setting(None, "A gymnasium id, such as CartPole-v1. With none, all comes from data.path.")


class LoggedData(TableSettings):
    path: Path | None = setting(None, "A table of transitions, to use in place of random play.")
    actions: Literal["discrete", "continuous"] | None = setting(
        None, "What the log's actions are, with no env.id. Default: discrete if they are a few whole numbers."
    )


class ValueArchitecture(Architecture):
    kind: Literal[BasisKind, "mlp"] = setting("rbf", "A basis over the state, or `mlp` for a perceptron.")
    action_degree: Annotated[int, Field(ge=1, le=20)] | Literal["auto"] = setting(
        "auto", "The degree of Q as a polynomial in a continuous action. `auto`: 2, or what the rewards need."
    )


class FittedQTraining(GradientSettings):
    method: Literal["fqi", "lspi", "lstd"] = setting(
        "fqi", "Fitted Q-iteration, policy iteration, or evaluation alone."
    )
    steps: Auto[Count] = setting(None, "The cap on iterations. Default: 400 for fqi, 20 for lspi.")
    samples: Count = setting(20_000, "Transitions to gather, in all rounds together.")
    rounds: Annotated[int, Field(ge=0, le=1000)] = setting(0, "Rounds of ε-greedy play after the random one.")
    round_every: Auto[Count] = setting(None, "Iterations between rounds. Default: evenly over the budget.")
    epsilon: Fraction = setting(0.1, "The chance of a random action in those rounds.")
    max_hold: Auto[Count] = setting(
        None, "The most steps for which a random action is repeated. Default: 10; 1 for lstd."
    )
    episode_steps: Count | None = setting(
        None, "Restart after this many steps while gathering, for wider coverage."
    )
    gamma: Fraction = setting(0.98, "The discount.")
    tolerance: Positive = setting(1e-6, "The relative change in values that counts as converged.")
    updates: Count = setting(200, "An mlp's gradient steps in each iteration.")
    batch_size: Count = setting(128, "Transitions in each of those.")
    lr: Positive = setting(1e-3, "Their learning rate.")


class FittedQSettings(Settings):
    env: OptionalEnv = section(OptionalEnv)
    data: LoggedData = section(LoggedData)
    model: ValueArchitecture = section(ValueArchitecture)
    policy: Architecture | None = setting(
        None, "A basis for an explicit policy, fitted to the greedy actions."
    )
    train: FittedQTraining = section(FittedQTraining)
    validation: EpisodeValidation = section(EpisodeValidation)
    eval: EpisodeEval = section(EpisodeEval)

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        model = self.model
        train = self.train
        if not (self.env.id or self.data.path):
            raise ValueError("give env.id to play an environment, or data.path to learn from a log")
        if not self.env.id and (self.env.kwargs or self.env.wrappers or self.env.max_steps):
            raise ValueError("env.id is missing; add it, or remove `env` to learn from the log alone")
        if train.rounds and not self.env.id:
            raise ValueError("train.rounds needs an environment to play; give env.id, or remove it")
        if "auto" in (model.degree, model.size, model.ridge):
            raise ValueError("model: `auto` needs fixed targets, and Bellman targets move; give a number")
        if model.kind == "mlp" and train.method != "fqi":
            raise ValueError(f"train.method {train.method} needs a linear model; use fqi for an mlp")
        if self.policy and self.policy.kind == "mlp":
            raise ValueError("policy.kind should be a basis, such as polynomial or rbf")
        if train.method == "lstd" and train.rounds:
            raise ValueError("lstd evaluates the one policy that gathered the samples; remove train.rounds")
        return self
