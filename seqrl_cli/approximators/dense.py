"""A multilayer perceptron on one flat float32 buffer, with back-propagation written out.

At these sizes a framework spends its time on dispatch. Here a whole pass is one compiled call.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from seqrl_cli.numerics.arrays import Floats, Indices
from seqrl_cli.numerics.compiled import kernel
from seqrl_cli.numerics.machine import require_memory

ACTIVATIONS = ("relu", "tanh", "logistic")
RELU, TANH, LOGISTIC, IDENTITY = range(4)
ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)


class Dense:
    """`weights` holds each layer's matrix (inputs × outputs) and then its bias, layer by layer."""

    def __init__(self, sizes: Sequence[int], activation: str, weights: Floats) -> None:
        if weights.shape != (weight_count(sizes),) or weights.dtype != np.float32:
            raise ValueError(f"these are not the weights of a network with layers {list(sizes)}")
        self.sizes = np.array(sizes, np.int64)
        self.activation = ACTIVATIONS.index(activation)
        self.weights = weights
        self.gradient = np.zeros_like(weights)
        self._buffers: dict[int, tuple[Floats, Floats, Floats]] = {}

    def forward(self, x: Floats) -> Floats:
        """The outputs for a batch. The next call with as many rows overwrites them."""
        units, _, outputs = self._buffers.get(len(x)) or self._allocate(len(x))
        _forward(self.weights, self.sizes, self.activation, x, units)
        return outputs

    def backward(self, x: Floats, output_gradient: Floats) -> Floats:
        """The gradient of the weights, given that of the outputs of the latest `forward(x)`."""
        units, errors, _ = self._buffers[len(x)]
        _backward(self.weights, self.sizes, self.activation, x, units, output_gradient, errors, self.gradient)
        return self.gradient

    def _allocate(self, rows: int) -> tuple[Floats, Floats, Floats]:
        if len(self._buffers) > 8:
            self._buffers.clear()
        units, errors = (aligned_zeros(rows * int(self.sizes[1:].sum())) for _ in range(2))
        outputs = units[len(units) - rows * self.sizes[-1] :].reshape(rows, self.sizes[-1])
        self._buffers[rows] = units, errors, outputs
        return self._buffers[rows]


def aligned_zeros(count: int) -> Floats:
    """Starting on a cache line is faster, and makes vector loops sum in the same order every run."""
    spare = np.zeros(count + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + count]


def weight_count(sizes: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))


def initial_weights(sizes: Sequence[int], batch_size: int, rng: np.random.Generator) -> Floats:
    """Uniform within ±1/√inputs, as in torch."""
    floats = 6 * weight_count(sizes) + 4 * batch_size * sum(sizes)
    require_memory(4 * floats, "the network", "lower model.hidden or train.batch_size")
    layers = [rng.uniform(-1, 1, (n + 1) * m) / np.sqrt(n) for n, m in pairwise(sizes)]
    weights = aligned_zeros(weight_count(sizes))
    weights[:] = np.concatenate(layers)
    return weights


@kernel
def _forward(weights: Floats, sizes: Indices, activation: int, x: Floats, units: Floats) -> None:
    rows, w, u = len(x), 0, 0
    for layer in range(len(sizes) - 1):
        n, m = sizes[layer], sizes[layer + 1]
        matrix, bias = weights[w : w + n * m].reshape(n, m), weights[w + n * m : w + n * m + m]
        y = units[u : u + rows * m].reshape(rows, m)
        _multiply(x, matrix, y)  # y = f(x W + b)
        _activate(y, bias, activation if layer < len(sizes) - 2 else IDENTITY)
        x, w, u = y, w + n * m + m, u + rows * m


@kernel
def _backward(
    weights: Floats,
    sizes: Indices,
    activation: int,
    x: Floats,
    units: Floats,
    error: Floats,
    errors: Floats,
    gradient: Floats,
) -> None:
    rows, w, u = len(x), len(weights), len(units)
    for layer in range(len(sizes) - 2, -1, -1):
        n, m = sizes[layer], sizes[layer + 1]
        w, u = w - n * m - m, u - rows * m
        below = units[u - rows * n : u].reshape(rows, n) if layer else x
        np.dot(below.T, error, gradient[w : w + n * m].reshape(n, m))  # ∂W = xᵀ δ
        _sum_rows(error, gradient[w + n * m : w + n * m + m])  # ∂b = Σ δ
        if layer:
            earlier = errors[u - rows * n : u].reshape(rows, n)
            np.dot(error, weights[w : w + n * m].reshape(n, m).T, earlier)  # δ ← δ Wᵀ ⊙ f'
            _times_slope(earlier, below, activation)
            error = earlier


@kernel
def _multiply(x: Floats, matrix: Floats, y: Floats) -> None:
    if len(x) > 1:
        np.dot(x, matrix, y)
        return
    y[0] = ZERO  # For one row, BLAS takes longer to set up than this takes to finish.
    for i in range(matrix.shape[0]):
        value = x[0, i]
        for j in range(matrix.shape[1]):
            y[0, j] += value * matrix[i, j]


@kernel
def _activate(y: Floats, bias: Floats, activation: int) -> None:
    for i in range(len(y)):
        if activation == RELU:
            for j in range(len(bias)):
                z = y[i, j] + bias[j]
                y[i, j] = ZERO if z < ZERO else z  # Unlike max(z, 0), this passes a NaN on.
        elif activation == TANH:
            for j in range(len(bias)):
                y[i, j] = _tanh(y[i, j] + bias[j])
        elif activation == LOGISTIC:
            for j in range(len(bias)):
                y[i, j] = HALF + HALF * _tanh(HALF * (y[i, j] + bias[j]))
        else:
            for j in range(len(bias)):
                y[i, j] += bias[j]


@kernel
def _tanh(z: np.float32) -> np.float32:
    """A Padé approximant and two angle doublings: good to float32, and it vectorises."""
    nine, f = np.float32(9), np.float32
    quarter = (nine if z > nine else -nine if z < -nine else z) * f(0.25)
    s = quarter * quarter
    p = quarter * (f(945) + s * (f(105) + s))
    q = f(945) + s * (f(420) + f(15) * s)
    p, q = f(2) * p * q, p * p + q * q  # tanh 2a = 2 tanh a / (1 + tanh² a), for tanh a = p / q
    return f(2) * p * q / (p * p + q * q)


@kernel
def _times_slope(error: Floats, y: Floats, activation: int) -> None:
    """Each activation's derivative can be had from its output y."""
    errors, outputs = error.reshape(-1), y.reshape(-1)
    if activation == RELU:
        for i in range(len(errors)):
            errors[i] = errors[i] if outputs[i] > ZERO else ZERO
    elif activation == TANH:
        for i in range(len(errors)):
            errors[i] *= ONE - outputs[i] * outputs[i]
    else:
        for i in range(len(errors)):
            errors[i] *= outputs[i] * (ONE - outputs[i])


@kernel
def _sum_rows(matrix: Floats, total: Floats) -> None:
    total[:] = ZERO
    for i in range(len(matrix)):
        for j in range(len(total)):
            total[j] += matrix[i, j]
