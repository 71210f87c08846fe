"""Playing episodes in a way that can be saved, and repeated exactly."""

import math
from typing import Any

import numpy as np

from seqrl_cli.contract import RunFailed, State
from seqrl_cli.control.environments import Env
from seqrl_cli.control.spaces import columns_of, discrete_actions, flattener
from seqrl_cli.numerics.arrays import Array, Mask
from seqrl_cli.numerics.compiled import kernel
from seqrl_cli.numerics.seeds import stream

# Test seeds lie below both ranges, so no test episode is ever met in training or validation.
_SEED_RANGES = {"validation": 4 << 28, "train": 6 << 28}


def first_seed(seed: int, purpose: str) -> int:
    """Episode i of this purpose is reset with this seed plus i."""
    return _SEED_RANGES[purpose] + int(stream(seed, f"{purpose} episodes").integers(1 << 28))


class Episode:
    """The episode in progress. An observation is the latest `frames` of them, flat, oldest first."""

    def __init__(self, env: Env, frames: int = 1, dtype: Any = np.float32) -> None:
        self.env, self.frames = env, frames
        self.columns = columns_of(env.observation_space)
        self.frame_size = len(self.columns)
        self.choices = discrete_actions(env.action_space)
        """If there is such a list, an action is its place in it."""
        self._flatten = flattener(env.observation_space, dtype)

    def begin(self, seed: int) -> None:
        self.seed = seed
        self.actions: list[Any] = []
        self.total_reward = 0.0
        self.terminated = self.over = False
        try:
            observation, info = self.env.reset(seed=seed)
            self.observation = np.tile(self._see(observation, 0.0, info), self.frames)
        except Exception as error:
            raise self._failure(error) from error

    def step(self, action: Any) -> float:
        """Take an action and return its reward."""
        try:
            chosen = self.choices[action] if self.choices else action
            observation, reward, terminated, truncated, info = self.env.step(chosen)
            reward = float(reward)
            frame = self._see(observation, reward, info)
        except Exception as error:
            raise self._failure(error) from error
        if self.frames > 1:
            frame = np.concatenate([self.observation[self.frame_size :], frame])
        self.observation = frame
        self.actions.append(action)
        self.total_reward += reward
        self.terminated = bool(terminated)
        self.over = bool(terminated or truncated)
        return reward

    def random_action(self, rng: np.random.Generator) -> Any:
        if self.barred is not None:
            allowed = np.flatnonzero(~self.barred)
            return int(allowed[int(rng.random() * len(allowed))])
        if self.choices:
            return int(rng.random() * len(self.choices))
        space: Any = self.env.action_space
        if space.is_bounded():
            return self.allowed(rng.uniform(space.low, space.high))
        return self.allowed(rng.standard_normal(space.shape))

    def allowed(self, action: Array) -> Array:
        """A continuous action, in the shape, type and bounds of its space."""
        space: Any = self.env.action_space
        return action.reshape(space.shape).astype(space.dtype).clip(space.low, space.high)

    def best_of(self, scores: Array) -> int:
        """The discrete action with the highest score, among those allowed."""
        return int((scores if self.barred is None else np.where(self.barred, -np.inf, scores)).argmax())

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
            if self.barred is not None and self.barred[action]:
                return False
            self.step(action)
            if self.over:
                return False
        same_reward = self.total_reward == state["total_reward"]
        return same_reward and np.array_equal(self.observation, state["observation"])

    def _see(self, observation: Any, reward: float, info: dict[str, Any]) -> Array:
        frame = self._flatten(observation)
        if len(frame) != self.frame_size:
            raise ValueError(f"its observation does not fit {self.env.observation_space}")
        if not (math.isfinite(reward) and _all_finite(frame)):
            raise ValueError("it returned a NaN or infinite observation or reward")
        self.barred: Mask | None = None
        """The actions that the environment's `action_mask` rules out now, if it has one."""
        if "action_mask" in info and self.choices and np.any(info["action_mask"]):
            self.barred = np.logical_not(info["action_mask"]).reshape(len(self.choices))
        return frame

    def _failure(self, error: Exception) -> RunFailed:
        return RunFailed(
            f"the environment failed after {len(self.actions)} steps of the episode with seed "
            f"{self.seed}: {type(error).__name__}: {error}"
        )


@kernel
def _all_finite(values: Array) -> bool:
    finite = True
    for i in range(len(values)):
        finite &= math.isfinite(values[i])
    return finite
