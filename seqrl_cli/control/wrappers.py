"""The wrappers that a config may name: some of gymnasium's, and those that the user has imported."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers.utils import RunningMeanStd

from seqrl_cli.contract import InputError, suggestion

# None of these takes a path or a function.
ALLOWED = (
    "AtariPreprocessing", "ClipAction", "ClipReward", "DelayObservation", "DiscretizeAction",
    "DiscretizeObservation", "FilterObservation", "FlattenObservation", "FrameStackObservation",
    "GrayscaleObservation", "MaxAndSkipObservation", "RepeatAction", "RescaleAction",
    "RescaleObservation", "ReshapeObservation", "ResizeObservation", "StickyAction",
    "TimeAwareObservation", "TimeLimit",
)  # fmt: skip
STATEFUL = ("NormalizeObservation", "NormalizeReward")


def wrapped(env: Any, name: str, arguments: dict[str, Any]) -> Any:
    """YAML has no tuples, and gymnasium's own wrappers insist on one for a shape."""
    wrapper = find_wrapper(name)
    if wrapper.__module__.startswith("gymnasium."):
        arguments = {key: _as_gymnasium_takes(key, value) for key, value in arguments.items()}
    return wrapper(env, **arguments)


def _as_gymnasium_takes(key: str, value: Any) -> Any:
    if not isinstance(value, list):
        return value
    is_bound = key.startswith(("min_", "max_"))
    return np.array(value, np.float32) if is_bound else tuple(value)


def find_wrapper(name: str) -> Any:
    short = name.removeprefix("gymnasium.wrappers.")
    if short in STATEFUL:
        raise _cannot_be_saved(short)
    own = _users_wrappers(gymnasium.Wrapper)
    if name.replace(":", ".") in own:
        return own[name.replace(":", ".")]
    if short not in ALLOWED:
        raise InputError(
            f"env.wrappers: {name!r} is not a wrapper that a config may name; "
            f"{suggestion(name, [*ALLOWED, *own])} (one of your own needs --import)"
        )
    return getattr(gymnasium.wrappers, short)


def _users_wrappers(base: type) -> dict[str, type]:
    """seqrl imports no other wrappers, so any that exist came in through the user's own code."""
    found: dict[str, type] = {}
    kind: type
    for kind in base.__subclasses__():
        if not kind.__module__.startswith("gymnasium."):
            found |= {kind.__name__: kind, f"{kind.__module__}.{kind.__name__}": kind}
        found |= _users_wrappers(kind)
    return found


def refuse_running_statistics(env: Any) -> None:
    while isinstance(env, gymnasium.Wrapper):
        if any(isinstance(value, RunningMeanStd) for value in vars(env).values()):
            raise _cannot_be_saved(type(env).__name__)
        env = env.env


def _cannot_be_saved(name: str) -> InputError:
    return InputError(
        f"env.wrappers: {name} keeps running statistics that a checkpoint cannot hold; remove it, "
        "since model.standardise scales observations and is saved with the weights"
    )
