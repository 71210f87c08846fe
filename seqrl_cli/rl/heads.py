"""Heads: how a network's outputs are read. Each is a pure function, with another for its gradient."""

import numpy as np

from seqrl_cli.numerics.arrays import Floats
from seqrl_cli.numerics.compiled import kernel


@kernel
def dueling_q(heads: Floats) -> Floats:
    """Q(s, a) = V(s) + A(s, a) - mean A(s, ·), where V is the first output (Wang et al. 2016)."""
    rows = len(heads)
    actions = heads.shape[1] - 1
    q = np.empty((rows, actions), np.float32)
    for i in range(rows):
        total = np.float32(0)
        for a in range(actions):
            total += heads[i, 1 + a]
        for a in range(actions):
            q[i, a] = heads[i, 0] + heads[i, 1 + a] - total / actions
    return q


@kernel
def dueling_gradient(q_gradient: Floats) -> Floats:
    """The gradient of the heads, given that of `dueling_q`."""
    rows, actions = q_gradient.shape
    heads = np.zeros((rows, 1 + actions), np.float32)
    for i in range(rows):
        for a in range(actions):
            heads[i, 0] += q_gradient[i, a]
        for a in range(actions):
            heads[i, 1 + a] = q_gradient[i, a] - heads[i, 0] / actions
    return heads


@kernel
def critic_loss(values: Floats, targets: Floats) -> tuple[float, Floats]:
    """The mean of ½ (value - target)², and the gradient of the values, which are (batch, 1)."""
    loss = 0.0
    gradient = np.empty_like(values)
    for i in range(len(values)):
        error = values[i, 0] - targets[i]
        loss += 0.5 * error * error
        gradient[i, 0] = error / len(values)
    return loss / len(values), gradient
