"""The settings that follow from the kind of observation. No environment is known by name."""

from gymnasium import spaces

from seqrl_cli.contract import InputError
from seqrl_cli.control.environments import Env, time_limit
from seqrl_cli.control.spaces import columns_of, discrete_actions, is_image
from seqrl_cli.numerics.machine import usable_cores
from seqrl_cli.trainers.dqn.settings import DqnSettings

VALIDATION_STEPS = 20_000


def resolve(settings: DqnSettings, env: Env) -> DqnSettings:
    space, steps, limit = env.observation_space, settings.train.steps, time_limit(settings.env, env)
    if discrete_actions(env.action_space) is None:
        raise InputError(
            f"env.id: DQN needs discrete actions, and {settings.env.id} has {env.action_space}; "
            "`trainer: fitted-q` takes continuous ones"
        )
    settings = settings.fill({"model.kind": "conv" if is_image(space) else "dense"})
    is_conv, shape = settings.model.kind == "conv", space.shape or ()
    if is_conv and not (isinstance(space, spaces.Box) and len(shape) in (2, 3) and sorted(shape)[-2] >= 3):
        raise InputError(f"model.kind: conv needs images, not {space}; use dense")
    is_screen = is_conv and max(shape) >= 36
    is_table = isinstance(space, spaces.Discrete) and not settings.model.hidden
    return settings.fill(
        {
            "threads": min(usable_cores(), 8) if is_screen else 1,
            "env.max_steps": limit,
            "env.frames": 4 if is_screen and (len(shape) == 2 or min(shape) == 1) else 1,
            "model.hidden": [512] if is_screen else [128] if is_conv else [] if is_table else [64, 64],
            "model.dueling": not is_table,
            "train.batch_size": 32 if is_conv else 64,
            "train.update_every": 4 if is_conv else 1,
            "train.target_every": 4000 if is_screen else 1000 if is_conv else 200,
            "train.lr": 2e-4 if is_screen else 1e-3 if is_conv else 2e-3 if not is_table else 5e-3,
            # Among few states, values spread fast, and longer returns only add exploration's bias.
            "train.n_step": 1 if columns_of(space).categories.all() else 3,
            "train.lr_steps": steps,
            "train.epsilon_steps": max(1, steps // 5),
            "validation.episodes": min(max(VALIDATION_STEPS // limit, 3 if is_screen else 20), 200),
        }
    )


def stored_type(settings: DqnSettings, env: Env) -> str:
    """Pixels stay bytes, which is a quarter of the memory."""
    is_bytes = str(env.observation_space.dtype) in ("uint8", "bool")
    return "uint8" if settings.model.kind == "conv" and is_bytes else "float32"
