"""A batch of transitions (s, a, r, s'), gathered by play or read from a log."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from seqrl_cli.contract import InputError
from seqrl_cli.control.episodes import Episode
from seqrl_cli.control.evaluation import Policy
from seqrl_cli.control.spaces import action_columns, columns_of
from seqrl_cli.numerics.arrays import Array, Mask
from seqrl_cli.trainers.fitted_q.settings import LoggedData

RUNAWAY = 30  # A state this many times larger than any after one step would swamp the others.
_ENDED = {
    "1": True,
    "1.0": True,
    "true": True,
    "yes": True,
    "0": False,
    "0.0": False,
    "false": False,
    "no": False,
}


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


def read_transitions(data: LoggedData, episode: Episode) -> Transitions:
    from seqrl_cli.control.tables import observations_in
    from seqrl_cli.data.tables import read_table

    example = np.array(episode.choices or [np.zeros(episode.env.action_space.shape or ())])
    before = [f"obs_{i}" for i in range(episode.frame_size)]
    after, moves = [f"next_{name}" for name in before], list(action_columns(example))
    names = read_table(data.path, before[:1], settings=data, others="keep").frame.columns.str.lower()
    if (extra := f"obs_{len(before)}") in names:
        raise InputError(f"{data.path} has {extra}, but the environment stops at {before[-1]}; check env.id")
    if moves == ["action_0"] and "action" in names:
        moves = ["action"]
    numbers = [*before, *moves, "reward", *after]
    table = read_table(data.path, numbers, ["terminated"], data).complete([*numbers, "terminated"])
    ended, actions = table.frame["terminated"].str.lower().map(_ENDED), table.matrix(moves)
    for row in np.flatnonzero(ended.isna())[:1]:
        raise InputError(f"{table.where(row)}: terminated should be true or false, or 1 or 0")
    if episode.choices:
        places = {tuple(np.ravel(choice)): place for place, choice in enumerate(episode.choices)}
        actions = np.array([[places.get(tuple(action), -1)] for action in actions.tolist()], float)
        for row in np.flatnonzero(actions < 0)[:1]:
            raise InputError(f"{table.where(row)}: the action is not in {episode.env.action_space}")
    states, next_states = (observations_in(table, each, episode.columns) for each in (before, after))
    rewards = table.matrix(["reward"])[:, 0]
    barred = np.zeros((len(states), len(episode.choices or ())), bool)
    return Transitions(states, actions, rewards, next_states, ~ended.to_numpy(bool), barred)
