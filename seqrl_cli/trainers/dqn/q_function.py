"""Q(s, ·): an encoder, a network and a head, with the scale that its values are on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.control.task import Task
from seqrl_cli.control.view import View
from seqrl_cli.networks.network import Network
from seqrl_cli.numerics.arrays import Array, Floats
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.rl.architecture import conv_network, dense_network, make_encoder
from seqrl_cli.rl.encoder import Encoder
from seqrl_cli.rl.heads import dueling_gradient, dueling_q
from seqrl_cli.rl.value_scale import Scale
from seqrl_cli.trainers.dqn.settings import DqnSettings


@dataclass
class QFunction:
    encoder: Encoder
    network: Network
    dueling: bool
    actions: int
    scale: Scale

    @classmethod
    def new(cls, settings: DqnSettings, task: Task) -> Self:
        model = settings.model
        encoder = make_encoder(task, model)
        # A dueling network gives the state's value V, and then each action's advantage.
        outputs = 1 + task.action_size if model.dueling else task.action_size
        network: Network
        if model.kind == "conv":
            network = conv_network(task, outputs, model, settings.seed, settings.device)
        else:
            network = dense_network(encoder.width, outputs, model, stream(settings.seed, "weights"))
        return cls(encoder, network, model.dueling, task.action_size, Scale())

    def __call__(self, observations: Array) -> Floats:
        """(batch, actions), on the network's own scale."""
        inputs = self.encoder(observations)  # (batch, inputs)
        outputs = self.network(inputs)  # (batch, outputs)
        return self.head(outputs)

    def head(self, outputs: Floats) -> Floats:
        return dueling_q(outputs) if self.dueling else outputs

    def head_gradient(self, q_gradient: Floats) -> Floats:
        return dueling_gradient(q_gradient) if self.dueling else q_gradient

    def greedy(self, view: View) -> int:
        q = self(view.observation[None])  # (1, actions)
        return view.best_of(q[0])

    def values(self, observations: Array) -> Array:
        """maxₐ Q(s, a), in the user's units."""
        q = self(observations)  # (batch, actions)
        return self.scale.to_user(q.max(axis=1))

    def copy(self) -> Self:
        """With weights of its own, and the same encoder."""
        return replace(self, network=self.network.copy())

    def rescale(self, new: Scale) -> None:
        """Go over to a new scale, with every Q unchanged in the user's units."""
        factor, shift = self.scale.change_to(new)
        outputs = 1 + self.actions if self.dueling else self.actions
        shifts = np.full(outputs, shift, np.float32)
        if self.dueling:
            shifts[1:] = 0  # V carries it for all actions.
        self.network.rescale_outputs(factor, shifts)
        self.scale = new

    def state(self) -> State:
        return {"weights": self.network.state(), "moments": self.encoder.moments, "scale": list(self.scale)}

    def restore(self, state: State) -> None:
        self.network.restore(state["weights"])
        self.encoder.moments[:] = state["moments"]
        self.scale = Scale(*state["scale"])
