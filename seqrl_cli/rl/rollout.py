"""What a policy did in several copies of an environment, kept until it has been learnt from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.control.task import Task
from seqrl_cli.numerics.arrays import Array, Floats, Indices, Mask


class Rollout:
    """Every array is (time, copies, ...). The first `length` steps of time have been begun."""

    def __init__(self, shape: tuple[int, int], task: Task, input_size: int, memory_size: int) -> None:
        self.length = 0
        self.has_masks = False
        self.inputs = np.zeros((*shape, input_size), task.dtype)
        """Observations, encoded as they were when the policy saw them."""
        self.starts = np.zeros(shape, bool)
        self.actor_memory = np.zeros((*shape, memory_size), np.float32)
        self.critic_memory = np.zeros((*shape, memory_size), np.float32)
        self.barred = np.zeros((*shape, len(task.choices)), bool)
        self.actions: Array = np.zeros(shape, np.int64)
        if not task.choices:
            self.actions = np.zeros((*shape, task.action_size), np.float32)
        self.log_probs = np.zeros(shape, np.float32)
        self.values = np.zeros(shape, np.float32)
        """On the critic's own scale, as are the final values."""
        self.played = np.zeros(shape, bool)
        """False where a copy waited for the others to finish their episodes."""
        self.rewards = np.zeros(shape)
        self.terminated = np.zeros(shape, bool)
        self.cut = np.zeros(shape, bool)
        """Where the episode would have gone on, but for a time limit or the end of the rollout."""
        self.final_values = np.zeros(shape, np.float32)
        """There, the value of the state that the step led to."""

    def batches(self, size: int, window: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Every step once, shuffled. A window of successive steps in one copy stays together."""
        copies = self.played.shape[1]
        windows, in_copy = np.nonzero(self.played[::window])
        first_rows = rng.permutation(windows * window * copies + in_copy)
        offsets = copies * np.arange(window)[:, None]  # (window, 1)
        count = max(1, len(first_rows) // max(1, size // window))
        for number in range(count):
            yield Batch(self, first_rows[number::count] + offsets)

    def state(self) -> State:
        arrays = {name: array[: self.length] for name, array in self._arrays().items()}
        return {"length": self.length, "has_masks": self.has_masks, "arrays": arrays}

    def restore(self, state: State) -> None:
        self.length = state["length"]
        self.has_masks = state["has_masks"]
        for name, array in self._arrays().items():
            array[: self.length] = state["arrays"][name]

    def _arrays(self) -> dict[str, Array]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}


@dataclass
class Batch:
    """Some windows of a rollout. Its arrays have a row for each step: (window × sequences, ...)."""

    rollout: Rollout
    rows: Indices
    """(window, sequences), where the step at time t in copy i is row t × copies + i."""

    def __post_init__(self) -> None:
        rollout = self.rollout
        self.inputs = self.of(rollout.inputs)
        self.starts: Mask = rollout.starts.take(self.rows)  # (window, sequences)
        played = self.of(rollout.played)
        self.played: Mask | slice = slice(None) if played.all() else played  # A slice copies nothing.
        """The rows that are real steps, not a window's padding. The arrays below have only those."""
        self.barred = self.of(rollout.barred)[self.played] if rollout.has_masks else None
        self.actions = self.of(rollout.actions)[self.played]
        self.log_probs = self.of(rollout.log_probs)[self.played]

    def of(self, array: Array) -> Array:
        """This batch's part of any array that is (time, copies, ...)."""
        return _take(array, self.rows.ravel())

    def first_of(self, memory: Floats) -> Floats:
        """The memory that each window began with: (sequences, memory size)."""
        return _take(memory, self.rows[0])


def _take(array: Array, rows: Indices) -> Array:
    steps, copies, *rest = array.shape
    return array.reshape(steps * copies, *rest).take(rows, axis=0)
