"""Test functions, each with its usual domain."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from seqrl_cli.numerics.arrays import Array


class Function(NamedTuple):
    inputs: int
    domain: list[float]
    formula: Callable[..., Array | list[Array]]

    def __call__(self, x: Array) -> Array:
        return np.atleast_2d(self.formula(*x.T)).T.astype(float, order="C")


def franke(a: Array, b: Array) -> Array:
    """Two hills and a hollow (Franke 1979)."""
    a, b = 9 * a, 9 * b
    return (
        0.75 * np.exp(-((a - 2) ** 2 + (b - 2) ** 2) / 4)
        + 0.75 * np.exp(-((a + 1) ** 2) / 49 - (b + 1) / 10)
        + 0.5 * np.exp(-((a - 7) ** 2 + (b - 3) ** 2) / 4)
        - 0.2 * np.exp(-((a - 4) ** 2) - (b - 7) ** 2)
    )


def friedman(a: Array, b: Array, c: Array, d: Array, e: Array) -> Array:
    """Friedman's (1991) first problem."""
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


FUNCTIONS = {
    "sine": Function(1, [0, 2 * np.pi], np.sin),
    "runge": Function(1, [-1, 1], lambda x: 1 / (1 + 25 * x**2)),
    "step": Function(1, [-1, 1], lambda x: np.heaviside(x, 1)),
    "sinc": Function(1, [-5, 5], np.sinc),
    "spiral": Function(1, [0, 4 * np.pi], lambda t: [t * np.cos(t), t * np.sin(t)]),
    "franke": Function(2, [0, 1], franke),
    "friedman": Function(5, [0, 1], friedman),
}
