"""Bases of which only a few functions are non-zero at any point. Their matrices stay sparse.

Outside the domain, both hold the value that they have at its edge.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from seqrl_cli.contract import InputError
from seqrl_cli.least_squares.bases.basis import Basis, Domain, sizes_of
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.numerics.compiled import kernel

Columns = NDArray[np.int32]


class Splines(Basis):
    """B-splines on evenly spaced knots."""

    def __init__(self, model: Architecture, domain: Domain, rng: np.random.RandomState) -> None:
        self.domain = domain
        self.sizes = np.array(sizes_of(model, len(domain.low)))
        self.degree = model.spline_degree
        if self.sizes.min() <= self.degree:
            raise InputError(f"model.size: splines of degree {self.degree} need {self.degree + 1} or more")
        self.size = int(self.sizes.prod())
        self.active = (self.degree + 1) ** len(self.sizes)
        self.constant = np.ones(self.size)

    @staticmethod
    def count(model: Architecture, inputs: int) -> int:
        return math.prod(sizes_of(model, inputs))

    def __call__(self, x: Array) -> csr_array:
        u = self.domain.mapped(x)  # (inputs, rows)
        columns, values = _b_splines(u[0], self.sizes[0], self.degree)  # Each (degree + 1, rows)
        for along, size in zip(u[1:], self.sizes[1:], strict=True):  # The tensor product.
            more_columns, more_values = _b_splines(along, size, self.degree)
            columns = (columns[:, None] * np.int32(size) + more_columns).reshape(-1, len(x))
            values = (values[:, None] * more_values).reshape(-1, len(x))
        return sparse_rows(columns.T, values.T, self.size)

    def terms(self, names: Sequence[str]) -> list[str]:
        factors = []
        for name, size, low, scale in zip(names, self.sizes, self.domain.low, self.domain.scale, strict=True):
            knots_along = np.arange(size) - (self.degree - 1) / 2  # The outer splines peak beyond the data.
            intervals = size - self.degree
            peaks = low + knots_along * 2 / scale / intervals
            factors.append([f"spline({name}={peak:.10g})" for peak in peaks])
        return ["*".join(term) for term in itertools.product(*factors)]

    def definitions(self, names: Sequence[str]) -> list[str]:
        factors = []
        for u, size in zip(self.domain.written(names), self.sizes.tolist(), strict=True):
            position = f"clip(({u}+1)/2, 0, 1)*{size - self.degree}"
            factors.append([f"B({self.degree}, {position}{self.degree - k:+})" for k in range(size)])
        return ["*".join(term) for term in itertools.product(*factors)]


class Tiles(Basis):
    """Grids of indicator functions, each shifted by part of a tile (Sutton and Barto, 9.5.4)."""

    def __init__(self, model: Architecture, domain: Domain, rng: np.random.RandomState) -> None:
        self.domain = domain
        self.sizes = np.array(sizes_of(model, len(domain.low)))
        # Shifts of 1, 3, 5... units along the inputs avoid the diagonal streaks of equal shifts.
        units = np.outer(np.arange(model.tilings), 2 * np.arange(len(self.sizes)) + 1)
        self.shifts = units % model.tilings / model.tilings
        self.cells = self.sizes + (model.tilings > 1)  # A shifted grid needs one more tile.
        self.size = self.count(model, len(self.sizes))
        self.active = model.tilings
        self.constant = np.ones(self.size) / model.tilings

    @staticmethod
    def count(model: Architecture, inputs: int) -> int:
        return model.tilings * math.prod(n + (model.tilings > 1) for n in sizes_of(model, inputs))

    def __call__(self, x: Array) -> csr_array:
        columns = _tiles(self.domain.mapped(x), self.sizes, self.cells, self.shifts)
        return sparse_rows(columns, np.ones(columns.shape), self.size)

    def terms(self, names: Sequence[str]) -> list[str]:
        places = itertools.product(range(self.active), *map(range, self.cells))
        return [f"tiling{tiling}[{' '.join(map(str, cell))}]" for tiling, *cell in places]

    def definitions(self, names: Sequence[str]) -> list[str]:
        positions = [f"clip(({u}+1)/2+1e-9, 0, 1-1e-9)" for u in self.domain.written(names)]
        definitions = []
        for tiling, *cell in itertools.product(range(self.active), *map(range, self.cells)):
            parts = zip(positions, self.sizes.tolist(), self.shifts[tiling].tolist(), cell, strict=True)
            definitions.append("*".join(f"(floor({at}*{size}+{shift})=={k})" for at, size, shift, k in parts))
        return definitions


def sparse_rows(columns: Columns, values: Array, width: int) -> csr_array:
    rows, active = columns.shape
    starts = np.arange(0, (rows + 1) * active, active, dtype=np.int32)
    return csr_array((values.ravel(), columns.ravel(), starts), shape=(rows, width))


@kernel
def _b_splines(u: Array, size: int, degree: int) -> tuple[Columns, Array]:
    """The degree + 1 splines that cover each point, by the recursion of Cox and de Boor."""
    intervals = size - degree
    rows = len(u)
    columns = np.empty((degree + 1, rows), np.int32)
    b = np.zeros((degree + 1, rows))
    t = np.empty(rows)
    for row in range(rows):
        position = min(max((u[row] + 1) / 2, 0.0), 1.0) * intervals
        columns[0, row] = min(int(position), intervals - 1)
        t[row] = position - columns[0, row]
        b[0, row] = 1.0
    for d in range(1, degree + 1):
        for row in range(rows):
            columns[d, row] = columns[0, row] + d
        for j in range(d, 0, -1):
            here = b[j]
            left = b[j - 1]
            for row in range(rows):
                rising = (t[row] + d - j) * left[row]
                falling = (j + 1 - t[row]) * here[row]
                here[row] = (rising + falling) / d
        for row in range(rows):
            b[0, row] *= (1 - t[row]) / d
    return columns, b


@kernel
def _tiles(u: Array, sizes: Indices, cells: Indices, shifts: Array) -> Columns:
    columns = np.empty((u.shape[1], len(shifts)), np.int32)
    for row in range(len(columns)):
        for tiling in range(len(shifts)):
            column = tiling
            for i in range(len(u)):
                # The nudge keeps a point that is on an edge on one side of it, whatever x's units.
                position = min(max((u[i, row] + 1) / 2 + 1e-9, 0.0), 1 - 1e-9) * sizes[i]
                column = column * cells[i] + int(position + shifts[tiling, i])
            columns[row, tiling] = column
    return columns
