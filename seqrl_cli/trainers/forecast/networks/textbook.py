"""The networks of a first course. Each forecasts one step, and feeds on its own output."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqrl_cli.networks.pytorch.layers import UNITS, hidden_layers
from seqrl_cli.networks.pytorch.recurrent import Recurrent
from seqrl_cli.trainers.forecast.networks.inputs import Inputs, Shape, Watch, patches, unwatched, watch_steps
from seqrl_cli.trainers.forecast.settings import ForecastNetwork


class Markov(nn.Module):
    """x' = f(x) or x + f(x). A context above 1 makes the state that many recent values."""

    def __init__(self, model: ForecastNetwork, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.residual = model.residual
        self.uses_time = model.time
        sizes = [shape.context * shape.targets + shape.known + model.time, *model.hidden]
        hidden = hidden_layers(sizes, model.activation) or [UNITS[model.activation]()]
        self.f = nn.Sequential(*hidden, nn.Linear(sizes[-1], shape.targets, bias=bool(model.hidden)))

    def forward(self, inputs: Inputs, watch: Watch = unwatched) -> Tensor:
        targets = self.shape.targets
        without_gaps = torch.where(inputs.seen > 0, inputs.past, inputs.latest)
        state = without_gaps.flatten(1)  # (batch, context × targets)
        drive = inputs.known[:, self.shape.context :]  # (batch, horizon, inputs)
        if self.uses_time:
            drive = torch.cat([drive, inputs.time], dim=2)
        forecasts = []
        for u in drive.unbind(1):
            state = watch(state)
            x = self.f(torch.cat([state, u], dim=1))  # (batch, targets)
            if self.residual:
                x = state[:, -targets:] + x
            state = torch.cat([state[:, targets:], x], dim=1)
            forecasts.append(x)
        return torch.stack(forecasts, dim=1)[..., None]  # (batch, horizon, targets, 1)


class Latent(nn.Module):
    """z' = Wₛ tanh(z) + Wᵢ tanh(u) and x = Wₒ tanh(z), with the first z encoded from the context."""

    def __init__(self, model: ForecastNetwork, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        width = model.hidden[0]
        self.encode = nn.Linear(shape.context * (shape.targets + shape.known), width)
        self.w_state = nn.Parameter(nn.init.orthogonal_(torch.empty(width, width)))
        self.w_input = nn.Parameter(torch.randn(shape.known, width) / math.sqrt(width))
        self.w_output = nn.Linear(width, shape.targets, bias=False)

    def forward(self, inputs: Inputs, watch: Watch = unwatched) -> Tensor:
        u_before, u_ahead = inputs.known.split([self.shape.context, self.shape.horizon], dim=1)
        context = torch.cat([inputs.past, u_before], dim=2)  # (batch, context, targets + inputs)
        z = self.encode(context.flatten(1))  # (batch, width)
        drive = torch.tanh(u_ahead) @ self.w_input  # (batch, horizon, width)
        states = []
        for driven in drive.unbind(1):
            z = torch.tanh(watch(z)) @ self.w_state + driven
            states.append(z)
        x = self.w_output(torch.tanh(torch.stack(states, dim=1)))  # (batch, horizon, targets)
        return x[..., None]


class Recursive(nn.Module):
    """Reads the context a patch at a time, then goes on by reading its own forecasts."""

    def __init__(self, model: ForecastNetwork, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        values = shape.patch * shape.targets
        known = shape.patch * shape.known
        self.cells = Recurrent(model.kind, 2 * values + known, model.hidden, shape.context // shape.patch)
        self.head = nn.Linear(model.hidden[-1], values)
        self.skip = nn.Linear(values + known, values, bias=False)

    def forward(self, inputs: Inputs, watch: Watch = unwatched) -> Tensor:
        shape = self.shape
        past = patches(inputs.past, shape.patch)  # (batch, patches, values)
        seen = patches(inputs.seen, shape.patch)
        batch, count, _ = past.shape
        padded = functional.pad(inputs.known, (0, 0, 0, -shape.horizon % shape.patch))
        known = patches(padded, shape.patch)[:, 1:]  # Each step sees the inputs of the patch it forecasts.

        steps = watch_steps(torch.cat([past, seen, known[:, :count]], dim=2), watch)
        x = past[:, -1:]  # (batch, 1, values)
        states = None
        forecasts: list[Tensor] = []
        for u in known[:, count - 1 :].split(1, dim=1):
            if forecasts:
                steps = watch(torch.cat([x, torch.ones_like(x), u], dim=2))
            hidden, states = self.cells(steps, states)  # (batch, steps, width)
            x = self.head(hidden[:, -1:]) + self.skip(torch.cat([x, u], dim=2))
            forecasts.append(x)
        ahead = torch.cat(forecasts, dim=1).reshape(batch, -1, shape.targets, 1)
        return ahead[:, : shape.horizon]
