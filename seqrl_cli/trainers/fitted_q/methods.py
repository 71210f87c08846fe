"""One iteration of each method. Each improves a Q-function in place, given the batch.

A method is told the greedy action and its value at every next state, and returns Q(s, a) as it was.
"""

import numpy as np

from seqrl_cli.approximators.bases import Matrix
from seqrl_cli.approximators.design import Design, add_cross_products
from seqrl_cli.approximators.factoring import Factor, NormalEquations
from seqrl_cli.approximators.optimiser import Optimiser
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.numerics.machine import require_memory
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.trainers.fitted_q.actions import DiscreteActions
from seqrl_cli.trainers.fitted_q.q_function import QFunction, StateActionBasis
from seqrl_cli.trainers.fitted_q.settings import FittedQSettings
from seqrl_cli.trainers.fitted_q.transitions import Transitions


def bellman_targets(samples: Transitions, next_values: Array, gamma: float) -> Array:
    """y = r + γ V(s'), with nothing after termination.

    A max over noisy values drifts upwards, so V is held to what the best reward could add up to.
    """
    ceiling = max(samples.rewards.max(), 0) / (1 - gamma) if gamma < 1 else np.inf
    return samples.rewards + gamma * samples.continues * np.minimum(next_values, ceiling)


def fixed_point(factor: Factor, following: Array, moments: Array) -> Array:
    """Solve LSTD's (ΦᵀΦ - γ ΦᵀΦ') θ = Φᵀr, given γ ΦᵀΦ' and Φᵀr, where ΦᵀΦ is factored already."""
    root = factor.root
    system = np.eye(root.shape[1]) - root.T @ following @ root
    try:
        return root @ np.linalg.solve(system, root.T @ moments)
    except np.linalg.LinAlgError:  # With γ = 1, a policy that never ends has no finite value.
        return np.full_like(moments, np.inf)


class LinearMethods:
    """The samples are fixed, so the basis is evaluated and factored once, and every iteration reuses it."""

    def __init__(self, q: QFunction, samples: Transitions, settings: FittedQSettings) -> None:
        self.q, self.samples, self.settings, self.gamma = q, samples, settings, settings.train.gamma
        self.basis = StateActionBasis(q, settings)
        require_memory(
            64 * self.basis.size**2, f"a Q-function of {self.basis.size:,} weights", "use a smaller basis"
        )
        pairs = Design(self.basis, np.hstack([samples.states, samples.actions]))
        self.equations = NormalEquations(pairs, samples.rewards[:, None])
        self.factor = self.equations.factor(float(settings.model.ridge or 0))
        self.here, self.there = (Design(q.basis, x).kept() for x in (samples.states, samples.next_states))
        self.psi = q.actions(samples.actions)

    def next_coefficients(self) -> Array:
        return self.there.times(self.q.weights)

    def fqi(self, next_actions: Array, next_values: Array) -> Array:
        """Regress on the Bellman targets. Solving for the change in θ also corrects its rounding."""
        weights, used = self.q.weights, self.basis.used
        targets = bellman_targets(self.samples, next_values, self.gamma)
        moments = np.zeros_like(weights)
        before = np.empty_like(targets)
        for rows, phi in self.here.blocks():
            before[rows] = np.einsum("ij,ij->i", phi @ weights, self.psi[rows])
            moments += phi.T @ (self.psi[rows] * (targets[rows] - before[rows])[:, None])
        slope = moments.flat[used] - self.equations.ridge_slope(self.factor, weights.flat[used])
        weights.flat[used] += self.factor.solve(slope)
        return before

    def lspi(self, next_actions: Array, next_values: Array) -> Array:
        """LSTD-Q: the Q of the greedy policy, as the fixed point of its projected Bellman equation."""
        weights, used = self.q.weights, self.basis.used
        before, following = np.empty_like(next_values), np.zeros((weights.size,) * 2)
        for (rows, phi), (_, next_phi) in zip(self.here.blocks(), self.there.blocks(), strict=True):
            before[rows] = np.einsum("ij,ij->i", phi @ weights, self.psi[rows])
            self._add_following_pairs(following, phi, next_phi, next_actions[rows], rows)
        weights.flat[used] = fixed_point(self.factor, following[used][:, used], self.equations.moments)
        return before

    def lstd(self, next_actions: Array, next_values: Array) -> Array:
        """V of the policy that gathered the samples, whatever it was; then its Q, by one regression."""
        equations = NormalEquations(self.here, self.samples.rewards[:, None])
        following = np.zeros_like(equations.gram)
        for (rows, phi), (_, next_phi) in zip(self.here.blocks(), self.there.blocks(), strict=True):
            self._add_following(following, phi, next_phi, rows)
        self.q.value_weights = fixed_point(equations.factor(self.factor.ridge), following, equations.moments)
        return self.fqi(next_actions, self.there.times(self.q.value_weights)[:, 0])

    def _add_following(self, total: Array, phi: Matrix, next_phi: Matrix, rows: slice) -> None:
        add_cross_products(total, phi, next_phi, self.gamma * self.samples.continues[rows, None])

    def _add_following_pairs(
        self, total: Array, phi: Matrix, next_phi: Matrix, next_actions: Array, rows: slice
    ) -> None:
        """The same for states with actions. A discrete action's row touches only its own block."""
        if not (isinstance(phi, np.ndarray) and isinstance(self.q.actions, DiscreteActions)):
            pair = self.basis.combine(phi, self.samples.actions[rows])
            self._add_following(total, pair, self.basis.combine(next_phi, next_actions), rows)
            return
        count = self.q.actions.size
        blocks = np.where(
            self.samples.continues[rows], (self.samples.actions[rows] * count + next_actions)[:, 0], -1
        )
        for block in np.unique(blocks[blocks >= 0]):
            chosen, (a, b) = np.flatnonzero(blocks == block), divmod(int(block), count)
            total[a::count, b::count] += self.gamma * (phi[chosen].T @ next_phi[chosen])


class NeuralMethods:
    """Neural fitted Q-iteration (Riedmiller 2005): the regression is some steps of gradient descent."""

    def __init__(self, q: QFunction, samples: Transitions, settings: FittedQSettings) -> None:
        self.q, self.samples, self.settings = q, samples, settings
        self.optimiser = Optimiser(settings.train.optimizer, q.weights, settings.train.clip)
        self.psi = q.actions(samples.actions).astype(np.float32)

    def next_coefficients(self) -> Array:
        return self.q.coefficients(self.samples.next_states)

    def fqi(self, next_actions: Array, next_values: Array) -> Array:
        train, perceptron, states = self.settings.train, self.q.perceptron, self.samples.states
        assert perceptron
        before = np.einsum("ij,ij->i", self.q.coefficients(states), self.psi)
        targets = bellman_targets(self.samples, next_values, train.gamma) / self.q.frame["value_scale"]
        rng = stream(self.settings.seed, "batches", len(states), self.optimiser.updates)
        for _ in range(train.updates):
            rows = rng.integers(len(states), size=train.batch_size)
            inputs, psi = perceptron.inputs(states[rows]), self.psi[rows]
            errors = (perceptron.network.forward(inputs) * psi).sum(axis=1) - targets[rows].astype(np.float32)
            self.optimiser.step(
                perceptron.network.backward(inputs, psi * errors[:, None] / len(rows)), train.lr
            )
        return before
