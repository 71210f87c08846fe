"""The optimiser step: clip the gradient, descend, and keep a running average of the weights."""

import math
from typing import Generic

import torch
from torch import Tensor

from seqrl_cli.contract import Diverged, State
from seqrl_cli.networks.pytorch.devices import reproducible
from seqrl_cli.networks.pytorch.weights import M, frozen_copy, load_arrays, to_arrays


class Learner(Generic[M]):
    """Calls AdamW's fused kernel itself, because torch.optim takes two seconds to import."""

    def __init__(
        self,
        network: M,
        optimizer: str,
        clip: float | None,
        weight_decay: float = 0.0,
        average: float | None = 0.0,
        beta2: float = 0.999,
    ) -> None:
        self.network, self.weights = network, list(network.parameters())
        self.averaged = network if average is None else frozen_copy(network).eval()
        """Averaging over recent steps takes the noise out of the weights. It is the model."""
        self.averaged_weights: list[Tensor] = list(self.averaged.parameters())
        self.adam, self.clip, self.weight_decay = optimizer == "adam", clip, weight_decay
        self.average, self.beta2 = average, beta2
        self.means = [torch.zeros_like(w) for w in self.weights if self.adam]
        self.squares = [torch.zeros_like(w) for w in self.weights if self.adam]
        self.updates = 0

    def descend(self, loss: Tensor, lr: float) -> None:
        with reproducible(loss.device):
            gradients = torch.autograd.grad(loss, self.weights, materialize_grads=True)
        self.step(list(gradients), lr, loss.item())

    @torch.no_grad()
    def step(self, gradients: list[Tensor], lr: float, loss: float = 0.0) -> None:
        # The fused kernel assumes it.
        gradients = [gradient.contiguous() for gradient in gradients]
        norm = torch.nn.utils.get_total_norm(gradients).item()
        if not math.isfinite(norm + loss):
            raise Diverged(self.updates + 1)
        if self.clip and norm > self.clip:
            torch._foreach_mul_(gradients, self.clip / norm)
        self.updates += 1
        weights: list[Tensor] = [*self.weights]
        if self.adam:
            count = torch.tensor(float(self.updates), device=weights[0].device)
            torch._fused_adamw_(
                weights, gradients, self.means, self.squares, [], [count] * len(weights), lr=lr,
                beta1=0.9, beta2=self.beta2, weight_decay=self.weight_decay, eps=1e-8,
                amsgrad=False, maximize=False,
            )  # fmt: skip
        else:
            torch._foreach_mul_(weights, 1 - lr * self.weight_decay)
            torch._foreach_add_(weights, gradients, alpha=-lr)
        if self.average is not None:
            # The memory is short at first, so that the initial weights are soon forgotten.
            memory = min(self.average, self.updates / (self.updates + 9))
            torch._foreach_lerp_(self.averaged_weights, weights, 1 - memory)

    def require_finite(self) -> None:
        if not math.isfinite(sum(w.sum().item() for w in self.averaged_weights)):
            raise Diverged(self.updates)

    def state(self) -> State:
        """All but the averaged weights, which the trainer saves as its model."""
        return {"weights": to_arrays(self.network)} | self.moments_state()

    def restore(self, state: State, averaged: State) -> None:
        load_arrays(self.network, state["weights"])
        load_arrays(self.averaged, averaged)
        self.restore_moments(state)

    def moments_state(self) -> State:
        moments = {f"{i}": tensor.cpu().numpy() for i, tensor in enumerate(self.means + self.squares)}
        return {"moments": moments, "updates": self.updates}

    def restore_moments(self, state: State) -> None:
        for i, tensor in enumerate(self.means + self.squares):
            tensor.copy_(torch.tensor(state["moments"][f"{i}"]))
        self.updates = state["updates"]
