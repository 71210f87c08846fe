"""The update rules of Q-learning, each a pure function of a batch.

In `chooser`, -∞ marks an action that the environment does not allow.
"""

import numpy as np

from seqrl_cli.numerics.arrays import Floats, Indices, Mask
from seqrl_cli.numerics.compiled import kernel


@kernel
def q_learning_targets(returns: Floats, discounts: Floats, chooser: Floats, valuer: Floats) -> Floats:
    """y = G + γⁿ valuer(s', argmaxₐ chooser(s', a)).

    With one table of next Q-values in both roles, that is Q-learning's max (Watkins 1989). With the
    online network choosing and the target network valuing, it is double Q (van Hasselt et al. 2016).
    """
    targets = np.empty_like(returns)
    for i in range(len(returns)):
        targets[i] = returns[i] + discounts[i] * valuer[i, greedy_action(chooser, i)]
    return targets


def expected_sarsa_targets(
    returns: Floats, discounts: Floats, chooser: Floats, valuer: Floats, random_share: float
) -> Floats:
    """y = G + γⁿ Σₐ π(a | s') valuer(s', a), for the partly random π that is really played."""
    greedy = q_learning_targets(returns, discounts, chooser, valuer)
    random = returns + discounts * valuer.mean(axis=1, where=chooser > -np.inf)
    return (1 - random_share) * greedy + random_share * random


@kernel
def bellman_loss(
    q: Floats, actions: Indices, targets: Floats, weights: Floats, huber: bool, gradient: Floats
) -> float:
    """The weighted mean of ½δ² for δ = Q(s, a) - y; with `huber`, of |δ| - ½ where |δ| > 1.

    Its gradient with respect to q is left in `gradient`. The target y counts as a constant.
    """
    gradient[:] = 0
    loss = 0.0
    for i in range(len(q)):
        error = q[i, actions[i]] - targets[i]
        linear = huber and abs(error) > 1
        loss += weights[i] * (abs(error) - 0.5 if linear else 0.5 * error * error)
        slope = np.sign(error) if linear else error
        gradient[i, actions[i]] = weights[i] * slope / len(q)
    return loss / len(q)


def barred_gradient(q: Floats, barred: Mask) -> Floats:
    """Barred actions are never played, so their Q could be anything. This keeps it below the rest."""
    ceiling = np.where(barred, np.inf, q).min(axis=1, keepdims=True) - 1
    return barred * np.clip(q - ceiling, 0, 1) / len(q)


@kernel
def greedy_action(q: Floats, row: int) -> int:
    best = 0
    for action in range(1, q.shape[1]):
        if q[row, action] > q[row, best]:
            best = action
    return best
