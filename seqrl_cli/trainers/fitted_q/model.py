"""A fitted Q-function, and the explicit policy that imitates it: play them, apply them, draw them."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from seqrl_cli.contract import Evaluation, InputError, State
from seqrl_cli.control.episodes import Episode
from seqrl_cli.control.evaluation import score
from seqrl_cli.control.known_answers import Solution, exact_solution
from seqrl_cli.control.player import Player
from seqrl_cli.control.spaces import action_columns, columns_of
from seqrl_cli.control.view import View
from seqrl_cli.least_squares.linear import LinearFit, Samples
from seqrl_cli.least_squares.size_search import fit_best_size
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.rl.agent import Agent
from seqrl_cli.trainers.fitted_q.estimates import Actor, HeldOut
from seqrl_cli.trainers.fitted_q.logs import Log
from seqrl_cli.trainers.fitted_q.q_function import QFunction
from seqrl_cli.trainers.fitted_q.settings import FittedQSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

MOST_UNTRIED = 0.05  # The share of a policy's steps that an estimate may have to guess at.


class FittedQModel:
    def __init__(self, settings: FittedQSettings, state: State) -> None:
        self.settings = settings
        self.q = QFunction.from_state(settings, state)
        self.task = self.q.task
        self.columns = self.task.columns
        self.choices = self.task.choices
        self.receipt = state["receipt"]

    @property
    def player(self) -> Player:
        if not self.settings.env.id:
            raise InputError("this run learnt from a log, and has no environment to play; give env.id=ID")
        return Player(self.q.greedy, self.task, self.settings.env, self.settings.eval)

    def video(self) -> Any:
        return self.player.video()

    def agent(self) -> Agent:
        if self.q.frame.get("knows_spaces", True):
            return Agent(self.task, self.q.greedy)
        with self.player.episode() as episode:
            return Agent(episode.task, self.q.greedy)

    @cached_property
    def policy(self) -> LinearFit:
        """π(x; θ), by least squares on the greedy actions; for discrete ones, on their indicators."""
        assert self.settings.policy
        states = self.q.frame["states"]
        actions = self.q.greedy_actions(states)
        targets = actions if not self.choices else self.q.actions(actions)
        return fit_best_size(self.settings.policy, Samples(states, targets), self.settings.seed)[0]

    def imitate(self, episode: View) -> Any:
        outputs = self.policy.predict(episode.observation[None])[0]
        return episode.best_of(outputs) if episode.choices else episode.allowed(outputs)

    def _imitated_actions(self, states: Array) -> Array:
        outputs = self.policy.predict(states)
        if self.choices:
            return outputs.argmax(axis=1)[:, None]
        allowed = columns_of(self.task.action_space)
        return outputs.clip(allowed.low, allowed.high)

    def evaluate(self, logged: Log | None) -> Evaluation:
        evaluation = self._estimated(logged) if logged and not self.settings.env.id else self._played()
        if self.settings.policy:
            outputs = [f"action_{i}" for i in range(self.policy.theta.shape[1])]
            names = [f"obs_{i}" for i in range(len(self.columns))]
            evaluation.artefacts["policy.csv"] = self.policy.table(names, outputs)
        return evaluation

    def _test_episodes(self, logged: Log) -> HeldOut:
        transitions = logged.transitions(self.task)
        rows = logged.unused(self.receipt) if self.receipt else np.ones(len(transitions), bool)
        return HeldOut(self.settings, self.task, transitions.only(rows), logged.episodes[rows])

    def _estimated(self, logged: Log) -> Evaluation:
        test = self._test_episodes(logged)
        actors: dict[str, Actor] = {"estimated_value": self.q.greedy_actions}
        if self.settings.policy:
            actors["policy_estimated_value"] = self._imitated_actions
        estimates = {name: test.estimate(actor) for name, actor in actors.items()}
        scores = {name: float(estimate.values.mean()) for name, estimate in estimates.items()}
        baselines = {"logged": {"estimated_value": float(test.logged_values.mean())}}
        notes = [
            f"These are estimates, since nothing was played: the return, discounted by {test.gamma:g}, "
            f"from the starts of {len(test.starts):,} test episodes ({len(test.samples):,} rows) of the log.",
            "They come from fitted Q-evaluation, and hold only where the log has tried the policy's actions.",
        ]
        warnings = [
            f"{name} cannot be trusted: the test episodes say too little about what the policy does; "
            "log more varied play, or try another model.kind"
            for name, estimate in estimates.items()
            if not estimate.is_sound or test.untried_share(actors[name]) > MOST_UNTRIED
        ]
        return Evaluation(scores, baselines, notes, warnings=warnings)

    def _played(self) -> Evaluation:
        settings = self.settings
        evaluation = self.player.evaluate()
        if settings.data.path:
            evaluation.notes.append("The scores come from playing the environment, not from data.path.")
        with self.player.episode() as episode:
            if exact := self._exact(episode):

                def optimal(view: View) -> Any:
                    _, actions = exact(view.observation[None])
                    return actions[0]

                evaluation.baselines["optimal"] = score(episode, optimal, settings.eval)[0]
                evaluation.notes.append(
                    f"`optimal` is the best policy for a discount of {settings.train.gamma:g}. "
                    "A higher train.gamma may earn more."
                )
            if settings.policy:
                scores = score(episode, self.imitate, settings.eval)[0]
                evaluation.scores["policy_return_mean"] = scores["return_mean"]
        return evaluation

    def predict(self, source: Any) -> DataFrame:
        from seqrl_cli.control.tables import allowed_actions, read_observations

        table, states = read_observations(source, self.columns)
        c = self.q.coefficients(states)  # (rows, action terms)
        if self.choices:
            allowed = allowed_actions(table, len(self.choices))
            places, values = self.q.actions.best(np.where(allowed, c, -np.inf))
            added = action_columns(np.array(self.choices)[places[:, 0]])
            added |= {f"q_{action}": column for action, column in enumerate(c.T)}
        else:
            actions, values = self.q.actions.best(c)
            added = action_columns(actions)
        if self.q.value_weights is not None:  # LSTD gives the value of the policy that was sampled.
            values = self.q.values(states)
        return table.beside(added | {"value": values})

    def figures(self, logged: Log | None) -> dict[str, Figure]:
        from seqrl_cli.trainers.fitted_q.figures import Unplayable, value_figure

        if title := self.settings.env.id:
            with self.player.episode() as episode:
                figure = value_figure(self.q, episode, self._exact(episode))
        else:
            figure = value_figure(self.q, Episode(Unplayable(self.task)), None)
            title = f"learnt from {Path(self.settings.data.path or '').name}"
        figure.suptitle(title, parse_math=False)
        return {"value-and-policy": figure}

    def _exact(self, episode: Episode) -> Solution | None:
        if self.settings.env.wrappers:  # They change the task, so its solution would be another one.
            return None
        return exact_solution(episode.env, self.settings.train.gamma)
