"""Train DQN in Stable-Baselines3 or SBX: sb3_dqn.py LIBRARY JOB_JSON. Prints the test return."""

import importlib
import json
import sys
import time

library, job = importlib.import_module(sys.argv[1]), json.loads(sys.argv[2])
if sys.argv[1] == "stable_baselines3":
    importlib.import_module("torch").set_num_threads(job["threads"])
agent = library.DQN("MlpPolicy", job["env"], seed=job["seed"], **job["settings"])
began = time.perf_counter()
agent.learn(job["steps"])
learning = time.perf_counter() - began

env = importlib.import_module("gymnasium").make(job["env"])
total = 0.0
for episode in range(job["episodes"]):
    observation, _ = env.reset(seed=episode)
    over = False
    while not over:
        action, _ = agent.predict(observation, deterministic=True)
        observation, reward, terminated, truncated, _ = env.step(int(action))
        total += float(reward)
        over = terminated or truncated
print(json.dumps({"learning": learning, "scores": {"return_mean": total / job["episodes"]}}))
