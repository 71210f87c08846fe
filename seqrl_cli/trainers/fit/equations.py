"""Fitted models as text, with no more digits than they need."""

import numpy as np

from seqrl_cli.least_squares.bases import Domain
from seqrl_cli.least_squares.linear import LinearFit
from seqrl_cli.numerics.arrays import Array

USUAL_DIGITS = 4
FLOAT_DIGITS = 17  # They tell any two floats apart.


def polynomial_equations(fit: LinearFit, x_names: list[str], y_names: list[str]) -> list[str]:
    terms = fit.basis.terms([_as_one_word(name) for name in x_names])
    digits = _digits_needed(fit.domain, int(fit.model.degree or 0))
    pairs = zip(y_names, fit.coefficients.T, strict=True)
    return [f"{name} = {_sum_of_terms(coefficients, terms, digits)}" for name, coefficients in pairs]


def _as_one_word(name: str) -> str:
    return f"[{name}]" if " " in name or "=" in name else name


def _digits_needed(domain: Domain, degree: int) -> int:
    """Powers of an input far from 0, such as a year, cancel each other's leading digits."""
    remoteness = np.maximum(abs(domain.centre) * domain.scale, 1).max()  # From 0, in half ranges.
    cancelled = degree * np.log10(remoteness) + degree / 3  # Even near 0, each degree costs a bit.
    return min(USUAL_DIGITS + int(cancelled), FLOAT_DIGITS)


def _sum_of_terms(coefficients: Array, terms: list[str], digits: int) -> str:
    parts = []
    for value, term in zip(coefficients, terms, strict=True):
        if value:
            sign = "-" if value < 0 else "+"
            factor = "" if term == "1" else f"*{term}"
            parts.append(f"{sign} {abs(value):.{digits}g}{factor}")
    text = " ".join(parts) or "0"
    return f"-{text[2:]}" if text.startswith("- ") else text.removeprefix("+ ")


def with_error(value: float, error: float) -> str:
    """The value to as many places as two digits of its error reach."""
    if np.isnan(error):
        return f"{value:.6g} ± ?"
    if abs(value) < 1e-9 * error:  # What rounding left of a zero.
        value = 0.0
    if error == 0 or value == 0:
        return f"{value:.6g}"
    value_place = np.floor(np.log10(abs(value)))
    error_place = np.floor(np.log10(error))
    digits = int(np.clip(value_place - error_place + 2, 2, 12))
    return f"{value:.{digits}g} ± {error:.2g}"
