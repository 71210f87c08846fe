"""How Q depends on the action: Q(s, a) = Σⱼ cⱼ(s) ψⱼ(a). Given c, this finds the best action."""

import itertools
from typing import Literal

import numpy as np

from seqrl_cli.contract import InputError, State
from seqrl_cli.control.spaces import columns_of
from seqrl_cli.control.task import Task
from seqrl_cli.least_squares.bases import Domain
from seqrl_cli.least_squares.bases.basis import exponents
from seqrl_cli.least_squares.design import row_blocks
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.numerics.arrays import Array

USUAL_GRID = 500  # Points to try in every state, when there is no formula for the best action.
MAX_GRID = 20_000  # Three points along each of nine axes just fit.
REFINEMENTS = 8  # Sizes of move, from a half of the grid's spacing down to 1/256.


def q_values(c: Array, psi: Array) -> Array:
    """Q(s, a) = c(s) · ψ(a) in each row. Both are (rows, action terms)."""
    return np.einsum("ij,ij->i", c, psi)  # (rows,)


class DiscreteActions:
    """ψ is one-hot, so each action has a block of weights, and c holds the Q-values themselves."""

    def __init__(self, count: int) -> None:
        self.size = count
        self.constant = np.ones(count)  # The c that makes Q = 1.
        self.degrees = np.zeros(count)

    def __call__(self, actions: Array) -> Array:
        return (actions == np.arange(self.size)).astype(float)

    def best(self, c: Array) -> tuple[Array, Array]:
        """The best actions, and their values."""
        places = c.argmax(axis=1)  # (rows,)
        row_starts = np.arange(0, c.size, self.size)  # One flat index is faster than a row and a column.
        return places[:, None], c.take(row_starts + places)


class ContinuousActions:
    """ψ holds the powers of u, the action mapped so that its usual range is ±1."""

    def __init__(self, usual: Domain, low: Array, high: Array, degree: int, are_whole: bool = False) -> None:
        count = len(low)
        if 3**count > MAX_GRID:
            raise InputError(f"fitted-q maximises over up to 9 continuous actions, not {count}")
        self.are_whole = are_whole
        self.centre = usual.centre
        self.scale = usual.scale
        self.low = (low - self.centre) * self.scale  # The bounds of u.
        self.high = (high - self.centre) * self.scale

        self.degree = degree
        self.powers = exponents(Architecture(kind="chebyshev", degree=degree), count)  # (terms, action size)
        self.size = len(self.powers)
        self.degrees = self.powers.sum(axis=1)  # (terms,)
        self.constant = np.eye(1, self.size)[0]  # The c that makes Q = 1.

        wanted = 4 * degree + 1  # Along each axis, a few points for each turn that Q can make.
        affordable = int(USUAL_GRID ** (1 / count))
        self.points = max(3, min(wanted, affordable))
        axis = np.linspace(-1, 1, self.points)
        self.grid = np.array(list(itertools.product(axis, repeat=count)))  # (grid points, action size)
        self.on_grid = self._monomials(self.grid).T  # (terms, grid points)

    def __call__(self, actions: Array) -> Array:
        return self._monomials((actions - self.centre) * self.scale)

    def best(self, c: Array) -> tuple[Array, Array]:
        """The best actions, and their values: by formula for a quadratic, and otherwise by search."""
        if self.degree == 2:
            u, solved = self._peak(c)
        else:
            u = np.zeros((len(c), len(self.low)))  # (rows, action size)
            solved = np.zeros(len(c), bool)
        unsolved = np.flatnonzero(~solved)
        for block in row_blocks(len(unsolved), len(self.grid)):
            rows = unsolved[block]
            u[rows] = self._search(c[rows])
        actions = self.centre + u / self.scale  # (rows, action size)
        if self.are_whole:
            actions = actions.round()
            u = (actions - self.centre) * self.scale
        return actions, self._values(c, u)

    def _peak(self, c: Array) -> tuple[Array, Array]:
        """Q = c₀ + gᵀu + ½ uᵀHu peaks at -H⁻¹g. Also, whether that is the allowed maximum."""
        count = len(self.low)
        if count == 1:
            return self._best_of_parabola(c), np.ones(len(c), bool)
        slope = c[:, 1 : 1 + count]  # g: (rows, action size)
        hessian: Array = np.zeros((len(c), count, count))  # H: (rows, action size, action size)
        hessian[:, *np.triu_indices(count)] = c[:, 1 + count :]
        hessian += hessian.mT.copy()  # This also doubles the diagonal, as the ½ requires.
        largest_curvature = np.linalg.eigvalsh(hessian)[:, -1]  # (rows,)
        concave = largest_curvature < 0
        hessian[~concave] = -np.eye(count)  # These rows have no peak, and must not make the solver fail.
        peak = -np.linalg.solve(hessian, slope[..., None])[..., 0].astype(float)  # (rows, action size)
        allowed = ((peak >= self.low) & (peak <= self.high)).all(axis=1)
        return peak, concave & allowed

    def _best_of_parabola(self, c: Array) -> Array:
        """Q = c₀ + c₁u + c₂u² is best at its peak, brought within bounds; or with none, at an end."""
        slope = c[:, 1:2]  # (rows, 1)
        curvature = 2 * c[:, 2:]  # (rows, 1)
        concave = curvature < 0
        peak = -slope / np.where(concave, curvature, 1)
        higher_end = np.where(slope > 0, 1.0, -1.0)
        return np.where(concave, np.clip(peak, self.low, self.high), higher_end)

    def _search(self, c: Array) -> Array:
        """The best point of a grid; then ever smaller moves along each axis, kept if they help."""
        grid_values = c @ self.on_grid  # (rows, grid points)
        u = self.grid[grid_values.argmax(axis=1)]  # (rows, action size)
        values = self._values(c, u)  # (rows,)
        moves = np.eye(len(self.low)) / (self.points - 1)  # Half the grid's spacing, along each axis.
        for halving in range(REFINEMENTS):
            for move in [*moves, *-moves]:
                moved = np.clip(u + move / 2**halving, self.low, self.high)
                tried = self._values(c, moved)
                is_better = tried > values
                u = np.where(is_better[:, None], moved, u)
                values = np.maximum(tried, values)
        return u

    def _values(self, c: Array, u: Array) -> Array:
        return q_values(c, self._monomials(u))

    def _monomials(self, u: Array) -> Array:
        psi = np.ones((len(u), self.size))  # (rows, terms)
        for column, powers in zip(u.T, self.powers.T, strict=True):
            every_power = np.vander(column, self.degree + 1, increasing=True)  # 1, u, u², …
            psi *= every_power[:, powers]
        return psi


Actions = DiscreteActions | ContinuousActions


def make_actions(task: Task, frame: State, degree: int | Literal["auto"]) -> Actions:
    if task.choices:
        return DiscreteActions(len(task.choices))
    usual = Domain(**frame["usual_actions"])
    allowed = columns_of(task.action_space)
    chosen = frame["action_degree"] if degree == "auto" else degree
    are_whole = not np.issubdtype(task.action_space.dtype, np.floating)
    return ContinuousActions(usual, allowed.low, allowed.high, chosen, are_whole)
