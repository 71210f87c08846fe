"""How long Stable-Baselines3's predict takes for one CartPole observation."""

import json
import timeit

import numpy as np
import torch
from stable_baselines3 import DQN

torch.set_num_threads(1)
agent, observation = DQN("MlpPolicy", "CartPole-v1"), np.zeros(4, np.float32)
seconds = min(timeit.repeat(lambda: agent.predict(observation, deterministic=True), number=2000)) / 2000
print(json.dumps({"seconds": seconds}))
