"""A formula as a tree, which gives its value and its exact derivatives."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

Slopes = dict[str, Any]
"""The derivative by each parameter that a value depends on."""

# Each function, and its derivative in terms of its argument u and its value f.
FUNCTIONS: dict[str, tuple[Callable, Callable]] = {
    "exp": (np.exp, lambda u, f: f),
    "log": (np.log, lambda u, f: 1 / u),
    "log10": (np.log10, lambda u, f: 1 / (u * np.log(10))),
    "log2": (np.log2, lambda u, f: 1 / (u * np.log(2))),
    "sqrt": (np.sqrt, lambda u, f: 0.5 / np.maximum(f, 1e-300)),
    "abs": (np.abs, lambda u, f: np.sign(u)),
    "sin": (np.sin, lambda u, f: np.cos(u)),
    "cos": (np.cos, lambda u, f: -np.sin(u)),
    "tan": (np.tan, lambda u, f: 1 + f**2),
    "arcsin": (np.arcsin, lambda u, f: 1 / np.sqrt(1 - u**2)),
    "arccos": (np.arccos, lambda u, f: -1 / np.sqrt(1 - u**2)),
    "arctan": (np.arctan, lambda u, f: 1 / (1 + u**2)),
    "sinh": (np.sinh, lambda u, f: np.cosh(u)),
    "cosh": (np.cosh, lambda u, f: np.sinh(u)),
    "tanh": (np.tanh, lambda u, f: 1 - f**2),
    "erf": (special.erf, lambda u, f: 2 / np.sqrt(np.pi) * np.exp(-(u**2))),
}


def _log_or_zero(base: Any) -> Any:
    """0ᵇ is 0 whatever b is."""
    return np.log(np.where(base == 0, 1, base))


def _power_slope(base: Any, exponent: Any, f: Any) -> Any:
    return np.where((base == 0) & (exponent < 1), 0, exponent * base ** (exponent - 1))


# Each operator, and its derivatives by its left and right operands.
OPERATORS: dict[str, tuple[Callable, Callable, Callable]] = {
    "+": (np.add, lambda a, b, f: 1.0, lambda a, b, f: 1.0),
    "-": (np.subtract, lambda a, b, f: 1.0, lambda a, b, f: -1.0),
    "*": (np.multiply, lambda a, b, f: b, lambda a, b, f: a),
    "/": (np.divide, lambda a, b, f: 1 / b, lambda a, b, f: -f / b),
    "**": (np.power, _power_slope, lambda a, b, f: f * _log_or_zero(a)),
    "min": (np.minimum, lambda a, b, f: 1.0 * (a <= b), lambda a, b, f: 1.0 * (a > b)),
    "max": (np.maximum, lambda a, b, f: 1.0 * (a >= b), lambda a, b, f: 1.0 * (a < b)),
}


@dataclass(frozen=True)
class Expression:
    """A number, a name, or an operation on its operands."""

    symbol: str | float
    operands: tuple[Expression, ...] = ()

    def names(self) -> list[str]:
        """In the order in which they are written."""
        if not self.operands:
            return [self.symbol] if isinstance(self.symbol, str) else []
        return list(dict.fromkeys(name for operand in self.operands for name in operand.names()))

    def evaluate(self, values: Mapping[str, Any], wanted: Collection[str] = ()) -> tuple[Any, Slopes]:
        """The value, and by the chain rule its derivatives by the wanted names."""
        if not isinstance(self.symbol, str):
            return np.float64(self.symbol), {}
        if not self.operands:
            return values[self.symbol], {self.symbol: 1.0} if self.symbol in wanted else {}
        function, *derivatives = FUNCTIONS.get(self.symbol) or OPERATORS[self.symbol]
        evaluated = [operand.evaluate(values, wanted) for operand in self.operands]
        arguments = [argument for argument, _ in evaluated]
        value = function(*arguments)
        slopes: Slopes = {}
        for derivative, (_, inner_slopes) in zip(derivatives, evaluated, strict=True):
            outer = derivative(*arguments, value) if inner_slopes else None
            for name, inner in inner_slopes.items():
                slopes[name] = slopes[name] + outer * inner if name in slopes else outer * inner
        return value, slopes

    def degree(self, names: Collection[str]) -> int:
        """0 if it does not depend on these names, 1 if it is linear in them together, and otherwise more."""
        if not self.operands:
            return int(self.symbol in names)
        degrees = [operand.degree(names) for operand in self.operands]
        if self.symbol in ("+", "-"):
            return max(degrees)
        if self.symbol == "*" or (self.symbol == "/" and degrees[1] == 0):
            return sum(degrees)
        return 2 if any(degrees) else 0

    def angles(self) -> list[Expression]:
        """What each sine and cosine is taken of."""
        own = [self.operands[0]] if self.symbol in ("sin", "cos") and self.operands else []
        return own + [angle for operand in self.operands for angle in operand.angles()]

    def addends(self) -> list[Expression]:
        is_sum = self.symbol in ("+", "-") and self.operands
        return [addend for operand in self.operands for addend in operand.addends()] if is_sum else [self]

    def count(self, name: str) -> int:
        if not self.operands:
            return int(self.symbol == name)
        return sum(operand.count(name) for operand in self.operands)
