"""The design matrix A, with Aᵢₖ = bₖ(xᵢ). It is made a block at a time, and never held whole."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from seqrl_cli.least_squares.bases import Matrix
from seqrl_cli.least_squares.bases.basis import Features
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.numerics.compiled import kernel

BLOCK_VALUES = 2**16  # About what a core's cache holds.
KEPT_VALUES = 2**26  # Half a gigabyte.


def row_blocks(rows: int, width: int, values: int = BLOCK_VALUES) -> Iterator[slice]:
    wanted = max(256, values // width)  # With fewer rows, Python's overhead would show.
    # An odd number of cache lines, of 8 floats each, so that a block's columns do not evict one another.
    step = wanted // 16 * 16 + 8
    return (slice(start, start + step) for start in range(0, rows, step))


@dataclass(frozen=True)
class Design:
    basis: Features
    x: Array
    weights: Array | None = None
    stored: list[tuple[slice, Matrix]] | None = None
    group_weights: Array | None = None
    """If rows have copies: each row's weight together with theirs."""

    def kept(self) -> Design:
        """For many passes over the same rows: evaluate the basis once, if memory allows."""
        if len(self.x) * self.basis.active > KEPT_VALUES:
            return self
        by_row = []
        for rows, a in self.blocks(values=4 * BLOCK_VALUES):
            is_dense = isinstance(a, np.ndarray)
            by_row.append((rows, np.ascontiguousarray(a) if is_dense else a))
        return replace(self, stored=by_row)

    def blocks(self, width: int = 1, values: int = BLOCK_VALUES) -> Iterator[tuple[slice, Matrix]]:
        """`width` is that of any dense array that the caller makes from each block."""
        if self.stored:
            return iter(self.stored)
        spans = row_blocks(len(self.x), max(self.basis.active, width), values)
        return ((rows, self.basis(self.x[rows])) for rows in spans)

    def weighted(self, rows: slice, values: Array, power: float = 1.0) -> Array:
        return values if self.weights is None else values * self.weights[rows, None] ** power

    def leverage(self, rows: slice, spreads: Array) -> Array:
        """How much of its own fitted value each row decides, with its copies."""
        if self.group_weights is None:
            return self.weighted(rows, spreads)
        return spreads * self.group_weights[rows, None]

    @property
    def total_weight(self) -> float:
        return len(self.x) if self.weights is None else float(self.weights.sum())

    @cached_property
    def _uses_loops(self) -> bool:
        """With a kept block and a few columns, BLAS spends longer on repacking than a loop on the sums."""
        return bool(self.stored) and not self.is_sparse

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.basis(self.x[:1]), np.ndarray)

    def products(self, y: Array) -> tuple[Array, Array]:
        """AᵀWA and AᵀWy, in one pass."""
        gram = np.zeros((self.basis.size,) * 2)
        moments = np.zeros((self.basis.size, y.shape[1]))
        for rows, a in self.blocks():
            moments += a.T @ self.weighted(rows, y[rows])
            if isinstance(a, np.ndarray):
                a = self.weighted(rows, a, 0.5)
                gram += a.T @ a
            else:
                columns, values = entries(a)
                _add_outer_products(gram, columns, self.weighted(rows, values), columns, values)
        return gram, moments

    def times(self, theta: Array) -> Array:
        """A θ: the model's values at x."""
        values = np.empty((len(self.x), theta.shape[1]))
        for rows, a in self.blocks():
            values[rows] = _times(a, theta.T.copy()) if self._uses_loops else a @ theta
        return values

    def transposed_times(self, y: Array) -> Array:
        """Aᵀy."""
        total = np.zeros((self.basis.size, y.shape[1]))
        for rows, a in self.blocks():
            total += _transposed_times(a, y[rows]).T if self._uses_loops else a.T @ y[rows]
        return total

    def cross_products(self, other: Design, left: Array, right: Array) -> Array:
        """Σₙ (aₙ ⊗ leftₙ)(bₙ ⊗ rightₙ)ᵀ, where b is the other's row. Zeros in left and right cost nothing."""
        total = np.zeros((left.shape[1], right.shape[1], self.basis.size, other.basis.size))
        for (rows, a), (_, b) in zip(self.blocks(), other.blocks(), strict=True):
            for i, j in np.argwhere(abs(left[rows]).T @ abs(right[rows])):
                weights = left[rows, i] * right[rows, j]  # (rows,)
                n = np.flatnonzero(weights)
                if isinstance(a, np.ndarray):
                    weighted = b.take(n, 0)
                    weighted *= weights[n, None]
                    total[i, j] += a.take(n, 0).T @ weighted
                else:
                    (at, x) = entries(a)
                    (by, z) = entries(b)
                    _add_outer_products(total[i, j], at[n], x[n], by[n], weights[n, None] * z[n])
        return total.transpose(2, 0, 3, 1).reshape(left.shape[1] * self.basis.size, -1)

    def gradient(self, y: Array, theta: Array) -> tuple[Array, Array]:
        """AᵀW r and Σ w r², for the residuals r = y - A θ."""
        gradient = np.zeros_like(theta)
        squares = np.zeros(y.shape[1])
        for rows, a in self.blocks():
            residuals = y[rows] - a @ theta
            weighted = self.weighted(rows, residuals)
            gradient += a.T @ weighted
            squares += np.einsum("ij,ij->j", weighted, residuals)
        return gradient, squares


def entries(a: Matrix) -> tuple[NDArray[np.int32], Array]:
    """A sparse block's columns and values, a row for each of its rows."""
    return a.indices.reshape(a.shape[0], -1), a.data.reshape(a.shape[0], -1)


class Spread:
    """aᵀ S Sᵀ a for each row a of a block: its leverage, or the variance of its prediction."""

    def __init__(self, root: Array) -> None:
        self.root = root

    @cached_property
    def inverse(self) -> Array:
        return self.root @ self.root.T

    def __call__(self, a: Matrix) -> Array:
        if not isinstance(a, np.ndarray):
            return _quadratic_forms(self.inverse, *entries(a))
        z = self.root.T @ a.T
        return np.einsum("ij,ij->j", z, z)


@kernel
def _times(a: Array, columns: Array) -> Array:
    product = np.empty((len(a), len(columns)))
    for n in range(len(a)):
        for j in range(len(columns)):
            total = 0.0
            for k in range(a.shape[1]):
                total += a[n, k] * columns[j, k]
            product[n, j] = total
    return product


@kernel
def _transposed_times(a: Array, y: Array) -> Array:
    product = np.zeros((y.shape[1], a.shape[1]))
    for n in range(len(a)):
        for j in range(len(product)):
            weight = y[n, j]
            if weight != 0:
                for k in range(a.shape[1]):
                    product[j, k] += a[n, k] * weight
    return product


@kernel
def _add_outer_products(
    total: Array, rows: NDArray[np.int32], left: Array, columns: NDArray[np.int32], right: Array
) -> None:
    for n in range(len(rows)):
        for i in range(rows.shape[1]):
            row = np.uint32(rows[n, i])  # Unsigned: no check for an index below 0.
            value = left[n, i]
            for j in range(columns.shape[1]):
                total[row, np.uint32(columns[n, j])] += value * right[n, j]


@kernel
def _quadratic_forms(matrix: Array, columns: NDArray[np.int32], values: Array) -> Array:
    forms = np.zeros(len(columns))
    for n in range(len(columns)):
        for i in range(columns.shape[1]):
            for j in range(columns.shape[1]):
                forms[n] += values[n, i] * matrix[columns[n, i], columns[n, j]] * values[n, j]
    return forms
