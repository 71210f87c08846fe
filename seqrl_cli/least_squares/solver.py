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

    return Solution(*_refine(gradient, factor.root, factor.solve(equations.moments), 1e-17))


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
        1e-34,
    )
    return Solution(theta.astype(float), squares), basis.raw_coefficients(theta)


def _refine(
    gradient: Callable[[Any], tuple[Any, Array]], root: Array, theta: Any, tolerance: float
) -> tuple[Any, Array]:
    """Newton's method. One step would do but for rounding; each further one corrects the last.

    The answer is as accurate as the gradient is, even if the root has only a few right digits.
    """
    whole = previous = abs(theta.astype(float)).max(axis=0)
    for _ in range(MAX_PASSES):
        slope, squares = gradient(theta)
        z = root.T @ slope.astype(float)
        step = root @ z
        theta = theta + (exact(step) if theta.dtype == object else step)
        size = abs(step).max(axis=0)
        ratio = size / np.maximum(previous, 1e-300)  # The next step would be smaller by as much.
        if ((size * ratio <= tolerance * whole) | (ratio > 0.5) & (previous is not whole)).all():
            break
        previous = size
    return theta, np.maximum(squares - (z * z).sum(axis=0), 0)
