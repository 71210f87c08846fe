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
# Plain Python numbers would turn a kernel's float32 arithmetic into float64.
ZERO = np.float32(0)
HALF = np.float32(0.5)
ONE = np.float32(1)
NORM_FLOOR = np.float32(1e-6)

# What a pass keeps, as the rows of one array. Each row holds all the layers, end to end.
UNITS, ERRORS, NORMALISED, NORM_FACTORS = range(4)
Buffers = tuple[Floats, Floats]
"""What a pass keeps, and the view of it that holds the outputs."""


class Dense:
    """`weights` holds each layer's matrix (inputs × outputs) and then its bias, layer by layer.

    With `layer_norm`, each hidden layer's x W + b is scaled to a root mean square of 1
    (Zhang and Sennrich 2019), which keeps the outputs bounded far from the data.
    """

    def __init__(
        self, sizes: Sequence[int], activation: str, weights: Floats, layer_norm: bool = False
    ) -> None:
        if weights.shape != (weight_count(sizes),) or weights.dtype != np.float32:
            raise ValueError(f"these are not the weights of a network with layers {list(sizes)}")
        self.sizes = np.array(sizes, np.int64)
        self.activation = ACTIVATIONS.index(activation)
        self.weights = weights
        self.layer_norm = layer_norm
        self.gradient = np.zeros_like(weights)
        self._buffers: dict[int, Buffers] = {}

    def forward(self, x: Floats) -> Floats:
        """The outputs for a batch. The next call with as many rows overwrites them."""
        kept, outputs = self._buffers.get(len(x)) or self._allocate(len(x))
        _forward(self.weights, self.sizes, self.activation, x, kept)
        return outputs

    __call__ = forward

    def backward(self, x: Floats, output_gradient: Floats) -> Floats:
        """The gradient of the weights, given that of the outputs of the latest `forward(x)`."""
        kept, _ = self._buffers[len(x)]
        _backward(self.weights, self.sizes, self.activation, x, kept, output_gradient, self.gradient)
        return self.gradient

    def input_gradient(self, x: Floats, output_gradient: Floats) -> Floats:
        """Likewise, the gradient of x. It leaves out the weights' gradient, which is half the work."""
        kept, _ = self._buffers[len(x)]
        return _input_gradient(self.weights, self.sizes, self.activation, kept, output_gradient)

    def optimiser(self, kind: str, clip: float | None) -> Optimiser:
        return Optimiser(kind, self.weights, clip)

    def copy(self) -> Self:
        weights = aligned_zeros(len(self.weights))
        weights[:] = self.weights
        return type(self)(self.sizes.tolist(), ACTIVATIONS[self.activation], weights, self.layer_norm)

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

    def _allocate(self, rows: int) -> Buffers:
        if len(self._buffers) > 8:
            self._buffers.clear()
        count = rows * int(self.sizes[1:].sum())
        output_count = rows * int(self.sizes[-1])
        parts = 4 if self.layer_norm else 2
        padded = count + -count % 16  # So that each part starts on a cache line.
        kept = aligned_zeros(parts * padded).reshape(parts, padded)
        outputs = kept[UNITS, count - output_count : count].reshape(rows, self.sizes[-1])
        self._buffers[rows] = kept, outputs
        return kept, outputs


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
def _forward(weights: Floats, sizes: Indices, activation: int, x: Floats, kept: Floats) -> None:
    """y = f(x W + b), layer by layer. The last layer has no f."""
    last = len(sizes) - 2
    for layer in range(last + 1):
        matrix, bias = _layer(weights, sizes, layer)
        y = _outputs_of(kept[UNITS], sizes, layer, len(x))
        _multiply(x, matrix, y)
        if layer < last and len(kept) > NORMALISED:
            _activate(y, bias, IDENTITY)
            _normalise(y, kept, sizes, layer)
            bias = np.zeros_like(bias)  # It has been added.
        _activate(y, bias, activation if layer < last else IDENTITY)
        x = y


