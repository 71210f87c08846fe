"""Units for values that come from the rewards, so that the rewards' own units do not matter.

A network learns (value - centre) / unit. The centre is the best constant guess at a value (compare
reward centring, Naik et al. 2024), and the unit is the usual size of that guess's Bellman error.
When they move, the last layer is changed to keep its values, as in PopArt (van Hasselt et al. 2016).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from seqrl_cli.numerics.arrays import Array

SMALLEST_UNIT = 1e-5  # Beside the mean reward. Anything less is float32's rounding.
SETTLING_SURPRISES = 20
LONGEST_HORIZON = 1000  # With γ = 1 and no end, a value has no size of its own.


class Scale(NamedTuple):
    centre: float = 0.0
    unit: float = 1.0
    """It is 0 for as long as every reward has been 0."""

    def to_user(self, values: Array) -> Array:
        return self.centre + self.unit * values.astype(float)

    def change_to(self, new: Scale) -> tuple[float, float]:
        """The factor and the shift that turn a value on this scale into one on the new."""
        unit = new.unit or 1.0
        return self.unit / unit, (self.centre - new.centre) / unit


@dataclass
class RewardStatistics:
    """Sums over all the steps of training. `vars` of it goes in a checkpoint."""

    steps: int = 0
    total: float = 0.0
    squares: float = 0.0
    endings: int = 0
    total_at_endings: float = 0.0
    first: float = 0.0
    surprises: int = 0
    """Steps that could tell one action from another. Until there are some, nothing can be learnt."""

    def add(self, reward: float, terminated: bool) -> None:
        if not self.steps:
            self.first = reward
        self.steps += 1
        self.total += reward
        self.squares += reward * reward
        if terminated:
            self.endings += 1
            self.total_at_endings += reward
        # An ending matters if it stops a flow of rewards or costs.
        if reward != self.first or (terminated and reward != 0):
            self.surprises += 1

    def is_unsettled(self) -> bool:
        """Whether the next reward could still change the scale by powers of ten."""
        return self.surprises <= SETTLING_SURPRISES

    def scale(self, gamma: float) -> Scale:
        mean = self.total / self.steps
        end_rate = self.endings / self.steps
        # The constant V for which δ = r + γ V (1 - terminated) - V is 0 on average.
        centre = mean / max(1 - gamma * (1 - end_rate), 1 / LONGEST_HORIZON)
        # Apart from a constant, δ is the reward less this value, which termination forgoes.
        forgone = gamma * centre
        reward_variance = self.squares / self.steps - mean * mean
        covariance = self.total_at_endings / self.steps - mean * end_rate
        variance = reward_variance - 2 * forgone * covariance + forgone**2 * end_rate * (1 - end_rate)
        return Scale(centre, max(math.sqrt(max(variance, 0)), SMALLEST_UNIT * abs(mean)))
