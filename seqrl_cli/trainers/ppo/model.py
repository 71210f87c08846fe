"""A trained policy, as an agent."""

from typing import TYPE_CHECKING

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
        self, frame: "DataFrame", observations: Array, allowed: Mask | None
    ) -> tuple[Array, dict[str, Array]]:
        """Rows are the steps of an episode, in order. Another begins where the column `episode` changes."""
        if "episode" not in frame:
            return self.decide(observations, allowed)
        episodes, _ = frame["episode"].factorize()
        return self.decide(observations, allowed, starts=np.diff(episodes, prepend=episodes[:1]) != 0)

    def decide(
        self, observations: Array, allowed: Mask | None, starts: Mask | None = None
    ) -> tuple[Array, dict[str, Array]]:
        networks, rows = self.networks, self._as_rows(observations)
        outputs = networks.outputs(networks.actor, rows, starts)  # (rows, action size)
        more = {"value": networks.values(rows, starts)} if networks.critic else {}
        if networks.range:
            return networks.range.rows(outputs), more
        policy = Categorical(outputs, None if allowed is None else ~allowed)
        choosable = outputs if allowed is None else np.where(allowed, outputs, -np.inf)
        return choosable.argmax(axis=1), {f"p_{action}": p for action, p in enumerate(policy.p.T)} | more

    def values(self, observations: Array) -> Array:
        return self.networks.values(self._as_rows(observations))

    def figures(self) -> dict[str, "Figure"]:
        """They are all about values."""
        return super().figures() if self.networks.critic else {}

    def _as_rows(self, observations: Array) -> Array:
        return np.array(observations, self.task.dtype, order="C")
