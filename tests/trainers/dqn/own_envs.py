"""Small environments and a wrapper, as a user would give them to --import."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Dot(gymnasium.Env):
    """Say which half of the picture the dot is in."""

    observation_space, action_space = spaces.Box(0, 255, (8, 8), np.uint8), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.show(), {}

    def step(self, action):
        reward = float(action == (self.place >= 32))
        return self.show(), reward, False, False, {}

    def show(self):
        self.place = self.np_random.integers(64)
        return (255 * (np.arange(64) == self.place)).astype(np.uint8).reshape(8, 8)


class Echo(gymnasium.Env):
    """Repeat the cue, which is buried in a nested observation. With `masked`, action 1 is barred."""

    action_space = spaces.Discrete(3, start=-1)
    observation_space = spaces.Dict(
        noise=spaces.Tuple([spaces.Box(0, 1, (2, 2)), spaces.MultiBinary(2)]),
        inner=spaces.Dict(cue=spaces.Discrete(3, start=-1), pair=spaces.MultiDiscrete([2, 3], start=[5, -2])),
    )
    trouble = None

    def __init__(self, masked=False):
        self.info = {"action_mask": np.array([1, 1, 0], np.int8)} if masked else {}

    def reset(self, seed=None, options=None):
        self.observation_space.seed(seed)
        self.shown = self.observation_space.sample()
        return self.shown, self.info

    def step(self, action):
        assert action in (-1, 0) if self.info else self.action_space.contains(action)
        reward = Echo.trouble() if Echo.trouble else float(action == self.shown["inner"]["cue"])
        self.shown = self.observation_space.sample()
        return self.shown, reward, False, False, self.info


class Bonus(gymnasium.RewardWrapper):
    def __init__(self, env, extra):
        super().__init__(env)
        self.extra = extra

    def reward(self, reward):
        return reward + self.extra


gymnasium.register("Dot-v0", Dot, max_episode_steps=10)
gymnasium.register("Echo-v0", Echo, max_episode_steps=10)
