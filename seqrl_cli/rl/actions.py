"""Continuous actions. Networks work within ±1, so the environment's units do not matter."""

from typing import Any

import numpy as np
from gymnasium import spaces

from seqrl_cli.control.task import Space
from seqrl_cli.numerics.arrays import Array


def is_bounded_box(space: Space) -> bool:
    return isinstance(space, spaces.Box) and space.is_bounded()


class ActionRange:
    def __init__(self, space: Any) -> None:
        self.space = space
        self.low = space.low.astype(float).ravel()
        self.high = space.high.astype(float).ravel()
        self.middle = self.low / 2 + self.high / 2
        self.half_width = self.high / 2 - self.low / 2
        self.is_whole = not np.issubdtype(space.dtype, np.floating)

    def rows(self, actions: Array) -> Array:
        """From (..., size) within ±1 to the same shape in the environment's units. Beyond is clipped."""
        values = self.middle + self.half_width * actions
        values = np.minimum(np.maximum(values, self.low), self.high)
        return (values.round() if self.is_whole else values).astype(self.space.dtype)

    def one(self, action: Array) -> Array:
        """A single action, as the environment takes it."""
        return self.rows(action).reshape(self.space.shape)
