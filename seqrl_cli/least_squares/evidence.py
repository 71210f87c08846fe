"""Linear weights on dense features, with the ridge that makes the data likeliest (MacKay 1992).

The features are first turned to their principal axes, along which a ridge shrinks each weight alone.
"""

from dataclasses import dataclass

import numpy as np

from seqrl_cli.numerics.arrays import Array

RIDGES = 10.0 ** np.arange(-14, 4.1, 0.25)  # Beside the largest axis' sum of squares.
RIDGE_UPDATES = 6
OFFSET_RIDGE = 1e-3  # It keeps an offset finite when its class has no rows.
ROUGH = {"maxiter": 25, "ftol": 1e-4}  # Enough of a descent while the ridge still moves.
FINE = {"maxiter": 100, "ftol": 1e-10}
LEAST_RIDGE = 1e-3  # Beside one row. It keeps the weights finite when the classes can be separated.


@dataclass(frozen=True)
class Weights:
    """outputs = features @ slopes + offsets. For classes, the outputs are logits."""

    slopes: Array
    offsets: Array

    def __call__(self, features: Array) -> Array:
        return features @ self.slopes + self.offsets


@dataclass(frozen=True)
class Axes:
    centre: Array
    directions: Array
    """(features, axes)."""
    squares: Array
    """The weighted sum of squares along each axis."""
    centred: Array
    """(rows, features)."""

    @classmethod
    def of(cls, features: Array, weights: Array) -> Axes:
        centre = weights @ features / weights.sum()
        centred = features - centre
        scaled = centred * np.sqrt(weights)[:, None]
        squares, directions = np.linalg.eigh(scaled.T @ scaled)
        is_real = squares > 1e-14 * squares[-1]  # Smaller ones are rounding error.
        return cls(centre, directions[:, is_real], squares[is_real], centred)

    def weights(self, along_axes: Array, offsets: Array) -> Weights:
        slopes = self.directions @ along_axes
        return Weights(slopes, offsets - self.centre @ slopes)


def fit_values(features: Array, y: Array, weights: Array) -> tuple[Weights, float]:
    """Ridge regression of each output, and -2 log evidence, up to a constant."""
    axes = Axes.of(features, weights)
    mean = weights @ y / weights.sum()
    centred = y - mean  # (rows, outputs)
    moments = axes.directions.T @ (axes.centred.T @ (weights[:, None] * centred))  # (axes, outputs)
    squares = axes.squares[:, None]
    without_ridge = axes.directions @ (moments / squares)  # (features, outputs)
    unexplained = weights @ (centred - axes.centred @ without_ridge) ** 2

    ridges = RIDGES * axes.squares.max(initial=1e-300)
    shrunk_away = ridges / (squares + ridges)  # (axes, ridges)
    misfit = unexplained[:, None] + (moments**2 / squares).T @ shrunk_away  # (outputs, ridges)
    costs = (len(y) - 1) * np.log(misfit + 1e-300) - np.log(shrunk_away).sum(axis=0)
    best = ridges[costs.argmin(axis=1)]
    return axes.weights(moments / (squares + best), mean), float(costs.min(axis=1).sum())


def softmax(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def fit_classes(features: Array, y: Array, weights: Array, ridge: float | None = None) -> Weights:
    """Softmax regression. `y` is (rows, classes), with a 1 for each row's class."""
    axes = Axes.of(features, weights)
    design = np.column_stack([np.ones(len(y)), axes.centred @ axes.directions])  # (rows, 1 + axes)
    squares = np.append(weights.sum(), axes.squares)[:, None]
    is_penalised = (np.arange(len(squares)) > 0)[:, None]
    least = LEAST_RIDGE * axes.squares.sum() / len(y) / max(len(axes.squares), 1) + 1e-300
    # With no ridge given, this is only where the updates start. A ridge of 0 still gets a trace of one.
    penalty = 100 * least if ridge is None else max(ridge, 1e-6 * least)
    theta = np.zeros((len(squares), y.shape[1]))  # (1 + axes, classes)
    for update in range(RIDGE_UPDATES):
        p = softmax(design @ theta)
        curvature = weights @ (p * (1 - p)) / weights.sum() * squares  # Roughly the Hessian's diagonal.
        if update and ridge is None:
            # MacKay's update: how many slopes the data determine, over their sum of squares.
            shares_determined = (curvature / (curvature + penalty))[1:]  # (axes, classes)
            determined = shares_determined.sum() * (1 - 1 / y.shape[1])  # One class's logit is redundant.
            slope_squares = (theta[1:] ** 2).sum() + 1e-300
            penalty = float(np.clip(determined / slope_squares, least, 1e12 * least))
        penalties = np.where(is_penalised, penalty, OFFSET_RIDGE)
        options = ROUGH if update < RIDGE_UPDATES - 1 else FINE
        theta = _minimise_cross_entropy(design, y, weights, penalties, theta, curvature, options)
    return axes.weights(theta[1:], theta[0])


def _minimise_cross_entropy(
    design: Array,
    y: Array,
    weights: Array,
    penalties: Array,
    theta: Array,
    curvature: Array,
    options: dict[str, float],
) -> Array:
    from scipy.optimize import minimize

    units = 1 / np.sqrt(curvature + penalties)  # In these, the loss is about round, and descent is quick.

    def loss_and_gradient(scaled: Array) -> tuple[float, Array]:
        trial = scaled.reshape(theta.shape) * units
        p = softmax(design @ trial)
        p_of_truth = (p * y).sum(axis=1)  # (rows,)
        loss = -weights @ np.log(p_of_truth + 1e-300) + (penalties * trial**2).sum() / 2
        gradient = design.T @ (weights[:, None] * (p - y)) + penalties * trial
        return loss, (gradient * units).ravel()

    found = minimize(loss_and_gradient, (theta / units).ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(theta.shape) * units
