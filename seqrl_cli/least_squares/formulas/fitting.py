"""Fitting a formula: search, polish, and say how well the data determine each parameter."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy.optimize import least_squares

from seqrl_cli.contract import InputError, State
from seqrl_cli.least_squares.cross_validation import left_out_residuals
from seqrl_cli.least_squares.formulas.parsing import parse
from seqrl_cli.least_squares.formulas.problem import Formula, Problem
from seqrl_cli.least_squares.formulas.search import search
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Array, Mask
from seqrl_cli.numerics.seeds import stream

CHOOSING_ROWS = 3000  # On which the search's best guesses are compared.
TIE = 1e-6  # Costs that differ by a smaller share are one minimum.
SINGULAR = 1e-11  # A direction whose effect is smaller than this, beside the largest, has none.
ENTANGLED = 1e3  # How many times its variance a parameter has, for want of knowing the others.
SIGN_PENALTY = 10  # In a squared log ratio: the wrong sign is as far off as a factor of about 24.
MOST_MIRROR_IMAGES = 1024  # Their number doubles with each negative parameter.


@dataclass(frozen=True)
class FormulaFit:
    text: str
    inputs: list[str]
    values: Array
    root: Array
    """The parameters' covariance is noise × root rootᵀ."""
    is_free: Mask
    """Parameters that can change with no effect on the fit."""
    inflation: Array
    freedom: float
    noise: Array
    train_mse: Array
    left_out_mse: Array

    @cached_property
    def formula(self) -> Formula:
        return Formula(parse(self.text), self.inputs)

    def predict(self, x: Array) -> Array:
        fitted, _ = self.formula.evaluate(x, self.values[None])  # (1, rows)
        return fitted.T.copy()

    def spreads(self, x: Array) -> Array:
        """The variance of each fitted value, over the noise's."""
        _, slopes = self.formula.evaluate(x, self.values[None], wanted=True)
        return ((self.root.T @ slopes[0]) ** 2).sum(axis=0)

    def standard_errors(self) -> Array:
        return np.where(self.is_free, np.nan, np.linalg.norm(self.root, axis=1) * np.sqrt(self.noise))

    def correlations(self) -> Array:
        lengths = np.where(self.is_free, np.nan, np.linalg.norm(self.root, axis=1))
        directions = self.root / lengths[:, None]
        return directions @ directions.T

    def undetermined(self) -> list[str]:
        """Those with no effect of their own, or whose error exceeds them because others can stand in."""
        is_lost = (self.standard_errors() > abs(self.values)) & (self.inflation > ENTANGLED)
        return np.array(self.formula.parameters)[self.is_free | is_lost].tolist()

    def state(self) -> State:
        return {field.name: getattr(self, field.name) for field in fields(self)}


Bounds = Mapping[str, list[float | None]]


def limits_of(parameters: list[str], bounds: Bounds) -> tuple[Array, Array]:
    pairs = np.array([bounds.get(name, [None, None]) for name in parameters], float)
    low = np.where(np.isnan(pairs[:, 0]), -np.inf, pairs[:, 0])
    high = np.where(np.isnan(pairs[:, 1]), np.inf, pairs[:, 1])
    return low, high


def problem_of(formula: Formula, samples: Samples, bounds: Bounds) -> Problem:
    low, high = limits_of(formula.parameters, bounds)
    is_bounded = np.isfinite(high - low)
    may_be_frequency = ~formula.is_linear & ~formula.is_phase
    if formula.angles and not is_bounded[may_be_frequency].all():
        return Problem(formula, samples, low, high, _most_turning(samples.x))
    return Problem(formula, samples, low, high)


def _most_turning(x: Array) -> float:
    """Half a turn for each of the smallest steps in x (Nyquist's limit). Uneven rows can show more."""
    steps = 0.0
    for column in x.T:
        gaps = np.diff(np.unique(column))
        smallest_steps = gaps.sum() / gaps.min(initial=np.inf)
        steps += min(smallest_steps, 50 * len(gaps))  # Two rows that nearly meet must not lift the limit.
    return np.pi * steps


def solve(problem: Problem, start: Mapping[str, float], seed: int) -> Array:
    """The best parameters. Of equally good ones, those most like the user's start win."""
    rng = stream(seed, "formula")
    hints = np.array([start.get(name, np.nan) for name in problem.formula.parameters])
    some = problem.thinned(CHOOSING_ROWS, rng)
    guesses, costs = some.descend(search(problem, hints, rng), most_steps=200)
    if not np.isfinite(costs.min()):
        raise InputError(
            "model.formula is undefined on some rows for every parameter tried, as log(0) or 1/0 is; "
            "remove those rows, or give model.start"
        )
    best = polish(some, _plainest(some, guesses, costs))
    if start:
        first = np.where(np.isnan(hints), best, hints).clip(problem.low, problem.high)
        descended, _ = replace(some, most_turning=np.inf).descend(first[None], most_steps=500)
        rivals = np.vstack([best, guesses, polish(some, descended[0]), polish(some, first)])
        best = polish(some, _nearest(some, rivals, first))
    return best if some is problem else polish(problem, best)


def _nearest(problem: Problem, rivals: Array, start: Array) -> Array:
    costs = np.array([_cost(problem, rival) for rival in rivals])
    tied = rivals[costs <= _tie_limit(problem, costs.min())]
    whole_turns = np.round((tied - start) / (2 * np.pi)) * problem.formula.is_phase
    tied = np.clip(tied - 2 * np.pi * whole_turns, problem.low, problem.high)
    log_ratios = np.log((abs(tied) + 1e-300) / (abs(start) + 1e-300))
    distances = np.where(start == 0, 0, log_ratios**2) + SIGN_PENALTY * (tied * start < 0)
    importance = np.where(problem.formula.is_linear, 1e-6, 1)  # Starts for linear ones are often careless.
    return tied[np.argmin(distances @ importance)]


