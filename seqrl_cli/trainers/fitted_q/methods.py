"""One iteration of each method. Each improves a Q-function in place, given the batch.

A method is told the greedy action a' and its value V(s') at every next state.

In the formulae, φ(s) is the basis over states and ψ(a) that over actions. Φ has a row for each
transition's (s, a), and Φ' one for its (s', a'). θ holds the weights, and λP is the ridge penalty.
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
    _, ceiling = value_range(samples, gamma)
    capped = np.minimum(next_values, ceiling)  # (rows,)
    return samples.rewards + gamma * samples.continues * capped


def value_range(samples: Transitions, gamma: float) -> tuple[float, float]:
    """The least and the most that the sampled rewards could add up to."""
    if gamma == 1:
        return -np.inf, np.inf
    # An episode may end, and then earns 0, so the range always includes that.
    worst = min(samples.rewards.min(), 0)
    best = max(samples.rewards.max(), 0)
    return worst / (1 - gamma), best / (1 - gamma)


def fixed_point(equations: NormalEquations, factor: Factor, following: Array) -> Array:
    """Solve LSTD's (ΦᵀΦ + λP - γ ΦᵀΦ') θ = Φᵀr, where `following` is γ ΦᵀΦ'."""
    moments = equations.moments  # Φᵀr: (weights, 1)
    try:
        if factor.ridge:
            matrix = equations.gram + factor.ridge * equations.penalty - following  # (weights, weights)
            return np.linalg.solve(matrix, moments)
        # Terms may depend on each other, so solve for z in θ = root z, where ΦᵀΦ is the identity.
        root = factor.root  # (weights, rank)
        matrix = np.eye(root.shape[1]) - root.T @ following @ root  # (rank, rank)
        return root @ np.linalg.solve(matrix, root.T @ moments)
    except np.linalg.LinAlgError:  # With γ = 1, a policy that never ends has no finite value.
        return np.full_like(moments, np.inf)


