"""A trained Q-function, as an agent."""

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.control.view import Policy
from seqrl_cli.numerics.arrays import Array, Mask
from seqrl_cli.rl.model import AgentModel
from seqrl_cli.trainers.dqn.q_function import QFunction
from seqrl_cli.trainers.dqn.settings import DqnSettings


class DqnModel(AgentModel):
    def __init__(self, settings: DqnSettings, state: State) -> None:
        super().__init__(settings, state)
        self.q = QFunction.new(settings, self.task)
        self.q.restore(state)

    def policy(self) -> Policy:
        return self.q.greedy

    def decide(self, observations: Array, allowed: Mask | None) -> tuple[Array, dict[str, Array]]:
        # Copied, since the network writes each block's outputs over the last one's.
        q_blocks = [self.q(block).copy() for block in self.blocks(observations)]
        q = np.concatenate(q_blocks)  # (rows, actions)
        choosable = q if allowed is None else np.where(allowed, q, -np.inf)
        by_action = self.q.scale.to_user(q).astype(np.float32).T  # (actions, rows)
        columns = {f"q_{action}": column for action, column in enumerate(by_action)}
        return choosable.argmax(axis=1), columns

    def values(self, observations: Array) -> Array:
        return np.concatenate([self.q.values(block) for block in self.blocks(observations)])

    def export(self) -> bytes:
        from seqrl_cli.networks import onnx
        from seqrl_cli.rl import export

        graph = onnx.Graph()
        actions = self.task.action_size
        inputs = export.encoded(graph, self.task, self.q.encoder)
        q = onnx.network(graph, self.q.network, inputs)
        if self.q.dueling:
            value = graph.columns(q, 0, 1)
            advantages = graph.columns(q, 1, actions)
            total = graph.op("Add", value, advantages)
            mean_advantage = graph.op("ReduceMean", advantages, axes=[1])
            q = graph.op("Sub", total, mean_advantage)
        choosable = export.allowed_only(graph, q, self.task, self.saw_masks)
        export.best_action(graph, choosable, self.task)
        in_user_units = graph.rescaled(q, self.q.scale.unit, self.q.scale.centre)
        graph.output("q", in_user_units, [actions])
        return graph.to_bytes(export.metadata(self.task))
