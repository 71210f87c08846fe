"""Whether iteration has converged, is going round in circles, is running away, or is simply wrong."""

import hashlib
import math
from dataclasses import dataclass, field

import numpy as np

from seqrl_cli.numerics.arrays import Array

CONVERGED = "convergence"
OSCILLATING = "oscillation"
DIVERGED = "divergence"
WRONG = "wrong values"
STALL = 100  # Converging values change less and less, so this long with no new low means a cycle.
IMPOSSIBLE = 1000  # This many times the most that the sampled rewards could add up to.
OVERSHOOT = 0.1  # The share of the values' size by which an honest fit may pass their limits.
FAR = 0.5  # The share of their size by which they may miss the returns.


def are_impossible(values: Array, floor: float, ceiling: float) -> bool:
    """Whether the values lie well outside what the rewards could add up to."""
    excess = abs(values - values.clip(floor, ceiling))
    return not excess.sum() <= OVERSHOOT * abs(values).sum()  # Put this way, NaN is impossible too.


def are_far_apart(predicted: Array, obtained: Array, spread: float) -> bool:
    """Whether they differ by more than approximation and luck explain.

    `spread` is that of all the states' values. It gives the scale where these ones happen to be near 0.
    """
    errors = predicted - obtained
    size = max(abs(predicted).mean(), abs(obtained).mean(), OVERSHOOT * spread)
    luck = 3 * errors.std() / np.sqrt(len(errors))  # Three standard errors.
    return bool(abs(errors.mean()) > FAR * size + luck)


@dataclass
class Watch:
    """What must be remembered from one iteration to the next, to reach a verdict."""

    bound: float
    """About the most that the sampled rewards could add up to."""
    smallest_change: float = math.inf
    since_smallest: int = 0
    """Iterations since that change."""
    policies: list[str] = field(default_factory=list)
    """A fingerprint of each policy so far."""

    def verdict(self, values: Array, change: float, tolerance: float, policy: Array | None) -> str | None:
        """Why to stop, or None to go on. `values` are the next states', and `change` is their largest move.

        Policy iteration also gives its policy, since that decides all that follows.
        """
        size = float(abs(values).max())
        if not size <= IMPOSSIBLE * self.bound:  # Put this way, NaN has diverged too.
            return DIVERGED
        if change <= tolerance * size:
            return CONVERGED
        if policy is not None:
            repetition = self._repetition(policy)
            if repetition:
                return repetition
        return OSCILLATING if self._has_stalled(change) else None

    def _repetition(self, policy: Array) -> str | None:
        """The same policy twice in a row is final. One from longer ago begins a cycle."""
        fingerprint = hashlib.sha256(policy.tobytes()).hexdigest()[:16]
        earlier = self.policies.copy()
        self.policies.append(fingerprint)
        if fingerprint not in earlier:
            return None
        return CONVERGED if fingerprint == earlier[-1] else OSCILLATING

    def _has_stalled(self, change: float) -> bool:
        self.since_smallest = 0 if change < self.smallest_change else self.since_smallest + 1
        self.smallest_change = min(change, self.smallest_change)
        is_steady = change < 2 * self.smallest_change  # One that keeps growing is left to reach the bound.
        return self.since_smallest >= STALL and is_steady
