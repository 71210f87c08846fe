"""The settings that follow from the spaces and the budget. No environment is known by name."""

import numpy as np
from gymnasium import spaces

from seqrl_cli.contract import InputError
from seqrl_cli.control.environments import Env, automatic_limit, time_limit
from seqrl_cli.control.spaces import columns_of
from seqrl_cli.rl.actions import is_bounded_box
from seqrl_cli.trainers.sac.settings import SacSettings

SMALL = {
    "model.hidden": [64, 64],
    "model.layer_norm": True,
    "train.batch_size": 96,
    "train.lr": 3e-3,
    "train.max_hold": 100,
}
LARGE = {
    "model.hidden": [128, 128],
    "model.layer_norm": False,
    "train.batch_size": 128,
    "train.lr": 1e-3,
    "train.max_hold": 1,  # Held actions suit a search for a far goal, but make a robot's gait much worse.
}
MOST_IN_A_SMALL_TASK = 6  # Numbers in an observation and an action together.
LONGEST_WARMUP = 5000
VALIDATIONS = 20


def resolve(settings: SacSettings, env: Env) -> SacSettings:
    _require_bounded_actions(settings, env)
    steps = settings.train.steps
    size = len(columns_of(env.observation_space)) + len(columns_of(env.action_space))
    # In all, validation takes about as many steps as training, each at a small part of the cost.
    limit = time_limit(settings.env, env)
    episodes = int(np.clip(steps // VALIDATIONS // limit, 3, 100))
    own = {
        "env.frames": 1,
        "train.warmup": min(steps // 10, LONGEST_WARMUP),
        "train.lr_steps": steps,
        "validation.episodes": episodes,
        "validation.every": int(np.clip(episodes * limit, steps // VALIDATIONS, steps // 5)) or 1,
    }
    preset = SMALL if size <= MOST_IN_A_SMALL_TASK else LARGE
    return settings.fill(automatic_limit(settings.env, env) | preset | own)


def _require_bounded_actions(settings: SacSettings, env: Env) -> None:
    space = env.action_space
    if is_bounded_box(space):
        return
    if isinstance(space, spaces.Box):
        way_out = "give its Box finite bounds, or use `trainer: fitted-q`"
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        way_out = "`trainer: dqn` and `trainer: ppo` take discrete ones"
    else:
        way_out = "wrap the environment to give a Box"
    raise InputError(
        f"env.id: SAC needs continuous actions with bounds, and {settings.env.id} has {space}; {way_out}"
    )
