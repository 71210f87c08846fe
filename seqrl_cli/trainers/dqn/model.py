"""A trained Q-network: play it, apply it to a table, and draw it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from seqrl_cli.contract import Evaluation, InputError, State
from seqrl_cli.control.environments import make_env
from seqrl_cli.control.episodes import Episode
from seqrl_cli.control.evaluation import Policy, evaluate, play
from seqrl_cli.trainers.dqn.bellman import greedy_action
from seqrl_cli.trainers.dqn.networks import DenseQ, Floats
from seqrl_cli.trainers.dqn.settings import DqnSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

BLOCK_ROWS = 1024


def greedy_policy(network: DenseQ) -> Policy:
    return lambda episode: greedy_action(network.q(episode.observation[None]), 0)


class DqnModel:
    def __init__(self, settings: DqnSettings, state: State) -> None:
        self.settings = settings
        self.inputs, self.actions = state["inputs"], state["actions"]
        self.first_action = state["first_action"]
        self.network = DenseQ(settings, self.inputs, self.actions)
        self.network.load_model(state)

    def q(self, observations: Floats) -> Floats:
        values = np.empty((len(observations), self.actions), np.float32)
        for start in range(0, len(observations), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            values[rows] = self.network.q(np.ascontiguousarray(observations[rows], np.float32))
        return values

    def evaluate(self) -> Evaluation:
        with self._episode() as episode:
            policy = greedy_policy(self.network)
            return evaluate(episode, policy, self.settings.env, self.settings.eval)

    def predict(self, source: Any) -> "DataFrame":
        from seqrl_cli.data.tables import read_table

        names = [f"obs_{i}" for i in range(self.inputs)]
        table = read_table(source, names, others="keep")
        observations = table.matrix(names)
        if (gaps := np.argwhere(np.isnan(observations))).size:
            row, column = gaps[0]
            raise InputError(f"{table.where(row)}: {names[column]} is missing; fill it in")
        q = self.q(observations)
        columns = {f"q_{action}": q[:, action] for action in range(self.actions)}
        return table.frame.assign(action=q.argmax(axis=1) + self.first_action, **columns)

    def figures(self) -> dict[str, "Figure"]:
        from seqrl_cli.trainers.dqn.figures import q_against_return

        with self._episode() as episode:
            played = list(play(episode, greedy_policy(self.network), self.settings.eval.seed, 20))
        values = [self.q(np.stack(trajectory.observations)).max(axis=1) for trajectory in played]
        return {"q-against-return": q_against_return(played, values, self.settings.train.gamma)}

    @contextmanager
    def _episode(self) -> Iterator[Episode]:
        with closing(make_env(self.settings.env)) as env:
            episode = Episode(env)
            if (episode.size, getattr(env.action_space, "n", None)) != (self.inputs, self.actions):
                raise InputError(
                    f"env: this model takes {self.inputs} inputs and has {self.actions} actions, "
                    f"which does not fit {env.observation_space} and {env.action_space}"
                )
            yield episode
