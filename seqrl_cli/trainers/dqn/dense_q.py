"""The Q-network for vectors: a dense network over standardised numbers and one-hot categories."""

import numpy as np

from seqrl_cli.approximators.dense import Dense, aligned_zeros, initial_weights
from seqrl_cli.approximators.optimiser import Optimiser
from seqrl_cli.contract import State
from seqrl_cli.numerics.arrays import Array, Floats, Indices
from seqrl_cli.numerics.compiled import kernel
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.numerics.standardiser import new_moments, observe, standardise
from seqrl_cli.trainers.dqn.dueling import dueling_gradient, dueling_q
from seqrl_cli.trainers.dqn.q_network import Task
from seqrl_cli.trainers.dqn.settings import DqnSettings


class DenseQ:
    def __init__(self, settings: DqnSettings, task: Task) -> None:
        model, train, frames = settings.model, settings.train, settings.env.frames or 1
        self.categories = np.tile(task.columns.categories, frames)
        self.low = np.tile(task.columns.low, frames)
        self.has_categories, self.dueling = bool(self.categories.any()), bool(model.dueling)
        self.width = int(np.maximum(self.categories, 1).sum())
        sizes = [self.width, *(model.hidden or []), len(task.choices) + self.dueling]
        weights = initial_weights(sizes, train.batch_size or 1, stream(settings.seed, "weights"))
        self.online = Dense(sizes, model.activation, weights)
        self.target = Dense(sizes, model.activation, aligned_zeros(len(weights)))
        self.target.weights[:] = weights
        self.optimiser = Optimiser(train.optimizer, weights, train.clip)
        self.standardises, self.moments = model.standardise, new_moments(len(self.categories))

    def observe(self, observation: Floats) -> None:
        if self.standardises:
            observe(self.moments, observation)

    def q(self, observations: Floats) -> Floats:
        self._latest = self._inputs(observations)
        outputs = self.online.forward(self._latest)
        return dueling_q(outputs) if self.dueling else outputs

    q_to_improve = q

    def target_q(self, observations: Floats) -> Floats:
        outputs = self.target.forward(self._inputs(observations))
        return dueling_q(outputs) if self.dueling else outputs

    def step(self, gradient: Floats, lr: float) -> None:
        gradient = dueling_gradient(gradient) if self.dueling else gradient
        self.optimiser.step(self.online.backward(self._latest, gradient), lr)

    def update_target(self, tau: float) -> None:
        self.target.weights *= 1 - tau
        self.target.weights += tau * self.online.weights

    def _inputs(self, observations: Floats) -> Floats:
        scaled = standardise(self.moments, observations) if self.standardises else observations
        if self.has_categories:
            return _with_one_hot(scaled, observations, self.categories, self.low, self.width)
        return scaled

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


@kernel
def _with_one_hot(scaled: Floats, raw: Floats, categories: Indices, low: Array, width: int) -> Floats:
    inputs = np.zeros((len(raw), width), np.float32)
    for i in range(len(raw)):
        at = 0
        for j in range(len(categories)):
            if categories[j] == 0:
                inputs[i, at] = scaled[i, j]
            elif 0 <= raw[i, j] - low[j] < categories[j]:
                # Unit variance, like the others. So a rare state's own weights outpace the shared ones.
                inputs[i, at + int(raw[i, j] - low[j])] = np.sqrt(categories[j])
            at += max(categories[j], 1)
    return inputs
