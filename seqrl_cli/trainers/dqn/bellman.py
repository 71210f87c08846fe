"""The update rules of Q-learning, each a pure function of a batch.

G (`returns`) is the discounted sum of the n rewards after action a in state s, and s' is the state
that they lead to. γⁿ (`discounts`) is 0 if the episode terminated on the way. Both are (batch,).

`q`, `chooser` and `valuer` are tables of Q-values, (batch, actions).
In `chooser`, -∞ marks an action that the environment does not allow.
"""

import numpy as np

from seqrl_cli.numerics.arrays import Floats, Indices, Mask
from seqrl_cli.numerics.compiled import kernel

# κ, on the network's scale, where a usual error is about 1. A Python float would make the slope float64.
HUBER_THRESHOLD = np.float32(1)


@kernel
def q_learning_targets(returns: Floats, discounts: Floats, chooser: Floats, valuer: Floats) -> Floats:
    """y = G + γⁿ valuer(s', argmaxₐ chooser(s', a)).

    With one table of next Q-values in both roles, that is Q-learning's max (Watkins 1989). With the
    online network choosing and the target network valuing, it is double Q (van Hasselt et al. 2016).
    """
    targets = np.empty_like(returns)
    for i in range(len(returns)):
        next_action = greedy_action(chooser, i)
        targets[i] = returns[i] + discounts[i] * valuer[i, next_action]
    return targets


def expected_sarsa_targets(
    returns: Floats, discounts: Floats, chooser: Floats, valuer: Floats, random_share: float
) -> Floats:
    """y = G + γⁿ Σₐ π(a | s') valuer(s', a), for the partly random π that is really played."""
    greedy = q_learning_targets(returns, discounts, chooser, valuer)
    allowed = chooser > -np.inf  # (batch, actions)
    random = returns + discounts * valuer.mean(axis=1, where=allowed)  # (batch,)
    return (1 - random_share) * greedy + random_share * random


@kernel
def bellman_loss(
    q: Floats, actions: Indices, targets: Floats, weights: Floats, huber: bool, gradient: Floats
) -> float:
    """The weighted mean of ½δ² for δ = Q(s, a) - y; with `huber`, of κ (|δ| - ½κ) where |δ| > κ.

    Its gradient with respect to q is left in `gradient`. The target y counts as a constant.
    """
    gradient[:] = 0
    loss = 0.0
    for i in range(len(q)):
        error = q[i, actions[i]] - targets[i]
        if huber and abs(error) > HUBER_THRESHOLD:
            penalty = HUBER_THRESHOLD * (abs(error) - 0.5 * HUBER_THRESHOLD)
            slope = HUBER_THRESHOLD * np.sign(error)
        else:
            penalty = 0.5 * error * error
            slope = error
        loss += weights[i] * penalty
        gradient[i, actions[i]] = weights[i] * slope / len(q)
    return loss / len(q)


def barred_gradient(q: Floats, barred: Mask) -> Floats:
    """Barred actions are never played, so their Q could be anything. This keeps it below the rest."""
    lowest_allowed = np.where(barred, np.inf, q).min(axis=1, keepdims=True)  # (batch, 1)
    ceiling = lowest_allowed - 1  # A margin of one usual error, so that noise seldom closes it.
    slope = np.clip(q - ceiling, 0, 1)  # Capped, so that it cannot drown the Bellman error.
    return barred * slope / len(q)


@kernel
def greedy_action(q: Floats, row: int) -> int:
    best = 0
    for action in range(1, q.shape[1]):
        if q[row, action] > q[row, best]:
            best = action
    return best
