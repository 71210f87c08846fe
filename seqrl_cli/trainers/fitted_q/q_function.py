"""Q(s, a) = c(s) · ψ(a), where c is linear in a basis of the state, or is a perceptron."""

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
from seqrl_cli.trainers.fitted_q.actions import make_actions
from seqrl_cli.trainers.fitted_q.settings import FittedQSettings
from seqrl_cli.trainers.fitted_q.transitions import Transitions

KEPT_STATES = 5000


def frame_for(samples: Transitions, task: Task, gamma: float) -> State:
    """The ranges that a Q-function is built on. An unbounded one comes from the samples."""
    low, high = task.columns.bounds(np.concatenate([samples.states, samples.next_states]))
    frame: State = {
        "task": task.state(),
        "domain": {"low": low, "high": high},
        "states": samples.states[:: -(-len(samples) // KEPT_STATES)].copy(),
        "value_scale": float(abs(samples.rewards).mean() / max(1 - gamma, 0.01)) or 1.0,
    }
    if not task.choices:
        low, high = columns_of(task.action_space).bounds(samples.actions, slack=np.inf)
        frame["usual_actions"] = {"low": low, "high": high}
    return frame


class QFunction:
    def __init__(self, settings: FittedQSettings, frame: State) -> None:
        model, self.frame = settings.model, frame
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
            self.weights = np.zeros((self.basis.size, self.actions.size))
        self.value_weights: Array | None = None
        """LSTD's estimate of V, for the policy that gathered the samples."""

    def coefficients(self, states: Array) -> Array:
        if self.perceptron:
            return self.perceptron.predict(states)
        return (
            self.basis(states) @ self.weights
            if len(states) == 1
            else Design(self.basis, states).times(self.weights)
        )

    def best(self, states: Array) -> tuple[Array, Array]:
        return self.actions.best(self.coefficients(states))

    def greedy_actions(self, states: Array) -> Array:
        return self.best(states)[0]

    def values(self, states: Array) -> Array:
        if self.value_weights is None:
            return self.best(states)[1]
        return Design(self.basis, states).times(self.value_weights)[:, 0]

    def greedy(self, view: View) -> Any:
        c = self.coefficients(view.observation[None])
        if view.choices:
            return view.best_of(c[0])
        return view.allowed(self.actions.best(c)[0][0])

    def state(self) -> State:
        return {"frame": self.frame, "weights": self.weights, "value_weights": self.value_weights}

    @classmethod
    def from_state(cls, settings: FittedQSettings, state: State) -> "QFunction":
        q = cls(settings, state["frame"])
        q.weights[:], q.value_weights = state["weights"], state["value_weights"]
        return q


class StateActionBasis(Features):
    """Every product of a function of the state with one of the action, on rows of [s, a]."""

    def __init__(self, q: QFunction, settings: FittedQSettings) -> None:
        self.states, self.actions, model = q.basis, q.actions, settings.model
        self.inputs = len(q.frame["domain"]["low"])
        used = np.ones(q.weights.shape, bool)
        if model.kind in ("polynomial", "chebyshev") and model.product == "total":
            # One polynomial in s and a together, whose total degree is limited.
            degrees = self.states.choices[-self.states.size :].sum(axis=1)  # type: ignore[attr-defined]
            used = degrees[:, None] + self.actions.degrees <= max(degrees.max(), self.actions.degrees.max())
        self.used = np.flatnonzero(used)
        """Where each of these functions' weights goes, in the Q-function's table of them."""
        self.size, self.active = len(self.used), self.states.active * self.actions.size
        constant = self.states.constant
        self.constant = (
            None if constant is None else np.outer(constant, self.actions.constant).ravel()[self.used]
        )

    def __call__(self, x: Array) -> Array:
        phi, psi = self.states(x[:, : self.inputs]), self.actions(x[:, self.inputs :])
        return (phi[:, :, None] * psi[:, None]).reshape(len(x), -1)[:, self.used]
