"""Gradient descent on a flat buffer of weights: plain or with Adam, and with clipping."""

import math

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.numerics.arrays import Floats, aligned_zeros
from seqrl_cli.numerics.compiled import kernel

# Adam's usual constants (Kingma and Ba 2015).
BETA1 = 0.9  # How much of the mean gradient each step keeps.
BETA2 = 0.999  # The same, for its mean square.
EPSILON = 1e-8  # It keeps the step finite where the gradient is 0.
TINY = np.float32(1e-30)  # Moments that decayed on into denormal numbers would be very slow.


class Optimiser:
    def __init__(self, kind: str, weights: Floats, clip: float | None) -> None:
        self.adam = kind == "adam"
        self.weights = weights
        self.clip = clip or math.inf
        self.mean, self.square = (aligned_zeros(len(weights) * self.adam) for _ in range(2))
        self.updates = 0

    def step(self, gradient: Floats, lr: float) -> None:
        self.updates += 1
        if self.adam:
            _adam(self.weights, gradient, self.mean, self.square, lr, self.clip, self.updates)
        else:
            _sgd(self.weights, gradient, lr, self.clip)

    def state(self) -> State:
        return {"mean": self.mean, "square": self.square, "updates": self.updates}

    def restore(self, state: State) -> None:
        self.mean[:] = state["mean"]
        self.square[:] = state["square"]
        self.updates = state["updates"]


@kernel
def _clipping_factor(gradient: Floats, limit: float) -> float:
    """What shrinks the gradient's norm to `limit`, if it is longer."""
    if limit == math.inf:
        return 1.0
    squares = np.float32(0)
    for i in range(len(gradient)):
        squares += gradient[i] * gradient[i]
    return min(1.0, limit / (math.sqrt(squares) + 1e-6))


@kernel
def _sgd(weights: Floats, gradient: Floats, lr: float, clip: float) -> None:
    rate = np.float32(lr * _clipping_factor(gradient, clip))
    for i in range(len(weights)):
        weights[i] -= rate * gradient[i]


@kernel
def _adam(
    weights: Floats, gradient: Floats, mean: Floats, square: Floats, lr: float, clip: float, t: int
) -> None:
    """Kingma and Ba (2015), with both bias corrections folded into the rate and epsilon."""
    shrink = np.float32(_clipping_factor(gradient, clip))
    correction = math.sqrt(1 - BETA2 ** float(t))
    rate = np.float32(lr * correction / (1 - BETA1 ** float(t)))
    epsilon = np.float32(EPSILON * correction)
    for i in range(len(weights)):
        g = gradient[i] * shrink
        m = np.float32(BETA1) * mean[i] + np.float32(1 - BETA1) * g
        v = np.float32(BETA2) * square[i] + np.float32(1 - BETA2) * g * g
        mean[i] = m = np.float32(0) if abs(m) < TINY else m
        square[i] = v = TINY if v < TINY else v
        weights[i] -= rate * m / (np.sqrt(v) + epsilon)
