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
        share, offset = 1 / self.rollouts, float(targets.mean()) - self.mean
        within = (1 - share) * self.variance + share * float(targets.var())
        between = share * (1 - share) * offset * offset
        self.mean += share * offset
        self.variance = within + between

    def scale(self) -> Scale:
        return Scale(self.mean, max(math.sqrt(self.variance), SMALLEST_UNIT * abs(self.mean)))
