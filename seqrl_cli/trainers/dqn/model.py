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
        q = np.concatenate([self.q(block).copy() for block in self.blocks(observations)])  # (rows, actions)
        choosable = q if allowed is None else np.where(allowed, q, -np.inf)
        by_action = self.q.scale.to_user(q).astype(np.float32).T
        return choosable.argmax(axis=1), {f"q_{action}": column for action, column in enumerate(by_action)}

    def values(self, observations: Array) -> Array:
        return np.concatenate([self.q.values(block) for block in self.blocks(observations)])

    def export(self) -> bytes:
        from seqrl_cli.networks import onnx
        from seqrl_cli.rl import export

        graph = onnx.Graph()
        actions = self.task.action_size
        q = onnx.network(graph, self.q.network, export.encoded(graph, self.task, self.q.encoder))
        if self.q.dueling:
            value = graph.columns(q, 0, 1)
            advantages = graph.columns(q, 1, actions)
            q = graph.op(
                "Sub", graph.op("Add", value, advantages), graph.op("ReduceMean", advantages, axes=[1])
            )
        export.best_action(graph, export.allowed_only(graph, q, self.task, self.saw_masks), self.task)
        graph.output("q", graph.rescaled(q, self.q.scale.unit, self.q.scale.centre), [actions])
        return graph.to_bytes(export.metadata(self.task))
