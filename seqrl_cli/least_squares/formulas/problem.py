"""A formula beside its data, evaluated for many guesses at its parameters at once.

Parameters that enter linearly have a closed form, given the others. So only the others are searched
(variable projection; Golub and Pereyra 1973).
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seqrl_cli.least_squares.formulas.expressions import Expression
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Array, Mask

FIRST_DAMPING = 1e-2
LEAST_DAMPING = 1e-14  # It only keeps the equations solvable.
SLIGHT_DAMPING = 1e-4  # Below this, a small gain is not just the damping's doing.
MOST_DAMPING = 1e7  # A guess that needs more is stuck.
SETTLED = 1e-9  # A step that lowers the cost by a smaller share ends a descent.


@dataclass(frozen=True)
class Formula:
    expression: Expression
    inputs: list[str]

    @cached_property
    def parameters(self) -> list[str]:
        return [name for name in self.expression.names() if name not in self.inputs]

    @cached_property
    def is_linear(self) -> Mask:
        """As many parameters as can be solved for together. In a*b*x, only one can."""
        linear: list[str] = []
        for name in self.parameters:
            if self.expression.degree([*linear, name]) == 1:
                linear.append(name)
        return np.isin(self.parameters, linear)

    @cached_property
    def angles(self) -> list[Formula]:
        """Those that depend on a parameter."""
        return [
            replace(self, expression=angle)
            for angle in self.expression.angles()
            if angle.degree(self.parameters)
        ]

    @cached_property
    def is_phase(self) -> Mask:
        """Parameters that are only ever added to an angle, so that a whole turn changes nothing."""
        added = [addend.symbol for angle in self.angles for addend in angle.expression.addends()]
        return np.array([added.count(name) == self.expression.count(name) for name in self.parameters])

    def turning(self, x: Array, guesses: Array) -> Array:
        """For each guess, how far its fastest angle turns over the rows."""
        turns = np.zeros(len(guesses))
        for angle in self.angles:
            places = [self.parameters.index(name) for name in angle.parameters]
            radians, _ = angle.evaluate(x, guesses[:, places])  # (guesses, rows)
            turns = np.fmax(turns, np.ptp(radians, axis=1))
        return turns

    def evaluate(self, x: Array, guesses: Array, wanted: Mask | bool = False) -> tuple[Array, Array]:
        """For (guesses, parameters): values as (guesses, rows), and slopes as (guesses, wanted, rows)."""
        values = dict(zip(self.inputs, x.T, strict=True))
        values |= dict(zip(self.parameters, guesses.T[..., None], strict=True))
        names = np.array(self.parameters)[np.broadcast_to(wanted, len(self.parameters))].tolist()
        with np.errstate(all="ignore"):
            value, by_name = self.expression.evaluate(values, names)
        slopes = np.empty((len(guesses), len(names), len(x)))
        for k, name in enumerate(names):
            slopes[:, k] = by_name[name]
        return np.broadcast_to(value, (len(guesses), len(x))), slopes


@dataclass(frozen=True)
class Problem:
    formula: Formula
    samples: Samples
    low: Array
    high: Array
    """Each parameter's bounds."""
    most_turning: float = np.inf
    """A wave that turns further is too fast for these rows to show. It would only mimic a slower one."""

    @cached_property
    def root_weights(self) -> Array:
        return np.sqrt(self.samples.weights_or_ones())

    def thinned(self, most_rows: int, rng: np.random.Generator) -> Problem:
        if len(self.samples) <= most_rows:
            return self
        rows = rng.permutation(len(self.samples))[:most_rows]
        return replace(self, samples=self.samples[rows])

    def linearised(self, guesses: Array, wanted: Mask | bool = True) -> tuple[Array, Array]:
        """The weighted residuals as (guesses, rows), and the formula's weighted slopes."""
        values, slopes = self.formula.evaluate(self.samples.x, guesses, wanted)
        with np.errstate(all="ignore"):
            return (self.samples.y[:, 0] - values) * self.root_weights, slopes * self.root_weights

    def projected(self, guesses: Array) -> tuple[Array, Array]:
        """The guesses with their best linear parameters; and their sums of squares, infinite if undefined."""
        is_linear = self.formula.is_linear
        guesses = np.where(is_linear, 0, guesses.clip(self.low, self.high))
        wraps = self.formula.is_phase & np.isinf(self.low) & np.isinf(self.high)
        with np.errstate(all="ignore"):
            guesses = np.where(wraps, (guesses + np.pi) % (2 * np.pi) - np.pi, guesses)
            is_too_fast = self.formula.turning(self.samples.x, guesses) > self.most_turning
        residuals, slopes = self.linearised(guesses, is_linear)
        with np.errstate(all="ignore"):
            if is_linear.any():
                solved = _damped_steps(slopes, residuals, LEAST_DAMPING)
                solved = solved.clip(self.low[is_linear], self.high[is_linear])
                guesses[:, is_linear] = solved
                residuals = residuals - np.einsum("gk,gkr->gr", solved, slopes)
            costs = np.einsum("gr,gr->g", residuals, residuals)
        return guesses, np.where(np.isfinite(costs) & ~is_too_fast, costs, np.inf)

    def descend(self, guesses: Array, most_steps: int) -> tuple[Array, Array]:
        """Levenberg and Marquardt's method: Gauss-Newton steps, damped for as long as they fail."""
        guesses, costs = self.projected(guesses)
        damping = np.full(len(guesses), FIRST_DAMPING)
        moving = np.flatnonzero(np.isfinite(costs))
        for _ in range(most_steps):
            if not moving.size:
                break
            residuals, slopes = self.linearised(guesses[moving])
            by_parameter = damping[moving, None] * ~self.formula.is_linear + LEAST_DAMPING
            steps = _damped_steps(slopes, residuals, by_parameter)  # (moving, parameters)
            trials, trial_costs = self.projected(guesses[moving] + steps)
            gains = 1 - trial_costs / (costs[moving] + 1e-300)
            is_better = trial_costs < costs[moving]
            guesses[moving[is_better]] = trials[is_better]
            costs[moving[is_better]] = trial_costs[is_better]
            damping[moving] *= np.where(is_better, 0.2, 6.0)  # Bolder after a success, warier after a miss.
            has_settled = is_better & (gains < SETTLED) & (damping[moving] < SLIGHT_DAMPING)
            moving = moving[~has_settled & (damping[moving] < MOST_DAMPING)]
        return guesses, costs


def _damped_steps(slopes: Array, residuals: Array, damping: Array | float) -> Array:
    """Solve (JᵀJ + damping) step = Jᵀr for each guess, with J's columns scaled to length 1."""
    with np.errstate(all="ignore"):
        lengths = np.sqrt(np.einsum("gkr,gkr->gk", slopes, slopes))  # (guesses, parameters)
        is_usable = np.isfinite(lengths) & (lengths > 0)
        lengths = np.where(is_usable, lengths, 1)
        scaled = np.where(is_usable[..., None], slopes / lengths[..., None], 0)
        gram = scaled @ scaled.mT  # (guesses, parameters, parameters)
        gram += np.eye(gram.shape[1]) * np.broadcast_to(damping, lengths.shape)[:, None]
        moments = np.nan_to_num(scaled @ residuals[..., None], posinf=0, neginf=0)
        return np.linalg.solve(gram, moments)[..., 0] / lengths
