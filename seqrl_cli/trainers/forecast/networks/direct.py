"""The default network, which gives the whole horizon at once."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqrl_cli.networks.pytorch.devices import low_precision
from seqrl_cli.networks.pytorch.recurrent import Recurrent
from seqrl_cli.trainers.forecast.networks.inputs import Inputs, Shape, Watch, patches, unwatched, watch_steps
from seqrl_cli.trainers.forecast.networks.known import KnownEffect, regression_on
from seqrl_cli.trainers.forecast.settings import ForecastNetwork

GENTLE = 0.3  # Paths that copy the context have large effects, so they learn more slowly.


class Direct(nn.Module):
    """Reads the context a patch (a season) at a time, and gives the horizon from its last state.

    The state weighs the past patches, as exponential smoothing would, and adds a correction. Copying
    and extrapolating then come free, and the cells learn only how much to trust what.
    """

    def __init__(self, model: ForecastNetwork, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.together = shape.targets if model.joint else 1
        width = model.hidden[-1]
        outputs = shape.horizon * self.together
        before = math.ceil(shape.context / shape.patch)
        ahead = math.ceil(shape.horizon / shape.patch)
        inputs = shape.patch * (3 * self.together + shape.known) + self.together + 1
        self.cells = Recurrent(model.kind, inputs, model.hidden, before)
        self.dropout = nn.Dropout(model.dropout)
        self.correction = nn.Linear(width, outputs * shape.outputs)
        self.mixture = nn.Linear(width, ahead * before)
        self.skip = nn.Linear(shape.context * self.together, outputs, bias=False)
        for weight in self.skip.weight, self.mixture.weight, self.mixture.bias:
            nn.init.zeros_(weight)  # So the first forecast is the seasonal naive one.
        self.effect = KnownEffect(shape, self.together, width) if shape.known else None

    def forward(self, inputs: Inputs, watch: Watch = unwatched) -> Tensor:
        shape = self.shape
        apart = shape.targets // self.together
        past = self._apart(inputs.past)  # (batch, context, together)
        seen = self._apart(inputs.seen)
        known = inputs.known.repeat_interleave(apart, dim=0)  # (batch, context + horizon, inputs)
        if self.effect:
            explained = regression_on(known, past, seen)  # (batch, context + horizon, together)
            past = past - explained[:, : shape.context] * seen

        x = patches(past, shape.patch)  # (batch, patches, patch × together)
        seen = patches(seen, shape.patch)
        u = patches(known[:, : shape.context], shape.patch)
        changes, roughness = scaled_changes(x, seen)
        sizes = torch.cat([self._apart(inputs.level), roughness.log()], dim=2).expand(-1, x.shape[1], -1)
        steps = watch_steps(torch.cat([x, changes, seen, u, sizes], dim=2), watch)
        with low_precision(steps.device, self.training):
            hidden, _ = self.cells(steps)  # (batch, patches, width)
            state = self.dropout(hidden[:, -1].float())  # (batch, width)

        forecast = self._weighed_patches(x, seen, state)  # (batch, horizon, together)
        forecast = forecast + GENTLE * self.skip(past.flatten(1)).view_as(forecast)
        if self.effect:
            forecast = forecast + self.effect(known, explained, state)
        correction = self.correction(state).view(*forecast.shape, -1)  # (batch, horizon, together, outputs)
        outputs = forecast[..., None] + correction * roughness[..., None]
        return outputs.unflatten(0, (-1, apart)).transpose(1, 2).flatten(2, 3)

    def _weighed_patches(self, x: Tensor, seen: Tensor, state: Tensor) -> Tensor:
        """The latest patch, moved towards earlier ones as far as the state says."""
        shape = self.shape
        batch, count, _ = x.shape
        last = latest_patch(x, seen)  # (batch, 1, patch × together)
        if shape.patch % shape.season or shape.season == 1:  # With no season to copy, start from naive.
            last = last[..., -self.together :].repeat(1, 1, shape.patch)
        weights = self.mixture(state).view(batch, -1, count)  # (batch, patches ahead, patches before)
        moves = weights @ ((x - last) * seen)  # (batch, patches ahead, patch × together)
        ahead = (last + GENTLE * moves).view(batch, -1, self.together)
        return ahead[:, : shape.horizon]

    def _apart(self, x: Tensor) -> Tensor:
        """Make each target a window of its own, unless they are read together."""
        return x.unflatten(2, (-1, self.together)).transpose(1, 2).flatten(0, 1)


def scaled_changes(x: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
    """Each patch less the one before, over the mean size of those changes; and that size."""
    both = seen * functional.pad(seen, (0, 0, 1, -1))
    changes = (x - x.roll(1, 1)) * both
    size = (changes.abs().sum((1, 2), keepdim=True) + 1) / (both.sum((1, 2), keepdim=True) + 1)
    return changes / size, size


def latest_patch(x: Tensor, seen: Tensor) -> Tensor:
    """The last patch, with each of its gaps filled from the latest patch that has none there."""
    recency = torch.arange(x.shape[1], device=x.device)[:, None]
    return x.gather(1, (seen * recency).amax(1, keepdim=True).long())
