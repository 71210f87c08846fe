"""What a policy would earn, estimated from logged episodes by fitted Q-evaluation (Le et al. 2019)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seqrl_cli.control.task import Task
from seqrl_cli.least_squares.design import Design, Spread
from seqrl_cli.numerics.arrays import Array, Indices, Mask
from seqrl_cli.trainers.fitted_q.actions import q_values
from seqrl_cli.trainers.fitted_q.automatic import with_linear_model
from seqrl_cli.trainers.fitted_q.methods import LinearMethods, value_range
from seqrl_cli.trainers.fitted_q.q_function import QFunction, frame_for
from seqrl_cli.trainers.fitted_q.settings import FittedQSettings
from seqrl_cli.trainers.fitted_q.transitions import Transitions
from seqrl_cli.trainers.fitted_q.verdict import are_impossible

TOLERANCE = 1e-4  # Of the values' size: far below an estimate's own sampling error.
MOST_ITERATIONS = 1000
UNTRIED_VARIANCE = 2  # In units of one row's noise. At any row that was fitted, it is at most 1.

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
        samples = self.samples
        first_actions = actor(self.starts)
        next_actions = actor(samples.next_states)
        next_values = self._fit(samples.rewards, next_actions, self.limits)
        values = self._start_values(first_actions)  # (episodes,)
        taken = np.concatenate([first_actions, next_actions[samples.continues]])
        lacks_action = bool(self.task.choices) and not np.isin(taken, samples.actions).all()
        ran_away = are_impossible(next_values[samples.continues], *self.limits)
        return Estimate(values.clip(*self.limits), not (lacks_action or ran_away))

    def untried_share(self, actor: Actor) -> float:
        """The share of the policy's discounted steps on which it does what these episodes have not tried.

        Steps are counted as rewards are added up: by evaluating the policy, with 1 for each that counts.
        """
        samples = self.samples
        first_actions = actor(self.starts)
        next_actions = actor(samples.next_states)
        limits = 0, 1 / max(1 - self.gamma, 1 / MOST_ITERATIONS)
        discounts = self.gamma * samples.continues  # (rows,)

        self._fit(discounts, next_actions, limits)
        steps = 1 + self._start_values(first_actions).clip(*limits)  # (episodes,)
        self._fit(discounts * self._is_untried(samples.next_states, next_actions), next_actions, limits)
        later_untried = self._start_values(first_actions).clip(*limits)  # (episodes,)
        untried = self._is_untried(self.starts, first_actions) + later_untried
        return float(untried.sum() / steps.sum())

    def _is_untried(self, states: Array, actions: Array) -> Mask:
        """Whether the fit's variance at each (s, a) shows that next to no rows lie near it."""
        pairs = Design(self.methods.basis, np.hstack([states, actions]))
        spread = Spread(self.methods.factor.root)
        variances = np.concatenate([spread(block) for _, block in pairs.blocks()])  # (rows,)
        return variances > UNTRIED_VARIANCE

    def _fit(self, rewards: Array, next_actions: Array, limits: tuple[float, float]) -> Array:
        """Regress on y = r + γ Q(s', π(s')), again and again. Gives the last Q(s', π(s'))."""
        next_psi = self.q.actions(next_actions)  # (rows, action terms)
        next_values = np.zeros(len(rewards))
        for _ in range(MOST_ITERATIONS):
            held = next_values.clip(*limits)
            targets = rewards + self.gamma * self.samples.continues * held  # (rows,)
            self.methods.regress(targets)
            c = self.methods.coefficients(at_next_states=True)  # (rows, action terms)
            before = next_values
            next_values = q_values(c, next_psi)  # (rows,)
            change = abs(next_values - before).max()
            # Each change is about γ times the last, so those to come add up to a geometric series.
            still_to_come = change / max(1 - self.gamma, 1 / MOST_ITERATIONS)
            if still_to_come <= TOLERANCE * abs(next_values).max():
                break
        return next_values

    def _start_values(self, first_actions: Array) -> Array:
        return q_values(self.q.coefficients(self.starts), self.q.actions(first_actions))  # (episodes,)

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
