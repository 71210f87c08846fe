"""The forecasting networks. Each maps a scaled context to (batch, horizon, targets, outputs)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqrl_cli.networks.pytorch.devices import low_precision
from seqrl_cli.networks.pytorch.layers import UNITS, hidden_layers
from seqrl_cli.networks.pytorch.recurrent import Recurrent
from seqrl_cli.trainers.forecast.settings import ForecastNetwork

FEWEST_PATCHES = 5
GENTLE = 0.3  # Paths that copy the context have large effects, so they learn more slowly.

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

    def without_first(self, steps: int) -> "Inputs":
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


def make_network(model: ForecastNetwork, shape: Shape) -> nn.Module:
    head = Direct if model.head == "direct" else Recursive
    return {"markov": Markov, "latent": Latent}.get(model.kind, head)(model, shape)


class Ensemble(nn.Module):
    """Networks that see less and less of the context. They err differently, so their mean is better."""

    def __init__(self, model: ForecastNetwork, shape: Shape) -> None:
        super().__init__()
        count, whole = model.members or 1, shape.context / shape.patch
        shares = [0.4 ** (k / max(count - 1, 1)) for k in range(count)]
        lengths = [max(FEWEST_PATCHES, round(whole * share)) * shape.patch for share in shares]
        self.unseen = [0] + [max(shape.context - length, 0) for length in lengths[1:]]
        shapes = [replace(shape, context=shape.context - unseen) for unseen in self.unseen]
        self.members = nn.ModuleList(make_network(model, own) for own in shapes)

    def forward(self, inputs: Inputs) -> Tensor:
        """Every member's forecast, along a new first axis."""
        pairs = zip(self.members, self.unseen, strict=True)
        return torch.stack([member(inputs.without_first(unseen)) for member, unseen in pairs])


class Markov(nn.Module):
    """x' = f(x) or x + f(x). A context above 1 makes the state that many recent values."""

    def __init__(self, model: ForecastNetwork, shape: Shape) -> None:
        super().__init__()
        self.shape, self.residual, self.uses_time = shape, model.residual, model.time
        sizes = [shape.context * shape.targets + shape.known + model.time, *model.hidden]
        hidden = hidden_layers(sizes, model.activation) or [UNITS[model.activation]()]
        self.f = nn.Sequential(*hidden, nn.Linear(sizes[-1], shape.targets, bias=bool(model.hidden)))

    def forward(self, inputs: Inputs, watch: Watch = unwatched) -> Tensor:
        state = torch.where(inputs.seen > 0, inputs.past, inputs.latest).flatten(1)
        future = inputs.known[:, self.shape.context :]
        drive = torch.cat([future, inputs.time], 2) if self.uses_time else future
        width, forecasts = self.shape.targets, []
        for u in drive.unbind(1):
            state = watch(state)
            x = self.f(torch.cat([state, u], 1) if u.numel() else state)
            x = state[:, -width:] + x if self.residual else x
            state = torch.cat([state[:, width:], x], 1) if self.shape.context > 1 else x
            forecasts.append(x)
        return torch.stack(forecasts, 1)[..., None]


class Latent(nn.Module):
    """z' = Wₛ tanh(z) + Wᵢ tanh(u) and x = Wₒ tanh(z), with the first z encoded from the context."""

    def __init__(self, model: ForecastNetwork, shape: Shape) -> None:
        super().__init__()
        self.shape, width = shape, model.hidden[0]
        self.encode = nn.Linear(shape.context * (shape.targets + shape.known), width)
        self.w_state = nn.Parameter(nn.init.orthogonal_(torch.empty(width, width)))
        self.w_input = nn.Parameter(torch.randn(shape.known, width) / math.sqrt(width))
        self.w_output = nn.Linear(width, shape.targets, bias=False)

    def forward(self, inputs: Inputs, watch: Watch = unwatched) -> Tensor:
        before, future = inputs.known.split([self.shape.context, self.shape.horizon], 1)
        z, states = self.encode(torch.cat([inputs.past, before], 2).flatten(1)), []
        for driven in (torch.tanh(future) @ self.w_input).unbind(1):
            z = torch.addmm(driven, torch.tanh(watch(z)), self.w_state)
            states.append(z)
        return self.w_output(torch.tanh(torch.stack(states, 1)))[..., None]


