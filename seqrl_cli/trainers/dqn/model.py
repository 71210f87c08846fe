"""A trained Q-network: play it, apply it to a table, and draw it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from seqrl_cli.contract import InputError, State
from seqrl_cli.control.agent import Agent
from seqrl_cli.control.evaluation import play
from seqrl_cli.control.spaces import Columns, action_columns
from seqrl_cli.numerics.arrays import Array, Floats
from seqrl_cli.trainers.dqn.q_network import Task, greedy_policy, make_q_network
from seqrl_cli.trainers.dqn.settings import DqnSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

BLOCK_ROWS = 512
PLOTTED_STATES = 10_000


class DqnModel:
    def __init__(self, settings: DqnSettings, state: State) -> None:
        self.settings = settings
        self.task = Task.from_state(state["task"])
        self.frames = state["frames"]
        if settings.env.frames != self.frames:
            raise InputError("env.frames is part of the model, and cannot change; train a new run")
        self.network = make_q_network(settings, self.task)
        self.network.load_model(state)
        self.greedy, task = greedy_policy(self.network), self.task
        self.agent = Agent(
            self.greedy, settings.env, settings.eval, task.columns, len(task.choices), task.dtype, self.frames
        )
        self.evaluate, self.video = self.agent.evaluate, self.agent.video

    def q(self, observations: Array) -> Floats:
        values = np.empty((len(observations), len(self.task.choices)), np.float32)
        for start in range(0, len(observations), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            values[rows] = self.network.q(np.array(observations[rows], self.task.dtype, order="C"))
        return values

    def predict(self, source: Any) -> "DataFrame":
        from seqrl_cli.control.tables import allowed_actions, read_observations

        columns = Columns(*(np.tile(part, self.frames) for part in vars(self.task.columns).values()))
        table, observations = read_observations(source, columns)
        q = self.q(observations)
        best = np.where(allowed_actions(table, q.shape[1]), q, -np.inf).argmax(axis=1)
        values = {f"q_{action}": column for action, column in enumerate(q.T)}
        return table.beside(action_columns(self.task.choices[best]) | values)

    def figures(self) -> dict[str, "Figure"]:
        from seqrl_cli.control.maps import plane_of, value_and_policy
        from seqrl_cli.trainers.dqn.figures import q_against_return

        played, values = [], []
        with self.agent.episode() as episode:
            for trajectory in play(episode, self.greedy, self.settings.eval.seed, 20):
                played.append(trajectory)
                values.append(self.q(np.stack(trajectory.observations)).max(axis=1))
                if sum(map(len, values)) >= PLOTTED_STATES:
                    break
            plane = plane_of(episode, [state for trajectory in played for state in trajectory.observations])
        figures = {"q-against-return": q_against_return(played, values, self.settings.train.gamma)}
        if plane:
            q = self.q(plane.observations)
            figures["value-and-policy"] = value_and_policy(
                plane, q.max(axis=1), q.argmax(axis=1), episode.choices
            )
        return figures
