"""What every forecasting network is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

Watch = Callable[[Tensor], Tensor]
"""Is shown what enters the network at each of its steps, to plot the gradient there."""


def unwatched(x: Tensor) -> Tensor:
    return x


class Inputs(NamedTuple):
    past: Tensor  # (batch, context, targets), 0 where missing
    seen: Tensor  # (batch, context, targets), 1 where observed
    latest: Tensor  # (batch, 1, targets), the latest observed value
    level: Tensor  # (batch, 1, targets), how large the swings are beside the level
    known: Tensor  # (batch, context + horizon, known inputs)
    time: Tensor  # (batch, horizon, 1)

    def without_first(self, steps: int) -> Inputs:
        past, seen, known = (x[:, steps:] for x in (self.past, self.seen, self.known))
        return self._replace(past=past, seen=seen, known=known)


@dataclass(frozen=True)
class Shape:
    context: int
    horizon: int
    patch: int
    season: int
    targets: int
    known: int
    outputs: int
    """1 for a point forecast; or the median and then each quantile."""


def watch_steps(steps: Tensor, watch: Watch) -> Tensor:
    """Show each step of (batch, steps, inputs)."""
    if watch is unwatched:
        return steps
    return torch.stack([watch(step) for step in steps.unbind(1)], dim=1)


def patches(x: Tensor, size: int) -> Tensor:
    """From (batch, steps, columns) to (batch, patches, size × columns), padding the oldest."""
    x = functional.pad(x, (0, 0, -x.shape[1] % size, 0))
    return x.reshape(len(x), x.shape[1] // size, size * x.shape[2])
