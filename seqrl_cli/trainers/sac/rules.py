"""The rules of soft actor-critic (Haarnoja et al. 2018), each a pure function of a batch.

The actor's `outputs` are (batch, 2 × action size): the means μ, and then log σ.
`noise` (ε), `actions` and `q_slopes` are (batch, action size). `q1` and `q2` are (batch, 1).
`returns`, `discounts` and `log_probs` are (batch,).
"""

import math

import numpy as np

from seqrl_cli.numerics.arrays import Floats
from seqrl_cli.numerics.compiled import kernel
from seqrl_cli.rl.distributions import LOG_ROOT_TWO_PI

LOWEST_LOG_STD = -5.0  # σ ≈ 0.007. As σ goes to 0, log π grows without bound.
HIGHEST_LOG_STD = 2.0  # σ ≈ 7. By then tanh puts most actions at ±1, and more would add nothing.


@kernel
def squashed_gaussian(outputs: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Actions a = tanh(μ + σ ε) and their log π(a | s).

    The density of a is that of the Gaussian, divided by the slope of tanh, which is 1 - a².
    """
    rows, size = noise.shape
    actions = np.empty((rows, size), np.float32)
    log_probs = np.zeros(rows, np.float32)
    for i in range(rows):
        for j in range(size):
            mean = outputs[i, j]
            log_std = min(max(outputs[i, size + j], LOWEST_LOG_STD), HIGHEST_LOG_STD)
            u = mean + math.exp(log_std) * noise[i, j]

            # tanh and its slope both come from e, which cannot overflow:
            # tanh |u| = (1 - e) / (1 + e), and 1 - a² = 4e / (1 + e)².
            e = math.exp(-2 * abs(u))
            actions[i, j] = math.copysign((1 - e) / (1 + e), u)
            log_slope = 2 * (math.log(2 / (1 + e)) - abs(u))
            log_gaussian = -0.5 * noise[i, j] ** 2 - log_std - LOG_ROOT_TWO_PI
            log_probs[i] += log_gaussian - log_slope
    return actions, log_probs


@kernel
def actor_gradient(outputs: Floats, noise: Floats, actions: Floats, q_slopes: Floats, alpha: float) -> Floats:
    """The gradient of the actor's outputs, for the loss: the mean of α log π(a | s) - Q(s, a).

    `q_slopes` is ∂Q/∂a. The noise is held fixed, so that a = tanh u moves with μ and σ, through
    u = μ + σ ε (the reparameterisation trick). `by_x` is the derivative of one row's loss by x.
    """
    rows, size = noise.shape
    gradient = np.empty_like(outputs)
    for i in range(rows):
        for j in range(size):
            a = actions[i, j]
            log_std = outputs[i, size + j]
            by_u = alpha * 2 * a - q_slopes[i, j] * (1 - a * a)  # ∂ log π/∂u = 2a, and ∂a/∂u = 1 - a².
            if LOWEST_LOG_STD < log_std < HIGHEST_LOG_STD:
                # ∂u/∂ log σ = σ ε, and log π has a term -log σ of its own.
                by_log_std = by_u * math.exp(log_std) * noise[i, j] - alpha
            else:  # It was clipped, so a small change has no effect.
                by_log_std = 0.0
            gradient[i, j] = by_u / rows  # ∂u/∂μ = 1.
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
    target_entropy: float,
) -> Floats:
    """y = G + γⁿ (min(Q̄₁, Q̄₂)(s', a') + α (-log π(a' | s') - H)).

    G is the discounted sum of the n rewards that lead to s', and γⁿ is 0 if the episode terminated.
    The lower critic counts, because the actor seeks out whatever a critic overrates.

    H is the entropy aimed at. Taking it off makes the bonus 0 on average, so that Q stays a return,
    and ending an episode gains or loses nothing by it.
    """
    targets = np.empty_like(returns)
    for i in range(len(returns)):
        bonus = alpha * (-log_probs[i] - target_entropy)
        lower_q = min(q1[i, 0], q2[i, 0])
        targets[i] = returns[i] + discounts[i] * (lower_q + bonus)
    return targets


def temperature_gradient(log_probs: Floats, target_entropy: float) -> float:
    """That of log α, for the loss log α × (the policy's entropy - H). Too little entropy raises α."""
    entropy = -float(log_probs.sum()) / len(log_probs)
    return entropy - target_entropy
