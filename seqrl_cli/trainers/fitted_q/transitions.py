"""A batch of transitions (s, a, r, s'), and gathering one by play."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seqrl_cli.control.episodes import Episode
from seqrl_cli.control.spaces import columns_of
from seqrl_cli.control.view import Policy
from seqrl_cli.numerics.arrays import Array, Mask

RUNAWAY = 30  # A state this many times larger than any after one step would swamp the others.


@dataclass(frozen=True)
class Transitions:
    """Every field has one row for each transition."""

    states: Array
    actions: Array
    """Rows of a continuous action, or a column of places in the list of discrete ones."""
    rewards: Array
    next_states: Array
    continues: Array
    """False after termination. After a time limit, the next state still has a value."""
    next_barred: Mask
    """The discrete actions that an `action_mask` rules out in the next state."""

    def __len__(self) -> int:
        return len(self.rewards)

    def only(self, rows: Mask) -> Transitions:
        chosen = {name: column[rows] for name, column in vars(self).items()}
        return Transitions(**chosen)

    def __add__(self, other: Self) -> Transitions:
        joined = {}
        for name, column in vars(self).items():
            joined[name] = np.concatenate([column, getattr(other, name)])
        return Transitions(**joined)


def gather(episode: Episode, policy: Policy, count: int, seed: int, longest: int | None) -> Transitions:
    """Play episodes of at most `longest` steps, until there are `count` transitions."""
    action_size = 1 if episode.choices else len(columns_of(episode.env.action_space))
    states = np.zeros((count, episode.frame_size))
    actions = np.zeros((count, action_size))
    rewards = np.zeros(count)
    next_states = np.zeros((count, episode.frame_size))
    continues = np.zeros(count, bool)
    barred = np.zeros((count, len(episode.choices or ())), bool)

    is_unbounded = not np.isfinite(episode.columns.high).all()
    usual_size = 1.0  # The largest number in any state after an episode's first step.
    row = 0
    while row < count:
        seed += 1
        episode.begin(seed)
        while row < count and not episode.over and len(episode.actions) != longest:
            states[row] = episode.observation
            action = policy(episode)
            actions[row] = np.ravel(action)
            rewards[row] = episode.step(action)
            next_states[row] = episode.observation
            continues[row] = not episode.terminated
            if episode.barred is not None:
                barred[row] = episode.barred
            row += 1

            steps = len(episode.actions)
            if steps == 1:
                usual_size = max(usual_size, float(abs(episode.observation).max()))
            # Steady growth is no runaway, so the limit rises with each step.
            if is_unbounded and abs(episode.observation).max() > usual_size * (RUNAWAY + steps):
                break
    return Transitions(states, actions, rewards, next_states, continues, barred)
