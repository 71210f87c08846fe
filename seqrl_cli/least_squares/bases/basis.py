"""What every basis has, and how functions of one input combine into functions of several."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.numerics.compiled import kernel

Matrix = Any
"""Rows by terms: an array, or for a local basis a CSR array with equally many entries a row."""


@dataclass(frozen=True)
class Domain:
    """The box that the inputs lie in. Bases work on u = (x - centre) × scale, within ±1.

    That is why a fit depends on neither the origin nor the units of x.
    """

    low: Array
    high: Array

    @classmethod
    def around(cls, x: Array) -> Self:
        # A column at a time, which is faster than min(axis=0) on a narrow table.
        low = np.array([column.min() for column in x.T], float)
        high = np.array([column.max() for column in x.T], float)
        return cls(low, high)

    @property
    def centre(self) -> Array:
        return self.low / 2 + self.high / 2

    @property
    def scale(self) -> Array:
        half = self.high / 2 - self.low / 2
        if_constant = np.where(self.low == 0, 1.0, abs(self.low))
        return 1 / np.where(half > 1e-300, half, if_constant)

    def written(self, names: Sequence[str]) -> list[str]:
        """Each u, as text."""
        parts = zip(names, self.centre.tolist(), self.scale.tolist(), strict=True)
        return [f"(({name}{-centre:+})*{scale})" for name, centre, scale in parts]

    def mapped(self, x: Array) -> Array:
        """u, as inputs by rows, so that loops over rows vectorise."""
        u = np.subtract(x.T, self.centre[:, None], order="C")
        u *= self.scale[:, None]
        return u


class Features(ABC):
    """All that least squares needs: some functions, evaluated at rows of x."""

    size: int
    """How many functions there are."""
    constant: Array | None
    """The weights that give f(x) = 1, if any do. Ridge leaves that direction free."""
    active: int
    """How many functions can be non-zero at one point."""

    @abstractmethod
    def __call__(self, x: Array) -> Matrix:
        """From (rows, inputs) to (rows, size)."""


class Basis(Features):
    """Features that a config can name."""

    @abstractmethod
    def __init__(self, model: Architecture, domain: Domain, rng: np.random.RandomState) -> None:
        """RandomState's numbers never change, so a saved model needs only its seed."""

    @staticmethod
    @abstractmethod
    def count(model: Architecture, inputs: int) -> int:
        """The `size` that it would have, so that one too large is refused before it is built."""

    @abstractmethod
    def terms(self, names: Sequence[str]) -> list[str]:
        """A name for each function, from the inputs' names."""

    def definitions(self, names: Sequence[str]) -> list[str] | None:
        """Each function written out in full, unless its name does that. docs/export.md has the notation."""
        return None


def terms_dropped(intercept: bool) -> int:
    """How many terms to drop from the start of a list that begins with the constant."""
    return 0 if intercept else 1


def first_term(size: int, intercept: bool) -> Array | None:
    """The `constant` of a basis whose first function is 1."""
    return np.eye(1, size)[0] if intercept else None


def degree_of(model: Architecture) -> int:
    assert isinstance(model.degree, int), "a size search gives each candidate a number"
    return model.degree


def sizes_of(model: Architecture, inputs: int) -> list[int]:
    assert isinstance(model.size, int | list), "a size search gives each candidate a number"
    return model.size if isinstance(model.size, list) else [model.size] * inputs


def exponents(model: Architecture, inputs: int) -> Indices:
    """Each term's degree in each input, lowest total first: 1, a, b, a², ab, b², and so on."""
    degree = degree_of(model)
    if model.product == "tensor" or inputs == 1:
        terms = itertools.product(range(degree, -1, -1), repeat=inputs)
        return np.array(sorted(terms, key=sum))
    rows = []
    for total in range(degree + 1):
        for factors in itertools.combinations_with_replacement(range(inputs), total):  # a²b is (0, 0, 1).
            rows.append(np.bincount(np.array(factors, int), minlength=inputs))
    return np.array(rows)


def exponent_count(model: Architecture, inputs: int) -> int:
    degree = degree_of(model)
    return (degree + 1) ** inputs if model.product == "tensor" else math.comb(inputs + degree, degree)


def product_names(factors: Sequence[Sequence[str]], choices: Indices) -> list[str]:
    """The names that go with `products`."""
    names = []
    for row in choices:
        used = [factors[i][k] for i, k in enumerate(row) if k]
        names.append("*".join(used) if used else "1")
    return names


def products(tables: Array, choices: Indices) -> Array:
    """Term t is the product over inputs i of tables[i, choices[t, i]], where tables[i, 0] is 1.

    `tables` is (inputs, functions of one input, rows), `choices` is (terms, inputs), and the result is
    (rows, terms).
    """
    if len(tables) == 1:  # Then the terms are the table itself, with or without its constant.
        return tables[0, choices[0, 0] :].T
    return _products(tables, choices).T


@kernel
def _products(tables: Array, choices: Indices) -> Array:
    out = np.ones((len(choices), tables.shape[2]))
    for term in range(len(choices)):
        for i in range(len(tables)):
            if choices[term, i]:
                product = out[term]
                factor = tables[i, choices[term, i]]
                for row in range(len(product)):
                    product[row] *= factor[row]
    return out
