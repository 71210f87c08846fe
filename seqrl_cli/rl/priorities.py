"""Prioritised replay (Schaul et al. 2016): sample in proportion to |δ|^α, and weigh to undo it."""

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.numerics.arrays import Array, Floats, Indices
from seqrl_cli.numerics.compiled import kernel


def importance_weights(priorities: Array, beta: float) -> Floats:
    """w ∝ P^-β, scaled so that the largest in the batch is 1."""
    return ((priorities.min() / priorities) ** beta).astype(np.float32)


class Priorities:
    """A binary tree in which node i is the sum of nodes 2i and 2i + 1. Its leaves are the priorities."""

    def __init__(self, capacity: int, alpha: float) -> None:
        self.alpha = alpha
        self.highest = 1.0
        self.tree = np.zeros(2 * capacity)
        self.leaves = self.tree[capacity:]

    def welcome(self, slot: int) -> None:
        """A new transition gets the highest priority so far, so that it is soon tried."""
        _set(self.tree, np.array([slot]), np.array([self.highest]))

    def update(self, slots: Indices, errors: Floats) -> None:
        priorities = (abs(errors).astype(float) + 1e-4) ** self.alpha  # Even δ = 0 keeps some chance.
        self.highest = max(self.highest, float(priorities.max()))
        _set(self.tree, slots, priorities)

    def sample(self, rng: np.random.Generator, count: int) -> Indices:
        return _find(self.tree, rng.random(count) * self.tree[1])

    def state(self) -> State:
        return {"tree": self.tree, "highest": self.highest}

    def restore(self, state: State) -> None:
        self.tree[:] = state["tree"]
        self.highest = state["highest"]


@kernel
def _set(tree: Array, slots: Indices, priorities: Array) -> None:
    for i in range(len(slots)):
        node = len(tree) // 2 + slots[i]
        tree[node] = priorities[i]
        while node > 1:
            node //= 2
            tree[node] = tree[2 * node] + tree[2 * node + 1]


@kernel
def _find(tree: Array, masses: Array) -> Indices:
    """The leaf at which the running sum passes each mass."""
    slots = np.empty(len(masses), np.int64)
    capacity = len(tree) // 2
    for i in range(len(masses)):
        node = 1
        mass = masses[i]
        while node < capacity:
            node *= 2  # The left child.
            if mass >= tree[node] and tree[node + 1] > 0:  # Rounding must not lead to an empty slot.
                mass -= tree[node]
                node += 1
        slots[i] = node - capacity
    return slots
