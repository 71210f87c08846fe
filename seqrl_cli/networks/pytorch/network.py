"""A torch module as a Network: arrays go in and come out, and autograd gives the gradients."""

from typing import Any, Self

import torch
from torch import Tensor

from seqrl_cli.contract import State
from seqrl_cli.networks.pytorch.devices import reproducible
from seqrl_cli.networks.pytorch.learner import Learner
from seqrl_cli.networks.pytorch.weights import frozen_copy, load_arrays, to_arrays
from seqrl_cli.numerics.arrays import Array, Floats


class TorchNetwork:
    def __init__(self, module: Any) -> None:
        """The module takes (inputs, learning), and its last layer is called `head`."""
        self.module = module
        self.weights: list[Tensor] = list(module.parameters())
        self.device = self.weights[0].device

    @torch.inference_mode()
    def __call__(self, inputs: Array) -> Floats:
        with reproducible(self.device):
            return self.module(self._tensor(inputs), learning=False).cpu().numpy()

    def forward(self, inputs: Array) -> Floats:
        with reproducible(self.device):
            self._outputs = self.module(self._tensor(inputs), learning=True)
        return self._outputs.detach().cpu().numpy()

    def backward(self, inputs: Array, output_gradient: Floats) -> list[Tensor]:
        with reproducible(self.device):
            return list(torch.autograd.grad(self._outputs, self.weights, self._tensor(output_gradient)))

    def input_gradient(self, inputs: Array, output_gradient: Floats) -> Floats:
        x = self._tensor(inputs).float().requires_grad_()
        with reproducible(self.device):
            outputs = self.module(x, learning=False)
            (gradient,) = torch.autograd.grad(outputs, x, self._tensor(output_gradient))
        return gradient.cpu().numpy()

    def optimiser(self, kind: str, clip: float | None) -> TorchOptimiser:
        return TorchOptimiser(self.module, kind, clip, average=None)

    def copy(self) -> Self:
        return type(self)(frozen_copy(self.module))

    @torch.no_grad()
    def move_towards(self, other: Self, share: float) -> None:
        for mine, theirs in zip(self.weights, other.weights, strict=True):
            mine.lerp_(theirs, share)

    @torch.no_grad()
    def rescale_outputs(self, factor: float, shift: Floats) -> None:
        head = self.module.head
        head.weight.mul_(factor)
        head.bias.mul_(factor).add_(self._tensor(shift))

    def is_finite(self) -> bool:
        return all(weight.sum().isfinite() for weight in self.weights)

    def state(self) -> State:
        return to_arrays(self.module)

    def restore(self, weights: State) -> None:
        load_arrays(self.module, weights)

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)


class TorchOptimiser(Learner[Any]):
    """A Learner for a network that saves its own weights."""

    def state(self) -> State:
        return self.moments_state()

    def restore(self, state: State, averaged: State | None = None) -> None:
        self.restore_moments(state)
