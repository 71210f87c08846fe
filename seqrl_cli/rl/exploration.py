"""ε-greedy exploration, with random actions that last (Dabney, Ostrovski and Barreto 2021).

Random actions drawn afresh at each step cancel out. Holding one for a heavy-tailed number of steps
carries the agent somewhere new.
"""

from typing import Any

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.control.view import View


class Explorer:
    def __init__(self, max_hold: int, rng: np.random.Generator) -> None:
        self.max_hold = max_hold
        self.rng = rng
        self.action: Any = 0
        self.steps_left = 0
        self.holds = self.random_steps = 0

    def random_action(self, view: View, epsilon: float, is_searching: bool = False) -> Any:
        """The action to explore with, or None when it is time to be greedy.

        In a search for the first rewards, holds are longer, and of every order of size alike.
        """
        if self.steps_left == 0 or (view.barred is not None and view.barred[self.action]):
            self.steps_left = 0
            if self.rng.random() >= epsilon:
                return None
            self.action = view.random_action(self.rng)
            hold = self.max_hold ** self.rng.random() if is_searching else self.rng.zipf(2.0)
            self.steps_left = min(int(hold), self.max_hold)
            self.holds += not is_searching
        self.steps_left -= 1
        self.random_steps += not is_searching
        return self.action

    def random_share(self, epsilon: float) -> float:
        """The share of steps that are random. It is above ε, the chance of starting a hold."""
        mean_hold = self.random_steps / self.holds if self.holds else 1.0
        return epsilon * mean_hold / (epsilon * mean_hold + 1 - epsilon)

    def let_go(self) -> None:
        self.steps_left = 0

    def state(self) -> State:
        return {
            "held": [self.action, self.steps_left],
            "counts": [self.holds, self.random_steps],
            "rng": self.rng.bit_generator.state,
        }

    def restore(self, state: State) -> None:
        self.action, self.steps_left = state["held"]
        self.holds, self.random_steps = state["counts"]
        self.rng.bit_generator.state = state["rng"]
