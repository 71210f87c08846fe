"""The Q-network for images, in torch."""

import numpy as np
import torch
from torch import Tensor, nn

from seqrl_cli.contract import State
from seqrl_cli.neural.devices import low_precision, pick_device, reproducible
from seqrl_cli.neural.layers import UNITS, hidden_layers
from seqrl_cli.neural.learner import Learner
from seqrl_cli.neural.weights import build, frozen_copy, load_arrays, to_arrays
from seqrl_cli.numerics.arrays import Array, Floats
from seqrl_cli.trainers.dqn.dueling import dueling_gradient, dueling_q
from seqrl_cli.trainers.dqn.q_network import Task
from seqrl_cli.trainers.dqn.settings import DqnSettings

# Filters, size and stride: Mnih et al. (2015) for screens, and Young and Tian (2019) for small grids.
LARGE, SMALL = [(32, 8, 4), (64, 4, 2), (64, 3, 1)], [(16, 3, 1)]
LARGE_SIDE = 36


class ConvNet(nn.Module):
    def __init__(self, settings: DqnSettings, task: Task) -> None:
        super().__init__()
        model, self.shape = settings.model, [settings.env.frames or 1, *task.shape, 1][:4]
        self.channels_first = self.shape[1] < self.shape[3]
        self.scale = 1 / 255 if task.columns.high.max() == 255 else 1.0
        channels, *sides = self._images(torch.zeros(1, int(np.prod(self.shape)))).shape[1:]
        unit = UNITS[model.activation]
        self.convolutions = nn.Sequential()
        for filters, size, stride in LARGE if min(sides) >= LARGE_SIDE else SMALL:
            self.convolutions.extend([nn.Conv2d(channels, filters, size, stride), unit()])
            channels, sides = filters, [(side - size) // stride + 1 for side in sides]
        widths = [channels * sides[0] * sides[1], *(model.hidden or [])]
        self.dense = nn.Sequential(*hidden_layers(widths, model.activation))
        self.head = nn.Linear(widths[-1], len(task.choices) + bool(model.dueling))

    def forward(self, observations: Tensor, training: bool) -> Tensor:
        with reproducible(observations.device):
            with low_precision(observations.device, training):
                features = self.convolutions(self._images(observations) * self.scale)
                features = self.dense(features.permute(0, 2, 3, 1).flatten(1))
            return self.head(features.float())  # (batch, outputs)

    def _images(self, flat: Tensor) -> Tensor:
        """(batch, frames × channels, height, width), laid out channels last, which is fastest."""
        stacks = flat.view(-1, *self.shape)
        stacks = stacks.permute(0, 3, 4, 1, 2) if self.channels_first else stacks.permute(0, 2, 3, 1, 4)
        return stacks.flatten(3).contiguous().permute(0, 3, 1, 2)


class ConvQ:
    def __init__(self, settings: DqnSettings, task: Task) -> None:
        self.device, self.dueling = pick_device(settings.device), settings.model.dueling
        self.online = build(lambda: ConvNet(settings, task), settings.seed, self.device)
        self.target = frozen_copy(self.online)
        self.learner = Learner(self.online, settings.train.optimizer, settings.train.clip, average=None)

    def observe(self, observation: Array) -> None:
        """Pixels have a known range, so there is nothing to learn about their scale."""

    @torch.no_grad()
    def q(self, observations: Array) -> Floats:
        return self._as_q(self.online(self._tensor(observations), training=False))

    def target_q(self, observations: Array) -> Floats:
        return self._as_q(self.target(self._tensor(observations), training=True))

    def q_to_improve(self, observations: Array) -> Floats:
        self._outputs = self.online(self._tensor(observations), training=True)
        return self._as_q(self._outputs.detach())

    def step(self, gradient: Floats, lr: float) -> None:
        gradient = dueling_gradient(gradient) if self.dueling else gradient
        with reproducible(self.device):
            gradients = torch.autograd.grad(self._outputs, self.learner.weights, self._tensor(gradient))
        self.learner.step(list(gradients), lr)

    @torch.no_grad()
    def update_target(self, tau: float) -> None:
        for old, new in zip(self.target.parameters(), self.online.parameters(), strict=True):
            old.lerp_(new, tau)

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def _as_q(self, outputs: Tensor) -> Floats:
        return dueling_q(outputs.cpu().numpy()) if self.dueling else outputs.cpu().numpy()

    def is_finite(self) -> bool:
        return all(weight.sum().isfinite() for weight in self.learner.weights)

    def model_state(self) -> State:
        return {"weights": to_arrays(self.online)}

    def load_model(self, state: State) -> None:
        load_arrays(self.online, state["weights"])

    def training_state(self) -> State:
        return {"target": to_arrays(self.target), "learner": self.learner.state()}

    def load_training(self, state: State) -> None:
        load_arrays(self.target, state["target"])
        self.learner.restore(state["learner"], state["learner"]["weights"])
