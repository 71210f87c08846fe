"""The settings that follow from the spaces and the budget. No environment is known by name."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from seqrl_cli.contract import InputError
from seqrl_cli.control.environments import Env, automatic_limit, time_limit
from seqrl_cli.control.spaces import columns_of, discrete_actions, is_image
from seqrl_cli.control.task import Space
from seqrl_cli.rl.actions import is_bounded_box
from seqrl_cli.rl.architecture import Sight, automatic_for, sight_of
from seqrl_cli.trainers.ppo.settings import PpoSettings

VECTOR = {
    "env.copies": 8,
    "model.hidden": [64, 64],
    "model.activation": "tanh",
    "train.epochs": 10,
    "train.window": 1,
    "train.gamma": 0.99,
    "train.gae_lambda": 0.9,
    "train.entropy_bonus": 0.0,
    "train.centre_advantages": True,
    "train.lr": 1e-3,
}
TABLE = VECTOR | {"model.hidden": [], "train.entropy_bonus": 0.01, "train.lr": 3e-3}
BOARD = VECTOR | {
    "env.copies": 32,
    "model.hidden": [128],
    "model.activation": "relu",
    "train.epochs": 3,
    "train.entropy_bonus": 0.01,
}
SCREEN = BOARD | {"env.copies": 8, "model.hidden": [512], "train.lr": 2.5e-4}
MEMORY = VECTOR | {
    "model.hidden": [32, 64],
    "model.activation": "relu",
    "train.window": 32,
    "train.entropy_bonus": 0.01,
    "train.lr": 2e-3,
}
# On a small board, a dense network learns as much from a step as a convolutional one, in far less time.
FLAT_BOARD = BOARD | {"model.kind": "dense", "model.hidden": [128, 64]}
LARGEST_FLAT_BOARD = 1024  # Numbers in an observation.
# Looking further ahead makes advantages noisier, which only a large budget can average out.
LONG_RUN = VECTOR | {
    "model.activation": "relu",
    "train.gamma": 0.995,
    "train.gae_lambda": 0.95,
    "train.lr": 6e-4,
}
LARGE_BUDGET = 500_000
PRESETS: dict[Sight, dict[str, Any]] = {"table": TABLE, "vector": VECTOR, "board": BOARD, "screen": SCREEN}
WITHOUT_CRITIC = {"train.gae_lambda": 1.0, "train.centre_advantages": False}

ROUNDS = 200  # Of learning, in a budget, unless a rollout would pass these limits:
SMALLEST_ROLLOUT = 512  # Steps of all copies together. Fewer make a noisy gradient.
LARGEST_ROLLOUT = 2048  # More would seldom update the policy.
LARGEST_IMAGE_ROLLOUT = 4096
BATCHES = 8  # In a rollout, or more where they would be larger than this:
LARGEST_BATCH = 128
LARGEST_IMAGE_BATCH = 512
FEWEST_WINDOWS = 4  # In a batch. The steps of one window are much alike.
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
    space = env.observation_space
    steps = settings.train.steps
    sight = sight_of(space, settings.model)
    limit = time_limit(settings.env, env)
    # In all, validation takes about half as many steps as training.
    affordable_episodes = steps // 2 // VALIDATIONS // limit
    own: dict[str, Any] = {
        "train.lr_steps": steps,
        "validation.episodes": int(np.clip(affordable_episodes, 5, 100)),
    }
    if is_image(space):
        del own["validation.episodes"]  # A game's time limit says little about its episodes' length.
    if not settings.model.critic:
        own |= WITHOUT_CRITIC
    if settings.train.clip_range is None:
        own["train.epochs"] = 1  # Only the clip makes it safe to learn from a step again.
    preset = _preset(settings, space, sight)
    shared = automatic_limit(settings.env, env) | automatic_for(sight, space, limit)
    settings = settings.fill(shared | preset | own)
    settings = _with_sizes(settings, is_image(space))
    _check_memory(settings)
    return settings


def _preset(settings: PpoSettings, space: Space, sight: Sight) -> dict[str, Any]:
    if remembers(settings):
        return MEMORY
    is_small_board = is_image(space) and len(columns_of(space)) <= LARGEST_FLAT_BOARD
    if is_small_board and settings.model.kind != "conv":
        return FLAT_BOARD
    if sight == "vector" and settings.train.steps >= LARGE_BUDGET:
        return LONG_RUN
    return PRESETS[sight]


def _with_sizes(settings: PpoSettings, has_images: bool) -> PpoSettings:
    train = settings.train
    copies = settings.env.copies
    if remembers(settings) and train.rollout:
        settings = settings.replace({"train.window": min(train.window, train.rollout)})
    largest_rollout = LARGEST_IMAGE_ROLLOUT if has_images else LARGEST_ROLLOUT
    largest_batch = LARGEST_IMAGE_BATCH if has_images else LARGEST_BATCH
    size = int(np.clip(train.steps // ROUNDS, SMALLEST_ROLLOUT, largest_rollout))
    steps_each = max(1, size // copies)
    settings = settings.fill({"train.rollout": _rounded_up(steps_each, train.window)})
    if train.clip_range is None:
        return settings.fill({"train.batch_size": longest_rollout(settings) * copies})
    batch_size = min(settings.train.rollout * copies // BATCHES, largest_batch)
    return settings.fill({"train.batch_size": max(batch_size, FEWEST_WINDOWS * settings.train.window)})


def _rounded_up(count: int, multiple: int) -> int:
    return math.ceil(count / multiple) * multiple


def _check_memory(settings: PpoSettings) -> None:
    kind = settings.model.kind
    train = settings.train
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
        f"env.id: PPO needs discrete actions or a bounded Box, and {settings.env.id} has {space}; {way_out}"
    )
