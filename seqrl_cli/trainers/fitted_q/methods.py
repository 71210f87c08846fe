"""One iteration of each method. Each improves a Q-function in place, given the batch.

A method is told the greedy action and its value at every next state.
"""

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.least_squares.design import Design
from seqrl_cli.least_squares.factoring import Factor, NormalEquations
from seqrl_cli.networks.optimiser import Optimiser
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.numerics.machine import require_memory
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.trainers.fitted_q.q_function import QFunction, StateActionBasis
from seqrl_cli.trainers.fitted_q.settings import FittedQSettings
from seqrl_cli.trainers.fitted_q.transitions import Transitions


def bellman_targets(samples: Transitions, next_values: Array, gamma: float) -> Array:
    """y = r + γ V(s'), with nothing after termination.

    A max over noisy values drifts upwards, so V is held to what the best reward could add up to.
    """
    return samples.rewards + gamma * samples.continues * np.minimum(
        next_values, value_ceiling(samples, gamma)
    )


def value_ceiling(samples: Transitions, gamma: float) -> float:
    return value_range(samples, gamma)[1]


def value_range(samples: Transitions, gamma: float) -> tuple[float, float]:
    """The least and the most that the sampled rewards could add up to."""
    if gamma == 1:
        return -np.inf, np.inf
    worst, best = min(samples.rewards.min(), 0), max(samples.rewards.max(), 0)
    return worst / (1 - gamma), best / (1 - gamma)


def fixed_point(equations: NormalEquations, factor: Factor, following: Array) -> Array:
    """Solve LSTD's (ΦᵀΦ + λP - γ ΦᵀΦ') θ = Φᵀr, given γ ΦᵀΦ'."""
    root, moments = factor.root, equations.moments
    try:
        if factor.ridge:
            return np.linalg.solve(equations.gram + factor.ridge * equations.penalty - following, moments)
        # Terms may depend on each other, so work where ΦᵀΦ is the identity.
        return root @ np.linalg.solve(np.eye(root.shape[1]) - root.T @ following @ root, root.T @ moments)
    except np.linalg.LinAlgError:  # With γ = 1, a policy that never ends has no finite value.
        return np.full_like(moments, np.inf)


class LinearMethods:
    """The samples are fixed, so the basis is evaluated and factored once, and every iteration reuses it.

    A row of Φ holds every product φₖ(s) ψⱼ(a). It is never made: sums go by way of φ and ψ.
    """

    def __init__(self, q: QFunction, samples: Transitions, settings: FittedQSettings) -> None:
        self.q, self.samples, self.gamma = q, samples, settings.train.gamma
        size, ridge = q.weights.size, float(settings.model.ridge or 0)
        require_memory(64 * size**2, f"a Q-function of {size:,} weights", "use a smaller basis")
        self.here, self.there = (Design(q.basis, x).kept() for x in (samples.states, samples.next_states))
        self.psi, basis = q.actions(samples.actions), StateActionBasis(q, settings)
        self.used, self.discounts = basis.used, self.gamma * samples.continues
        pairs = Design(basis, np.hstack([samples.states, samples.actions]))
        products = self._products(self.here, self.psi), self._moments(samples.rewards)
        may_use_qr = not (ridge or self.here.is_sparse)
        self.equations = NormalEquations(pairs, samples.rewards[:, None], products, may_use_qr)
        self.factor = self.equations.factor(ridge)
        self.summed: State = {}
        """LSPI's latest γ ΦᵀΦ', and the γ ψ(a') that went into it."""

    def coefficients(self, at_next_states: bool) -> Array:
        return (self.there if at_next_states else self.here).times(self.q.weights)

    def fqi(self, next_actions: Array, next_values: Array) -> None:
        self.regress(bellman_targets(self.samples, next_values, self.gamma))

    def regress(self, targets: Array) -> None:
        """θ = (ΦᵀΦ + λP)⁻¹ Φᵀy."""
        self.q.weights.flat[self.used] = self.factor.solve(self._moments(targets))

    def lspi(self, next_actions: Array, next_values: Array) -> None:
        """LSTD-Q: the Q of the greedy policy, as the fixed point of its projected Bellman equation."""
        psi = self.discounts[:, None] * self.q.actions(next_actions)
        # Once few actions change, it is much less work to correct the previous sum.
        if self.summed and (psi != self.summed["psi"]).mean() < 0.5 / psi.shape[1]:
            following = self.summed["following"] + self._products(self.there, psi - self.summed["psi"])
        else:
            following = self._products(self.there, psi)
        self.summed = {"psi": psi, "following": following}
        self.q.weights.flat[self.used] = fixed_point(self.equations, self.factor, following)

    def lstd(self, next_actions: Array, next_values: Array) -> None:
        """V of the policy that gathered the samples, whatever it was; then its Q, by one regression."""
        self.fqi(next_actions, self.logged_values())

    def logged_values(self) -> Array:
        """Fit that V, and give it at each next state."""
        equations = NormalEquations(self.here, self.samples.rewards[:, None])
        following = self.here.cross_products(
            self.there, self.discounts[:, None], np.ones_like(self.psi[:, :1])
        )
        self.q.value_weights = fixed_point(equations, equations.factor(self.factor.ridge), following)
        return self.there.times(self.q.value_weights)[:, 0]

    def _moments(self, y: Array) -> Array:
        """Φᵀy."""
        return self.here.transposed_times(self.psi * y[:, None]).reshape(-1, 1)[self.used]

    def _products(self, states: Design, psi: Array) -> Array:
        """ΦᵀΦ', where Φ' is made of these states and this ψ."""
        return self.here.cross_products(states, self.psi, psi).take(self.used, 0).take(self.used, 1)

    def state(self) -> State:
        return self.summed

    def restore(self, state: State) -> None:
        self.summed = state


class NeuralMethods:
    """Neural fitted Q-iteration (Riedmiller 2005): the regression is some steps of gradient descent."""

    def __init__(self, q: QFunction, samples: Transitions, settings: FittedQSettings) -> None:
        self.q, self.samples, self.settings = q, samples, settings
        self.optimiser = Optimiser(settings.train.optimizer, q.weights, settings.train.clip)
        self.psi = q.actions(samples.actions).astype(np.float32)
        self.state, self.restore = self.optimiser.state, self.optimiser.restore

    def coefficients(self, at_next_states: bool) -> Array:
        return self.q.coefficients(self.samples.next_states if at_next_states else self.samples.states)

    def fqi(self, next_actions: Array, next_values: Array) -> None:
        train, perceptron, states = self.settings.train, self.q.perceptron, self.samples.states
        assert perceptron
        targets = bellman_targets(self.samples, next_values, train.gamma) / self.q.frame["value_scale"]
        rng = stream(self.settings.seed, "batches", len(states), self.optimiser.updates)
        for _ in range(train.updates):
            rows = rng.integers(len(states), size=train.batch_size)
            inputs, psi = perceptron.inputs(states[rows]), self.psi[rows]
            errors = (perceptron.network.forward(inputs) * psi).sum(axis=1) - targets[rows].astype(np.float32)
            self.optimiser.step(
                perceptron.network.backward(inputs, psi * errors[:, None] / len(rows)), train.lr
            )