class LinearMethods:
    """The samples are fixed, so the basis is evaluated and factored once, and every iteration reuses it.

    A row of Φ holds every product φₖ(s) ψⱼ(a). It is never made: sums go by way of φ and ψ.
    """

    def __init__(self, q: QFunction, samples: Transitions, settings: FittedQSettings) -> None:
        self.q = q
        self.samples = samples
        self.gamma = settings.train.gamma
        self.discounts = self.gamma * samples.continues  # (rows,)
        size = q.weights.size
        needed = 64 * size**2  # Room for eight square matrices, at eight bytes a number.
        require_memory(needed, f"a Q-function of {size:,} weights", "use a smaller basis")

        self.phi = Design(q.basis, samples.states).kept()  # (rows, state terms)
        self.next_phi = Design(q.basis, samples.next_states).kept()  # (rows, state terms)
        self.psi = q.actions(samples.actions)  # (rows, action terms)
        self.basis = StateActionBasis(q, settings)
        self.used = self.basis.used  # Where θ lies in `q.weights`. A polynomial leaves some products out.

        pairs = Design(self.basis, np.hstack([samples.states, samples.actions]))  # Φ: (rows, weights)
        gram = self._products(self.phi, self.psi)  # ΦᵀΦ: (weights, weights)
        moments = self._moments(samples.rewards)  # Φᵀr: (weights, 1)
        ridge = float(settings.model.ridge or 0)
        may_use_qr = not (ridge or self.phi.is_sparse)
        self.equations = NormalEquations(pairs, samples.rewards[:, None], (gram, moments), may_use_qr)
        self.factor = self.equations.factor(ridge)
        self.summed: State = {}
        """LSPI's latest γ ΦᵀΦ', and the γ ψ(a') that went into it."""

    def coefficients(self, at_next_states: bool) -> Array:
        """The c of Q(s, a) = c(s) · ψ(a), at each transition's state or its next one."""
        phi = self.next_phi if at_next_states else self.phi
        return phi.times(self.q.weights)  # (rows, action terms)

    def fqi(self, next_actions: Array, next_values: Array) -> None:
        """Fitted Q-iteration (Ernst et al. 2005): one regression on the Bellman targets."""
        self.regress(bellman_targets(self.samples, next_values, self.gamma))

    def regress(self, targets: Array) -> None:
        """θ = (ΦᵀΦ + λP)⁻¹ Φᵀy."""
        self.q.weights.flat[self.used] = self.factor.solve(self._moments(targets))

    def lspi(self, next_actions: Array, next_values: Array) -> None:
        """Least-squares policy iteration (Lagoudakis and Parr 2003).

        It solves for the greedy policy's Q at once, as the fixed point of its projected Bellman equation.
        """
        next_psi = self.discounts[:, None] * self.q.actions(next_actions)  # γ ψ(a'): (rows, action terms)
        if self._few_actions_changed(next_psi):  # Then it is much less work to correct the previous sum.
            correction = self._products(self.next_phi, next_psi - self.summed["psi"])
            following = self.summed["following"] + correction
        else:
            following = self._products(self.next_phi, next_psi)  # γ ΦᵀΦ': (weights, weights)
        self.summed = {"psi": next_psi, "following": following}
        self.q.weights.flat[self.used] = fixed_point(self.equations, self.factor, following)

    def _few_actions_changed(self, next_psi: Array) -> bool:
        """The work goes by the entries that are not 0, and a one-hot ψ has one in each row."""
        if not self.summed:
            return False
        changed_share = (next_psi != self.summed["psi"]).mean()
        return bool(changed_share < 0.5 / next_psi.shape[1])

    def lstd(self, next_actions: Array, next_values: Array) -> None:
        """V of the policy that gathered the samples, whatever it was; then its Q, by one regression."""
        self.fqi(next_actions, self.logged_values())

    def logged_values(self) -> Array:
        """Fit that V, and give it at each next state."""
        equations = NormalEquations(self.phi, self.samples.rewards[:, None])
        factor = equations.factor(self.factor.ridge)
        ones = np.ones_like(self.psi[:, :1])  # V takes no action, so its ψ is 1.
        following = self.phi.cross_products(self.next_phi, self.discounts[:, None], ones)
        self.q.value_weights = fixed_point(equations, factor, following)  # (state terms, 1)
        return self.next_phi.times(self.q.value_weights)[:, 0]  # (rows,)

    def _moments(self, y: Array) -> Array:
        """Φᵀy."""
        table = self.phi.transposed_times(self.psi * y[:, None])  # (state terms, action terms)
        return table.reshape(-1, 1)[self.used]  # (weights, 1)

    def _products(self, other_phi: Design, other_psi: Array) -> Array:
        """ΦᵀΦ', where Φ' is made of this other φ and ψ."""
        every_pair = self.phi.cross_products(other_phi, self.psi, other_psi)
        return every_pair.take(self.used, axis=0).take(self.used, axis=1)  # (weights, weights)

    def state(self) -> State:
        return self.summed

    def restore(self, state: State) -> None:
        self.summed = state


class NeuralMethods:
    """Neural fitted Q-iteration (Riedmiller 2005): the regression is some steps of gradient descent."""

    def __init__(self, q: QFunction, samples: Transitions, settings: FittedQSettings) -> None:
        self.q = q
        self.samples = samples
        self.settings = settings
        self.optimiser = Optimiser(settings.train.optimizer, q.weights, settings.train.clip)
        self.psi = q.actions(samples.actions).astype(np.float32)  # (rows, action terms)

    def coefficients(self, at_next_states: bool) -> Array:
        return self.q.coefficients(self.samples.next_states if at_next_states else self.samples.states)

    def fqi(self, next_actions: Array, next_values: Array) -> None:
        train = self.settings.train
        states = self.samples.states
        perceptron = self.q.perceptron
        assert perceptron
        # The network learns values in units of their usual size.
        targets = bellman_targets(self.samples, next_values, train.gamma) / self.q.frame["value_scale"]
        rng = stream(self.settings.seed, "batches", len(states), self.optimiser.updates)
        for _ in range(train.updates):
            rows = rng.integers(len(states), size=train.batch_size)
            inputs = perceptron.inputs(states[rows])  # (batch, inputs)
            psi = self.psi[rows]  # (batch, action terms)
            c = perceptron.network.forward(inputs)  # (batch, action terms)
            predicted = (c * psi).sum(axis=1)  # Q(s, a): (batch,)
            errors = predicted - targets[rows].astype(np.float32)  # (batch,)
            by_c = psi * errors[:, None] / len(rows)  # The gradient of the mean of ½ error².
            gradient = perceptron.network.backward(inputs, by_c)
            self.optimiser.step(gradient, train.lr)

    def state(self) -> State:
        return self.optimiser.state()

    def restore(self, state: State) -> None:
        self.optimiser.restore(state)
