"""A fitted linear model, with its errors and its uncertainty."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.least_squares.bases import Basis, Domain, make_basis
from seqrl_cli.least_squares.bases.polynomial import Polynomial
from seqrl_cli.least_squares.cross_validation import best_ridge, leave_one_out, lone_rows
from seqrl_cli.least_squares.design import Design, Spread
from seqrl_cli.least_squares.factoring import Factor, NormalEquations
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.least_squares.solver import raw_solution, solve
from seqrl_cli.numerics.arrays import Array, Indices


@dataclass(frozen=True)
class Samples:
    x: Array
    """(rows, inputs)."""
    y: Array
    """(rows, outputs)."""
    weights: Array | None = None
    groups: Indices | None = None
    """A number for each row, shared by its copies. They are only ever left out together."""
    lines: Indices | None = None
    """Each row's place in its file, if rows may have to be named."""

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Any) -> Samples:
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        lines = None if self.lines is None else self.lines[rows]
        return Samples(self.x[rows], self.y[rows], weights, groups, lines)

    def weights_or_ones(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    def reweighted(self, factors: Array) -> Samples:
        return replace(self, weights=self.weights_or_ones() * factors)

    def merged(self) -> Samples:
        """Each row once, with the weight of all its copies. The loss is the same, but not the row count."""
        if self.groups is None:
            return self
        _, firsts = np.unique(self.groups, return_index=True)
        firsts.sort()
        totals = np.bincount(self.groups, self.weights_or_ones())  # (groups,)
        return replace(self[firsts], weights=totals[self.groups[firsts]], groups=None)

    def group_sizes(self) -> Array | None:
        """How many rows go when a row is left out with its copies."""
        if self.groups is None:
            return None
        return np.bincount(self.groups)[self.groups]

    def group_weights(self) -> Array | None:
        """The weight that goes when a row is left out with its copies."""
        if self.groups is None:
            return None
        return np.bincount(self.groups, self.weights)[self.groups]


@dataclass(frozen=True)
class LinearFit:
    model: Architecture
    """With a number wherever the user may have written `auto`."""
    domain: Domain
    seed: int
    theta: Array
    """(terms, outputs)."""
    coefficients: Array
    """θ in the user's terms: for a polynomial, those of the raw powers."""
    root: Array
    """(terms, rank). The covariance of θ is noise × root rootᵀ."""
    dependent: list[int]
    """The terms that add nothing to those before them."""
    freedom: float
    """Rows less effective parameters."""
    noise: Array
    """Each output's estimated noise variance, for a row of weight 1."""
    mean_weight: float
    train_mse: Array
    left_out_mse: Array
    unscored: int
    """How many rows that error passes over."""

    @cached_property
    def basis(self) -> Basis:
        return make_basis(self.model, self.domain, self.seed)

    def predict(self, x: Array) -> Array:
        return Design(self.basis, x).times(self.theta)

    def standard_errors(self) -> Array:
        if isinstance(self.basis, Polynomial):
            deviations = self.basis.raw_deviations(self.root)
        else:
            deviations = np.linalg.norm(self.root, axis=1)
        deviations = np.where(deviations > 0, deviations, np.nan)  # A term that was left out has none.
        return np.outer(deviations, np.sqrt(self.noise))  # (terms, outputs)

    def table(self, inputs: list[str], outputs: list[str]) -> dict[str, Any]:
        table = {
            "output": np.repeat(outputs, self.basis.size),
            "term": self.basis.terms(inputs) * len(outputs),
            "value": self.coefficients.T.ravel(),
            "std_error": self.standard_errors().T.ravel(),
        }
        definitions = self.basis.definitions(inputs)
        return table | {"definition": definitions * len(outputs)} if definitions else table

    def spreads(self, x: Array) -> Array:
        """The variance of each fitted value, over the noise's."""
        spread = Spread(self.root)
        return np.concatenate([spread(a) for _, a in Design(self.basis, x).blocks()])

    def state(self) -> State:
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return state | {"model": self.model.model_dump(), "domain": vars(self.domain)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        parts: State = {"model": Architecture(**state["model"]), "domain": Domain(**state["domain"])}
        fit = cls(**state | parts)
        if fit.theta.shape[0] != fit.basis.size:
            raise ValueError("the weights do not fit the basis")
        return fit


def fit_linear(model: Architecture, samples: Samples, seed: int = 0, raw: bool = True) -> LinearFit:
    """Fit one size. Without `raw`, a polynomial's coefficients stay in Chebyshev form."""
    domain = Domain.around(samples.x)
    y = samples.y
    basis = make_basis(model, domain, seed)
    design = Design(basis, samples.x, samples.weights, group_weights=samples.group_weights())
    equations = NormalEquations(design, y)
    factor, dependent = _factor(equations, model)
    solution = solve(equations, factor)
    coefficients = solution.theta
    if raw and isinstance(design.basis, Polynomial):
        solution, coefficients = raw_solution(design, factor, y, solution)

    left_out, unscored = _left_out(design, factor, samples, solution.theta)
    may_add_ridge = model.ridge is None and not factor.ridge and not _is_polynomial(model)
    if may_add_ridge and np.isnan(left_out).any():  # Some row alone decides a term.
        return fit_linear(model.replace({"ridge": "auto"}), samples, seed)

    rank = factor.root.shape[1]
    freedom = float(len(samples) - rank)
    if factor.ridge:  # A parameter that it holds back counts as less than one.
        freedom += factor.ridge * float(np.sum((equations.penalty @ factor.root) ** 2))
    has_spare_rows = freedom > 1e-6  # Anything less is the rounding of 0.
    return LinearFit(
        model=model.replace({"ridge": factor.ridge}),
        domain=domain,
        seed=seed,
        theta=solution.theta,
        coefficients=coefficients,
        root=factor.root,
        dependent=dependent,
        freedom=freedom,
        noise=solution.squares / (freedom if has_spare_rows else math.nan),
        mean_weight=design.total_weight / len(samples),
        train_mse=solution.squares / design.total_weight,
        left_out_mse=left_out,
        unscored=unscored,
    )


def _left_out(design: Design, factor: Factor, samples: Samples, theta: Array) -> tuple[Array, int]:
    """A few rows that no model could foresee from the others must not hide the rest's error."""
    errors = leave_one_out(design, factor, samples.y, theta)
    rows, inputs = samples.x.shape
    if np.isnan(errors).any() and 1 < inputs < rows / 2:
        line = make_basis(Architecture(kind="chebyshev", degree=1), Domain.around(samples.x))
        line_design = Design(line, samples.x, group_weights=samples.group_sizes())
        is_lone = lone_rows(line_design, samples.y)
        if is_lone.any():
            return leave_one_out(design, factor, samples.y, theta, is_lone), int(is_lone.sum())
    return errors, 0


def _factor(equations: NormalEquations, model: Architecture) -> tuple[Factor, list[int]]:
    """With no ridge given, a polynomial drops its dependent terms, and other bases get a ridge."""
    if isinstance(model.ridge, float | int):
        factor = equations.factor(model.ridge)
        return factor, factor.dependent
    dependent: list[int] = []
    is_always_dependent = model.kind == "tiles" and model.tilings > 1  # Each tiling adds up to 1.
    if model.ridge is None and not is_always_dependent:
        factor = equations.factor(0.0)
        dependent = factor.dependent
        if _is_polynomial(model) or not dependent:
            return factor, dependent
    return equations.factor(best_ridge(equations)), dependent


def _is_polynomial(model: Architecture) -> bool:
    return model.kind in ("polynomial", "chebyshev")
