"""Train SAC in Stable-Baselines3 or SBX: sb3_sac.py LIBRARY JOB_JSON. Prints its steps a second."""

import importlib
import json
import sys
import time

COMPILING_STEPS = 500  # Left out of the rate, since SBX compiles during them.

library, job = importlib.import_module(sys.argv[1]), json.loads(sys.argv[2])
if sys.argv[1] == "stable_baselines3":
    importlib.import_module("torch").set_num_threads(1)
agent = library.SAC("MlpPolicy", job["env"], seed=0, **job["settings"])
agent.learn(COMPILING_STEPS)
began = time.perf_counter()
agent.learn(job["steps"] - COMPILING_STEPS, reset_num_timesteps=False)
print(json.dumps({"rate": (job["steps"] - COMPILING_STEPS) / (time.perf_counter() - began)}))
