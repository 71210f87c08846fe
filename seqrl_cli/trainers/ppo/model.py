"""A trained policy, as an agent."""

from typing import TYPE_CHECKING, Any

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.control.view import Policy
from seqrl_cli.numerics.arrays import Array, Mask
from seqrl_cli.rl.distributions import Categorical
from seqrl_cli.rl.model import AgentModel
from seqrl_cli.trainers.ppo.actor_critic import ActorCritic
from seqrl_cli.trainers.ppo.automatic import remembers
from seqrl_cli.trainers.ppo.settings import PpoSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class PpoModel(AgentModel):
    def __init__(self, settings: PpoSettings, state: State) -> None:
        super().__init__(settings, state)
        self.remembers = remembers(settings)
        self.networks = ActorCritic(settings, self.task)
        self.networks.restore(state)

    def policy(self) -> Policy:
        return self.networks.greedy()

    def decide_on(
        self, frame: DataFrame, observations: Array, allowed: Mask | None
    ) -> tuple[Array, dict[str, Array]]:
        """Rows are the steps of an episode, in order. Another begins where the column `episode` changes."""
        if "episode" not in frame:
            return self.decide(observations, allowed)
        episodes, _ = frame["episode"].factorize()
        starts = np.diff(episodes, prepend=episodes[:1]) != 0  # (rows,)
        return self.decide(observations, allowed, starts)

    def decide(
        self, observations: Array, allowed: Mask | None, starts: Mask | None = None
    ) -> tuple[Array, dict[str, Array]]:
        networks = self.networks
        rows = self._as_rows(observations)
        outputs = networks.outputs(networks.actor, rows, starts)  # (rows, action size)
        more = {"value": networks.values(rows, starts)} if networks.critic else {}
        if networks.range:
            return networks.range.rows(outputs), more
        policy = Categorical(outputs, None if allowed is None else ~allowed)
        choosable = outputs if allowed is None else np.where(allowed, outputs, -np.inf)
        probabilities = {f"p_{action}": p for action, p in enumerate(policy.p.T)}
        return choosable.argmax(axis=1), probabilities | more

    def values(self, observations: Array) -> Array:
        return self.networks.values(self._as_rows(observations))

    def export(self) -> bytes:
        from seqrl_cli.networks import onnx
        from seqrl_cli.rl import export

        graph = onnx.Graph()
        networks = self.networks
        inputs = export.encoded(graph, self.task, networks.encoder)
        parts: list[Any] = [networks.actor, networks.critic] if networks.critic else [networks.actor]
        if self.remembers:  # The actor's memory, and then the critic's.
            size = networks.actor.memory_size
            memory = graph.input("memory", size * len(parts))
            outputs = []
            memories = []
            for number, part in enumerate(parts):
                own_memory = graph.columns(memory, number * size, size)
                output, next_memory = onnx.recurrent(graph, part, inputs, own_memory)
                outputs.append(output)
                memories.append(next_memory)
        else:
            outputs = [onnx.network(graph, part.network, inputs) for part in parts]
        if networks.range:
            export.continuous_action(graph, outputs[0], networks.range)
        else:
            logits = export.allowed_only(graph, outputs[0], self.task, self.saw_masks)
            export.best_action(graph, logits, self.task)
            graph.output("p", graph.op("Softmax", logits), [self.task.action_size])
        if networks.critic:
            export.value(graph, outputs[1], networks.scale)
        if self.remembers:
            graph.output("next_memory", graph.op("Concat", *memories, axis=1), [size * len(parts)])
        return graph.to_bytes(export.metadata(self.task))

    def figures(self) -> dict[str, Figure]:
        """They are all about values."""
        return super().figures() if self.networks.critic else {}

    def _as_rows(self, observations: Array) -> Array:
        return np.array(observations, self.task.dtype, order="C")
