"""Validating a policy: its return, and whether its values are what it really gets."""

from collections.abc import Callable

import numpy as np

from seqrl_cli.contract import Validation
from seqrl_cli.control.episodes import Episode, first_seed
from seqrl_cli.control.evaluation import Trajectory, discounted_returns, mean_summary, play
from seqrl_cli.control.view import Policy
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.numerics.averages import Averages

Values = Callable[[Array], Array]
"""From (states, observation size) to each state's value, in the user's units.

If the agent remembers, the states are those of one episode, from its start.
"""


def obtained_returns(
    played: Trajectory, values: Values, gamma: float, remembers: bool = False
) -> list[float]:
    """Values count rewards beyond a time limit, so the last state's value stands in for those."""
    final_value = 0.0
    if not played.terminated:
        history = played.observations if remembers else []
        states = np.stack([*history, played.final_observation])
        final_value = float(values(states)[-1])
    return discounted_returns(played.rewards, gamma, final_value)


def validate(
    episode: Episode,
    policy: Policy,
    seed: int,
    count: int,
    values: Values | None,
    gamma: float,
    remembers: bool = False,
) -> Validation:
    """Every validation plays the same episodes, so that two of them differ by less than chance."""
    means = Averages()
    summaries = []
    for played in play(episode, policy, first_seed(seed, "validation"), count):
        summaries.append(played.summary)
        if values:
            predicted = values(played.observations[0][None])[0]
            means.add("discounted_return", obtained_returns(played, values, gamma, remembers)[0])
            means.add("predicted_q/discounted_return", float(predicted))
    returns = [summary["return_mean"] for summary in summaries]
    # A later model has learnt more, so an earlier one must be better by more than a little luck.
    standard_error = float(np.std(returns) / np.sqrt(count))
    return Validation(mean_summary(summaries) | means.pop(), True, margin=standard_error / 2)
