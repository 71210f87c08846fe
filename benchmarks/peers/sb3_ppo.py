"""Train PPO in Stable-Baselines3, SBX or sb3-contrib: sb3_ppo.py LIBRARY JOB_JSON. Prints its time."""

import importlib
import json
import sys
import time
from pathlib import Path

import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

sys.path.append(str(Path(__file__).parent.parent))
importlib.import_module("tasks")
library, job = importlib.import_module(sys.argv[1]), json.loads(sys.argv[2])
torch.set_num_threads(1)
env, settings = make_vec_env(job["env"], job["copies"], seed=0), job["settings"]
if sys.argv[1] == "sb3_contrib":
    settings["policy_kwargs"]["activation_fn"] = torch.nn.ReLU
    agent = library.RecurrentPPO("MlpLstmPolicy", VecNormalize(env), seed=0, device="cpu", **settings)
else:
    agent = library.PPO("MlpPolicy", env, seed=0, device="cpu", **settings)
began = time.perf_counter()
agent.learn(job["steps"])
print(json.dumps({"learning": time.perf_counter() - began, "steps": agent.num_timesteps}))
