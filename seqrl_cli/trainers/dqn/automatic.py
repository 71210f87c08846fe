"""The settings that follow from the kind of observation. No environment is known by name."""

from typing import Any

from seqrl_cli.contract import InputError
from seqrl_cli.control.environments import Env, automatic_limit, time_limit
from seqrl_cli.control.spaces import columns_of, discrete_actions
from seqrl_cli.rl.architecture import Sight, automatic_for, sight_of
from seqrl_cli.trainers.dqn.settings import DqnSettings

# A row of numbers.
VECTOR = {
    "model.hidden": [64, 64],
    "model.dueling": True,
    "train.batch_size": 64,
    "train.update_every": 1,
    "train.target_every": 200,
    "train.lr": 2e-3,
    "train.buffer": 50_000,
    "train.n_step": 5,
}
# One of a few states. With no hidden layer, the weights are the table of Q-values.
TABLE = VECTOR | {"model.hidden": [], "model.dueling": False, "train.lr": 5e-3, "train.buffer": 100_000}
# A small picture. An update of a convolutional network is costly, so they are fewer and smaller.
BOARD = VECTOR | {
    "model.hidden": [128],
    "train.batch_size": 32,
    "train.update_every": 4,
    "train.target_every": 1000,
    "train.lr": 1e-3,
    "train.buffer": 100_000,
    "train.n_step": 3,
}
# A large picture, as in Atari.
SCREEN = BOARD | {"model.hidden": [512], "train.target_every": 4000, "train.lr": 2e-4}
PRESETS: dict[Sight, dict[str, Any]] = {"table": TABLE, "vector": VECTOR, "board": BOARD, "screen": SCREEN}
# A generous budget with a stopping rule must not mean a long time of random play.
LONGEST_DECLINE = {"table": 100_000, "vector": 20_000, "board": 100_000, "screen": 1_000_000}


def resolve(settings: DqnSettings, env: Env) -> DqnSettings:
    if discrete_actions(env.action_space) is None:
        raise InputError(
            f"env.id: DQN needs discrete actions, and {settings.env.id} has {env.action_space}; "
            "`trainer: sac` takes continuous ones"
        )
    space = env.observation_space
    steps = settings.train.steps
    sight = sight_of(space, settings.model)
    decline = min(steps // 5, LONGEST_DECLINE[sight])  # Most of the budget goes to nearly greedy play.
    own = {
        "train.loss": "squared",
        "train.surprises": 10,
        "train.standardise_values": True,
        "train.lr_steps": steps,
        "train.epsilon_steps": max(1, decline),
    }
    if columns_of(space).categories.all():
        own["train.n_step"] = 1  # Among few states, longer returns only add exploration's bias.
    shared = automatic_for(sight, space, time_limit(settings.env, env))
    return settings.fill(automatic_limit(settings.env, env) | shared | PRESETS[sight] | own)
