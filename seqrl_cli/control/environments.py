"""Making an environment from its settings, with a useful message when that fails."""

import sys
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from seqrl_cli.contract import InputError, suggestion
from seqrl_cli.control.settings import DEFAULT_CAP, EnvSettings

Env = gymnasium.Env[Any, Any]


def find_spec(env_id: str) -> EnvSpec:
    """`gymnasium.make` would import the module in "module:Id"; only `--import` may do that."""
    module, _, name = env_id.rpartition(":")
    if module and module not in sys.modules:
        raise InputError(f"env.id: {env_id} needs its module loaded; add --import {module}")
    if name not in gymnasium.registry:
        raise InputError(
            f"env.id: there is no environment called {name!r}; "
            f"{suggestion(name, gymnasium.registry)} (one of your own needs --import)"
        )
    return gymnasium.spec(name)


def own_time_limit(settings: EnvSettings) -> int | None:
    return settings.kwargs.get("max_episode_steps") or find_spec(settings.id).max_episode_steps


def time_limit(settings: EnvSettings) -> int:
    return settings.max_steps or own_time_limit(settings) or DEFAULT_CAP


def make_env(settings: EnvSettings) -> Env:
    spec = find_spec(settings.id)
    arguments: dict[str, Any] = {"disable_env_checker": True, **settings.kwargs}
    arguments["max_episode_steps"] = time_limit(settings)
    try:
        return gymnasium.make(spec, **arguments)
    except Exception as error:
        reason = str(error).partition(" was raised from the environment creator")[0]
        key = "env.kwargs" if settings.kwargs else "env.id"
        raise InputError(
            f"{key}: {settings.id} could not be made: {type(error).__name__}: {reason}"
        ) from error
