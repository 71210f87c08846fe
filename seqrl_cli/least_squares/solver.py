"""Linear least squares: θ = argmin Σ w (y - Aθ)² + λ θᵀPθ."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqrl_cli.least_squares.bases.polynomial import Polynomial, exact
from seqrl_cli.least_squares.design import Design
from seqrl_cli.least_squares.factoring import Factor, NormalEquations
from seqrl_cli.numerics.arrays import Array

MAX_PASSES = 12
# Errors, as shares of θ, that lie just below the last digit of each kind of number.
FLOAT_TOLERANCE = 1e-17
DOUBLE_DOUBLE_TOLERANCE = 1e-34


@dataclass(frozen=True)
class Solution:
    theta: Array
    """Terms by outputs."""
    squares: Array
    """Each output's weighted sum of squared residuals."""


def solve(equations: NormalEquations, factor: Factor) -> Solution:
    def gradient(theta: Array) -> tuple[Array, Array]:
        slope, squares = equations.design.gradient(equations.y, theta)
        return slope - equations.ridge_slope(factor, theta), squares

    start = factor.solve(equations.moments)  # (terms, outputs)
    theta, squares = _refine(gradient, factor.root, start, FLOAT_TOLERANCE)
    return Solution(theta, squares)


def raw_solution(design: Design, factor: Factor, y: Array, start: Solution) -> tuple[Solution, Array]:
    """A polynomial fit taken on to about 30 digits, and its coefficients in raw powers of x."""
    from seqrl_cli.least_squares.double_double import exact_gradient

    basis = design.basis
    assert isinstance(basis, Polynomial)
    if factor.ridge:
        return start, basis.raw_coefficients(exact(start.theta))
    weights = np.zeros(0) if design.weights is None else design.weights
    theta, squares = _refine(
        lambda theta: exact_gradient(basis, design.x, y, weights, theta),
        factor.root,
        exact(start.theta),
        DOUBLE_DOUBLE_TOLERANCE,
    )
    return Solution(theta.astype(float), squares), basis.raw_coefficients(theta)


def _refine(
    gradient: Callable[[Any], tuple[Any, Array]], root: Array, theta: Any, tolerance: float
) -> tuple[Any, Array]:
    """Newton's method. One step would do but for rounding; each further one corrects the last.

    The answer is as accurate as the gradient is, even if the root has only a few right digits.
    """
    theta_size = abs(theta.astype(float)).max(axis=0)  # (outputs,)
    previous_size = theta_size
    for passes in range(MAX_PASSES):
        slope, squares = gradient(theta)
        z = root.T @ slope.astype(float)  # (rank, outputs)
        step = root @ z  # (terms, outputs)
        theta = theta + (exact(step) if theta.dtype == object else step)
        size = abs(step).max(axis=0)  # (outputs,)
        ratio = size / np.maximum(previous_size, 1e-300)  # The next step would be smaller by as much.
        converged = size * ratio <= tolerance * theta_size
        stalled = (ratio > 0.5) & (passes > 0)
        if (converged | stalled).all():
            break
        previous_size = size
    # The last step lowered the sum of squares by |z|².
    return theta, np.maximum(squares - (z * z).sum(axis=0), 0)
