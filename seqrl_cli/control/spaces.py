"""Gymnasium's spaces as flat rows of numbers, and its discrete actions as 0, 1, 2 and so on."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from gymnasium import spaces

from seqrl_cli.contract import InputError
from seqrl_cli.numerics.arrays import Array, Indices, Mask

MAX_ACTIONS = 10_000
SMALLEST_IMAGE = 8


@dataclass(frozen=True)
class Columns:
    """What each number of a flat observation is."""

    categories: Indices
    """How many values a discrete one has; 0 for a continuous one."""
    low: Array
    high: Array

    @staticmethod
    def joined(parts: list[Columns]) -> Columns:
        return Columns(
            np.concatenate([part.categories for part in parts]),
            np.concatenate([part.low for part in parts]),
            np.concatenate([part.high for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.categories)

    def bounds(self, seen: Array, slack: float = 5) -> tuple[Array, Array]:
        """A column with no bounds, or with bounds far wider than what was seen, takes that range."""
        low = seen.min(axis=0).astype(float)  # (columns,)
        high = seen.max(axis=0).astype(float)  # (columns,)
        half_width = self.high / 2 - self.low / 2  # Halved first, since the whole width may overflow.
        is_far_wider = np.nan_to_num(half_width) / slack > high - low
        is_continuous = self.categories == 0
        loose = is_continuous & (np.isinf(half_width) | is_far_wider)
        return np.where(loose, low, self.low), np.where(loose, high, self.high)


def columns_of(space: spaces.Space[Any]) -> Columns:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return Columns.joined([columns_of(part) for part in _parts(space).values()])
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).astype(np.int64)
        low = np.ravel(space.start).astype(float)
        return Columns(counts, low, low + counts - 1)
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        box = space if isinstance(space, spaces.Box) else spaces.Box(0, 1, space.shape)
        return Columns(
            np.zeros(box.low.size, np.int64), box.low.astype(float).ravel(), box.high.astype(float).ravel()
        )
    raise InputError(f"env: {space} has no fixed size; wrap the environment to give a Box")


def flattener(space: spaces.Space[Any], dtype: Any) -> Callable[[Any], Array]:
    """A function from an observation to a fresh flat copy, since environments reuse their arrays."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = {key: flattener(part, dtype) for key, part in _parts(space).items()}

        def flatten_parts(value: Any) -> Array:
            pieces = [flatten(value[key]) for key, flatten in parts.items()]
            return np.concatenate(pieces)

        return flatten_parts
    return lambda value: np.array(value, dtype).ravel()


def _parts(space: spaces.Tuple | spaces.Dict) -> dict[Any, spaces.Space[Any]]:
    return dict(space.spaces) if isinstance(space, spaces.Dict) else dict(enumerate(space.spaces))


def is_image(space: spaces.Space[Any]) -> bool:
    """A grey picture, one with channels, or a stack of those."""
    if not isinstance(space, spaces.Box) or len(space.shape) not in (2, 3, 4):
        return False
    has_pixels = len(space.shape) > 2 or space.dtype in (np.uint8, np.bool_)
    return has_pixels and sorted(space.shape[-3:])[-2] >= SMALLEST_IMAGE


def has_channels_first(shape: tuple[int, ...]) -> bool:
    """Two equal neighbours are an image's sides. Failing that, the channels are the shorter end."""
    first, middle, last = (*shape[-3:], 1)[:3]
    if len(shape) == 2 or first == middle:
        return False
    return middle == last or first < last


def discrete_actions(space: spaces.Space[Any]) -> list[Any] | None:
    """Every action, if they can be listed."""
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        return None
    columns = columns_of(space)
    ranges = [range(int(low), int(high) + 1) for low, high in zip(columns.low, columns.high, strict=True)]
    if (count := math.prod(map(len, ranges))) > MAX_ACTIONS:
        raise InputError(f"env: {space} has {count:,} actions, and the limit is {MAX_ACTIONS:,}")
    if isinstance(space, spaces.Discrete):
        return list(ranges[0])
    return [np.array(action, space.dtype).reshape(space.shape) for action in itertools.product(*ranges)]


def allowed_by(mask: Any, space: spaces.Space[Any], count: int) -> Mask:
    """Which of the `count` listed actions an `action_mask` allows.

    Gymnasium's masks for spaces of several dimensions have a part for each. A flat one is taken too.
    """
    if isinstance(space, spaces.MultiBinary) and np.size(mask) != count:
        parts = [np.array([bit != 1, bit != 0]) for bit in np.ravel(mask)]  # 2 leaves a bit free.
    else:
        parts = _arrays_in(mask)
    is_flat = len(parts) == 1 and parts[0].ndim == 1
    if isinstance(space, spaces.MultiDiscrete) and is_flat and parts[0].size == space.nvec.sum():
        if parts[0].size == count and space.nvec.size > 1:
            raise ValueError("its flat action_mask can be read in two ways; give a tuple of arrays")
        parts = np.split(parts[0], np.cumsum(space.nvec)[:-1])  # The dimensions' masks, end to end.
    allowed = reduce(np.logical_and.outer, parts)
    if allowed.size != count:
        raise ValueError(f"its action_mask does not fit {space}")
    return allowed.ravel()


def _arrays_in(mask: Any) -> list[Mask]:
    is_nested = isinstance(mask, tuple | list) and not np.isscalar(mask[0])
    if is_nested:
        return [array for part in mask for array in _arrays_in(part)]
    return [np.asarray(mask, bool)]


def action_columns(actions: Array) -> dict[str, Array]:
    if actions.ndim == 1:
        return {"action": actions}
    columns = actions.reshape(len(actions), math.prod(actions.shape[1:])).T
    return {f"action_{i}": column for i, column in enumerate(columns)}
