"""The random draws of play: the policy's noise, and the warm-up's actions.

In the warm-up, a fresh action at each step would mostly cancel out, so each is held for a while.
"""

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.numerics.arrays import Floats


class Noise:
    def __init__(self, size: int, max_hold: int, rng: np.random.Generator) -> None:
        self.max_hold = max_hold
        self.rng = rng
        self.held = np.zeros(size, np.float32)
        self.steps_left = 0

    def gaussian(self) -> Floats:
        """ε for the policy, as (1, action size)."""
        return self.rng.standard_normal((1, len(self.held)), np.float32)

    def random_action(self) -> Floats:
        """Uniform within ±1, and held for 1 to 10 steps as often as for 10 to 100."""
        if not self.steps_left:
            self.held = self.rng.uniform(-1, 1, len(self.held)).astype(np.float32)
            self.steps_left = int(self.max_hold ** self.rng.random())
        self.steps_left -= 1
        return self.held

    def let_go(self) -> None:
        self.steps_left = 0

    def state(self) -> State:
        return {"held": self.held, "steps_left": self.steps_left, "rng": self.rng.bit_generator.state}

    def restore(self, state: State) -> None:
        self.held = state["held"]
        self.steps_left = state["steps_left"]
        self.rng.bit_generator.state = state["rng"]
