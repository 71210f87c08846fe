"""The policy π(a | s), and the two critics Q(s, a) that judge it."""

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.control.task import Task
from seqrl_cli.control.view import View
from seqrl_cli.networks.dense import Dense, initial_weights
from seqrl_cli.numerics.arrays import Array, Floats
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.rl.actions import ActionRange
from seqrl_cli.rl.encoder import Encoder
from seqrl_cli.rl.value_scale import Scale
from seqrl_cli.trainers.sac.settings import SacSettings


def joined(inputs: Floats, actions: Floats) -> Floats:
    """What a critic takes: (batch, inputs + action size)."""
    return np.concatenate((inputs, actions), axis=1)


class ActorCritic:
    def __init__(self, settings: SacSettings, task: Task) -> None:
        model = settings.model
        rng = stream(settings.seed, "weights")
        self.encoder = Encoder(task, model.standardise)
        self.range = ActionRange(task.action_space)
        """The networks' actions are within ±1. This turns them into the environment's."""
        self.action_size = task.action_size
        self.scale = Scale()

        def network(inputs: int, outputs: int, layer_norm: bool) -> Dense:
            sizes = [inputs, *model.hidden, outputs]
            weights = initial_weights(sizes, settings.train.batch_size, rng)
            return Dense(sizes, model.activation, weights, layer_norm)

        self.actor = network(self.encoder.width, 2 * self.action_size, layer_norm=False)  # μ and log σ.
        # Two critics err differently, so the lower of them seldom overrates an action. A pair is
        # assumed in `values`, and in the trainer's `_improve_critics` and `_slopes_of_lower_critic`.
        pair_width = self.encoder.width + self.action_size
        self.critics = [network(pair_width, 1, model.layer_norm) for _ in range(2)]

    def best_actions(self, inputs: Floats) -> Floats:
        """The policy without its noise: tanh μ, within ±1."""
        outputs = self.actor(inputs)  # (batch, 2 × action size)
        means = outputs[:, : self.action_size]  # (batch, action size)
        return np.tanh(means)

    def greedy(self, view: View) -> Array:
        inputs = self.encoder(view.observation[None])  # (1, inputs)
        actions = self.best_actions(inputs)  # (1, action size)
        return self.range.one(actions[0])

    def values(self, observations: Floats) -> Array:
        """The critics' mean Q of the greedy action, in the user's units."""
        inputs = self.encoder(observations)
        pairs = joined(inputs, self.best_actions(inputs))
        first, second = (critic(pairs)[:, 0] for critic in self.critics)  # (batch,)
        return self.scale.to_user((first + second) / 2)

    def state(self) -> State:
        return {
            "actor_weights": self.actor.state(),
            "critic_weights": np.stack([critic.state() for critic in self.critics]),
            "moments": self.encoder.moments,
            "scale": list(self.scale),
        }

    def restore(self, state: State) -> None:
        self.actor.restore(state["actor_weights"])
        for critic, weights in zip(self.critics, state["critic_weights"], strict=True):
            critic.restore(weights)
        self.encoder.moments[:] = state["moments"]
        self.scale = Scale(*state["scale"])
