"""What Q-learning asks of a network, and the choice between the two that there are."""

from dataclasses import asdict, dataclass
from typing import Protocol, Self

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.control.episodes import Episode
from seqrl_cli.control.evaluation import Policy
from seqrl_cli.control.spaces import Columns
from seqrl_cli.numerics.arrays import Array, Floats
from seqrl_cli.trainers.dqn.settings import DqnSettings


@dataclass(frozen=True)
class Task:
    """What a network must know of its environment."""

    columns: Columns
    shape: list[int]
    dtype: str
    choices: Array

    @classmethod
    def of(cls, episode: Episode, dtype: str) -> Self:
        return cls(
            episode.columns, list(episode.env.observation_space.shape or ()), dtype, np.array(episode.choices)
        )

    def state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Columns(**state["columns"]), state["shape"], state["dtype"], state["choices"])


class QNetwork(Protocol):
    """Each Q is (batch, actions), and may be overwritten by the next call."""

    def observe(self, observation: Array) -> None:
        """Note an observation met in training, for scaling."""

    def q(self, observations: Array) -> Floats: ...

    def target_q(self, observations: Array) -> Floats: ...

    def q_to_improve(self, observations: Array) -> Floats:
        """The same as `q`, but keeping what `step` needs."""

    def step(self, gradient: Floats, lr: float) -> None:
        """Descend, given the loss's gradient with respect to the latest `q_to_improve`."""

    def update_target(self, tau: float) -> None: ...

    def is_finite(self) -> bool: ...

    def model_state(self) -> State: ...

    def load_model(self, state: State) -> None: ...

    def training_state(self) -> State: ...

    def load_training(self, state: State) -> None: ...


def make_q_network(settings: DqnSettings, task: Task) -> QNetwork:
    if settings.model.kind == "conv":
        from seqrl_cli.trainers.dqn.conv_q import ConvQ  # Only images pay for importing torch.

        return ConvQ(settings, task)
    from seqrl_cli.trainers.dqn.dense_q import DenseQ

    return DenseQ(settings, task)


def greedy_policy(network: QNetwork) -> Policy:
    return lambda episode: episode.best_of(network.q(episode.observation[None])[0])
