"""The critic learns its targets less their mean, over their deviation (van Hasselt et al. 2016)."""

import math
from dataclasses import dataclass

from seqrl_cli.numerics.arrays import Array
from seqrl_cli.rl.value_scale import SMALLEST_UNIT, Scale


@dataclass
class TargetStatistics:
    """Over all the rollouts so far, which are of one size. `vars` of it goes in a checkpoint."""

    rollouts: int = 0
    mean: float = 0.0
    variance: float = 0.0

    def add(self, targets: Array) -> None:
        self.rollouts += 1
        share = 1 / self.rollouts  # Of all the targets, in this rollout.
        offset = float(targets.mean()) - self.mean
        # The variance of two groups together is that within them, plus that between their means.
        within = (1 - share) * self.variance + share * float(targets.var())
        between = share * (1 - share) * offset * offset
        self.mean += share * offset
        self.variance = within + between

    def scale(self) -> Scale:
        deviation = math.sqrt(self.variance)
        unit = max(deviation, SMALLEST_UNIT * abs(self.mean))
        return Scale(self.mean, unit)
