"""The update rules of Q-learning, each a pure function of a batch."""

import numpy as np
from numpy.typing import NDArray

from seqrl_cli.numerics.compiled import kernel

Floats = NDArray[np.float32]


@kernel
def q_learning_targets(
    returns: Floats, discounts: Floats, chooser: Floats, valuer: Floats
) -> Floats:
    """y = G + γⁿ valuer(s', argmaxₐ chooser(s', a)).

    With one table of next Q-values in both roles, that is Q-learning's max (Watkins 1989). With the
    online network choosing and the target network valuing, it is double Q (van Hasselt et al. 2016).
    """
    targets = np.empty_like(returns)
    for i in range(len(returns)):
        targets[i] = returns[i] + discounts[i] * valuer[i, greedy_action(chooser, i)]
    return targets


@kernel
def bellman_loss(
    q: Floats, actions: NDArray[np.int64], targets: Floats, huber: bool, gradient: Floats
) -> float:
    """The mean of ½δ² for δ = Q(s, a) - y; with `huber`, of |δ| - ½ where |δ| > 1.

    Its gradient with respect to q is left in `gradient`. The target y counts as a constant.
    """
    gradient[:] = 0
    loss = 0.0
    for i in range(len(q)):
        error = q[i, actions[i]] - targets[i]
        linear = huber and abs(error) > 1
        loss += abs(error) - 0.5 if linear else 0.5 * error * error
        gradient[i, actions[i]] = (np.sign(error) if linear else error) / len(q)
    return loss / len(q)


@kernel
def greedy_action(q: Floats, row: int) -> int:
    best = 0
    for action in range(1, q.shape[1]):
        if q[row, action] > q[row, best]:
            best = action
    return best
