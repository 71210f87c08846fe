"""A replay buffer for images, which keeps each frame once and stacks them as they are sampled."""

from typing import Any

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.rl.replay import GOES_ON, TRUNCATED, Batch, Replay


class FrameReplay(Replay):
    """Frame t is the newest of step t's observation, so the next observation ends with frame t + 1.

    The exception is an episode's last frame. It matters only after a time limit, and is kept apart.
    """

    def __init__(self, capacity: int, actions: int, frame_size: int, stack: int, dtype: Any) -> None:
        self.require_room(capacity, frame_size * np.dtype(dtype).itemsize + actions)
        super().__init__(capacity, actions, 0)
        self.frames = np.zeros((capacity + stack, frame_size), dtype)
        self.ages = np.arange(stack)[::-1]
        self.depths = np.zeros(capacity, np.int64)
        """How many steps of its episode came before each transition."""
        self.last_frames: dict[str, Array] = {}

    def _keep_observations(self, slot: int, observation: Array, following: Array) -> None:
        size = self.frames.shape[1]
        t = self.added
        goes_on = t > 0 and self.endings[slot - 1] == GOES_ON
        self.depths[slot] = self.depths[slot - 1] + 1 if goes_on else 0
        if t and self.endings[slot - 1] == TRUNCATED:  # Its last frame is about to be overwritten.
            self.last_frames[str(t - 1)] = self.frames[t % len(self.frames)].copy()
        self.last_frames.pop(str(t - self.capacity), None)
        self.frames[t % len(self.frames)] = observation[-size:]
        self.frames[(t + 1) % len(self.frames)] = following[-size:]

    def _fetch_observations(self, slots: Indices, last: Indices, batch: Batch) -> None:
        self._stack(slots, 0, batch.observations)
        following = self._stack(last, 1, batch.next_observations)
        for row in np.flatnonzero(self.endings[last] == TRUNCATED):
            following[row, -1] = self.last_frames.get(str(self._steps(last[row])), following[row, -1])

    def _stack(self, slots: Indices, ahead: int, out: Array) -> Array:
        """An episode's first frame stands in for those before it."""
        frames = self._steps(slots)[:, None] + ahead - np.minimum(self.ages, self.depths[slots, None] + ahead)
        stacks = out.reshape(len(slots), len(self.ages), -1)
        return self.frames.take(frames % len(self.frames), 0, stacks, "clip")

    def _steps(self, slots: Indices) -> Indices:
        return self.added - 1 - (self.added - 1 - slots) % self.capacity

    def state(self) -> State:
        own = {"frames": self.frames[: self.added + 1], "depths": self.depths[: len(self)]}
        return super().state() | own | {"last_frames": self.last_frames}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.frames[: self.added + 1] = state["frames"]
        self.depths[: len(self)] = state["depths"]
        self.last_frames = state["last_frames"]
