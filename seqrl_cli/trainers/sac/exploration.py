"""Noise that carries the agent somewhere new. Fresh noise at each step mostly cancels out."""

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.numerics.arrays import Floats

# A sum of drifts on several time scales is close to pink noise (Eberhard et al. 2023).
MEMORIES = np.array([0.0, 0.8, 0.98])


class Noise:
    def __init__(self, size: int, is_smooth: bool, max_hold: int, rng: np.random.Generator) -> None:
        self.memories = MEMORIES[:, None] if is_smooth else np.zeros((1, 1))
        self.fresh_shares = np.sqrt(1 - self.memories**2)  # So that each drift's variance stays 1.
        self.drifts = rng.standard_normal((len(self.memories), size))
        self.max_hold, self.rng = max_hold, rng
        self.held = np.zeros(size, np.float32)
        self.steps_left = 0

    def gaussian(self) -> Floats:
        """ε for the policy, as (1, action size). At any one step it is standard normal."""
        fresh = self.rng.standard_normal(self.drifts.shape)
        self.drifts = self.memories * self.drifts + self.fresh_shares * fresh
        total = self.drifts.sum(axis=0, keepdims=True)
        return (total / len(self.drifts) ** 0.5).astype(np.float32)

    def random_action(self) -> Floats:
        """For the warm-up: uniform within ±1, and held for a time of any order of size."""
        if not self.steps_left:
            self.held = self.rng.uniform(-1, 1, len(self.held)).astype(np.float32)
            self.steps_left = int(self.max_hold ** self.rng.random())
        self.steps_left -= 1
        return self.held

    def let_go(self) -> None:
        self.steps_left = 0

    def state(self) -> State:
        rng = self.rng.bit_generator.state
        return {"drifts": self.drifts, "held": self.held, "steps_left": self.steps_left, "rng": rng}

    def restore(self, state: State) -> None:
        self.drifts, self.held = state["drifts"], state["held"]
        self.steps_left = state["steps_left"]
        self.rng.bit_generator.state = state["rng"]
