"""Huber's loss: squared for small residuals and absolute for large ones, so that a wild row pulls less."""

from collections.abc import Callable

import numpy as np

from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Array

CORNER = 1.345  # Deviations. On normal noise, this loses 5% of the efficiency of least squares.
MEDIAN_SIZE = 0.6745  # Of a standard normal value.
SETTLED = 1e-4  # Reweighting ends when no row's factor changes by more.


def robust_deviation(residuals: Array) -> Array:
    """By output. Up to half the rows may be wild."""
    return np.median(abs(residuals), axis=0) / MEDIAN_SIZE


def huber_factors(residuals: Array) -> Array:
    """The weights with which least squares has the gradient of Huber's loss. A row's worst output counts."""
    sizes = abs(residuals)  # (rows, outputs)
    rounding = 1e-12 * sizes.max(axis=0)  # A floor, for when most rows are fitted exactly.
    corners = CORNER * np.maximum(robust_deviation(residuals), rounding) + 1e-300  # (outputs,)
    worst = (sizes / corners).max(axis=1)  # (rows,)
    return 1 / np.maximum(worst, 1)


def reweight(samples: Samples, fitted_values: Callable[[Samples], Array], most_passes: int = 50) -> Array:
    """Iteratively reweighted least squares. Return the factors that the rows' weights end with."""
    root_weights = np.sqrt(samples.weights_or_ones())[:, None]
    factors = np.ones(len(samples))
    for _ in range(most_passes):
        residuals = (samples.y - fitted_values(samples.reweighted(factors))) * root_weights
        previous = factors
        factors = huber_factors(residuals)
        if abs(factors - previous).max() < SETTLED:
            break
    return factors
