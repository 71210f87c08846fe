"""The Q-network: a dense network behind standardised observations."""

import numpy as np

from seqrl_cli.approximators.dense import Dense, Floats, aligned_zeros, initial_weights
from seqrl_cli.approximators.optimiser import Optimiser
from seqrl_cli.contract import State
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.numerics.standardiser import new_moments, observe, standardise
from seqrl_cli.trainers.dqn.dueling import dueling_gradient, dueling_q
from seqrl_cli.trainers.dqn.settings import DqnSettings


class DenseQ:
    def __init__(self, settings: DqnSettings, inputs: int, actions: int) -> None:
        self.dueling, activation = settings.model.dueling, settings.model.activation
        sizes = [inputs, *settings.model.hidden, actions + self.dueling]
        weights = initial_weights(
            sizes, settings.train.batch_size, stream(settings.seed, "weights")
        )
        self.online = Dense(sizes, activation, weights)
        self.target = Dense(sizes, activation, aligned_zeros(len(weights)))
        self.target.weights[:] = weights
        self.optimiser = Optimiser(
            settings.train.optimizer, self.online.weights, settings.train.clip
        )
        self.standardises = settings.model.standardise
        self.moments = new_moments(inputs)
        self._inputs = np.zeros((1, inputs), np.float32)

    def observe(self, observation: Floats) -> None:
        if self.standardises:
            observe(self.moments, observation)

    def q(self, observations: Floats) -> Floats:
        """Q(s, ·) for a batch. The next call overwrites it."""
        self._inputs = standardise(self.moments, observations)
        return self._as_q(self.online.forward(self._inputs))

    def target_q(self, observations: Floats) -> Floats:
        return self._as_q(self.target.forward(standardise(self.moments, observations)))

    def _as_q(self, outputs: Floats) -> Floats:
        return dueling_q(outputs) if self.dueling else outputs

    def step(self, gradient: Floats, lr: float) -> None:
        """Descend, given the loss's gradient with respect to the result of the latest `q`."""
        gradient = dueling_gradient(gradient) if self.dueling else gradient
        self.optimiser.step(self.online.backward(self._inputs, gradient), lr)

    def update_target(self, tau: float) -> None:
        self.target.weights *= 1 - tau
        self.target.weights += tau * self.online.weights

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.online.weights).all())

    def model_state(self) -> State:
        return {"weights": self.online.weights, "moments": self.moments}

    def load_model(self, state: State) -> None:
        self.online.weights[:], self.moments[:] = state["weights"], state["moments"]

    def training_state(self) -> State:
        return {"target": self.target.weights, "optimiser": self.optimiser.state()}

    def load_training(self, state: State) -> None:
        self.target.weights[:] = state["target"]
        self.optimiser.restore(state["optimiser"])
