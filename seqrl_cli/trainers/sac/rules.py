"""The rules of soft actor-critic (Haarnoja et al. 2018), each a pure function of a batch."""

import math

import numpy as np

from seqrl_cli.numerics.arrays import Floats
from seqrl_cli.numerics.compiled import kernel
from seqrl_cli.rl.distributions import LOG_ROOT_TWO_PI

LOWEST_LOG_STD, HIGHEST_LOG_STD = -5.0, 2.0


@kernel
def squashed_gaussian(outputs: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Actions a = tanh(μ + σ ε) and their log π(a | s), for outputs that hold μ and then log σ.

    The density of a is that of the Gaussian, divided by the slope of tanh, which is 1 - a².
    """
    rows, size = noise.shape
    actions = np.empty((rows, size), np.float32)
    log_probs = np.zeros(rows, np.float32)
    for i in range(rows):
        for j in range(size):
            log_std = min(max(outputs[i, size + j], LOWEST_LOG_STD), HIGHEST_LOG_STD)
            u = outputs[i, j] + math.exp(log_std) * noise[i, j]
            # Both come from e = exp(-2 |u|), which cannot overflow.
            e = math.exp(-2 * abs(u))
            actions[i, j] = math.copysign((1 - e) / (1 + e), u)
            log_slope = 2 * (math.log(2 / (1 + e)) - abs(u))
            log_gaussian = -0.5 * noise[i, j] ** 2 - log_std - LOG_ROOT_TWO_PI
            log_probs[i] += log_gaussian - log_slope
    return actions, log_probs


@kernel
def actor_gradient(outputs: Floats, noise: Floats, actions: Floats, q_slopes: Floats, alpha: float) -> Floats:
    """The gradient of the actor's outputs, for the loss: the mean of α log π(a | s) - Q(s, a).

    `q_slopes` is ∂Q/∂a. The noise is held fixed, so that the action moves with μ and σ.
    """
    rows, size = noise.shape
    gradient = np.empty_like(outputs)
    for i in range(rows):
        for j in range(size):
            a, log_std = actions[i, j], outputs[i, size + j]
            by_u = alpha * 2 * a - q_slopes[i, j] * (1 - a * a)  # ∂ log π/∂u = 2a, and ∂a/∂u = 1 - a².
            is_clipped = not LOWEST_LOG_STD < log_std < HIGHEST_LOG_STD
            by_log_std = 0.0 if is_clipped else by_u * math.exp(log_std) * noise[i, j] - alpha
            gradient[i, j] = by_u / rows
            gradient[i, size + j] = by_log_std / rows
    return gradient


@kernel
def soft_targets(
    returns: Floats,
    discounts: Floats,
    q1: Floats,
    q2: Floats,
    log_probs: Floats,
    alpha: float,
    entropy: float,
) -> Floats:
    """y = G + γⁿ (min(Q̄₁, Q̄₂)(s', a') + α (-log π(a' | s') - H)).

    H is the entropy aimed at. Taking it off makes the bonus 0 on average, so that Q stays a return,
    and ending an episode gains or loses nothing by it.
    """
    targets = np.empty_like(returns)
    for i in range(len(returns)):
        bonus = alpha * (-log_probs[i] - entropy)
        targets[i] = returns[i] + discounts[i] * (min(q1[i, 0], q2[i, 0]) + bonus)
    return targets


def temperature_gradient(log_probs: Floats, entropy: float) -> float:
    """That of log α, for the loss log α × (the policy's entropy - H). Too little entropy raises α."""
    return -float(log_probs.sum()) / len(log_probs) - entropy
