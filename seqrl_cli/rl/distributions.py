"""A policy's outputs, read as a distribution of actions for each row of a batch.

`gradients` gives those of the outputs and of log σ, for Σᵢ wᵢ log π(aᵢ | sᵢ) + c Σᵢ H(π(· | sᵢ)).
"""

import math

import numpy as np

from seqrl_cli.numerics.arrays import Array, Floats, Indices, Mask
from seqrl_cli.numerics.compiled import kernel

BARRED_LOGIT = np.float32(-1e30)  # Its probability is 0; but unlike with -inf, p log p is 0 too.
LEAST_LOG_PROBABILITY = -40.0  # Any less counts as 0, since denormal numbers would be very slow.
LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
NO_WEIGHTS = np.zeros(0, np.float32)


class Categorical:
    """π(a | s) is the softmax of the outputs, over the actions that are allowed."""

    def __init__(self, outputs: Floats, barred: Mask | None) -> None:
        logits = outputs if barred is None else np.where(barred, BARRED_LOGIT, outputs)
        self.p, self.log_p, self.entropies = _softmax(logits)  # (batch, actions) twice, and (batch,)

    def sample(self, rng: np.random.Generator) -> Indices:
        return _pick(self.p, rng.random(len(self.p)))

    def log_probs(self, actions: Indices) -> Floats:
        return _chosen(self.log_p, actions)

    def entropy(self) -> float:
        return float(self.entropies.sum()) / len(self.p)

    def gradients(self, actions: Indices, weights: Floats, bonus: float) -> tuple[Floats, Floats]:
        return _softmax_gradient(self.p, self.log_p, self.entropies, actions, weights, bonus), NO_WEIGHTS


class Gaussian:
    """The outputs are the means. Each number of an action has one deviation σ, whatever the state."""

    def __init__(self, outputs: Floats, log_std: Floats) -> None:
        self.mean = outputs
        self.log_std = log_std

    def sample(self, rng: np.random.Generator) -> Array:
        return self.mean + np.exp(self.log_std) * rng.standard_normal(self.mean.shape, np.float32)

    def log_probs(self, actions: Floats) -> Floats:
        return _gaussian_log_probs(self.mean, self.log_std, actions)

    def entropy(self) -> float:
        return float(self.log_std.sum()) + len(self.log_std) * (LOG_ROOT_TWO_PI + 0.5)

    def gradients(self, actions: Floats, weights: Floats, bonus: float) -> tuple[Floats, Floats]:
        return _gaussian_gradients(self.mean, self.log_std, actions, weights, bonus)


@kernel
def _softmax(logits: Floats) -> tuple[Floats, Floats, Floats]:
    rows, actions = logits.shape
    p = np.empty_like(logits)
    log_p = np.empty_like(logits)
    entropies = np.zeros(rows, np.float32)
    for i in range(rows):
        highest = logits[i, 0]
        total = np.float32(0)
        for a in range(actions):
            highest = max(highest, logits[i, a])
        for a in range(actions):
            shifted = logits[i, a] - highest  # So that exp cannot overflow.
            p[i, a] = 0 if shifted < LEAST_LOG_PROBABILITY else math.exp(shifted)
            total += p[i, a]
        log_total = math.log(total)
        for a in range(actions):
            p[i, a] /= total
            log_p[i, a] = logits[i, a] - highest
            log_p[i, a] -= log_total
            entropies[i] -= p[i, a] * log_p[i, a]
    return p, log_p, entropies


@kernel
def _pick(p: Floats, uniform: Array) -> Indices:
    """The action at which the cumulative probability passes a uniform number; never one with p = 0."""
    actions = np.zeros(len(p), np.int64)
    for i in range(len(p)):
        left = uniform[i]
        for a in range(p.shape[1]):
            if left >= 0 and p[i, a] > 0:
                actions[i] = a
                left -= p[i, a]
    return actions


@kernel
def _chosen(values: Floats, actions: Indices) -> Floats:
    chosen = np.empty(len(actions), np.float32)
    for i in range(len(actions)):
        chosen[i] = values[i, actions[i]]
    return chosen


@kernel
def _softmax_gradient(
    p: Floats, log_p: Floats, entropies: Floats, actions: Indices, weights: Floats, bonus: float
) -> Floats:
    gradient = np.empty_like(p)
    for i in range(len(p)):
        for a in range(p.shape[1]):
            of_log_prob = (a == actions[i]) - p[i, a]
            of_entropy = -p[i, a] * (log_p[i, a] + entropies[i])
            gradient[i, a] = weights[i] * of_log_prob + bonus * of_entropy
    return gradient


@kernel
def _gaussian_log_probs(mean: Floats, log_std: Floats, actions: Floats) -> Floats:
    log_probs = np.zeros(len(mean), np.float32)
    std = np.exp(log_std)
    for i in range(len(mean)):
        for j in range(len(std)):
            z = (actions[i, j] - mean[i, j]) / std[j]
            log_probs[i] += -0.5 * z * z - log_std[j] - LOG_ROOT_TWO_PI
    return log_probs


@kernel
def _gaussian_gradients(
    mean: Floats, log_std: Floats, actions: Floats, weights: Floats, bonus: float
) -> tuple[Floats, Floats]:
    std = np.exp(log_std)
    by_mean = np.empty_like(mean)  # (batch, action size)
    by_log_std = np.zeros_like(log_std)  # (action size,)
    for i in range(len(mean)):
        for j in range(len(std)):
            z = (actions[i, j] - mean[i, j]) / std[j]
            by_mean[i, j] = weights[i] * z / std[j]
            by_log_std[j] += weights[i] * (z * z - 1) + bonus  # The entropy is log σ plus a constant.
    return by_mean, by_log_std
