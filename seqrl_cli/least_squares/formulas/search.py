"""Finding a formula's parameters with no starting values.

A parameter is usually a place on an axis, a length along it, a rate, a frequency or a pure number.
So guesses are drawn from the data's own scales. The best of them descend, and are then varied one
parameter at a time, which is how a misplaced peak or a wrong frequency gets mended.
"""

import numpy as np

from seqrl_cli.least_squares.formulas.problem import Problem
from seqrl_cli.numerics.arrays import Array

SEARCH_ROWS = 300  # Enough to tell a good guess from a bad one.
FIRST_GUESSES = 1500
DESCENDING = 80  # The best of those.
DESCENT_STEPS = 40
PARENTS = 2  # Minima that each round varies.
GUESSES_BY_PARAMETER = 500  # Drawn for one parameter of a parent.
CHILDREN_BY_PARAMETER = 8  # Those of them that descend.
MOST_ROUNDS = 12
PATIENCE = 3  # Rounds in a row that bring nothing.
WORTH_A_ROUND = 0.999  # The share of the lowest cost that a round must get below.
MOST_CYCLES = 1000  # Over the range of an input.
KEPT = 12  # Guesses that go on to be compared on more rows.
GUESSES_AT_ONCE = 250  # Each needs an array of slopes, so this bounds the memory.


def search(problem: Problem, hints: Array, rng: np.random.Generator) -> Array:
    """The best guesses found, as (guesses, parameters). `hints` has NaN where the user gave none."""
    searched = np.flatnonzero(~problem.formula.is_linear).tolist()
    if not searched:
        return np.zeros((1, len(hints)))
    scales = Scales(problem, rng)
    problem = problem.thinned(SEARCH_ROWS, rng)

    guesses = np.zeros((FIRST_GUESSES, len(hints)))
    for k in searched:
        is_hinted = ~np.isnan(hints[k]) & (rng.random(FIRST_GUESSES) < 0.5)
        guesses[:, k] = np.where(is_hinted, hints[k], scales.draw(k, FIRST_GUESSES))
    guesses, costs = problem.descend(_best(problem, guesses, DESCENDING), DESCENT_STEPS)

    stale = 0
    for _ in range(MOST_ROUNDS):
        lowest = costs.min()
        parents = _distinct(guesses, costs)
        varied = [_varied(problem, parent, k, scales) for parent in parents for k in searched]
        children, child_costs = problem.descend(np.vstack([*varied, parents]), DESCENT_STEPS)
        guesses = np.vstack([guesses, children])
        costs = np.append(costs, child_costs)
        stale = 0 if costs.min() < WORTH_A_ROUND * lowest else stale + 1
        if stale >= min(PATIENCE, len(searched)):
            break
    return guesses[np.argsort(costs, kind="stable")[:KEPT]]


def _best(problem: Problem, guesses: Array, count: int) -> Array:
    blocks = np.array_split(guesses, len(guesses) // GUESSES_AT_ONCE + 1)
    costs = np.concatenate([problem.projected(block)[1] for block in blocks])
    return guesses[np.argsort(costs, kind="stable")[:count]]


def _distinct(guesses: Array, costs: Array) -> Array:
    """The best few that are not the same minimum over again."""
    _, places = np.unique(np.log(costs + 1e-300).round(3), return_index=True)
    return guesses[places[:PARENTS]]


def _varied(problem: Problem, parent: Array, k: int, scales: Scales) -> Array:
    values = scales.draw(k, GUESSES_BY_PARAMETER)
    if problem.formula.angles:
        values = np.append(values, scales.frequencies)
    children = np.tile(parent, (len(values), 1))
    children[:, k] = values
    # Some descend whatever their cost, since a good basin may be entered from high up.
    half = CHILDREN_BY_PARAMETER // 2
    return np.vstack([_best(problem, children, half), children[:half]])


class Scales:
    """The sizes that a parameter might have, given the data."""

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem = problem
        self.rng = rng
        x, y = problem.samples.x, problem.samples.y
        self.x = x
        spans = np.ptp(x, axis=0)
        self.spans = np.where(spans > 0, spans, 1.0)
        self.sizes = np.maximum(abs(x).max(axis=0), self.spans)
        self.y_size = abs(y).max() or 1.0
        # A fit is good only within a fraction of a cycle of the right frequency, so all are tried.
        cycles = np.arange(1, 3 * min(len(x) / 2, MOST_CYCLES)) / 3
        per_unit = np.outer(cycles, 1 / self.spans[:3]).ravel()
        self.frequencies = np.concatenate([per_unit, 2 * np.pi * per_unit, 1 / per_unit])

    def draw(self, k: int, count: int) -> Array:
        rng = self.rng
        column = rng.integers(self.x.shape[1], size=count)
        span = self.spans[column]
        size = self.sizes[column]
        place = self.x[rng.integers(len(self.x), size=count), column]
        decades = rng.normal(0, 0.8, count)  # Mostly within a factor of ten of the data's scale.
        sign = rng.choice([1, -1], count, p=[0.75, 0.25])  # Formulas tend to be written with positive ones.
        factor = 10**decades * sign
        power = rng.choice([-3, -2, -1, 2], count)
        length = 0.2 * span * factor
        magnitude = size * factor * 10 ** rng.choice([0, 1.5], count)
        rate = 3 / span * factor
        coefficient = size**power * factor  # Of a power of x.
        height = self.y_size * factor
        # The commoner kinds are listed twice, and so drawn twice as often.
        kinds = [place, place, length, length, magnitude, rate, rate, coefficient, height, factor, factor]
        values = np.choose(rng.integers(len(kinds), size=count), kinds)
        return self._within_bounds(values, self.problem.low[k], self.problem.high[k])

    def _within_bounds(self, values: Array, low: float, high: float) -> Array:
        if np.isfinite(high - low):
            others = self.rng.uniform(low, high, len(values))
        else:
            others = low + abs(values) if np.isfinite(low) else high - abs(values)
        return np.where((low <= values) & (values <= high), values, others)
