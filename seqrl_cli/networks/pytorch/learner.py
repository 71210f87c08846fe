"""The optimiser step: clip the gradient, descend, and keep a running average of the weights."""

import math

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from seqrl_cli.contract import Diverged, State
from seqrl_cli.networks.pytorch.devices import reproducible
from seqrl_cli.networks.pytorch.weights import frozen_copy, load_arrays, to_arrays


class Learner[M: nn.Module]:
    """Uses AdamW as a function, because building a torch.optim.Optimizer imports for two seconds."""

    def __init__(
        self,
        network: M,
        optimizer: str,
        clip: float | None,
        weight_decay: float = 0.0,
        average: float | None = 0.0,
        beta2: float = 0.999,
    ) -> None:
        self.network = network
        self.weights: list[Tensor] = list(network.parameters())
        self.averaged = network if average is None else frozen_copy(network).eval()
        """Averaging over recent steps takes the noise out of the weights. It is the model."""
        self.averaged_weights: list[Tensor] = list(self.averaged.parameters())
        self.adam = optimizer == "adam"
        self.clip = clip
        self.weight_decay = weight_decay
        self.average = average
        self.beta2 = beta2
        self.means = [torch.zeros_like(w) for w in self.weights if self.adam]
        self.squares = [torch.zeros_like(w) for w in self.weights if self.adam]
        self.updates = 0

    def descend(self, loss: Tensor, lr: float) -> None:
        with reproducible(loss.device):
            gradients = torch.autograd.grad(loss, self.weights, materialize_grads=True)
        self.step(list(gradients), lr, loss.item())

    @torch.no_grad()
    def step(self, gradients: list[Tensor], lr: float, loss: float = 0.0) -> None:
        gradients = [gradient.contiguous() for gradient in gradients]  # Fused AdamW assumes it.
        norm = torch.nn.utils.get_total_norm(gradients).item()
        if not math.isfinite(norm + loss):
            raise Diverged(self.updates + 1)
        if self.clip and norm > self.clip:
            for gradient in gradients:
                gradient.mul_(self.clip / norm)
        if self.adam:
            self._adam_step(gradients, lr)
        else:
            self._plain_step(gradients, lr)
        self.updates += 1
        if self.average is not None:
            self._update_average(self.average)

    def _adam_step(self, gradients: list[Tensor], lr: float) -> None:
        counts = torch.full((len(self.weights),), float(self.updates), device=self.weights[0].device)
        adamw(
            self.weights,
            gradients,
            self.means,
            self.squares,
            max_exp_avg_sqs=[],
            state_steps=list(counts),
            lr=lr,
            beta1=0.9,
            beta2=self.beta2,
            weight_decay=self.weight_decay,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
            fused=True,
        )

    def _plain_step(self, gradients: list[Tensor], lr: float) -> None:
        for weight, gradient in zip(self.weights, gradients, strict=True):
            weight.mul_(1 - lr * self.weight_decay)
            weight.sub_(gradient, alpha=lr)

    def _update_average(self, longest_memory: float) -> None:
        # The memory is short at first, so that the initial weights are soon forgotten.
        memory = min(longest_memory, self.updates / (self.updates + 9))
        for averaged, weight in zip(self.averaged_weights, self.weights, strict=True):
            averaged.lerp_(weight, 1 - memory)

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
