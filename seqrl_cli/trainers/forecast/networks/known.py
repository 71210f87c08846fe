"""How the direct network uses inputs that are known in advance."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqrl_cli.trainers.forecast.networks.inputs import Shape

MOST_DELAYS = 8


def regression_on(known: Tensor, past: Tensor, seen: Tensor) -> Tensor:
    """What the known inputs explain, by a ridge regression within each window's own context.

    It is fitted to changes from step to step, so that a trend is not taken for an effect.
    """
    both_seen = (seen[:, 1:] * seen[:, :-1]).amin(2, keepdim=True)  # (batch, context - 1, 1)
    du = known[:, : past.shape[1]].diff(dim=1) * both_seen  # (batch, context - 1, inputs)
    dx = past.diff(dim=1) * both_seen  # (batch, context - 1, targets)
    ridge = torch.eye(known.shape[2], device=known.device)
    slopes = torch.linalg.solve(du.mT @ du + ridge, du.mT @ dx)  # (batch, inputs, targets)
    return known @ slopes


class KnownEffect(nn.Module):
    """What known inputs add at each future step, now and with a delay, given the series' state."""

    def __init__(self, shape: Shape, targets: int, state_width: int, width: int = 32) -> None:
        super().__init__()
        self.horizon = shape.horizon
        self.delays = min(MOST_DELAYS, shape.context)
        self.read = nn.Linear((shape.known + targets) * self.delays, width)
        self.gate = nn.Linear(state_width, width)
        self.write = nn.Linear(width, targets)

    def forward(self, known: Tensor, explained: Tensor, state: Tensor) -> Tensor:
        columns = torch.cat([known, explained], dim=2)  # (batch, context + horizon, columns)
        recent = columns.unfold(1, self.delays, 1)[:, -self.horizon :]  # (batch, horizon, columns, delays)
        features = self.read(recent.flatten(2)) * (1 + self.gate(state)[:, None])  # (batch, horizon, width)
        return explained[:, -self.horizon :] + self.write(functional.gelu(features))
