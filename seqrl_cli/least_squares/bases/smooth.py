"""Bases whose functions are non-zero almost everywhere."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from seqrl_cli.least_squares.bases.basis import (
    Basis,
    Domain,
    degree_of,
    exponent_count,
    exponents,
    first_term,
    product_names,
    products,
    sizes_of,
    terms_dropped,
)
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.numerics.compiled import kernel


class Chebyshev(Basis):
    """Tₖ(u) = cos(k arccos u): the same functions as powers span, but nearly orthogonal."""

    def __init__(self, model: Architecture, domain: Domain, rng: np.random.RandomState) -> None:
        self.domain = domain
        self.degree = degree_of(model)
        self.choices = exponents(model, len(domain.low))[terms_dropped(model.intercept) :]
        self.size = self.active = len(self.choices)
        self.constant = first_term(self.size, model.intercept)

    @staticmethod
    def count(model: Architecture, inputs: int) -> int:
        return exponent_count(model, inputs) - terms_dropped(model.intercept)

    def __call__(self, x: Array) -> Array:
        u = self.domain.mapped(x)  # (inputs, rows)
        tables = chebyshev_tables(u, self.degree)  # (inputs, degree + 1, rows)
        return products(tables, self.choices)  # (rows, terms)

    def terms(self, names: Sequence[str]) -> list[str]:
        factors = [[f"T{k}({name})" for k in range(self.degree + 1)] for name in names]
        return product_names(factors, self.choices)

    def definitions(self, names: Sequence[str]) -> list[str]:
        factors = []
        for u in self.domain.written(names):
            factors.append([f"T({k}, {u})" for k in range(self.degree + 1)])
        return product_names(factors, self.choices)


class Fourier(Basis):
    """1, cos kωt and sin kωt, for t = x - its lowest value.

    The default period is twice the range, so that the fit need not end where it began.
    """

    def __init__(self, model: Architecture, domain: Domain, rng: np.random.RandomState) -> None:
        self.low = domain.low
        self.degree = degree_of(model)
        ranges = 2 / domain.scale
        period = 2 * ranges if model.period is None else np.array(model.period)
        self.omega = np.broadcast_to(2 * np.pi / period, self.low.shape)  # (inputs,)
        waves: list[tuple[int, ...]] = []
        for harmonics in exponents(model, len(self.low)):
            # In an input's table, harmonic k has its cosine at 2k - 1 and its sine at 2k.
            places = [[2 * k - 1, 2 * k] if k else [0] for k in harmonics]
            waves.extend(itertools.product(*places))
        self.choices = np.array(waves)[terms_dropped(model.intercept) :]
        self.size = self.active = len(self.choices)
        self.constant = first_term(self.size, model.intercept)

    @staticmethod
    def count(model: Architecture, inputs: int) -> int:
        degree = degree_of(model)
        if model.product == "tensor":
            total = (2 * degree + 1) ** inputs
        else:
            total = 0
            for k in range(inputs + 1):
                picks = math.comb(inputs, k)  # Which k inputs the term depends on.
                shares = math.comb(degree, k)  # How the degree is shared among them.
                total += picks * shares * 2**k  # Each takes a cosine or a sine.
        return total - terms_dropped(model.intercept)

    def __call__(self, x: Array) -> Array:
        angles = np.ascontiguousarray(((x - self.low) * self.omega).T)  # (inputs, rows)
        tables = _harmonics(np.cos(angles), np.sin(angles), self.degree)  # (inputs, 2 degree + 1, rows)
        return products(tables, self.choices)

    def terms(self, names: Sequence[str]) -> list[str]:
        factors = []
        for name, low, omega in zip(names, self.low, self.omega, strict=True):
            t = f"({name}{-low:+.12g})" if low else name
            waves = itertools.product(range(1, self.degree + 1), ("cos", "sin"))
            factors.append(["1", *(f"{wave}({k * omega:.12g}*{t})" for k, wave in waves)])
        return product_names(factors, self.choices)


class Gaussians(Basis):
    """Radial basis functions on a grid, with σ of `model.width` times its spacing."""

    def __init__(self, model: Architecture, domain: Domain, rng: np.random.RandomState) -> None:
        self.domain = domain
        sizes = sizes_of(model, len(domain.low))
        self.centres = []
        for n in sizes:  # A lone centre goes in the middle.
            self.centres.append(np.linspace(-1, 1, n) if n > 1 else np.zeros(1))
        self.sigmas = [model.width * 2 / max(n - 1, 1) for n in sizes]
        grid = itertools.product(*(range(1, n + 1) for n in sizes))
        self.choices = np.array([[0] * len(sizes), *grid])[terms_dropped(model.intercept) :]
        self.size = self.active = len(self.choices)
        self.constant = first_term(self.size, model.intercept)

    @staticmethod
    def count(model: Architecture, inputs: int) -> int:
        return math.prod(sizes_of(model, inputs)) + model.intercept

    def __call__(self, x: Array) -> Array:
        u = self.domain.mapped(x)  # (inputs, rows)
        most_centres = max(map(len, self.centres))
        tables = np.ones((len(u), 1 + most_centres, len(x)))
        for i, (centres, sigma) in enumerate(zip(self.centres, self.sigmas, strict=True)):
            exponent = -0.5 * ((u[i] - centres[:, None]) / sigma) ** 2  # (centres, rows)
            # The floor keeps products clear of denormal numbers, which are very slow.
            tables[i, 1 : 1 + len(centres)] = np.exp(np.maximum(exponent, -50))
        return products(tables, self.choices)

    def terms(self, names: Sequence[str]) -> list[str]:
        places = zip(names, self.centres, self.domain.centre, self.domain.scale, strict=True)
        factors = []
        for name, centres, middle, scale in places:
            peaks = middle + centres / scale  # In the input's own units.
            factors.append(["1", *(f"rbf({name}={peak:.10g})" for peak in peaks)])
        return product_names(factors, self.choices)

    def definitions(self, names: Sequence[str]) -> list[str]:
        factors = []
        for u, centres, sigma in zip(self.domain.written(names), self.centres, self.sigmas, strict=True):
            factors.append(["1", *(f"exp(-0.5*(({u}{-centre:+})/{sigma})^2)" for centre in centres.tolist())])
        return product_names(factors, self.choices)


class RandomFeatures(Basis):
    """cos(wᵀu + φ) for random w and φ, which mimics a Gaussian kernel (Rahimi and Recht 2007).

    The frequencies spread over several scales, since the right one is not known beforehand.
    """

    def __init__(self, model: Architecture, domain: Domain, rng: np.random.RandomState) -> None:
        self.domain = domain
        inputs = len(domain.low)
        count = sizes_of(model, 1)[0]
        per_input = count ** (1 / inputs)  # As if they lay on a grid, which could show half as many waves.
        highest = max(2.0, per_input / 2)
        scales = np.geomspace(0.5, highest, count) / (model.width * math.sqrt(inputs))
        self.frequencies = rng.standard_normal((inputs, count)) * scales
        self.phases = rng.uniform(0, 2 * np.pi, count)
        if model.intercept:  # cos 0 is the constant.
            self.frequencies = np.insert(self.frequencies, 0, 0, axis=1)
            self.phases = np.insert(self.phases, 0, 0)
        self.size = self.active = len(self.phases)
        self.constant = first_term(self.size, model.intercept)

    @staticmethod
    def count(model: Architecture, inputs: int) -> int:
        return sizes_of(model, 1)[0] + model.intercept

    def __call__(self, x: Array) -> Array:
        u = self.domain.mapped(x).T  # (rows, inputs)
        return np.cos(u @ self.frequencies + self.phases)  # (rows, terms)

    def terms(self, names: Sequence[str]) -> list[str]:
        return [f"feature{k}" if phase else "1" for k, phase in enumerate(self.phases)]

    def definitions(self, names: Sequence[str]) -> list[str]:
        inputs = self.domain.written(names)
        definitions = []
        for frequencies, phase in zip(self.frequencies.T.tolist(), self.phases.tolist(), strict=True):
            angle = "".join(f"{w:+}*{u}" for w, u in zip(frequencies, inputs, strict=True))
            definitions.append(f"cos({phase}{angle})")
        return definitions


@kernel
def chebyshev_tables(u: Array, degree: int) -> Array:
    """Tₖ = 2u Tₖ₋₁ - Tₖ₋₂, as inputs by degrees by rows."""
    t = np.empty((len(u), degree + 1, u.shape[1]))
    for i in range(len(u)):
        for k in range(degree + 1):
            out = t[i, k]
            x = u[i]
            last = t[i, max(k - 1, 0)]
            before = t[i, max(k - 2, 0)]
            if k < 2:
                for row in range(len(x)):
                    out[row] = x[row] if k else 1.0
            else:
                for row in range(len(x)):
                    out[row] = 2 * x[row] * last[row] - before[row]
    return t


@kernel
def _harmonics(cos: Array, sin: Array, degree: int) -> Array:
    """1, cos a, sin a, cos 2a, sin 2a and so on, each pair by rotating the one before."""
    t = np.ones((len(cos), 2 * degree + 1, cos.shape[1]))
    for i in range(len(cos)):
        for k in range(1, degree + 1):
            for row in range(cos.shape[1]):
                c = t[i, 2 * k - 3, row] if k > 1 else 1.0  # cos (k - 1)a
                s = t[i, 2 * k - 2, row] if k > 1 else 0.0  # sin (k - 1)a
                t[i, 2 * k - 1, row] = c * cos[i, row] - s * sin[i, row]
                t[i, 2 * k, row] = s * cos[i, row] + c * sin[i, row]
    return t
