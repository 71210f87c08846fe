"""A polynomial fit's gradient, to about 32 digits.

A double-double number is the unevaluated sum of two float64s, high and low (Dekker 1971). It needs
only IEEE arithmetic, so it is the same on every processor, which `long double` is not.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numba.extending import intrinsic

from seqrl_cli.least_squares.bases.polynomial import Exact, Polynomial, exact
from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.numerics.compiled import exact_kernel

LANES = 64  # Rows at a time, each with sums of its own, so that the loops vectorise.
Pair = tuple[float, float]


def exact_gradient(
    basis: Polynomial, x: Array, y: Array, weights: Array, theta: Exact
) -> tuple[Exact, Array]:
    """AᵀW r and Σ w r², for the residuals r = y - A θ. With no weights, pass an empty array."""
    full = basis.chebyshev_weights(theta)
    high = full.astype(float)
    low = (full - exact(high)).astype(float)
    domain = basis.domain
    sums, squares = _gradient(x, y, weights, domain.centre, domain.scale, basis.choices, high, low)
    totals = [[_total(lanes) for lanes in term] for term in sums]  # (terms, outputs)
    return basis.restricted(np.array(totals)), squares.sum(axis=1)


def _total(lanes: Array) -> Fraction:
    """The rounded sum, plus what rounding left of it."""
    parts = lanes.ravel().tolist()
    high = math.fsum(parts)
    return Fraction(high) + Fraction(math.fsum([*parts, -high]))


@intrinsic
def _fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c, rounded once."""
    return a(a, b, c), lambda context, builder, signature, arguments: builder.fma(*arguments)


@exact_kernel
def _add(a: float, a_low: float, b: float, b_low: float) -> Pair:
    total = a + b
    from_b = total - a
    low = (a - (total - from_b)) + (b - from_b) + (a_low + b_low)
    high = total + low
    return high, low - (high - total)


@exact_kernel
def _times(a: float, a_low: float, b: float, b_low: float) -> Pair:
    high = a * b
    return high, _fma(a, b, -high) + (a * b_low + a_low * b)  # type: ignore[call-arg]


@exact_kernel
def _gradient(
    x: Array, y: Array, weights: Array, centre: Array, scale: Array, choices: Indices, high: Array, low: Array
) -> tuple[Array, Array]:
    """An axis of length 2 holds high and low. `a` is a block of A, and `r` its residuals."""
    terms, outputs = high.shape
    sums = np.zeros((terms, outputs, 2, LANES))
    squares = np.zeros((outputs, LANES))
    highest_power = max(int(choices.max()), 1)
    tables = np.zeros((x.shape[1], highest_power + 1, 2, LANES))
    a = np.zeros((terms, 2, LANES))
    r = np.zeros((2, LANES))
    for start in range(0, len(x), LANES):
        rows = min(LANES, len(x) - start)
        for i in range(x.shape[1]):
            _chebyshev(x[start : start + rows, i], centre[i], scale[i], tables[i])
        _products(tables, choices, a)
        for output in range(outputs):
            r[:] = 0.0
            for n in range(rows):
                r[0, n] = y[start + n, output]
            for term in range(terms):
                _subtract_multiple(r, a[term], high[term, output], low[term, output])
            for n in range(LANES):
                w = 0.0  # Lanes past the last row count for nothing.
                if n < rows:
                    w = weights[start + n] if len(weights) else 1.0
                squares[output, n] += w * r[0, n] * r[0, n]
                r[0, n], r[1, n] = _times(r[0, n], r[1, n], w, 0.0)
            for term in range(terms):
                _add_product(sums[term, output], a[term], r)
    return sums, squares


@exact_kernel
def _chebyshev(x: Array, centre: float, scale: float, t: Array) -> None:
    for n in range(len(x)):
        offset, offset_low = _add(x[n], 0.0, -centre, 0.0)
        t[0, 0, n] = 1.0
        t[1, 0, n], t[1, 1, n] = _times(offset, offset_low, scale, 0.0)
    for k in range(2, len(t)):
        u = t[1]
        last = t[k - 1]
        before = t[k - 2]
        out = t[k]
        for n in range(LANES):
            p, p_low = _times(2 * u[0, n], 2 * u[1, n], last[0, n], last[1, n])
            out[0, n], out[1, n] = _add(p, p_low, -before[0, n], -before[1, n])


@exact_kernel
def _products(tables: Array, choices: Indices, a: Array) -> None:
    for term in range(len(choices)):
        out = a[term]
        first = tables[0, choices[term, 0]]
        for n in range(LANES):
            out[0, n] = first[0, n]  # The high part.
            out[1, n] = first[1, n]  # The low part.
        for i in range(1, len(tables)):
            if choices[term, i]:
                t = tables[i, choices[term, i]]
                for n in range(LANES):
                    out[0, n], out[1, n] = _times(out[0, n], out[1, n], t[0, n], t[1, n])


@exact_kernel
def _subtract_multiple(r: Array, a: Array, factor: float, factor_low: float) -> None:
    for n in range(LANES):
        p, p_low = _times(a[0, n], a[1, n], factor, factor_low)
        r[0, n], r[1, n] = _add(r[0, n], r[1, n], -p, -p_low)


@exact_kernel
def _add_product(total: Array, a: Array, b: Array) -> None:
    for n in range(LANES):
        p, p_low = _times(a[0, n], a[1, n], b[0, n], b[1, n])
        total[0, n], total[1, n] = _add(total[0, n], total[1, n], p, p_low)
