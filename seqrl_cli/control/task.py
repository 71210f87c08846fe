"""What a model must know of its environment, in a form that a checkpoint can hold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from seqrl_cli.contract import InputError, State
from seqrl_cli.control.spaces import Columns, columns_of, discrete_actions
from seqrl_cli.numerics.arrays import Array

Space = spaces.Space[Any]


@dataclass(frozen=True)
class Task:
    observation_space: Space
    action_space: Space
    frames: int = 1
    dtype: str = "float32"
    """That of a flat observation."""

    @cached_property
    def columns(self) -> Columns:
        """Those of one frame."""
        return columns_of(self.observation_space)

    @cached_property
    def choices(self) -> list[Any]:
        """Every action, if they are discrete. An action is then its place in this list."""
        return discrete_actions(self.action_space) or []

    @property
    def observation_size(self) -> int:
        return len(self.columns) * self.frames

    @property
    def action_size(self) -> int:
        """How many discrete actions there are, or how many numbers make a continuous one."""
        return len(self.choices or columns_of(self.action_space))

    def is_like(self, other: Task) -> bool:
        """Whether one network can serve both."""
        same_columns = np.array_equal(self.columns.categories, other.columns.categories)
        same_kind = bool(self.choices) == bool(other.choices)
        return same_columns and same_kind and self.action_size == other.action_size

    def require_like(self, state: State) -> None:
        """For going on with a network that was trained on the task with this state."""
        theirs = Task.from_state(state)
        if not self.is_like(theirs) or self.observation_size != theirs.observation_size:
            raise InputError(
                f"that model takes {theirs.observation_space} and gives {theirs.action_space}, but this "
                f"environment has {self.observation_space} and {self.action_space}; their shapes must match"
            )

    def state(self) -> State:
        return {
            "observation_space": _described(self.observation_space),
            "action_space": _described(self.action_space),
            "frames": self.frames,
            "dtype": self.dtype,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        observations = _rebuilt(state["observation_space"])
        actions = _rebuilt(state["action_space"])
        return cls(observations, actions, state["frames"], state["dtype"])


def flat_task(columns: Columns, shape: list[int], choices: Array, frames: int, dtype: str) -> Task:
    """A task with discrete actions, known only by its flat columns and its list of actions."""
    observations: Space
    if columns.categories.any():
        column_spaces = map(_column_space, columns.categories, columns.low, columns.high, strict=True)
        observations = spaces.Tuple(column_spaces)
    else:
        low, high = (bound.reshape(shape or -1) for bound in (columns.low, columns.high))
        observations = spaces.Box(low, high, dtype=np.float64)
    first = choices[0]
    counts = choices[-1] - first + 1
    if choices.ndim == 1:
        return Task(observations, spaces.Discrete(counts, start=first), frames, dtype)
    return Task(observations, spaces.MultiDiscrete(counts, choices.dtype, start=first), frames, dtype)


def _column_space(categories: int, low: float, high: float) -> Space:
    if categories:
        return spaces.Discrete(categories, start=int(low))
    return spaces.Box(low, high, (1,), np.float64)


def _described(space: Any) -> State:
    if isinstance(space, spaces.Dict):
        parts = {str(i): _described(part) for i, part in enumerate(space.values())}
        return {"kind": "Dict", "keys": list(space.keys()), "parts": parts}
    if isinstance(space, spaces.Tuple):
        return {"kind": "Tuple", "parts": {str(i): _described(part) for i, part in enumerate(space)}}
    if isinstance(space, spaces.Discrete):
        return {"kind": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        return {"kind": "MultiDiscrete", "nvec": space.nvec, "start": space.start}
    if isinstance(space, spaces.MultiBinary):
        return {"kind": "MultiBinary", "shape": list(space.shape)}
    return {"kind": "Box", "low": space.low, "high": space.high}


def _rebuilt(state: State) -> Space:
    parts = [_rebuilt(part) for part in state.get("parts", {}).values()]
    match state["kind"]:
        case "Dict":
            return spaces.Dict(list(zip(state["keys"], parts, strict=True)))
        case "Tuple":
            return spaces.Tuple(parts)
        case "Discrete":
            return spaces.Discrete(state["n"], start=state["start"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(state["nvec"], state["nvec"].dtype, start=state["start"])
        case "MultiBinary":
            return spaces.MultiBinary(state["shape"])
    return spaces.Box(state["low"], state["high"], dtype=state["low"].dtype)
