"""Polynomials that are fitted in Chebyshev form, and reported in raw powers of x.

Raw powers are far too alike to fit with. Converting to them cancels many digits, so it is done in
exact fractions.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from seqrl_cli.least_squares.bases.basis import (
    Basis,
    Domain,
    degree_of,
    exponents,
    first_term,
    product_names,
    products,
    terms_dropped,
)
from seqrl_cli.least_squares.bases.smooth import Chebyshev, chebyshev_tables
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.numerics.arrays import Array

Exact = Array
"""An array of Fractions."""
exact: Any = np.frompyfunc(Fraction, 1, 1)
TRUSTED_DIGITS = 29  # Double-double arithmetic has about 32, and a fit loses a few.


class Polynomial(Basis):
    def __init__(self, model: Architecture, domain: Domain, rng: np.random.RandomState) -> None:
        self.domain = domain
        self.degree = degree_of(model)
        self.intercept = model.intercept
        self.choices = exponents(model, len(domain.low))
        self.dropped = terms_dropped(self.intercept)
        self.size = self.active = len(self.choices) - self.dropped
        self.constant = first_term(self.size, self.intercept)

    count = staticmethod(Chebyshev.count)

    def __call__(self, x: Array) -> Array:
        tables = chebyshev_tables(self.domain.mapped(x), self.degree)  # (inputs, degree + 1, rows)
        full = products(tables, self.choices)  # (rows, Chebyshev terms)
        return self.restricted(full.T).T

    def terms(self, names: Sequence[str]) -> list[str]:
        factors = []
        for name in names:
            powers = [f"{name}^{k}" for k in range(2, self.degree + 1)]
            factors.append(["1", name, *powers])
        return product_names(factors, self.choices[self.dropped :])

    def restricted(self, by_chebyshev_term: Any) -> Any:
        """From one row for each Chebyshev term to one for each of this basis's functions."""
        if self.intercept:
            return by_chebyshev_term
        kept, pivots, ratios = self._through_origin
        ratios = ratios.astype(by_chebyshev_term.dtype)
        return by_chebyshev_term[kept] - ratios[:, None] * by_chebyshev_term[pivots]

    def chebyshev_weights(self, theta: Any) -> Any:
        """The transpose of `restricted`."""
        if self.intercept:
            return theta
        kept, pivots, ratios = self._through_origin
        weights = np.zeros((len(self.choices), theta.shape[1]), theta.dtype)
        weights[kept] = theta
        np.subtract.at(weights, pivots, ratios.astype(theta.dtype)[:, None] * theta)
        return weights

    def raw_coefficients(self, theta: Exact) -> Array:
        weights = self.chebyshev_weights(theta)
        raw = np.zeros_like(weights)
        rounding = np.zeros_like(weights)
        largest = abs(weights).max(axis=0)
        for (power, term), factor in self._expansion.items():
            raw[power] += factor * weights[term]
            rounding[power] += abs(factor) * largest
        raw[abs(raw) * 10**TRUSTED_DIGITS < rounding] = 0  # What is left of an exact zero.
        return _rounded(raw)[self.dropped :]

    def raw_deviations(self, root: Array) -> Array:
        """The raw coefficients' deviations, if the weights have covariance root rootᵀ."""
        change = np.zeros((len(self.choices), len(self.choices)))  # (raw terms, Chebyshev terms)
        powers, terms = zip(*self._expansion, strict=True)
        change[powers, terms] = _rounded(list(self._expansion.values()))
        with np.errstate(all="ignore"):
            raw_root = change @ self.chebyshev_weights(root)
            return np.hypot.reduce(raw_root, axis=1, initial=0)[self.dropped :]

    @cached_property
    def _powers(self) -> list[list[list[Fraction]]]:
        """For each input and k, the coefficients of Tₖ(u) in powers of x."""
        tables = []
        for centre, scale in zip(exact(self.domain.centre), exact(self.domain.scale), strict=True):
            t = [[Fraction(1)], [-centre * scale, scale]]  # T₀ = 1, and T₁ = u = scale × (x - centre).
            while len(t) <= self.degree:  # Tₖ = 2u Tₖ₋₁ - Tₖ₋₂, with each list padded to one length.
                x_times_last = [0, *t[-1]]
                last = [*t[-1], 0]
                before = [*t[-2], 0, 0]
                columns = zip(x_times_last, last, before, strict=True)
                t.append([2 * scale * (up - centre * same) - older for up, same, older in columns])
            tables.append(t)
        return tables

    @cached_property
    def _expansion(self) -> dict[tuple[int, int], Fraction]:
        """How much of each raw term there is in each Chebyshev term."""
        used = [_factors(enumerate(degrees)) for degrees in self.choices.tolist()]
        position = {factors: term for term, factors in enumerate(used)}
        expansion = {}
        for term, factors in enumerate(used):
            # Multiply out: take one power of x from each factor Tₖ, in every way.
            inputs = [i for i, _ in factors]
            polynomials = [self._powers[i][k] for i, k in factors]
            for powers in itertools.product(*(range(k + 1) for _, k in factors)):
                raw_term = position[_factors(zip(inputs, powers, strict=True))]
                coefficients = [each[j] for each, j in zip(polynomials, powers, strict=True)]
                expansion[raw_term, term] = Fraction(math.prod(coefficients))
        return expansion

    @cached_property
    def _through_origin(self) -> tuple[list[int], list[int], Exact]:
        """With no intercept, use T_kept - ratio × T_pivot, with the ratio that makes it 0 at x = 0.

        As in Gaussian elimination, the larger value is the pivot. Then no ratio is large, and the
        functions stay well apart even when the data lie far from the origin.
        """
        at_zero = [self._expansion[0, term] for term in range(len(self.choices))]
        kept = []
        pivots = []
        pivot = 0
        for term in range(1, len(at_zero)):
            if abs(at_zero[term]) > 2 * abs(at_zero[pivot]):
                term, pivot = pivot, term
            kept.append(term)
            pivots.append(pivot)
        ratios = [at_zero[k] / at_zero[p] for k, p in zip(kept, pivots, strict=True)]
        return kept, pivots, np.array(ratios)


def _factors(degrees: Iterable[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    """A term's pairs of input and degree, without those of degree 0."""
    return tuple((i, k) for i, k in degrees if k)


def _rounded(values: Any) -> Array:
    def nearest(value: Fraction) -> float:
        if abs(value) < 1e308:
            return float(value)
        return math.inf if value > 0 else -math.inf

    return np.frompyfunc(nearest, 1, 1)(values).astype(float)
