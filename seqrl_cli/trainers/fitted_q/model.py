"""A fitted Q-function, and the explicit policy that imitates it: play them, apply them, draw them."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from seqrl_cli.contract import Evaluation, State
from seqrl_cli.control.episodes import Episode
from seqrl_cli.control.evaluation import score
from seqrl_cli.control.known_answers import exact_solution
from seqrl_cli.control.player import Player
from seqrl_cli.control.spaces import action_columns
from seqrl_cli.control.view import View
from seqrl_cli.least_squares.linear import LinearFit, Samples
from seqrl_cli.least_squares.size_search import fit_best_size
from seqrl_cli.trainers.fitted_q.q_function import QFunction
from seqrl_cli.trainers.fitted_q.settings import FittedQSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class FittedQModel:
    def __init__(self, settings: FittedQSettings, state: State) -> None:
        self.settings, self.q = settings, QFunction.from_state(settings, state)
        self.task = self.q.task
        self.columns, self.choices = self.task.columns, self.task.choices
        self.player = Player(self.q.greedy, self.task, settings.env, settings.eval)
        self.video = self.player.video

    @cached_property
    def policy(self) -> LinearFit:
        """π(x; θ), by least squares on the greedy actions; for discrete ones, on their indicators."""
        assert self.settings.policy
        states = self.q.frame["states"]
        actions = self.q.best(states)[0]
        targets = actions if not self.choices else self.q.actions(actions)
        return fit_best_size(self.settings.policy, Samples(states, targets), self.settings.seed)[0]

    def imitate(self, episode: View) -> Any:
        outputs = self.policy.predict(episode.observation[None])[0]
        return episode.best_of(outputs) if episode.choices else episode.allowed(outputs)

    def evaluate(self) -> Evaluation:
        settings, test, evaluation = self.settings, self.settings.eval, self.player.evaluate()
        if settings.data.path:
            evaluation.notes.append("The scores come from playing the environment, not from data.path.")
        with self.player.episode() as episode:
            if exact := self._exact(episode):
                evaluation.baselines["optimal"] = score(
                    episode, lambda now: exact(now.observation[None])[1][0], test
                )[0]
            if settings.policy:
                evaluation.scores["policy_return_mean"] = score(episode, self.imitate, test)[0]["return_mean"]
                outputs = [f"action_{i}" for i in range(self.policy.theta.shape[1])]
                names = [f"obs_{i}" for i in range(len(self.columns))]
                evaluation.artefacts["policy.csv"] = self.policy.table(names, outputs)
        return evaluation

    def predict(self, source: Any) -> "DataFrame":
        from seqrl_cli.control.tables import allowed_actions, read_observations

        table, states = read_observations(source, self.columns)
        c = self.q.coefficients(states)
        allowed = True if not self.choices else allowed_actions(table, len(self.choices))
        actions, values = self.q.actions.best(np.where(allowed, c, -np.inf))
        added = action_columns(actions if not self.choices else np.array(self.choices)[actions[:, 0]])
        if self.choices:
            added |= {f"q_{action}": column for action, column in enumerate(c.T)}
        return table.beside(
            added | {"value": values if self.q.value_weights is None else self.q.values(states)}
        )

    def figures(self) -> dict[str, "Figure"]:
        from seqrl_cli.trainers.fitted_q.figures import value_figures

        with self.player.episode() as episode:
            return value_figures(self.q, episode, self._exact(episode))

    def _exact(self, episode: Episode) -> Any:
        """A wrapper changes the task, so its solution would be another one."""
        return None if self.settings.env.wrappers else exact_solution(episode.env, self.settings.train.gamma)
