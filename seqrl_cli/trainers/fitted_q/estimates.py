"""What a policy would earn, estimated from logged episodes by fitted Q-evaluation (Le et al. 2019)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seqrl_cli.control.task import Task
from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.trainers.fitted_q.actions import q_values
from seqrl_cli.trainers.fitted_q.automatic import with_linear_model
from seqrl_cli.trainers.fitted_q.methods import LinearMethods, value_range
from seqrl_cli.trainers.fitted_q.q_function import QFunction, frame_for
from seqrl_cli.trainers.fitted_q.settings import FittedQSettings
from seqrl_cli.trainers.fitted_q.transitions import Transitions
from seqrl_cli.trainers.fitted_q.verdict import are_impossible

TOLERANCE = 1e-4  # Of the values' size: far below an estimate's own sampling error.
MOST_ITERATIONS = 1000

Actor = Callable[[Array], Array]
"""From rows of states to rows of actions, in the form that Transitions holds."""


@dataclass(frozen=True)
class Estimate:
    values: Array
    """The discounted return from each episode's first state."""
    is_sound: bool
    """False if these episodes cannot say: they lack an action of the policy's, or the fit ran away."""


class HeldOut:
    """A Q-function of its own is fitted to these episodes, so a policy's own optimism earns it nothing."""

    def __init__(
        self, settings: FittedQSettings, task: Task, samples: Transitions, episodes: Indices
    ) -> None:
        self.samples = samples
        self.task = task
        self.gamma = settings.train.gamma
        _, first_rows, self.episodes = np.unique(episodes, return_index=True, return_inverse=True)
        self.starts = samples.states[first_rows]
        settings = with_linear_model(settings, task, samples)
        self.q = QFunction(settings, frame_for(samples, task, self.gamma))
        self.methods = LinearMethods(self.q, samples, settings)
        self.limits = value_range(samples, self.gamma)
        self.logged_values = self._logged_values()

    def estimate(self, actor: Actor) -> Estimate:
        """Regress on y = r + γ Q(s', π(s')), again and again."""
        q = self.q
        samples = self.samples
        next_actions = actor(samples.next_states)
        next_psi = q.actions(next_actions)  # (rows, action terms)
        next_values = np.zeros(len(samples))
        for _ in range(MOST_ITERATIONS):
            held = next_values.clip(*self.limits)
            targets = samples.rewards + self.gamma * samples.continues * held  # (rows,)
            self.methods.regress(targets)
            c = self.methods.coefficients(at_next_states=True)  # (rows, action terms)
            before = next_values
            next_values = q_values(c, next_psi)  # Q(s', π(s')): (rows,)
            change = abs(next_values - before).max()
            # Each change is about γ times the last, so those to come add up to a geometric series.
            still_to_come = change / max(1 - self.gamma, 1 / MOST_ITERATIONS)
            if still_to_come <= TOLERANCE * abs(next_values).max():
                break
        first_actions = actor(self.starts)
        values = q_values(q.coefficients(self.starts), q.actions(first_actions))  # (episodes,)
        taken = np.concatenate([first_actions, next_actions[samples.continues]])
        lacks_action = bool(self.task.choices) and not np.isin(taken, samples.actions).all()
        ran_away = are_impossible(next_values[samples.continues], *self.limits)
        return Estimate(values.clip(*self.limits), not (lacks_action or ran_away))

    def _logged_values(self) -> Array:
        """Each episode's own discounted return. Where it was cut short, LSTD's value stands for the rest."""
        samples = self.samples
        next_values = self.methods.logged_values().clip(*self.limits)
        backwards = self.episodes[::-1]
        _, from_the_end = np.unique(backwards, return_index=True)
        last_rows = len(samples) - 1 - from_the_end  # (episodes,)
        returns = np.where(samples.continues, next_values, 0)[last_rows]  # (episodes,)
        for episode, reward in zip(backwards.tolist(), samples.rewards[::-1].tolist(), strict=True):
            returns[episode] = reward + self.gamma * returns[episode]
        return returns
