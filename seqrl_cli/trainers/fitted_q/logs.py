"""A log of transitions: its columns, the spaces that they imply, and its episodes."""

import hashlib
import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from gymnasium import spaces

from seqrl_cli.contract import InputError, State
from seqrl_cli.control.task import Space, Task
from seqrl_cli.numerics.arrays import Array, Indices, Mask
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.trainers.fitted_q.settings import FittedQSettings
from seqrl_cli.trainers.fitted_q.transitions import Transitions

if TYPE_CHECKING:
    from seqrl_cli.tables.table import Table

HELD_OUT_SHARE = 0.2  # For validation, and as much again for the test.
FEWEST_EPISODES = 10  # With fewer, validation and the test would hardly have two each.
STRETCHES = 50  # What such a log is cut into.
MOST_CHOICES = 100  # Whole-numbered actions that span more are taken for amounts.
_FLAGS = dict.fromkeys(["1", "1.0", "true", "yes"], True) | dict.fromkeys(["0", "0.0", "false", "no"], False)


@dataclass(frozen=True)
class Log:
    table: Table
    state_names: list[str]
    action_names: list[str]

    @property
    def next_names(self) -> list[str]:
        return [f"next_{name}" for name in self.state_names]

    def task(self, kind_of_action: str | None) -> Task:
        """States have no bounds. Actions keep to the logged range, since nothing is known beyond it."""
        states = spaces.Box(-np.inf, np.inf, (len(self.state_names),), np.float64)
        return Task(states, self._action_space(kind_of_action), dtype="float64")

    def _action_space(self, kind: str | None) -> Space:
        actions = self.table.matrix(self.action_names)  # (rows, action size)
        low, high = actions.min(axis=0), actions.max(axis=0)
        counts = high - low + 1
        are_whole = bool((actions % 1 == 0).all())
        if kind == "discrete" and not are_whole:
            raise InputError(f"data.actions: {self.table.name} has actions that are not whole numbers")
        if (low == high).all():
            raise InputError(f"{self.table.name} has only one action, so there is no choice to learn")
        seems_discrete = are_whole and counts.prod() <= MOST_CHOICES
        is_discrete = seems_discrete if kind is None else kind == "discrete"
        if not is_discrete:
            return spaces.Box(low, high, dtype=np.float64)
        if len(counts) == 1:
            return spaces.Discrete(int(counts[0]), start=int(low[0]))
        return spaces.MultiDiscrete(counts.astype(np.int64), start=low.astype(np.int64))

    def transitions(self, task: Task) -> Transitions:
        from seqrl_cli.control.tables import observations_in

        table = self.table
        action_size = np.size(task.choices[0]) if task.choices else task.action_size
        self._require_columns("obs", self.state_names, len(task.columns))
        self._require_columns("action", self.action_names, action_size)
        actions = table.matrix(self.action_names)
        if task.choices:
            places = {tuple(np.ravel(choice)): place for place, choice in enumerate(task.choices)}
            actions = np.array([[places.get(tuple(action), -1)] for action in actions.tolist()], float)
            unknown = np.flatnonzero(actions < 0)
            if unknown.size:
                raise InputError(f"{table.where(unknown[0])}: the action is not in {task.action_space}")
        states = observations_in(table, self.state_names, task.columns)
        next_states = observations_in(table, self.next_names, task.columns)
        rewards = table.matrix(["reward"])[:, 0]
        barred = np.zeros((len(states), len(task.choices)), bool)
        continues = ~self._flags("terminated")
        return Transitions(states, actions, rewards, next_states, continues, barred)

    def _require_columns(self, stem: str, names: list[str], count: int) -> None:
        if len(names) > count:
            raise InputError(f"{self.table.name} has {names[count]}, which the task lacks; check env.id")
        if len(names) < count:
            raise InputError(f"{self.table.name} lacks {stem}_{len(names)}, which the task has; add it")

    def _flags(self, name: str) -> Mask:
        flags = self.table.frame[name].str.lower().map(_FLAGS)
        unreadable = np.flatnonzero(flags.isna())
        if unreadable.size:
            raise InputError(f"{self.table.where(unreadable[0])}: {name} should be true or false, or 1 or 0")
        return flags.to_numpy(bool)

    @cached_property
    def episodes(self) -> Indices:
        """Each row's episode. Too few to hold any out are cut into stretches, which then count as such."""
        episodes = self._whole_episodes()
        rows = len(self.table.frame)
        if episodes.max() + 1 >= FEWEST_EPISODES:
            return episodes
        if rows < STRETCHES:
            raise InputError(f"{self.table.name} has {rows} rows, too few to hold some out; log more play")
        order = np.argsort(episodes, kind="stable")
        begins = np.diff(episodes[order], prepend=-1) != 0
        begins[:: rows // STRETCHES] = True
        stretches = np.empty_like(episodes)
        stretches[order] = np.cumsum(begins) - 1
        return stretches

    def _whole_episodes(self) -> Indices:
        table = self.table
        if "episode" in table.frame:
            return table.frame["episode"].factorize()[0]
        ends = self._flags("terminated")
        if "truncated" in table.frame:
            ends = ends | self._flags("truncated")
        states = table.matrix(self.state_names)  # (rows, state size)
        next_states = table.matrix(self.next_names)  # (rows, state size)
        jumps = (next_states[:-1] != states[1:]).any(axis=1)  # The following row begins somewhere else.
        return np.concatenate([[0], np.cumsum(ends[:-1] | jumps)])

    def split(self) -> tuple[Mask, Mask]:
        """The rows of training and of validation; the rest are the test's. No seed changes them."""
        count = self.episodes.max() + 1
        shuffled = stream(0, "held-out episodes").permutation(count)  # (episodes,)
        ranks = shuffled[self.episodes]  # (rows,)
        held_out = round(HELD_OUT_SHARE * count)
        training = ranks >= 2 * held_out
        validation = (ranks >= held_out) & ~training
        return training, validation

    def receipt(self, used: Mask) -> State:
        """What a model keeps, to know later which rows it has learnt from or been chosen by."""
        return {"used": used, "digest": self._digest(len(used))}

    def unused(self, receipt: State) -> Mask:
        """The test's rows and any added since; or all the rows, if this is another log."""
        used = receipt["used"]
        unused = np.ones(len(self.table.frame), bool)
        if self._digest(len(used)) == receipt["digest"]:
            unused[: len(used)] = ~used
        return unused

    def _digest(self, rows: int) -> str:
        numbers: Array = self.table.matrix([*self.state_names, *self.action_names])
        return hashlib.sha256(numbers[:rows].tobytes()).hexdigest()


def read_log(settings: FittedQSettings) -> Log | None:
    data = settings.data
    if data.path is None:
        return None
    from seqrl_cli.tables.reading import read_table

    titles = read_table(data.path, ["obs_0"], settings=data, others="keep").frame.columns
    header = set(titles.str.lower())
    states = _numbered("obs", header)
    actions = _numbered("action", header) if "action_0" in header else ["action"]
    for name in states:
        if f"next_{name}" not in header:
            raise InputError(f"{data.path} has {name}, but no next_{name}; add that, or remove {name}")
    numbers = [*states, *actions, "reward", *(f"next_{name}" for name in states)]
    optional = [] if settings.env.id else [name for name in ("truncated", "episode") if name in header]
    texts = ["terminated", *optional]
    table = read_table(data.path, numbers, texts, data).complete([*numbers, *texts])
    return Log(table, states, actions)


def _numbered(stem: str, header: set[str]) -> list[str]:
    names = (f"{stem}_{i}" for i in itertools.count())
    return list(itertools.takewhile(header.__contains__, names))
