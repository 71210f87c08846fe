"""Leave-one-out errors without refitting, and the ridge that they favour.

Leaving row i out turns its residual r into r / (1 - hᵢ), where hᵢ = wᵢ aᵢᵀ(AᵀWA + λP)⁻¹aᵢ is its
leverage. Identical rows are left out together, which is the same with their leverages added up.
"""

import numpy as np

from seqrl_cli.least_squares.design import Design, Spread
from seqrl_cli.least_squares.factoring import Factor, NormalEquations
from seqrl_cli.numerics.arrays import Array, Mask

RIDGES = 10.0 ** np.arange(-11, 2.5, 0.5)  # In units of the Gram matrix's mean diagonal.
CERTAIN = 1e-10  # A row whose leverage is this near to 1 decides its own fitted value.


def leave_one_out(design: Design, factor: Factor, y: Array, theta: Array, skip: Mask | None = None) -> Array:
    """Each output's mean squared error. It is NaN if some row alone decides part of the fit."""
    total = np.zeros(y.shape[1])
    spread = Spread(factor.root)
    for rows, a in design.blocks():
        leverage = design.leverage(rows, spread(a)[:, None])  # (rows, 1)
        residuals = y[rows] - a @ theta  # (rows, outputs)
        if skip is not None:
            leverage[skip[rows]] = 0
            residuals[skip[rows]] = 0
        total += _squared_errors(design, rows, residuals, leverage)
    if len(y) < 2 or (skip is not None and skip.all()):  # No row can be scored.
        return np.full_like(total, np.nan)
    if skip is None:
        return total / design.total_weight
    is_scored = 1.0 - skip[:, None]  # (rows, 1)
    return total / design.weighted(slice(None), is_scored).sum()


def lone_rows(line: Design, y: Array) -> Mask:
    """Rows that alone decide a straight line's slope, as the only member of a category does."""
    spread = Spread(NormalEquations(line, y).factor(0.0).root)
    leverages = [line.leverage(rows, spread(a)[:, None]) for rows, a in line.blocks()]
    return np.concatenate(leverages)[:, 0] > 1 - CERTAIN


def best_ridge(equations: NormalEquations) -> float:
    """Try every ridge in one pass, in coordinates where AᵀWA and P are both diagonal."""
    design = equations.design
    y = equations.y
    ridges = RIDGES * equations.gram.diagonal().mean()
    middle = ridges[len(ridges) // 2]
    root = equations.factor(middle).root
    penalties, rotation = np.linalg.eigh(root.T @ equations.penalty @ root)
    # Along these axes, AᵀWA + middle × P is 1 and P is `penalties`. Another ridge adds the difference.
    axes = root @ rotation  # (terms, axes)
    shrinkage = 1 / (1 + np.outer(penalties, ridges - middle))  # (axes, ridges)
    loadings = axes.T @ equations.moments  # (axes, outputs)
    errors = np.zeros((y.shape[1], len(ridges)))
    for rows, a in design.blocks(width=len(axes)):
        z = a @ axes  # (rows, axes)
        leverage = design.leverage(rows, (z * z) @ shrinkage)  # (rows, ridges)
        for output, loading in enumerate(loadings.T):
            fitted = z @ (loading[:, None] * shrinkage)  # (rows, ridges)
            residuals = y[rows, output, None] - fitted
            errors[output] += _squared_errors(design, rows, residuals, leverage)
    return float(ridges[np.argmin(overall(errors))])


def overall(errors: Array) -> Array:
    """One figure from outputs by candidates: a geometric mean, which ignores the outputs' units."""
    errors = np.where(np.isnan(errors), np.inf, errors)
    return np.exp(np.log(errors + 1e-300).mean(axis=0))


def left_out_residuals(residuals: Array, leverage: Array) -> Array:
    """r / (1 - h), or NaN for a row that decides its own fitted value."""
    return residuals / np.where(leverage < 1 - CERTAIN, 1 - leverage, np.nan)


def _squared_errors(design: Design, rows: slice, residuals: Array, leverage: Array) -> Array:
    errors = left_out_residuals(residuals, leverage)
    return np.einsum("ij,ij->j", design.weighted(rows, errors), errors)
