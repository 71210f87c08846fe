"""The rules of proximal policy optimisation, each a pure function."""

import math

import numpy as np

from seqrl_cli.numerics.arrays import Array, Floats, Mask
from seqrl_cli.numerics.compiled import kernel


@kernel
def generalised_advantages(
    rewards: Array, values: Array, final_values: Array, terminated: Mask, cut: Mask, gamma: float, lam: float
) -> Array:
    """Aₜ = δₜ + γ λ Aₜ₊₁, where δₜ = rₜ + γ V(sₜ₊₁) - V(sₜ) (Schulman et al. 2016). All are (time, copies).

    Nothing follows termination. Where an episode was only cut, its final value stands for the rest.
    """
    steps, copies = rewards.shape
    advantages = np.empty_like(rewards)
    for i in range(copies):
        next_value = next_advantage = 0.0
        for t in range(steps - 1, -1, -1):  # Backwards, since each advantage needs the next.
            if terminated[t, i]:
                next_value = next_advantage = 0.0
            elif cut[t, i]:
                next_value = final_values[t, i]
                next_advantage = 0.0
            delta = rewards[t, i] + gamma * next_value - values[t, i]
            advantages[t, i] = delta + gamma * lam * next_advantage
            next_value = values[t, i]
            next_advantage = advantages[t, i]
    return advantages


def standardised(advantages: Array, played: Mask, centre: bool) -> Floats:
    """With a root mean square of 1, so that the units of reward do not matter. Steps not played get 0."""
    if centre:
        advantages = advantages - advantages[played].mean()
    size = math.sqrt(np.mean(advantages[played] ** 2))
    return (played * advantages / (size or 1.0)).astype(np.float32)


@kernel
def clipped_objective(
    log_probs: Floats, old_log_probs: Floats, advantages: Floats, epsilon: float
) -> tuple[Floats, float, float]:
    """The loss is the mean of -min(ρ A, clip(ρ, 1 ± ε) A), with ρ = π / π_old (Schulman et al. 2017).

    It returns the gradient of each log π, the share of rows that the clip stopped, and an estimate of
    KL(π_old, π). On a first pass ρ is 1, and the gradient is REINFORCE's: -A.
    """
    rows = len(log_probs)
    gradient = np.zeros(rows, np.float32)
    clipped = 0
    kl = 0.0
    for i in range(rows):
        log_ratio = log_probs[i] - old_log_probs[i]
        ratio = math.exp(log_ratio)
        has_risen_enough = advantages[i] > 0 and ratio > 1 + epsilon
        has_fallen_enough = advantages[i] <= 0 and ratio < 1 - epsilon
        if has_risen_enough or has_fallen_enough:
            clipped += 1  # The loss is flat here, so the gradient stays 0.
        else:
            gradient[i] = -ratio * advantages[i] / rows  # ρ is its own derivative by log π.
        kl += ratio - 1 - log_ratio  # It has the mean of -log ρ, but is never negative, and varies less.
    return gradient, clipped / rows, kl / rows
