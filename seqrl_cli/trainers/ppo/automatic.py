"""The settings that follow from the spaces and the budget. No environment is known by name."""

from typing import Any

import numpy as np
from gymnasium import spaces

from seqrl_cli.contract import InputError
from seqrl_cli.control.environments import Env, automatic_limit, time_limit
from seqrl_cli.control.spaces import discrete_actions
from seqrl_cli.rl.actions import is_bounded_box
from seqrl_cli.rl.architecture import Sight, automatic_for, sight_of
from seqrl_cli.trainers.ppo.settings import PpoSettings

VECTOR = {
    "model.hidden": [64, 64],
    "model.activation": "tanh",
    "train.epochs": 10,
    "train.window": 1,
    "train.gae_lambda": 0.9,
    "train.entropy_bonus": 0.0,
    "train.centre_advantages": True,
    "train.lr": 1e-3,
}
TABLE = VECTOR | {"model.hidden": [], "train.entropy_bonus": 0.01, "train.lr": 3e-3}
BOARD = VECTOR | {
    "model.hidden": [128],
    "model.activation": "relu",
    "train.epochs": 3,
    "train.entropy_bonus": 0.01,
}
SCREEN = BOARD | {"model.hidden": [512], "train.lr": 2.5e-4}
MEMORY = VECTOR | {"train.window": 32, "train.lr": 3e-3}
PRESETS: dict[Sight, dict[str, Any]] = {"table": TABLE, "vector": VECTOR, "board": BOARD, "screen": SCREEN}
WITHOUT_CRITIC = {"train.gae_lambda": 1.0, "train.centre_advantages": False}

ROUNDS = 200  # Of learning, in a budget. But a rollout's size stays between the next two.
SMALLEST_ROLLOUT, LARGEST_ROLLOUT = 512, 4096
BATCHES = 8
VALIDATIONS = 20


def remembers(settings: PpoSettings) -> bool:
    return settings.model.kind in ("gru", "lstm")


def longest_rollout(settings: PpoSettings) -> int:
    """In steps of each copy. With no critic, the last episodes are played to their end."""
    train = settings.train
    steps = train.rollout + (0 if settings.model.critic else settings.env.max_steps)
    return _rounded_up(steps, train.window)


def resolve(settings: PpoSettings, env: Env) -> PpoSettings:
    _require_known_actions(settings, env)
    space, steps = env.observation_space, settings.train.steps
    sight, limit = sight_of(space, settings.model), time_limit(settings.env, env)
    # In all, validation takes about half as many steps as training.
    affordable_episodes = steps // 2 // VALIDATIONS // limit
    own = {"train.lr_steps": steps, "validation.episodes": int(np.clip(affordable_episodes, 5, 100))}
    if not settings.model.critic:
        own |= WITHOUT_CRITIC  # type: ignore[arg-type]
    if settings.train.clip_range is None:
        own["train.epochs"] = 1  # Only the clip makes it safe to learn from a step again.
    preset = MEMORY if remembers(settings) else PRESETS[sight]
    shared = automatic_limit(settings.env, env) | automatic_for(sight, space, limit)
    settings = _with_sizes(settings.fill(shared | preset | own))
    _check_memory(settings)
    return settings


def _with_sizes(settings: PpoSettings) -> PpoSettings:
    train, copies = settings.train, settings.env.copies
    if remembers(settings) and train.rollout:
        settings = settings.replace({"train.window": min(train.window, train.rollout)})
    size = int(np.clip(train.steps // ROUNDS, SMALLEST_ROLLOUT, LARGEST_ROLLOUT))
    settings = settings.fill({"train.rollout": _rounded_up(max(1, size // copies), train.window)})
    if train.clip_range is None:
        return settings.fill({"train.batch_size": longest_rollout(settings) * copies})
    return settings.fill({"train.batch_size": max(1, settings.train.rollout * copies // BATCHES)})


def _rounded_up(count: int, multiple: int) -> int:
    return count + -count % multiple


def _check_memory(settings: PpoSettings) -> None:
    kind, train = settings.model.kind, settings.train
    if remembers(settings) and not settings.model.hidden:
        raise InputError(f"model.hidden: a {kind} needs a width, such as [64]")
    if not remembers(settings) and train.window > 1:
        raise InputError(
            f"train.window: a {kind} network has no memory; use `model.kind: gru`, or leave it out"
        )
    if train.rollout % train.window:
        raise InputError(
            f"train.rollout: {train.rollout} steps do not divide into windows of {train.window}; "
            "make it a multiple of train.window"
        )


def _require_known_actions(settings: PpoSettings, env: Env) -> None:
    space = env.action_space
    if is_bounded_box(space) or discrete_actions(space):
        return
    is_box = isinstance(space, spaces.Box)
    way_out = "give its Box finite bounds, or use `trainer: fitted-q`" if is_box else "wrap it to give those"
    raise InputError(
        f"env.id: PPO needs discrete actions or a Box with bounds, and {settings.env.id} has {space}; {way_out}"
    )
