"""The replay buffer: the newest transitions, from which n-step returns are sampled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqrl_cli.contract import State
from seqrl_cli.control.episodes import Episode
from seqrl_cli.numerics.arrays import Array, Floats, Indices, Mask
from seqrl_cli.numerics.compiled import kernel
from seqrl_cli.numerics.machine import require_memory
from seqrl_cli.rl.value_scale import Scale

Barred = Mask | None
GOES_ON, TERMINATED, TRUNCATED = range(3)
UNSCALED = Scale()
_COLUMNS = ("observations", "actions", "rewards", "next_observations", "endings", "barred", "explored")


def ending_of(episode: Episode) -> int:
    if episode.terminated:
        return TERMINATED
    return TRUNCATED if episode.over else GOES_ON


class Batch:
    """Where a sample goes. Q(observation, action) should be return + discount × V(next)."""

    def __init__(self, rows: int, observation_size: int, dtype: Any = np.float32) -> None:
        self.slots = np.zeros(rows, np.int64)
        self.observations = np.zeros((rows, observation_size), dtype)
        self.actions: Array = np.zeros(rows, np.int64)
        self.returns = np.zeros(rows, np.float32)
        self.discounts = np.zeros(rows, np.float32)
        self.next_observations = np.zeros_like(self.observations)
        self.weights = np.ones(rows, np.float32)
        self.barred: Barred = None
        self.next_barred: Barred = None


class Replay:
    def __init__(self, capacity: int, actions: int, observation_size: int, continuous: bool = False) -> None:
        """`actions` is how many discrete ones there are, or how many numbers make a continuous one."""
        self.require_room(capacity, 8 * observation_size + 6 * actions)
        self.capacity = capacity
        self.added = 0
        self.observations = np.zeros((capacity, observation_size), np.float32)
        self.actions: Array = (
            np.zeros((capacity, actions), np.float32) if continuous else np.zeros(capacity, np.int64)
        )
        self.rewards = np.zeros(capacity, np.float32)
        self.next_observations = np.zeros((capacity, observation_size), np.float32)
        self.endings = np.zeros(capacity, np.uint8)
        self.barred = np.zeros((capacity, 2, actions), bool)  # Before the step, and after it.
        self.has_masks = False
        self.explored = np.zeros(capacity, bool)

    @staticmethod
    def require_room(capacity: int, bytes_each: int) -> None:
        require_memory(capacity * (bytes_each + 13), f"train.buffer of {capacity:,} transitions", "lower it")

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def add(
        self,
        observation: Array,
        action: Any,
        reward: float,
        following: Array,
        ending: int,
        barred: Barred = None,
        next_barred: Barred = None,
        explored: bool = False,
    ) -> int:
        """Keep a transition in place of the oldest, and return its slot."""
        slot = self.added % self.capacity
        self._keep_observations(slot, observation, following)
        self.actions[slot] = action
        self.rewards[slot] = reward
        self.endings[slot] = ending
        self.explored[slot] = explored
        if self.has_masks or barred is not None or next_barred is not None:
            self.has_masks = True
            self.barred[slot, 0] = False if barred is None else barred
            self.barred[slot, 1] = False if next_barred is None else next_barred
        self.added += 1
        return slot

    def truncate_episode(self) -> None:
        newest = (self.added - 1) % self.capacity
        if self.added and self.endings[newest] == GOES_ON:
            self.endings[newest] = TRUNCATED

    def uniform_slots(self, rng: np.random.Generator, count: int) -> Indices:
        return _scale(rng.random(count), len(self))  # Five times faster than rng.integers.

    def gather(
        self, slots: Indices, n_step: int, gamma: float, batch: Batch, scale: Scale = UNSCALED
    ) -> None:
        """Fill the batch from these slots, with returns on the given scale."""
        newest = (self.added - 1) % self.capacity
        last = n_step_returns(
            self.rewards,
            self.endings,
            self.explored,
            newest,
            slots,
            n_step,
            gamma,
            scale.centre,
            scale.unit or 1.0,
            batch.returns,
            batch.discounts,
        )
        batch.slots = slots
        batch.actions = self.actions[slots]
        self._fetch_observations(slots, last, batch)
        if self.has_masks:
            batch.barred = self.barred[slots, 0]
            batch.next_barred = self.barred[last, 1]

    def _keep_observations(self, slot: int, observation: Array, following: Array) -> None:
        self.observations[slot] = observation
        self.next_observations[slot] = following

    def _fetch_observations(self, slots: Indices, last: Indices, batch: Batch) -> None:
        self.observations.take(slots, 0, batch.observations, "clip")
        self.next_observations.take(last, 0, batch.next_observations, "clip")

    def state(self) -> State:
        columns = {name: getattr(self, name)[: len(self)] for name in _COLUMNS}
        return {"added": self.added, "has_masks": self.has_masks, **columns}

    def restore(self, state: State) -> None:
        self.added = state["added"]
        self.has_masks = state["has_masks"]
        for name in _COLUMNS:
            getattr(self, name)[: len(self)] = state[name]


@kernel
def n_step_returns(
    rewards: Floats,
    endings: NDArray[np.uint8],
    explored: Mask,
    newest: int,
    slots: Indices,
    n_step: int,
    gamma: float,
    centre: float,
    unit: float,
    returns: Floats,
    discounts: Floats,
) -> Indices:
    """Fill in G = Σₖ γᵏ rₖ and the discount on what follows; return the last slot of each sum.

    A sum stops early where its episode or the buffer ends. Only termination ends the future too:
    after a time limit, the episode's true last observation still has a value. A sum also stops
    before a step marked as explored, whose reward says little about greedy play (Watkins 1989).

    G is given on the scale of the values: if V = centre + unit × v, then v = G + discount × v'.
    """
    last = np.empty_like(slots)
    for i in range(len(slots)):
        slot = slots[i]
        total = 0.0
        discount = 1.0
        for k in range(n_step):
            total += discount * rewards[slot]
            discount *= gamma
            following = slot + 1 if slot + 1 < len(rewards) else 0
            if k == n_step - 1 or endings[slot] != GOES_ON or slot == newest or explored[following]:
                break
            slot = following
        if endings[slot] == TERMINATED:
            discount = 0.0
        last[i] = slot
        discounts[i] = discount
        returns[i] = (total - (1 - discount) * centre) / unit
    return last


@kernel
def _scale(uniform: Array, size: int) -> Indices:
    slots = np.empty(len(uniform), np.int64)
    for i in range(len(uniform)):
        slots[i] = min(int(uniform[i] * size), size - 1)
    return slots
