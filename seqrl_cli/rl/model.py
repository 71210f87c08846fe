"""What every trained neural agent can do: be tested, filmed, asked and drawn."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from seqrl_cli.contract import InputError, State, log
from seqrl_cli.control.evaluation import Trajectory, play
from seqrl_cli.control.player import Player
from seqrl_cli.control.spaces import Columns
from seqrl_cli.control.task import Task
from seqrl_cli.control.view import Policy
from seqrl_cli.numerics.arrays import Array, Mask
from seqrl_cli.rl.agent import Agent

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

BLOCK_ROWS = 512
PLOTTED_EPISODES = 20
PLOTTED_STATES = 10_000  # Long episodes fill a figure sooner, so fewer are played.


class AgentModel(ABC):
    remembers = False
    """Whether an action depends on the episode so far, and not on one observation alone."""

    def __init__(self, settings: Any, state: State) -> None:
        self.settings = settings
        self.task = Task.from_state(state["task"])
        self.knows_spaces = state.get("knows_spaces", True)
        """If not, the task has only their flat forms."""
        self.saw_masks = state.get("saw_masks", False)
        if settings.env.frames != self.task.frames:
            raise InputError("env.frames is part of the model, and cannot change; train a new run")

    @abstractmethod
    def policy(self) -> Policy:
        """Greedy play."""

    @abstractmethod
    def decide(self, observations: Array, allowed: Mask | None) -> tuple[Array, dict[str, Array]]:
        """Each row's greedy action, as a policy gives it; and more columns for `predict`, by name."""

    def decide_on(
        self, frame: DataFrame, observations: Array, allowed: Mask | None
    ) -> tuple[Array, dict[str, Array]]:
        """The same, for an agent that reads other columns of the table too."""
        return self.decide(observations, allowed)

    @abstractmethod
    def values(self, observations: Array) -> Array:
        """The discounted return that it expects from each state."""

    @property
    def player(self) -> Player:
        return Player(self.policy(), self.task, self.settings.env, self.settings.eval)

    def evaluate(self) -> Any:
        return self.player.evaluate()

    def video(self) -> Any:
        return self.player.video()

    def agent(self) -> Agent:
        if self.knows_spaces:
            return Agent(self.task, self.policy(), self.saw_masks)
        with self.player.episode() as episode:
            return Agent(episode.task, self.policy(), self.saw_masks)

    def blocks(self, observations: Array) -> list[Array]:
        """Rows as a network takes them, a few at a time. No rows give one empty block."""
        starts = range(0, max(len(observations), 1), BLOCK_ROWS)
        return [np.array(observations[i : i + BLOCK_ROWS], self.task.dtype, order="C") for i in starts]

    def predict(self, source: Any) -> DataFrame:
        from seqrl_cli.control.spaces import action_columns
        from seqrl_cli.control.tables import allowed_actions, read_observations

        task = self.task
        stacked = Columns.joined([task.columns] * task.frames)
        table, observations = read_observations(source, stacked)
        allowed = allowed_actions(table, task.action_size) if task.choices else None
        if self.saw_masks and "mask_0" not in table.frame:
            log.warning(
                "this policy was trained with an action_mask, and may pick a barred action without one; "
                f"add the columns mask_0 to mask_{task.action_size - 1}, with 1 where an action is allowed"
            )
        actions, more = self.decide_on(table.frame, observations, allowed)
        if task.choices:
            actions = np.array(task.choices)[actions]
        return table.beside(action_columns(actions) | more)

    def figures(self) -> dict[str, Figure]:
        from seqrl_cli.control.maps import policy_figure
        from seqrl_cli.rl.figures import value_against_return

        player = self.player
        played = list[Trajectory]()
        with player.episode() as episode:
            for trajectory in play(episode, player.policy, self.settings.eval.seed, PLOTTED_EPISODES):
                played.append(trajectory)
                if sum(len(each.rewards) for each in played) >= PLOTTED_STATES:
                    break
            visited = np.concatenate([each.observations for each in played])
            policy = None
            if not self.remembers:
                policy = policy_figure(episode, visited, self.values, lambda rows: self.decide(rows, None)[0])
        gamma = self.settings.train.gamma
        figures = {"q-against-return": value_against_return(played, self.values, gamma, self.remembers)}
        if policy:
            figures["value-and-policy"] = policy
        for figure in figures.values():
            figure.suptitle(self.settings.env.id, parse_math=False)
        return figures
