"""Regression and classification with the dense network: f(x) = Wₙ σ(… σ(W₁ φ(x) + b₁) …) + bₙ."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.least_squares.bases import Domain, make_basis
from seqrl_cli.least_squares.design import BLOCK_VALUES, row_blocks
from seqrl_cli.least_squares.evidence import softmax
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.least_squares.robust import huber_factors
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.networks.dense import Dense, initial_weights
from seqrl_cli.numerics.arrays import Array, Floats
from seqrl_cli.numerics.seeds import stream

ROUND_BATCHES = 100  # At least, so that a small table is not shuffled anew every few steps.

Batch = tuple[Floats, Floats, Floats | None]
"""Inputs, targets and row weights."""


def scales_of(x: Array, y: Array) -> State:
    """What a perceptron must know of its data, to work with numbers of about unit size."""
    scales = vars(Domain.around(x)).copy()
    for name, values in ("x", x), ("y", y):
        deviation = values.std(axis=0)
        varies = np.ptp(values, axis=0) > 0
        scales |= {f"{name}_mean": values.mean(axis=0), f"{name}_std": np.where(varies, deviation, 1.0)}
    return scales


class Perceptron:
    """φ is the standardised input, or a basis if `model.features` names one."""

    def __init__(
        self, model: Architecture, scales: State, seed: int, batch_size: int = 1, loss: str = "squared"
    ) -> None:
        self.loss = loss
        self.scales = scales
        self.domain = Domain(scales["low"], scales["high"])
        self.basis = make_basis(model, self.domain, seed) if model.features else None
        inputs = self.basis.size if self.basis else len(scales["x_mean"])
        sizes = [inputs, *model.hidden, len(scales["y_mean"])]
        weights = initial_weights(sizes, batch_size, stream(seed, "weights"))
        self.network = Dense(sizes, model.activation, weights)

    def inputs(self, x: Array) -> Floats:
        mean = self.scales["x_mean"]
        deviation = self.scales["x_std"]
        phi = self.basis(x) if self.basis else (x - mean) / deviation
        return np.ascontiguousarray(phi if isinstance(phi, np.ndarray) else phi.toarray(), np.float32)

    def targets(self, y: Array) -> Floats:
        if self.loss == "cross-entropy":
            return y.astype(np.float32)
        return ((y - self.scales["y_mean"]) / self.scales["y_std"]).astype(np.float32)

    def gradient(self, inputs: Floats, targets: Floats, weights: Floats | None) -> tuple[float, Floats]:
        """A batch's loss and its gradient. For the mean squared error, it is the gradient of half."""
        outputs = self.network.forward(inputs)  # (batch, outputs)
        if self.loss == "cross-entropy":
            return self._cross_entropy(inputs, softmax(outputs), targets, weights)
        error = outputs - targets
        weighted = error * np.float32(1 / error.size)
        if self.loss == "huber":
            weighted *= huber_factors(error)[:, None]
        if weights is not None:
            weighted *= weights
        return float(np.vdot(weighted, error)), self.network.backward(inputs, weighted)

    def _cross_entropy(
        self, inputs: Floats, p: Floats, targets: Floats, weights: Floats | None
    ) -> tuple[float, Floats]:
        equal_share = np.float32(1 / len(p))
        shares = equal_share if weights is None else equal_share * weights  # (batch, 1)
        log_p = np.log(p + np.float32(1e-30))  # Finite even where p is 0: (batch, classes)
        loss = -(shares * targets * log_p).sum()
        return float(loss), self.network.backward(inputs, shares * (p - targets))

    def predict(self, x: Array) -> Array:
        values = np.empty((len(x), len(self.scales["y_mean"])))
        for rows in row_blocks(len(x), int(self.network.sizes.max())):
            values[rows] = self.network.forward(self.inputs(x[rows]))
        if self.loss == "cross-entropy":
            return softmax(values)
        return values * self.scales["y_std"] + self.scales["y_mean"]

    def state(self) -> State:
        return {"weights": self.network.weights, "scales": self.scales}


def batches(perceptron: Perceptron, rows: Samples, size: int, seed: int, first: int = 0) -> Iterator[Batch]:
    """Shuffled epochs, from batch number `first` on. Many are prepared at once, which is faster."""
    mean_weight = 1.0 if rows.weights is None else rows.weights.mean()
    epochs = math.ceil(ROUND_BATCHES * size / len(rows))  # In each round, which is shuffled as one.
    per_round = epochs * len(rows) // size
    inputs = int(perceptron.network.sizes[0])
    together = max(1, BLOCK_VALUES // (size * inputs))  # Batches that are prepared at once.
    for number in itertools.count(first // per_round):
        in_order = np.tile(np.arange(len(rows)), (epochs, 1))  # (epochs, rows)
        shuffled = stream(seed, "order", number).permuted(in_order, axis=1)
        order = shuffled.ravel()[: per_round * size]
        for start in range(0, per_round, together):
            chunk = rows[order[start * size : (start + together) * size]]
            x = perceptron.inputs(chunk.x)
            y = perceptron.targets(chunk.y)
            w = None if chunk.weights is None else (chunk.weights[:, None] / mean_weight).astype(np.float32)
            already_used = max(0, first - number * per_round - start)  # By the run that this one resumes.
            for row in range(already_used * size, len(x), size):
                batch = slice(row, row + size)
                yield x[batch], y[batch], None if w is None else w[batch]
