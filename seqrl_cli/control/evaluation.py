"""Scoring a policy by the returns of whole episodes."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from seqrl_cli.contract import Metrics
from seqrl_cli.control.episodes import Episode
from seqrl_cli.control.settings import EpisodeEval
from seqrl_cli.control.view import Policy
from seqrl_cli.numerics.arrays import Array


@dataclass(frozen=True)
class Trajectory:
    observations: list[Array]
    """Those that were acted on."""
    rewards: list[float]
    final_observation: Array
    terminated: bool
    summary: Metrics


def play(episode: Episode, policy: Policy, first_seed: int, count: int) -> Iterator[Trajectory]:
    episode.reports_success = False  # What was played before must not matter.
    for seed in range(first_seed, first_seed + count):
        episode.begin(seed)
        observations, rewards = [], []
        while not episode.over:
            observations.append(episode.observation)
            rewards.append(episode.step(policy(episode)))
        yield Trajectory(observations, rewards, episode.observation, episode.terminated, episode.summary())


def discounted_returns(rewards: list[float], gamma: float, final_value: float = 0.0) -> list[float]:
    """Gₜ = rₜ + γ Gₜ₊₁, for every step of an episode. `final_value` stands for all that follows it."""
    returns = [final_value]
    for reward in reversed(rewards):
        returns.append(reward + gamma * returns[-1])
    return returns[:0:-1]


def mean_summary(summaries: list[Metrics]) -> Metrics:
    """An episode that does not report a success counts as a failure."""
    names = dict.fromkeys(name for summary in summaries for name in summary)
    means = {}
    for name in names:
        values = [summary.get(name, 0.0) for summary in summaries]
        means[name] = float(np.mean(values))
    return means


def score(episode: Episode, policy: Policy, test: EpisodeEval) -> tuple[Metrics, list[int]]:
    """The scores, and the lengths of the episodes that were truncated."""
    summaries, truncated = [], []
    for trajectory in play(episode, policy, test.seed, test.episodes):
        summaries.append(trajectory.summary)
        if not trajectory.terminated:
            truncated.append(len(trajectory.rewards))
    returns = [summary["return_mean"] for summary in summaries]
    deviation = statistics.pstdev(returns)  # It is exact, so equal returns give 0.
    means = mean_summary(summaries)
    del means["length_mean"]
    return {"return_mean": means["return_mean"], "return_std": deviation} | means, truncated