def _cost(problem: Problem, values: Array) -> float:
    residuals, _ = problem.linearised(values[None], wanted=False)
    with np.errstate(all="ignore"):
        return float(np.nan_to_num((residuals**2).sum(), nan=np.inf))


def _tie_limit(problem: Problem, lowest: float) -> float:
    rounding = 1e-22 * ((problem.samples.y[:, 0] * problem.root_weights) ** 2).sum()
    return lowest * (1 + TIE) + rounding


def _plainest(problem: Problem, guesses: Array, costs: Array) -> Array:
    """Of equally good fits: the smoothest, not an alias, and then the one with fewest minus signs."""
    limit = _tie_limit(problem, costs.min())
    tied = guesses[costs <= limit]
    x = problem.samples.x
    here, _ = problem.formula.evaluate(x, tied)
    beside, _ = problem.formula.evaluate(x + 1e-7 * np.ptp(x, axis=0), tied)
    roughness = np.nansum(abs(beside - here), axis=1)
    smooth = tied[roughness <= 1.01 * roughness.min()]  # An alias is far more than 1% rougher.
    best = smooth[np.argmin(abs(smooth).sum(axis=1))]

    variants, variant_costs = problem.projected(_mirror_images(problem.formula, best))
    variants = np.vstack([variants[variant_costs <= limit], best])
    minus_signs = ((variants < 0) & ~problem.formula.is_phase).sum(axis=1)
    return variants[np.argmin(minus_signs)]


def _mirror_images(formula: Formula, values: Array) -> Array:
    """With negative parameters made positive, and phases reversed or moved by half a turn, in every way."""
    options = []
    for value, is_linear, is_phase in zip(values, formula.is_linear, formula.is_phase, strict=True):
        if is_phase:
            options.append([value, value + np.pi, -value, np.pi - value])
        else:
            options.append([-value, value] if value < 0 and not is_linear else [value])
    return np.array(list(itertools.islice(itertools.product(*options), MOST_MIRROR_IMAGES)))


def polish(problem: Problem, values: Array) -> Array:
    """Take all the parameters to the minimum, as closely as rounding allows."""
    if not np.isfinite(_cost(problem, values)):
        return values

    def residuals(guess: Array) -> Array:
        misses, _ = problem.linearised(guess[None], wanted=False)  # (1, rows)
        return -misses[0]  # f - y, so that their slopes are the formula's.

    def jacobian(guess: Array) -> Array:
        _, slopes = problem.linearised(guess[None])  # (1, parameters, rows)
        return np.nan_to_num(slopes[0].T, posinf=0, neginf=0)

    tolerances = {"ftol": 1e-14, "xtol": 1e-14, "gtol": None}
    bounds = problem.low, problem.high
    with np.errstate(all="ignore"):
        found = least_squares(residuals, values, jacobian, bounds, x_scale="jac", max_nfev=500, **tolerances)
    values = found.x
    cost_limit = _tie_limit(problem, 2 * found.cost)  # SciPy's cost is half the sum of squares.

    # The cost is flat to rounding long before the parameters are. Its gradient still shows the way.
    previous = np.inf
    for _ in range(100):
        slopes = jacobian(values)
        lengths = np.linalg.norm(slopes, axis=0) + 1e-300
        step = np.linalg.lstsq(slopes / lengths, -residuals(values), rcond=SINGULAR)[0]
        trial = values + step / lengths
        is_inside = ((problem.low <= trial) & (trial <= problem.high)).all()
        is_no_worse = is_inside and _cost(problem, trial) <= cost_limit
        if not (is_no_worse and np.linalg.norm(step) < previous):
            break
        values = trial
        previous = float(np.linalg.norm(step))
    return values


def summarise(problem: Problem, text: str, values: Array) -> FormulaFit:
    """Near its minimum, a formula is a linear model whose basis is its slopes."""
    samples = problem.samples
    (residuals,), (slopes,) = problem.linearised(values[None])  # (rows,) and (parameters, rows)
    slopes = np.nan_to_num(slopes, posinf=0, neginf=0)
    lengths = np.linalg.norm(slopes, axis=1) + 1e-300
    left, singular, right = np.linalg.svd((slopes / lengths[:, None]).T, full_matrices=False)
    has_effect = singular > SINGULAR * singular[0]
    scaled_root = right[has_effect].T / singular[has_effect]  # (parameters, directions)
    determined_share = (right[has_effect] ** 2).sum(axis=0)

    leverage = (left[:, has_effect] ** 2).sum(axis=1)
    if samples.groups is not None:
        leverage = np.bincount(samples.groups, leverage)[samples.groups]
    left_out = left_out_residuals(residuals, leverage)
    freedom = float(len(samples) - has_effect.sum())
    total_weight = (problem.root_weights**2).sum()
    return FormulaFit(
        text=text,
        inputs=problem.formula.inputs,
        values=values,
        root=scaled_root / lengths[:, None],
        is_free=determined_share < 1 - 1e-6,
        inflation=(scaled_root**2).sum(axis=1),
        freedom=freedom,
        noise=np.array([residuals @ residuals / (freedom or np.nan)]),
        train_mse=np.array([residuals @ residuals / total_weight]),
        left_out_mse=np.array([left_out @ left_out / total_weight]),
    )
