"""A trained actor, as an agent."""

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.control.view import Policy
from seqrl_cli.numerics.arrays import Array, Mask
from seqrl_cli.rl.model import AgentModel
from seqrl_cli.trainers.sac.actor_critic import ActorCritic
from seqrl_cli.trainers.sac.settings import SacSettings


class SacModel(AgentModel):
    def __init__(self, settings: SacSettings, state: State) -> None:
        super().__init__(settings, state)
        self.networks = ActorCritic(settings, self.task)
        self.networks.restore(state)

    def policy(self) -> Policy:
        return self.networks.greedy

    def decide(self, observations: Array, allowed: Mask | None) -> tuple[Array, dict[str, Array]]:
        networks = self.networks
        blocks = [networks.best_actions(networks.encoder(block)) for block in self.blocks(observations)]
        actions = np.concatenate(blocks)  # (rows, action size), within ±1
        return networks.range.rows(actions), {"value": self.values(observations)}

    def values(self, observations: Array) -> Array:
        return np.concatenate([self.networks.values(block) for block in self.blocks(observations)])

    def export(self) -> bytes:
        from seqrl_cli.networks import onnx
        from seqrl_cli.rl import export

        graph = onnx.Graph()
        networks = self.networks
        inputs = export.encoded(graph, self.task, networks.encoder)
        outputs = onnx.dense(graph, networks.actor, inputs)
        mean = graph.columns(outputs, 0, networks.action_size)
        action = graph.op("Tanh", mean)
        export.continuous_action(graph, action, networks.range)
        pairs = graph.op("Concat", inputs, action, axis=1)
        values = [onnx.dense(graph, critic, pairs) for critic in networks.critics]
        export.value(graph, graph.op("Mean", *values), networks.scale)
        return graph.to_bytes(export.metadata(self.task))
