"""How Q depends on the action: Q(s, a) = Σⱼ cⱼ(s) ψⱼ(a). Given c, this finds the best action."""

import itertools

import numpy as np

from seqrl_cli.contract import InputError, State
from seqrl_cli.control.spaces import columns_of
from seqrl_cli.control.task import Task
from seqrl_cli.least_squares.bases import Domain
from seqrl_cli.least_squares.bases.basis import exponents
from seqrl_cli.least_squares.design import row_blocks
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.numerics.arrays import Array

MAX_GRID, REFINEMENTS = 20_000, 8


class DiscreteActions:
    """ψ is one-hot, so each action has a block of weights, and c holds the Q-values themselves."""

    def __init__(self, count: int) -> None:
        self.size, self.constant, self.degrees = count, np.ones(count), np.zeros(count)

    def __call__(self, actions: Array) -> Array:
        return (actions == np.arange(self.size)).astype(float)

    def best(self, c: Array) -> tuple[Array, Array]:
        """The best actions, and their values."""
        places = c.argmax(axis=1)
        return places[:, None], c.take(places + np.arange(0, c.size, self.size))


class ContinuousActions:
    """ψ holds the powers of u, the action mapped so that its usual range is ±1."""

    def __init__(self, usual: Domain, low: Array, high: Array, degree: int) -> None:
        self.centre, self.scale, self.degree, count = usual.centre, usual.scale, degree, len(low)
        if 3**count > MAX_GRID:
            raise InputError(f"fitted-q maximises over up to 9 continuous actions, not {count}")
        self.low, self.high = (low - self.centre) * self.scale, (high - self.centre) * self.scale
        self.powers = exponents(Architecture(kind="chebyshev", degree=degree), count)
        self.size, self.degrees = len(self.powers), self.powers.sum(axis=1)
        self.constant = np.eye(1, self.size)[0]
        self.points = max(3, min(4 * degree + 1, int(500 ** (1 / count))))
        self.grid = np.array(list(itertools.product(np.linspace(-1, 1, self.points), repeat=count)))
        self.on_grid = self._monomials(self.grid).T

    def __call__(self, actions: Array) -> Array:
        return self._monomials((actions - self.centre) * self.scale)

    def best(self, c: Array) -> tuple[Array, Array]:
        u, solved = (
            self._peak(c) if self.degree == 2 else (np.zeros((len(c), len(self.low))), np.zeros(len(c), bool))
        )
        rest = np.flatnonzero(~solved)
        for rows in row_blocks(len(rest), len(self.grid)):
            u[rest[rows]] = self._search(c[rest[rows]])
        return self.centre + u / self.scale, self._values(c, u)

    def _peak(self, c: Array) -> tuple[Array, Array]:
        """Q = c₀ + gᵀu + ½ uᵀHu peaks at -H⁻¹g. Also, whether that is the allowed maximum."""
        count = len(self.low)
        slope = c[:, 1 : 1 + count]
        hessian: Array = np.zeros((len(c), count, count))
        if count == 1:  # With one action, the best is the peak brought within bounds, or else an end.
            concave = c[:, 2:] < 0
            peak = np.clip(-slope / np.where(concave, 2 * c[:, 2:], 1), self.low, self.high)
            return np.where(concave, peak, np.where(slope > 0, 1.0, -1.0)), np.ones(len(c), bool)
        hessian[:, *np.triu_indices(count)] = c[:, 1 + count :]
        hessian += hessian.mT.copy()
        concave = np.linalg.eigvalsh(hessian)[:, -1] < 0
        hessian[~concave] = -np.eye(count)
        peak = -np.linalg.solve(hessian, slope[..., None])[..., 0].astype(float)
        return peak, concave & ((peak >= self.low) & (peak <= self.high)).all(axis=1)

    def _search(self, c: Array) -> Array:
        """The best point of a grid; then ever smaller moves along each axis, kept if they help."""
        u = self.grid[(c @ self.on_grid).argmax(axis=1)]
        values, moves = self._values(c, u), np.eye(len(self.low)) / (self.points - 1)
        for halving in range(REFINEMENTS):
            for move in [*moves, *-moves]:
                moved = np.clip(u + move / 2**halving, self.low, self.high)
                tried = self._values(c, moved)
                u, values = np.where((tried > values)[:, None], moved, u), np.maximum(tried, values)
        return u

    def _values(self, c: Array, u: Array) -> Array:
        return np.einsum("ij,ij->i", c, self._monomials(u))

    def _monomials(self, u: Array) -> Array:
        psi = np.ones((len(u), self.size))
        for column, powers in zip(u.T, self.powers.T, strict=True):
            psi *= np.vander(column, self.degree + 1, increasing=True)[:, powers]
        return psi


Actions = DiscreteActions | ContinuousActions


def make_actions(task: Task, frame: State, degree: int) -> Actions:
    if task.choices:
        return DiscreteActions(len(task.choices))
    allowed = columns_of(task.action_space)
    return ContinuousActions(Domain(**frame["usual_actions"]), allowed.low, allowed.high, degree)
