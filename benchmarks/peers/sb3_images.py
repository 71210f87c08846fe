"""Stable-Baselines3's CnnPolicy on Pong, in process: sb3_images.py STEPS"""

import json
import sys
import time

import ale_py  # noqa: F401
import gymnasium
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation
from stable_baselines3 import DQN

env = FrameStackObservation(AtariPreprocessing(gymnasium.make("ALE/Pong-v5", frameskip=1)), 4)
agent = DQN("CnnPolicy", env, buffer_size=100_000, learning_starts=100, exploration_fraction=0.2)
began = time.perf_counter()
agent.learn(steps := int(sys.argv[1]))
buffer = agent.replay_buffer.observations.nbytes + agent.replay_buffer.next_observations.nbytes
print(json.dumps({"rate": steps / (time.perf_counter() - began), "buffer": buffer}))
