"""Q(s, a) = c(s) · ψ(a), where c is linear in a basis φ of the state, or is a perceptron.

With discrete actions ψ is one-hot, so c(s) is simply the list of each action's value.
"""

import math
from typing import Any

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.control.spaces import columns_of
from seqrl_cli.control.task import Task
from seqrl_cli.control.view import View
from seqrl_cli.least_squares.bases import Domain, make_basis
from seqrl_cli.least_squares.bases.basis import Features
from seqrl_cli.least_squares.design import Design
from seqrl_cli.networks.perceptron import Perceptron, scales_of
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.trainers.fitted_q.action_degree import degree_for_rewards
from seqrl_cli.trainers.fitted_q.actions import make_actions
from seqrl_cli.trainers.fitted_q.settings import FittedQSettings
from seqrl_cli.trainers.fitted_q.transitions import Transitions

KEPT_STATES = 5000  # Enough to scale a network, fit an explicit policy and draw figures.


def frame_for(samples: Transitions, task: Task, gamma: float) -> State:
    """The frame: the task, ranges and scale that a Q-function is built on. Samples fill in missing bounds."""
    low, high = task.columns.bounds(np.concatenate([samples.states, samples.next_states]))
    stride = math.ceil(len(samples) / KEPT_STATES)
    # The usual reward, earned over the discount's horizon, or over 100 steps if that is longer.
    usual_value = float(abs(samples.rewards).mean() / max(1 - gamma, 0.01))
    frame: State = {
        "task": task.state(),
        "domain": {"low": low, "high": high},
        "states": samples.states[::stride].copy(),
        "value_scale": usual_value or 1.0,
    }
    if not task.choices:
        low, high = columns_of(task.action_space).bounds(samples.actions, slack=np.inf)
        frame["usual_actions"] = {"low": low, "high": high}
        frame["action_degree"] = degree_for_rewards(samples, Domain(low, high))
    return frame


class QFunction:
    def __init__(self, settings: FittedQSettings, frame: State) -> None:
        model = settings.model
        self.frame = frame
        self.task = Task.from_state(frame["task"])
        self.actions = make_actions(self.task, frame, model.action_degree)
        self.perceptron: Perceptron | None = None
        if model.kind == "mlp":
            scales = scales_of(frame["states"], np.zeros((1, self.actions.size))) | frame["domain"]
            scales["y_std"] *= frame["value_scale"]
            self.perceptron = Perceptron(model, scales, settings.seed, settings.train.batch_size)
            self.weights: Any = self.perceptron.network.weights
        else:
            self.basis = make_basis(model, Domain(**frame["domain"]), settings.seed)
            self.weights = np.zeros((self.basis.size, self.actions.size))  # (state terms, action terms)
        self.value_weights: Array | None = None
        """LSTD's estimate of V, for the policy that gathered the samples."""

    def coefficients(self, states: Array) -> Array:
        """c(s): (rows, action terms)."""
        if self.perceptron:
            return self.perceptron.predict(states)
        if len(states) == 1:  # A step of play, too small to be worth a Design's blocks.
            return self.basis(states) @ self.weights
        return Design(self.basis, states).times(self.weights)

    def best(self, states: Array) -> tuple[Array, Array]:
        """The greedy action in each state, and its value."""
        return self.actions.best(self.coefficients(states))

    def greedy_actions(self, states: Array) -> Array:
        actions, _ = self.best(states)
        return actions

    def values(self, states: Array) -> Array:
        if self.value_weights is None:
            _, values = self.best(states)
            return values
        return Design(self.basis, states).times(self.value_weights)[:, 0]

    def greedy(self, view: View) -> Any:
        c = self.coefficients(view.observation[None])
        if view.choices:
            return view.best_of(c[0])
        actions, _ = self.actions.best(c)  # (1, action size)
        return view.allowed(actions[0])

    def state(self) -> State:
        return {"frame": self.frame, "weights": self.weights, "value_weights": self.value_weights}

    @classmethod
    def from_state(cls, settings: FittedQSettings, state: State) -> QFunction:
        q = cls(settings, state["frame"])
        q.weights[:] = state["weights"]
        q.value_weights = state["value_weights"]
        return q


class StateActionBasis(Features):
    """Every product of a function of the state with one of the action, on rows of [s, a]."""

    def __init__(self, q: QFunction, settings: FittedQSettings) -> None:
        model = settings.model
        self.states = q.basis
        self.actions = q.actions
        self.inputs = len(q.frame["domain"]["low"])
        used = np.ones(q.weights.shape, bool)
        if model.kind in ("polynomial", "chebyshev") and model.product == "total":
            # One polynomial in s and a together, whose total degree is limited.
            degrees = self.states.choices[-self.states.size :].sum(axis=1)  # type: ignore[attr-defined]
            highest = max(degrees.max(), self.actions.degrees.max())
            total_degrees = degrees[:, None] + self.actions.degrees  # (state terms, action terms)
            used = total_degrees <= highest
        self.used = np.flatnonzero(used)
        """Where each of these functions' weights goes, in the Q-function's table of them."""
        self.size = len(self.used)
        self.active = self.states.active * self.actions.size
        self.constant = None
        if self.states.constant is not None:
            self.constant = np.outer(self.states.constant, self.actions.constant).ravel()[self.used]

    def __call__(self, x: Array) -> Array:
        phi = self.states(x[:, : self.inputs])  # (rows, state terms)
        psi = self.actions(x[:, self.inputs :])  # (rows, action terms)
        products = phi[:, :, None] * psi[:, None]  # (rows, state terms, action terms)
        return products.reshape(len(x), -1)[:, self.used]  # (rows, weights)
