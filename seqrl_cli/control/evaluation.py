"""Scoring a policy by the returns of whole episodes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqrl_cli.contract import Metrics
from seqrl_cli.control.episodes import Episode
from seqrl_cli.control.settings import EpisodeEval
from seqrl_cli.numerics.arrays import Floats

Policy = Callable[[Episode], Any]


@dataclass(frozen=True)
class Trajectory:
    observations: list[Floats]
    rewards: list[float]
    terminated: bool


def play(episode: Episode, policy: Policy, first_seed: int, count: int) -> Iterator[Trajectory]:
    for seed in range(first_seed, first_seed + count):
        episode.begin(seed)
        observations, rewards = [], []
        while not episode.over:
            observations.append(episode.observation)
            rewards.append(episode.step(policy(episode)))
        yield Trajectory(observations, rewards, episode.terminated)


def discounted_returns(rewards: list[float], gamma: float) -> list[float]:
    """Gₜ = rₜ + γ Gₜ₊₁, for every step of an episode."""
    returns = [0.0]
    for reward in reversed(rewards):
        returns.append(reward + gamma * returns[-1])
    return returns[:0:-1]


def score(episode: Episode, policy: Policy, test: EpisodeEval) -> tuple[Metrics, int]:
    """The scores, and how many episodes a time limit ended."""
    returns, cut_off = [], 0
    for trajectory in play(episode, policy, test.seed, test.episodes):
        returns.append(sum(trajectory.rewards))
        cut_off += not trajectory.terminated
    return {"return_mean": float(np.mean(returns)), "return_std": float(np.std(returns))}, cut_off
