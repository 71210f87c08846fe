"""Making an environment from its settings, with a useful message when that fails."""

import sys
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TimeLimit

from seqrl_cli.contract import InputError, SeqrlError, suggestion
from seqrl_cli.control import known_answers  # noqa: F401  It registers the seqrl/ environments.
from seqrl_cli.control.settings import DEFAULT_CAP, IMAGE_CAP, EnvSettings
from seqrl_cli.control.spaces import is_image
from seqrl_cli.control.wrappers import refuse_running_statistics, wrapped

Env = gymnasium.Env[Any, Any]
NO_LIMIT = -1
"""As `max_episode_steps`, it takes away the time limit of gymnasium. Ours then applies."""


def find_spec(env_id: str) -> EnvSpec:
    """`gymnasium.make` would import the module in "module:Id"; only `--import` may do that."""
    module, _, name = env_id.rpartition(":")
    if module and module not in sys.modules:
        raise InputError(f"env.id: {env_id} needs its module loaded; add --import {module}")
    if name not in gymnasium.registry:
        raise InputError(f"env.id: there is no environment called {name!r}; {_way_out(name)}")
    return gymnasium.spec(name)


def _way_out(name: str) -> str:
    family = name.rpartition("-v")[0] or name
    versions = [spec for spec in gymnasium.registry.values() if spec.id.rpartition("-v")[0] == family]
    if versions:
        return f"the current version is {max(versions, key=lambda spec: spec.version or 0).id}"
    if (name.startswith("ALE/") or "NoFrameskip" in name) and "ale_py" not in sys.modules:
        return 'Atari needs `pip install "gymnasium[atari,other]"` and --import ale_py'
    return f"one of your own needs --import; or else, {suggestion(name, gymnasium.registry)}"


def own_time_limit(settings: EnvSettings) -> int | None:
    return settings.kwargs.get("max_episode_steps") or find_spec(settings.id).max_episode_steps


def time_limit(settings: EnvSettings, env: Env) -> int:
    cap = IMAGE_CAP if is_image(env.observation_space) else DEFAULT_CAP
    own_limit = own_time_limit(settings)
    if own_limit == NO_LIMIT:
        own_limit = None
    return settings.max_steps or own_limit or cap


def automatic_limit(settings: EnvSettings, env: Env) -> dict[str, Any]:
    """The values of the time limit's two keys, for a config that leaves them open."""
    return {"env.max_steps": time_limit(settings, env), "env.limit_before_wrappers": not settings.max_steps}


def make_env(settings: EnvSettings, **more: Any) -> Env:
    spec = find_spec(settings.id)
    own_limit = own_time_limit(settings)
    has_own_limit = own_limit not in (None, NO_LIMIT)
    keeps_own_limit = has_own_limit and (settings.limit_before_wrappers or not settings.max_steps)
    arguments: dict[str, Any] = {"disable_env_checker": True, **settings.kwargs, **more}
    arguments["max_episode_steps"] = (settings.max_steps or own_limit) if keeps_own_limit else NO_LIMIT
    key = "env.kwargs" if settings.kwargs else "env.id"
    try:
        env = gymnasium.make(spec, **arguments)
        key = "env.wrappers"
        for entry in settings.wrappers:
            for name, kwargs in ({entry: {}} if isinstance(entry, str) else entry).items():
                if name.endswith("TimeAwareObservation") and not keeps_own_limit:  # It looks for a limit.
                    env = TimeLimit(env, time_limit(settings, env))
                env = wrapped(env, name, kwargs)
    except SeqrlError:
        raise
    except Exception as error:
        reason = str(error).partition(" was raised from the environment creator")[0]
        raise InputError(
            f"{key}: {settings.id} could not be made: {type(error).__name__}: {reason}"
        ) from error
    refuse_running_statistics(env)
    return env if keeps_own_limit else TimeLimit(env, time_limit(settings, env))
