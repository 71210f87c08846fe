"""Inverting the normal equations, as a root S with S Sᵀ = (AᵀWA + λP)⁻¹.

The Gram matrix is quick to make, but squares the condition number. Where that would cost digits, a
QR factorisation of A takes its place, and finds the terms that depend on earlier ones.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack, qr

from seqrl_cli.least_squares.design import Design
from seqrl_cli.numerics.arrays import Array

GRAM_CONDITION = 1e6  # Leaves ten digits for the standard errors.
QR_CONDITION = 1e12  # Beyond this, a term adds nothing but rounding error to those before it.
NO_QR_CONDITION = 1e6  # The same limit where QR is no option, as it would fill a sparse matrix in.


@dataclass(frozen=True)
class Factor:
    root: Array
    ridge: float
    dependent: list[int]
    """The terms that were left out. Their rows of the root are zero."""

    def solve(self, moments: Array) -> Array:
        return self.root @ (self.root.T @ moments)


class NormalEquations:
    def __init__(
        self, design: Design, y: Array, products: tuple[Array, Array] | None = None, may_use_qr: bool = True
    ) -> None:
        """`products` are AᵀWA and AᵀWy, from a caller that has a quicker way to them."""
        self.design = design
        self.y = y
        self.gram, self.moments = products or design.products(y)
        self.gram_only = not may_use_qr or design.is_sparse

    @cached_property
    def penalty(self) -> Array:
        """P penalises every direction of θ but the one that adds a constant to f."""
        constant = self.design.basis.constant
        identity = np.eye(self.design.basis.size)
        if constant is None:
            return identity
        return identity - np.outer(constant, constant) / (constant @ constant)

    def ridge_slope(self, factor: Factor, theta: Array) -> Array:
        """λPθ, without making P."""
        constant = self.design.basis.constant
        if constant is None:
            return factor.ridge * theta
        along_constant = np.multiply.outer(constant, constant @ theta) / (constant @ constant)
        return factor.ridge * (theta - along_constant)

    def factor(self, ridge: float) -> Factor:
        gram = self.gram + ridge * self.penalty if ridge else self.gram
        triangle, failed = lapack.dpotrf(gram)  # Cholesky: triangleᵀ triangle = gram.
        limit = NO_QR_CONDITION**2 if self.gram_only else GRAM_CONDITION
        if not failed:
            norm = abs(gram).sum(axis=0).max()
            inverse_condition, _ = lapack.dpocon(triangle, norm)
            if inverse_condition * limit > 1:
                root, _ = lapack.dtrtri(triangle)  # The triangle's inverse.
                return Factor(root, ridge, [])
        square_root = self._square_root
        if ridge:  # P is its own square.
            square_root = np.vstack([square_root, np.sqrt(ridge) * self.penalty])
        size = np.sqrt(self.gram.diagonal().max())
        smallest = size / (NO_QR_CONDITION if self.gram_only else QR_CONDITION)
        root, dependent = _orthonormalise(square_root, smallest)
        return Factor(root, ridge, dependent)

    @cached_property
    def _square_root(self) -> Array:
        """A small matrix R with RᵀR = AᵀWA."""
        if self.gram_only:
            triangle, order, rank, _ = lapack.dpstrf(self.gram)
            return np.triu(triangle)[:rank, np.argsort(order)]
        size = self.design.basis.size
        triangle = np.zeros((size, size), order="F")
        for rows, a in self.design.blocks():
            below = self.design.weighted(rows, a, 0.5)
            triangle = lapack.dtpqrt(0, min(size, 16), triangle, below, overwrite_a=True)[0]
        return triangle


def _orthonormalise(columns: Array, smallest: float) -> tuple[Array, list[int]]:
    """S such that columns × S is orthonormal, by Gram-Schmidt, passing over dependent columns."""
    size = columns.shape[1]
    if len(columns) >= size:  # Usually none is dependent, and LAPACK is much faster.
        inverse, failed = lapack.dtrtri(qr(columns, mode="r")[0][:size])
        if not failed and abs(inverse).max() * smallest < 1:
            return inverse, []
    q = np.zeros((size, len(columns)))
    root = np.zeros((size, size))
    rank = 0
    dependent = []
    for k in range(size):
        rest = columns[:, k].copy()
        recipe = np.eye(1, size, k)[0]  # Throughout, rest = columns @ recipe.
        for _ in range(2):  # Once leaves rounding error along the earlier columns.
            along = q[:rank] @ rest
            rest -= along @ q[:rank]
            recipe -= along @ root[:rank]
        length = np.linalg.norm(rest)
        if length > smallest * abs(recipe).max():
            q[rank] = rest / length
            root[rank] = recipe / length
            rank += 1
        else:
            dependent.append(k)
    return np.ascontiguousarray(root[:rank].T), dependent
