"""The replay buffer: the newest transitions, from which n-step returns are sampled."""

import numpy as np
from numpy.typing import NDArray

from seqrl_cli.contract import State
from seqrl_cli.numerics.compiled import kernel
from seqrl_cli.numerics.machine import require_memory

Floats = NDArray[np.float32]
GOES_ON, TERMINATED, TRUNCATED = range(3)
_COLUMNS = ("observations", "actions", "rewards", "next_observations", "endings")


class Batch:
    """Where a sample goes. Q(observation, action) should be return + discount × V(next)."""

    def __init__(self, rows: int, observation_size: int) -> None:
        self.observations = np.zeros((rows, observation_size), np.float32)
        self.actions = np.zeros(rows, np.int64)
        self.returns = np.zeros(rows, np.float32)
        self.discounts = np.zeros(rows, np.float32)
        self.next_observations = np.zeros_like(self.observations)


class Replay:
    def __init__(self, capacity: int, observation_size: int) -> None:
        size = capacity * (8 * observation_size + 13)
        require_memory(size, f"train.buffer of {capacity:,} transitions", "lower train.buffer")
        self.capacity = capacity
        self.added = 0
        self.observations = np.zeros((capacity, observation_size), np.float32)
        self.actions = np.zeros(capacity, np.int64)
        self.rewards = np.zeros(capacity, np.float32)
        self.next_observations = np.zeros((capacity, observation_size), np.float32)
        self.endings = np.zeros(capacity, np.uint8)

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(
        self, observation: Floats, action: int, reward: float, following: Floats, ending: int
    ) -> None:
        slot = self.added % self.capacity
        self.observations[slot], self.next_observations[slot] = observation, following
        self.actions[slot], self.rewards[slot], self.endings[slot] = action, reward, ending
        self.added += 1

    def truncate_episode(self) -> None:
        newest = (self.added - 1) % self.capacity
        if self.added and self.endings[newest] == GOES_ON:
            self.endings[newest] = TRUNCATED

    def uniform_slots(self, rng: np.random.Generator, count: int) -> NDArray[np.int64]:
        return _scale(rng.random(count), len(self))  # Five times faster than rng.integers.

    def gather(self, slots: NDArray[np.int64], n_step: int, gamma: float, batch: Batch) -> None:
        newest = (self.added - 1) % self.capacity
        last = n_step_returns(
            self.rewards, self.endings, newest, slots, n_step, gamma, batch.returns, batch.discounts
        )
        self.actions.take(slots, 0, batch.actions, "clip")
        self.observations.take(slots, 0, batch.observations, "clip")
        self.next_observations.take(last, 0, batch.next_observations, "clip")

    def state(self) -> State:
        return {"added": self.added} | {name: getattr(self, name)[: len(self)] for name in _COLUMNS}

    def restore(self, state: State) -> None:
        self.added = state["added"]
        for name in _COLUMNS:
            getattr(self, name)[: len(self)] = state[name]


@kernel
def n_step_returns(
    rewards: Floats,
    endings: NDArray[np.uint8],
    newest: int,
    slots: NDArray[np.int64],
    n_step: int,
    gamma: float,
    returns: Floats,
    discounts: Floats,
) -> NDArray[np.int64]:
    """Fill in G = Σₖ γᵏ rₖ and the discount on what follows; return the last slot of each sum.

    A sum stops early where its episode or the buffer ends. Only termination ends the future too:
    after a time limit, the episode's true last observation still has a value.
    """
    last = np.empty_like(slots)
    for i in range(len(slots)):
        slot, total, discount = slots[i], 0.0, 1.0
        for k in range(n_step):
            total += discount * rewards[slot]
            discount *= gamma
            if k == n_step - 1 or endings[slot] != GOES_ON or slot == newest:
                break
            slot = slot + 1 if slot + 1 < len(rewards) else 0
        last[i], returns[i] = slot, total
        discounts[i] = 0.0 if endings[slot] == TERMINATED else discount
    return last


@kernel
def _scale(uniform: NDArray[np.float64], size: int) -> NDArray[np.int64]:
    slots = np.empty(len(uniform), np.int64)
    for i in range(len(uniform)):
        slots[i] = min(int(uniform[i] * size), size - 1)
    return slots
