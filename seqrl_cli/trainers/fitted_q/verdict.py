"""Whether iteration has converged, is going round in circles, or is running away."""

import hashlib
import math
from dataclasses import dataclass, field

from seqrl_cli.numerics.arrays import Array

CONVERGED, OSCILLATING, DIVERGED = "convergence", "oscillation", "divergence"
STALL = 100
IMPOSSIBLE = 1000  # This many times the most that the sampled rewards could add up to.


@dataclass
class Watch:
    bound: float
    smallest_change: float = math.inf
    since_smallest: int = 0
    policies: list[str] = field(default_factory=list)

    def verdict(self, values: Array, change: float, tolerance: float, policy: Array | None) -> str | None:
        """From the next states' values. Policy iteration also gives its policy, since that decides all."""
        size = float(abs(values).max())
        if not size <= IMPOSSIBLE * self.bound:
            return DIVERGED
        if change <= tolerance * size:
            return CONVERGED
        if policy is not None:
            self.policies.append(hashlib.sha256(policy.tobytes()).hexdigest()[:16])
            if self.policies[-1] in self.policies[:-1]:
                return CONVERGED if self.policies[-1] == self.policies[-2] else OSCILLATING
        self.since_smallest = 0 if change < self.smallest_change else self.since_smallest + 1
        self.smallest_change = min(change, self.smallest_change)
        # A change that keeps growing is left to run into the bound.
        return OSCILLATING if self.since_smallest >= STALL and change < 2 * self.smallest_change else None
