"""ε-greedy exploration, with random actions that last (Dabney, Ostrovski and Barreto 2021).

Random actions drawn afresh at each step cancel out. Holding one for a heavy-tailed number of steps
carries the agent somewhere new.
"""

from typing import Any

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.control.episodes import Episode


class Explorer:
    def __init__(self, max_hold: int, rng: np.random.Generator) -> None:
        self.max_hold, self.rng = max_hold, rng
        self.action: Any = 0
        self.steps_left = 0

    def random_action(self, episode: Episode, epsilon: float) -> Any:
        """The action to explore with, or None when it is time to be greedy."""
        if self.steps_left == 0 or (episode.barred is not None and episode.barred[self.action]):
            self.steps_left = 0
            if self.rng.random() >= epsilon:
                return None
            self.action = episode.random_action(self.rng)
            self.steps_left = min(int(self.rng.zipf(2.0)), self.max_hold)
        self.steps_left -= 1
        return self.action

    def let_go(self) -> None:
        self.steps_left = 0

    def state(self) -> State:
        return {"held": [self.action, self.steps_left], "rng": self.rng.bit_generator.state}

    def restore(self, state: State) -> None:
        self.action, self.steps_left = state["held"]
        self.rng.bit_generator.state = state["rng"]