class Recursive(nn.Module):
    """Reads the context a patch at a time, then goes on by reading its own forecasts."""

    def __init__(self, model: ForecastNetwork, shape: Shape) -> None:
        super().__init__()
        self.shape, width = shape, shape.patch * shape.targets
        inputs = 2 * width + shape.patch * shape.known
        self.cells = Recurrent(model.kind, inputs, model.hidden, shape.context // shape.patch)
        self.head = nn.Linear(model.hidden[-1], width)
        self.skip = nn.Linear(width + shape.patch * shape.known, width, bias=False)

    def forward(self, inputs: Inputs, watch: Watch = unwatched) -> Tensor:
        shape = self.shape
        past, seen = patches(inputs.past, shape.patch), patches(inputs.seen, shape.patch)
        known = patches(functional.pad(inputs.known, (0, 0, 0, -shape.horizon % shape.patch)), shape.patch)
        count, known = (past.shape[1], known[:, 1:])  # Each step sees the inputs of the patch it forecasts.
        steps = torch.stack(
            [watch(step) for step in torch.cat([past, seen, known[:, :count]], 2).unbind(1)], 1
        )
        x, states, forecasts = past[:, -1:], None, []
        for u in known[:, count - 1 :].split(1, 1):
            if states:
                steps = watch(torch.cat([x, torch.ones_like(x), u], 2))
            hidden, states = self.cells(steps, states)
            x = self.head(hidden[:, -1:]) + self.skip(torch.cat([x, u], 2))
            forecasts.append(x)
        return torch.cat(forecasts, 1).reshape(len(x), -1, shape.targets, 1)[:, : shape.horizon]


class Direct(nn.Module):
    """Reads the context a patch (a season) at a time, and gives the horizon from its last state.

    The state weighs the past patches, as exponential smoothing would, and adds a correction. Copying
    and extrapolating then come free, and the cells learn only how much to trust what.
    """

    def __init__(self, model: ForecastNetwork, shape: Shape) -> None:
        super().__init__()
        self.shape, self.together = shape, shape.targets if model.joint else 1
        width, outputs = model.hidden[-1], shape.horizon * self.together
        before, ahead = (math.ceil(steps / shape.patch) for steps in (shape.context, shape.horizon))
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
        shape, apart = self.shape, self.shape.targets // self.together
        past, seen, level = (self._apart(x) for x in (inputs.past, inputs.seen, inputs.level))
        known = inputs.known.repeat_interleave(apart, 0)
        if self.effect:
            explained = regression_on(known, past, seen)
            past = past - explained[:, : shape.context] * seen
        x, seen, u = (patches(t, shape.patch) for t in (past, seen, known[:, : shape.context]))
        changes, roughness = scaled_changes(x, seen)
        sizes = torch.cat([level, roughness.log()], 2).expand(-1, x.shape[1], -1)
        steps = torch.cat([x, changes, seen, u, sizes], 2)  # (batch, patches, inputs)
        if watch is not unwatched:
            steps = torch.stack([watch(step) for step in steps.unbind(1)], 1)
        with low_precision(steps.device, self.training):
            state = self.dropout(self.cells(steps)[0][:, -1].float())

        last = latest_patch(x, seen)
        if shape.patch % shape.season or shape.season == 1:  # With no season to copy, start from naive.
            last = last[..., -self.together :].repeat(1, 1, shape.patch)
        mixed = self.mixture(state).view(len(x), -1, x.shape[1]) @ ((x - last) * seen)
        forecast = (last + GENTLE * mixed).view(len(x), -1, self.together)[:, : shape.horizon]
        forecast = forecast + GENTLE * self.skip(past.flatten(1)).view_as(forecast)
        if self.effect:
            forecast = forecast + self.effect(known, explained, state)
        correction = self.correction(state).view(*forecast.shape, -1) * roughness[..., None]
        outputs = forecast[..., None] + correction
        return outputs.unflatten(0, (-1, apart)).transpose(1, 2).flatten(2, 3)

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


class KnownEffect(nn.Module):
    """What known inputs add at each future step, now and with a delay, given the series' state."""

    def __init__(self, shape: Shape, targets: int, state_width: int, width: int = 32) -> None:
        super().__init__()
        self.horizon, self.delays = shape.horizon, min(8, shape.context)
        self.read = nn.Linear((shape.known + targets) * self.delays, width)
        self.gate = nn.Linear(state_width, width)
        self.write = nn.Linear(width, targets)

    def forward(self, known: Tensor, explained: Tensor, state: Tensor) -> Tensor:
        recent = torch.cat([known, explained], 2).unfold(1, self.delays, 1)[:, -self.horizon :]
        features = self.read(recent.flatten(2)) * (1 + self.gate(state)[:, None])
        return explained[:, -self.horizon :] + self.write(functional.gelu(features))


def regression_on(known: Tensor, past: Tensor, seen: Tensor) -> Tensor:
    """What the known inputs explain, by a ridge regression within each window's own context.

    It is fitted to changes from step to step, so that a trend is not taken for an effect.
    """
    both = (seen[:, 1:] * seen[:, :-1]).amin(2, keepdim=True)
    du, dx = known[:, : past.shape[1]].diff(dim=1) * both, past.diff(dim=1) * both
    ridge = torch.eye(known.shape[2], device=known.device)
    return known @ torch.linalg.solve(du.mT @ du + ridge, du.mT @ dx)


def patches(x: Tensor, size: int) -> Tensor:
    """From (batch, steps, columns) to (batch, patches, size × columns), padding the oldest."""
    x = functional.pad(x, (0, 0, -x.shape[1] % size, 0))
    return x.reshape(len(x), x.shape[1] // size, size * x.shape[2])
