"""What an agent sees of an episode, and which actions it may take now."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from seqrl_cli.control.spaces import allowed_by, flattener
from seqrl_cli.control.task import Task
from seqrl_cli.numerics.arrays import Array, Indices, Mask
from seqrl_cli.numerics.compiled import kernel


class View:
    observation: Array
    """The latest `frames` observations, flat, oldest first."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.columns = task.columns
        self.choices = task.choices
        self.frames = task.frames
        self.frame_size = len(task.columns)
        self.barred: Mask | None = None
        """The actions that the environment's `action_mask` rules out now, if it has one."""
        self.allows_nothing = False
        """Then nothing counts as barred. It is usual in a final state."""
        self.saw_masks = False
        """In this episode or any before it."""
        self.steps = -1
        """How many actions this episode has had. It is -1 until the first observation."""
        self._flatten = flattener(task.observation_space, task.dtype)
        self._has_categories = bool(task.columns.categories.any())

    def see(self, observation: Any, info: dict[str, Any]) -> None:
        """Take in an observation as the environment gives it."""
        frame = self._flatten(observation)
        if len(frame) != self.frame_size or (self._has_categories and self._is_outside(frame)):
            raise ValueError(f"the observation {observation!r:.200} is not in {self.task.observation_space}")
        if not _all_finite(frame):
            raise ValueError("the observation has a NaN or infinite value")
        self.allows_nothing = False
        self.barred = self._barred_by(info["action_mask"]) if "action_mask" in info else None
        self.saw_masks |= self.barred is not None
        self.steps += 1
        if self.frames == 1:
            self.observation = frame
        elif self.steps == 0:
            self.observation = np.tile(frame, self.frames)
        else:
            self.observation = np.concatenate([self.observation[self.frame_size :], frame])

    def random_action(self, rng: np.random.Generator) -> Any:
        if self.barred is not None:
            allowed = np.flatnonzero(~self.barred)
            return int(allowed[int(rng.random() * len(allowed))])
        if self.choices:
            return int(rng.random() * len(self.choices))
        space: Any = self.task.action_space
        if self._is_bounded:
            return self.allowed(rng.uniform(space.low, space.high))
        return self.allowed(rng.standard_normal(space.shape))

    @cached_property
    def _is_bounded(self) -> bool:
        space: Any = self.task.action_space
        return space.is_bounded()

    def allowed(self, action: Array) -> Array:
        """A continuous action, in the shape, type and bounds of its space."""
        space: Any = self.task.action_space
        if space.dtype.kind != "f":  # A cast alone would cut 4.9 down to 4.
            action = action.round()
        shaped = action.reshape(space.shape).astype(space.dtype)
        return np.minimum(np.maximum(shaped, space.low), space.high)  # Three times as fast as clip.

    def best_of(self, scores: Array) -> int:
        """The discrete action with the highest score, among those allowed."""
        if self.barred is not None:
            scores = np.where(self.barred, -np.inf, scores)
        return int(scores.argmax())

    def for_env(self, action: Any) -> Any:
        """An action as the environment takes it. An array is a copy, which it may change."""
        chosen = self.choices[action] if self.choices else action
        return chosen if type(chosen) is int else chosen.copy()

    def _is_outside(self, frame: Array) -> bool:
        return _has_unknown_category(frame, self.columns.categories, self.columns.low)

    def _barred_by(self, mask: Any) -> Mask | None:
        if not self.choices or mask is None:
            return None
        allowed = allowed_by(mask, self.task.action_space, len(self.choices))
        self.allows_nothing = not allowed.any()
        return None if self.allows_nothing else ~allowed


Policy = Callable[[View], Any]
"""Gives a discrete action's place among the choices, or a continuous action itself."""


@kernel
def _all_finite(values: Array) -> bool:
    finite = True
    for i in range(len(values)):
        finite &= math.isfinite(values[i])
    return finite


@kernel
def _has_unknown_category(frame: Array, categories: Indices, low: Array) -> bool:
    for i in range(len(frame)):
        place = frame[i] - low[i]
        is_known = 0 <= place < categories[i] and place == math.floor(place)
        if categories[i] and not is_known:
            return True
    return False
