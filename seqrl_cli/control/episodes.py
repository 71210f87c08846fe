"""Playing episodes in a way that can be saved, and repeated exactly."""

import math
from typing import Any

import numpy as np

from seqrl_cli.contract import Metrics, RunFailed, State, log
from seqrl_cli.control.environments import Env
from seqrl_cli.control.task import Task
from seqrl_cli.control.view import View
from seqrl_cli.numerics.seeds import stream

# Test seeds lie below both ranges, so no test episode is ever met in training or validation.
_SEED_RANGES = {"validation": 4 << 28, "train": 6 << 28}
STEPS_FOR_EACH_COSTLY_SEED = 5000  # Resuming replays about this many.


def first_seed(seed: int, purpose: str) -> int:
    """Episode i of this purpose is reset with this seed plus i."""
    return _SEED_RANGES[purpose] + int(stream(seed, f"{purpose} episodes").integers(1 << 28))


class Episode(View):
    """The episode in progress in one environment."""

    def __init__(self, env: Env, frames: int = 1, dtype: str = "float32") -> None:
        super().__init__(Task(env.observation_space, env.action_space, frames, dtype))
        self.env = env
        self.reports_success = False
        """Some environments give `is_success` only when it is true."""
        self._is_costly_to_seed = hasattr(env.unwrapped, "ale")  # Atari loads its ROM again.

    def begin(self, seed: int) -> None:
        self.seed = seed
        self.actions: list[Any] = []
        """All since the environment was seeded."""
        self._reset(seed)

    def begin_next(self, stride: int = 1) -> None:
        """The next episode of training. Copies that play side by side take seeds `stride` apart."""
        if self._is_costly_to_seed and self.over and len(self.actions) < STEPS_FOR_EACH_COSTLY_SEED:
            self._reset(None)
        else:
            self.begin(self.seed + stride)

    def step(self, action: Any) -> float:
        """Take an action and return its reward."""
        try:
            observation, reward, terminated, truncated, self.info = self.env.step(self.for_env(action))
            reward = float(reward.item() if isinstance(reward, np.ndarray) else reward)
            if not math.isfinite(reward):
                raise ValueError("the reward is NaN or infinite")
            self.see(observation, self.info)
        except Exception as error:
            raise self._failure(error) from error
        self.actions.append(action)
        self.total_reward += reward
        self.terminated = bool(terminated)
        self.over = bool(terminated or truncated)
        return reward

    def summary(self) -> Metrics:
        """What is logged of an episode that is over."""
        summary = {"return_mean": self.total_reward, "length_mean": float(self.steps)}
        self.reports_success |= "is_success" in self.info
        if self.reports_success:
            summary["success_rate"] = float(np.all(self.info.get("is_success", False)))
        return summary

    def state(self) -> State:
        """Environments do not pickle reliably, but a seed and the actions since rebuild one."""
        return {
            "seed": self.seed,
            "actions": np.array(self.actions, np.int64 if self.choices else self.task.action_space.dtype),
            "observation": self.observation,
            "total_reward": self.total_reward,
            "reports_success": self.reports_success,
            "saw_masks": self.saw_masks,
        }

    def restore(self, state: State) -> bool:
        """Replay the saved episode, and return whether it came out as it did before."""
        self.reports_success = state["reports_success"]
        self.saw_masks = state.get("saw_masks", False)
        self.begin(state["seed"])
        for action in state["actions"].tolist() if self.choices else state["actions"]:
            if self.barred is not None and self.barred[action]:
                return False
            self.step(action)
            if self.over and not self._is_costly_to_seed:
                return False
            if self.over:
                self._reset(None)
        same_reward = self.total_reward == state["total_reward"]
        return same_reward and np.array_equal(self.observation, state["observation"])

    def _reset(self, seed: int | None) -> None:
        self.total_reward = 0.0
        self.terminated = self.over = False
        self.steps = -1
        try:
            observation, self.info = self.env.reset(seed=seed)
            self.see(observation, self.info)
        except Exception as error:
            raise self._failure(error) from error

    def _failure(self, error: Exception) -> RunFailed:
        return RunFailed(
            f"the environment failed after {len(self.actions)} steps of the episode with seed "
            f"{self.seed}: {type(error).__name__}: {error}"
        )


def warn_of_no_repeat() -> None:
    log.warning(
        "the environment did not repeat itself from the same seed and actions, so a new "
        "episode starts here, and the run will differ from an unbroken one"
    )