@kernel
def _backward(
    weights: Floats, sizes: Indices, activation: int, x: Floats, kept: Floats, error: Floats, gradient: Floats
) -> None:
    """`error` is δ, the gradient of a layer's x W + b. It is passed down from the last layer."""
    for layer in range(len(sizes) - 2, -1, -1):
        below = _outputs_of(kept[UNITS], sizes, layer - 1, len(x)) if layer else x  # (rows, inputs)
        matrix_gradient, bias_gradient = _layer(gradient, sizes, layer)
        _sum_rows(error, bias_gradient)  # ∂b = Σ δ
        np.dot(below.T, error, matrix_gradient)  # ∂W = xᵀ δ
        if layer:
            error = _error_below(weights, sizes, activation, kept, error, layer)


@kernel
def _input_gradient(weights: Floats, sizes: Indices, activation: int, kept: Floats, error: Floats) -> Floats:
    for layer in range(len(sizes) - 2, 0, -1):
        error = _error_below(weights, sizes, activation, kept, error, layer)
    matrix, _ = _layer(weights, sizes, 0)
    return np.dot(error, matrix.T)  # ∂x = δ Wᵀ


@kernel
def _error_below(
    weights: Floats, sizes: Indices, activation: int, kept: Floats, error: Floats, layer: int
) -> Floats:
    """The chain rule through one layer: δ ← δ Wᵀ ⊙ f'."""
    matrix, _ = _layer(weights, sizes, layer)
    below = _outputs_of(kept[ERRORS], sizes, layer - 1, len(error))
    np.dot(error, matrix.T, below)
    _times_slope(below, _outputs_of(kept[UNITS], sizes, layer - 1, len(error)), activation)
    if len(kept) > NORMALISED:
        _through_norm(below, kept, sizes, layer - 1)
    return below


@kernel
def _normalise(z: Floats, kept: Floats, sizes: Indices, layer: int) -> None:
    """z ← z / √mean(z²), row by row."""
    rows, width = z.shape
    normalised = _outputs_of(kept[NORMALISED], sizes, layer, rows)
    for i in range(rows):
        squares = ZERO
        for j in range(width):
            squares += z[i, j] * z[i, j]
        factor = ONE / np.sqrt(squares / np.float32(width) + NORM_FLOOR)
        kept[NORM_FACTORS, layer * rows + i] = factor
        for j in range(width):
            normalised[i, j] = z[i, j] = z[i, j] * factor


@kernel
def _through_norm(error: Floats, kept: Floats, sizes: Indices, layer: int) -> None:
    """δ ← (δ - z mean(δ z)) × factor, since a change along z has no effect."""
    rows, width = error.shape
    normalised = _outputs_of(kept[NORMALISED], sizes, layer, rows)
    for i in range(rows):
        along = ZERO
        for j in range(width):
            along += error[i, j] * normalised[i, j]
        along /= np.float32(width)
        factor = kept[NORM_FACTORS, layer * rows + i]
        for j in range(width):
            error[i, j] = (error[i, j] - along * normalised[i, j]) * factor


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
    f = np.float32
    limit = f(9)  # From here on, tanh is 1 to float32's precision.
    capped = limit if z > limit else z  # Written as comparisons, so that NaN stays NaN.
    clipped = -limit if capped < -limit else capped
    quarter = clipped * f(0.25)
    s = quarter * quarter
    p = quarter * (f(945) + s * (f(105) + s))  # tanh(z / 4) ≈ p / q
    q = f(945) + s * (f(420) + f(15) * s)
    p, q = f(2) * p * q, p * p + q * q  # tanh 2a = 2 tanh a / (1 + tanh² a), for tanh a = p / q
    return f(2) * p * q / (p * p + q * q)


@kernel
def _times_slope(error: Floats, y: Floats, activation: int) -> None:
    """Each activation's derivative can be had from its output y."""
    errors = error.reshape(-1)
    outputs = y.reshape(-1)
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
