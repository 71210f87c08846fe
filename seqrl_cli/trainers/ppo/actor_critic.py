"""The policy π(a | s), and the critic V(s) that it is measured against. They share no weights."""

import math
from typing import Any

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.control.task import Task
from seqrl_cli.control.view import Policy, View
from seqrl_cli.networks.recurrent import Recurrent
from seqrl_cli.networks.sequences import Memoryless, SequenceNetwork
from seqrl_cli.numerics.arrays import Array, Floats, Mask
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.rl.actions import ActionRange
from seqrl_cli.rl.architecture import conv_network, dense_network, make_encoder
from seqrl_cli.rl.distributions import Categorical, Gaussian
from seqrl_cli.rl.model import BLOCK_ROWS
from seqrl_cli.rl.value_scale import Scale
from seqrl_cli.trainers.ppo.automatic import remembers
from seqrl_cli.trainers.ppo.settings import PpoSettings

FIRST_OUTPUTS = 0.01  # The last layer starts this small, so that no action is favoured at first.


class ActorCritic:
    """To act: `encoder`, then `actor`, and then the best allowed output, or `range` for a Box."""

    def __init__(self, settings: PpoSettings, task: Task) -> None:
        self.encoder = make_encoder(task, settings.model)
        self.action_size = task.action_size
        self.range = None if task.choices else ActionRange(task.action_space)
        deviations = 0 if task.choices else task.action_size  # Discrete actions have no σ.
        self.log_std = np.full(deviations, math.log(settings.train.deviation), np.float32)
        self.actor = self._network(settings, task, task.action_size, "actor")
        self.actor.rescale_outputs(FIRST_OUTPUTS, np.zeros(task.action_size, np.float32))
        self.critic = self._network(settings, task, 1, "critic") if settings.model.critic else None
        self.scale = Scale(unit=0.0)
        """That of the critic's outputs. Until it has learnt, they count for nothing."""

    def _network(self, settings: PpoSettings, task: Task, outputs: int, name: str) -> SequenceNetwork:
        model = settings.model
        rng = stream(settings.seed, f"{name} weights")
        if remembers(settings):
            return Recurrent(model.kind, [self.encoder.width, *model.hidden, outputs], model.activation, rng)
        if model.kind == "conv":
            return Memoryless(conv_network(task, outputs, model, int(rng.integers(2**31)), settings.device))
        return Memoryless(dense_network(self.encoder.width, outputs, model, rng))

    def distribution(self, outputs: Floats, barred: Mask | None) -> Any:
        return Gaussian(outputs, self.log_std) if self.range else Categorical(outputs, barred)

    def blank_memory(self, rows: int) -> Floats:
        return np.zeros((rows, self.actor.memory_size), np.float32)

    def greedy(self) -> Policy:
        """The likeliest action. Each such policy has a memory of its own, cleared when an episode begins."""
        memory = blank = self.blank_memory(1)

        def act(view: View) -> Any:
            nonlocal memory
            inputs = self.encoder(view.observation[None])
            if view.steps == 0:
                memory = blank
            outputs, memory = self.actor.step(inputs, memory)  # (1, action size)
            return self.range.one(outputs[0]) if self.range else view.best_of(outputs[0])

        return act

    def outputs(self, network: SequenceNetwork, observations: Array, starts: Mask | None = None) -> Floats:
        """For rows of observations. With a memory they are one episode, unless `starts` begins others."""
        if not len(observations):
            return np.zeros((0, self.action_size if network is self.actor else 1), np.float32)
        if starts is None:
            starts = np.zeros(len(observations), bool)
        block_rows = 1 if network.memory_size else BLOCK_ROWS
        memory = self.blank_memory(1)
        blocks = []
        for first in range(0, len(observations), block_rows):
            inputs = self.encoder(observations[first : first + block_rows])
            if starts[first]:
                memory = self.blank_memory(1)
            outputs, memory = network.step(inputs, memory)
            blocks.append(outputs.copy())
        return np.concatenate(blocks)

    def values(self, observations: Array, starts: Mask | None = None) -> Array:
        """V(s), in the user's units."""
        assert self.critic
        outputs = self.outputs(self.critic, observations, starts)  # (rows, 1)
        return self.scale.to_user(outputs[:, 0])

    def is_finite(self) -> bool:
        critic_is_finite = self.critic is None or self.critic.is_finite()
        return critic_is_finite and self.actor.is_finite() and bool(np.isfinite(self.log_std).all())

    def state(self) -> State:
        return {
            "actor_weights": self.actor.state(),
            "critic_weights": self.critic.state() if self.critic else None,
            "log_std": self.log_std,
            "moments": self.encoder.moments,
            "scale": list(self.scale),
        }

    def restore(self, state: State) -> None:
        self.actor.restore(state["actor_weights"])
        if self.critic:
            self.critic.restore(state["critic_weights"])
        self.log_std[:] = state["log_std"]
        self.encoder.moments[:] = state["moments"]
        self.scale = Scale(*state["scale"])
