"""Validating a greedy policy: by play where there is an environment, and otherwise by estimate."""

import numpy as np

from seqrl_cli.contract import Metrics
from seqrl_cli.control.episodes import Episode, first_seed
from seqrl_cli.control.evaluation import mean_summary, play
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.rl.validation import obtained_returns
from seqrl_cli.trainers.fitted_q.estimates import HeldOut
from seqrl_cli.trainers.fitted_q.q_function import QFunction
from seqrl_cli.trainers.fitted_q.settings import FittedQSettings

CHECKED_EPISODES = 20


class ByPlay:
    def __init__(self, episode: Episode, settings: FittedQSettings) -> None:
        self.episode = episode
        self.settings = settings
        self.seed = first_seed(settings.seed, "validation")

    def scores(self, q: QFunction) -> Metrics:
        summaries = []
        for played in play(self.episode, q.greedy, self.seed, self.settings.validation.episodes):
            summaries.append(played.summary)
        return mean_summary(summaries)

    def predicted_and_obtained(self, q: QFunction) -> tuple[Array, Array]:
        """Discounted returns, from the first state of each of some episodes."""
        starts, obtained = [], []
        for played in play(self.episode, q.greedy, self.seed, CHECKED_EPISODES):
            starts.append(played.observations[0])
            obtained.append(obtained_returns(played, q.values, self.settings.train.gamma)[0])
        return q.values(np.array(starts)), np.array(obtained)


class ByEstimate:
    def __init__(self, held_out: HeldOut) -> None:
        self.held_out = held_out

    def scores(self, q: QFunction) -> Metrics:
        estimate = self.held_out.estimate(q.greedy_actions)
        own = float(estimate.values.mean())
        logged = float(self.held_out.logged_values.mean())
        if not estimate.is_sound:  # It must not win by an estimate that means nothing.
            own = min(own, logged)
        return {"estimated_value": own, "logged_value": logged}

    def predicted_and_obtained(self, q: QFunction) -> tuple[Array, Array]:
        return q.values(self.held_out.starts), self.held_out.estimate(q.greedy_actions).values
