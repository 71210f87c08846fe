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
        outputs = task.action_size + model.dueling
        network: Network
        if model.kind == "conv":
            network = conv_network(task, outputs, model, settings.seed, settings.device)
        else:
            network = dense_network(encoder.width, outputs, model, stream(settings.seed, "weights"))
        return cls(encoder, network, model.dueling, task.action_size, Scale())

    def __call__(self, observations: Array) -> Floats:
        """(batch, actions), on the network's own scale."""
        return self.head(self.network(self.encoder(observations)))

    def head(self, outputs: Floats) -> Floats:
        return dueling_q(outputs) if self.dueling else outputs

    def head_gradient(self, q_gradient: Floats) -> Floats:
        return dueling_gradient(q_gradient) if self.dueling else q_gradient

    def greedy(self, view: View) -> int:
        return view.best_of(self(view.observation[None])[0])

    def values(self, observations: Array) -> Array:
        """maxₐ Q(s, a), in the user's units."""
        return self.scale.to_user(self(observations).max(axis=1))

    def copy(self) -> Self:
        """With weights of its own, and the same encoder."""
        return replace(self, network=self.network.copy())

    def rescale(self, new: Scale) -> None:
        """Go over to a new scale, with every Q unchanged in the user's units."""
        factor, shift = self.scale.change_to(new)
        shifts = np.full(self.actions + self.dueling, shift, np.float32)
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
