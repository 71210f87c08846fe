"""A multilayer perceptron on one flat float32 buffer, with back-propagation written out.

At these sizes a framework spends its time on dispatch. Here a whole pass is one compiled call.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from seqrl_cli.networks.optimiser import Optimiser
from seqrl_cli.numerics.arrays import Floats, Indices, aligned_zeros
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

    __call__ = forward

    def backward(self, x: Floats, output_gradient: Floats) -> Floats:
        """The gradient of the weights, given that of the outputs of the latest `forward(x)`."""
        units, errors, _ = self._buffers[len(x)]
        _backward(self.weights, self.sizes, self.activation, x, units, output_gradient, errors, self.gradient)
        return self.gradient

    def input_gradient(self, x: Floats, output_gradient: Floats) -> Floats:
        """Likewise, the gradient of x. It leaves out the weights' gradient, which is half the work."""
        units, errors, _ = self._buffers[len(x)]
        return _input_gradient(self.weights, self.sizes, self.activation, units, output_gradient, errors)

    def optimiser(self, kind: str, clip: float | None) -> Optimiser:
        return Optimiser(kind, self.weights, clip)

    def copy(self) -> Self:
        weights = aligned_zeros(len(self.weights))
        weights[:] = self.weights
        return type(self)(self.sizes.tolist(), ACTIVATIONS[self.activation], weights)

    def move_towards(self, other: Self, share: float) -> None:
        _blend(self.weights, other.weights, np.float32(share))

    def rescale_outputs(self, factor: float, shift: Floats) -> None:
        inputs, outputs = self.sizes[-2:]
        self.weights[-(inputs + 1) * outputs :] *= factor  # The last matrix, and its bias.
        self.weights[-outputs:] += shift

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.weights).all())

    def state(self) -> Floats:
        return self.weights

    def restore(self, weights: Floats) -> None:
        self.weights[:] = weights

    def _allocate(self, rows: int) -> tuple[Floats, Floats, Floats]:
        if len(self._buffers) > 8:
            self._buffers.clear()
        units, errors = (aligned_zeros(rows * int(self.sizes[1:].sum())) for _ in range(2))
        outputs = units[len(units) - rows * self.sizes[-1] :].reshape(rows, self.sizes[-1])
        self._buffers[rows] = units, errors, outputs
        return self._buffers[rows]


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
def _layer(weights: Floats, sizes: Indices, layer: int) -> tuple[Floats, Floats]:
    """A layer's matrix and bias, as views of a flat buffer of weights or of their gradients."""
    start = 0
    for earlier in range(layer):
        start += (sizes[earlier] + 1) * sizes[earlier + 1]
    inputs, outputs = sizes[layer], sizes[layer + 1]
    end = start + inputs * outputs
    return weights[start:end].reshape(inputs, outputs), weights[end : end + outputs]


@kernel
def _outputs_of(units: Floats, sizes: Indices, layer: int, rows: int) -> Floats:
    """A layer's (rows, outputs) part of a flat buffer of outputs, or of their gradients."""
    start = 0
    for earlier in range(layer):
        start += rows * sizes[earlier + 1]
    return units[start : start + rows * sizes[layer + 1]].reshape(rows, sizes[layer + 1])


@kernel
def _forward(weights: Floats, sizes: Indices, activation: int, x: Floats, units: Floats) -> None:
    """y = f(x W + b), layer by layer. The last layer has no f."""
    last = len(sizes) - 2
    for layer in range(last + 1):
        matrix, bias = _layer(weights, sizes, layer)
        y = _outputs_of(units, sizes, layer, len(x))
        _multiply(x, matrix, y)
        _activate(y, bias, activation if layer < last else IDENTITY)
        x = y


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
    """`error` is δ, the gradient of a layer's x W + b. It is passed down from the last layer."""
    for layer in range(len(sizes) - 2, -1, -1):
        below = _outputs_of(units, sizes, layer - 1, len(x)) if layer else x  # (rows, inputs)
        matrix_gradient, bias_gradient = _layer(gradient, sizes, layer)
        np.dot(below.T, error, matrix_gradient)  # ∂W = xᵀ δ
        _sum_rows(error, bias_gradient)  # ∂b = Σ δ
        if layer:
            error = _error_below(weights, sizes, activation, units, error, errors, layer)


@kernel
def _input_gradient(
    weights: Floats, sizes: Indices, activation: int, units: Floats, error: Floats, errors: Floats
) -> Floats:
    for layer in range(len(sizes) - 2, 0, -1):
        error = _error_below(weights, sizes, activation, units, error, errors, layer)
    matrix, _ = _layer(weights, sizes, 0)
    return np.dot(error, matrix.T)  # ∂x = δ Wᵀ


@kernel
def _error_below(
    weights: Floats, sizes: Indices, activation: int, units: Floats, error: Floats, errors: Floats, layer: int
) -> Floats:
    """The chain rule through one layer: δ ← δ Wᵀ ⊙ f'."""
    matrix, _ = _layer(weights, sizes, layer)
    below = _outputs_of(errors, sizes, layer - 1, len(error))
    np.dot(error, matrix.T, below)
    _times_slope(below, _outputs_of(units, sizes, layer - 1, len(error)), activation)
    return below


@kernel
def _blend(weights: Floats, other: Floats, share: np.float32) -> None:
    for i in range(len(weights)):
        weights[i] = (ONE - share) * weights[i] + share * other[i]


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
