"""For --import: two tasks that need memory, and MinAtar's games if minatar is installed."""

from importlib.util import find_spec

import gymnasium
import numpy as np
from gymnasium import spaces

FORWARD, LEFT, RIGHT = range(3)


class TMaze(gymnasium.Env):
    """A cue at the start says which way to turn, `length` steps later (after Bakker 2001).

    The observation is the cue (±1 at the start, and then 0), and whether this is the junction.
    The agent must walk there itself. A turn in the corridor hits the wall, and costs a little.
    """

    observation_space = spaces.Box(-1, 1, (2,), np.float32)
    action_space = spaces.Discrete(3)

    def __init__(self, length: int = 20) -> None:
        self.length = length

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        self.way = LEFT if self.np_random.random() < 0.5 else RIGHT
        return np.array([1 if self.way == LEFT else -1, 0], np.float32), {}

    def step(self, action):
        at_junction = self.place == self.length
        if at_junction and action != FORWARD:
            is_right = bool(action == self.way)
            return self.look(), 4.0 if is_right else -0.1, True, False, {"is_success": is_right}
        moves = action == FORWARD and not at_junction
        self.place += moves
        return self.look(), 0.0 if moves else -0.1, False, False, {"is_success": False}

    def look(self):
        return np.array([0, self.place == self.length], np.float32)


class PositionsOnly(gymnasium.ObservationWrapper):
    """CartPole's place and angle, without their rates of change."""

    SEEN = (0, 2)

    def __init__(self) -> None:
        super().__init__(gymnasium.make("CartPole-v1").unwrapped)
        limits = self.env.observation_space.high.take(self.SEEN)
        self.observation_space = spaces.Box(-limits, limits)

    def observation(self, observation):
        return observation.take(self.SEEN)


gymnasium.register("TMaze-v0", TMaze, max_episode_steps=200)
gymnasium.register(
    "CartPolePositions-v0", lambda: PositionsOnly(), max_episode_steps=500, reward_threshold=475
)


def minatar_game(game: str, render_mode: str | None = None) -> gymnasium.Env:
    from minatar.gym import BaseEnv  # Only MinAtar's users wait for it.

    return BaseEnv(game, render_mode=render_mode, use_minimal_action_set=True)


if find_spec("minatar"):
    gymnasium.register("MinAtar/Breakout-v1", minatar_game, kwargs={"game": "breakout"})
