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

    def only(self, rows: Mask) -> "Transitions":
        return Transitions(*(column[rows] for column in vars(self).values()))

    def __add__(self, other: Self) -> "Transitions":
        return Transitions(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


def gather(episode: Episode, policy: Policy, count: int, seed: int, longest: int | None) -> Transitions:
    width = 1 if episode.choices else len(columns_of(episode.env.action_space))
    states, next_states = np.zeros((2, count, episode.frame_size))
    actions, rewards, continues = np.zeros((count, width)), np.zeros(count), np.zeros(count, bool)
    barred = np.zeros((count, len(episode.choices or ())), bool)
    unbounded, usual, i = not np.isfinite(episode.columns.high).all(), 1.0, 0
    while i < count:
        episode.begin(seed := seed + 1)
        while i < count and not episode.over and len(episode.actions) != longest:
            states[i], action = episode.observation, policy(episode)
            actions[i], rewards[i] = np.ravel(action), episode.step(action)
            next_states[i], continues[i] = episode.observation, not episode.terminated
            if episode.barred is not None:
                barred[i] = episode.barred
            i += 1
            if len(episode.actions) == 1:
                usual = max(usual, abs(episode.observation).max())
            # Steady growth is no runaway, so the limit rises with each step.
            if unbounded and abs(episode.observation).max() > usual * (RUNAWAY + len(episode.actions)):
                break
    return Transitions(states, actions, rewards, next_states, continues, barred)
