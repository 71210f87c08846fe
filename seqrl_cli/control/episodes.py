"""Playing episodes in a way that can be saved, and repeated exactly."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from seqrl_cli.contract import RunFailed, State
from seqrl_cli.control.environments import Env
from seqrl_cli.numerics.compiled import kernel
from seqrl_cli.numerics.seeds import stream

# Test seeds lie below both ranges, so no test episode is ever met in training or validation.
_SEED_RANGES = {"validation": 4 << 28, "train": 6 << 28}


def first_seed(seed: int, purpose: str) -> int:
    """Episode i of this purpose is reset with this seed plus i."""
    return _SEED_RANGES[purpose] + int(stream(seed, f"{purpose} episodes").integers(1 << 28))


class Episode:
    """The episode in progress. Observations are fresh float32 vectors, and actions count from 0."""

    def __init__(self, env: Env) -> None:
        self.env = env
        self.space = env.observation_space
        self.is_box = isinstance(self.space, spaces.Box)
        self.size = spaces.flatdim(self.space)
        self.first_action = int(getattr(env.action_space, "start", 0))

    def begin(self, seed: int) -> None:
        self.seed = seed
        self.actions: list[int] = []
        self.total_reward = 0.0
        self.terminated = self.over = False
        self._see(self.env.reset(seed=seed)[0], 0.0)

    def step(self, action: int) -> float:
        """Take an action and return its reward."""
        observation, reward, terminated, truncated, _ = self.env.step(action + self.first_action)
        reward = float(reward)
        self.actions.append(action)
        self.total_reward += reward
        self.terminated = bool(terminated)
        self.over = bool(terminated or truncated)
        self._see(observation, reward)
        return reward

    def state(self) -> State:
        """Environments do not pickle reliably, but a seed and the actions since rebuild one."""
        return {
            "seed": self.seed,
            "actions": np.array(self.actions, np.int64),
            "observation": self.observation,
            "total_reward": self.total_reward,
        }

    def restore(self, state: State) -> bool:
        """Replay the saved episode, and return whether it came out as it did before."""
        self.begin(state["seed"])
        for action in state["actions"].tolist():
            self.step(action)
            if self.over:
                return False
        same_reward = self.total_reward == state["total_reward"]
        return same_reward and np.array_equal(self.observation, state["observation"])

    def _see(self, observation: Any, reward: float) -> None:
        flat = observation if self.is_box else spaces.flatten(self.space, observation)
        self.observation = np.array(flat, np.float32).ravel()  # A copy: environments reuse arrays.
        if len(self.observation) != self.size:
            raise RunFailed(f"the environment's observation does not fit its space, {self.space}")
        if not (math.isfinite(reward) and _all_finite(self.observation)):
            raise RunFailed(
                "the environment returned a NaN or infinite observation or reward, after "
                f"{len(self.actions)} steps of the episode with seed {self.seed}"
            )


@kernel
def _all_finite(values: NDArray[np.float32]) -> bool:
    finite = True
    for i in range(len(values)):
        finite &= math.isfinite(values[i])
    return finite
