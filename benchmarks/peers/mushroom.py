"""Seconds an iteration in MushroomRL, on features that are evaluated already: mushroom.py DATA.npz"""

import json
import sys
import time

import numpy as np
from mushroom_rl.algorithms.value import FQI, LSPI
from mushroom_rl.core import MDPInfo
from mushroom_rl.policy import EpsGreedy
from mushroom_rl.utils.spaces import Box, Discrete
from sklearn.linear_model import Ridge

data = np.load(sys.argv[1])
phi, actions, ended = data["phi"], data["actions"].astype(int), ~data["continues"]
dataset = list(zip(phi, actions, data["rewards"], data["next_phi"], ended, ended, strict=True))
terms, count = phi.shape[1], int(actions.max()) + 1
info = MDPInfo(Box(-np.inf, np.inf, (terms,)), Discrete(count), 0.99, 200)
shapes = {"input_shape": (terms,), "n_actions": count}


def fqi(iterations):
    ridge = shapes | {"alpha": 0.01, "fit_intercept": False}
    FQI(info, EpsGreedy(0.0), Ridge, iterations, ridge, quiet=True).fit(dataset)


def lspi(iterations):
    agent = LSPI(info, EpsGreedy(0.0), shapes | {"output_shape": (count,)})
    agent._epsilon = iter([-1] * iterations + [np.inf]).__next__
    agent.fit(dataset)


def seconds(method, iterations):
    began = time.perf_counter()
    method(iterations)
    return time.perf_counter() - began


fqi(1)
print(json.dumps({m.__name__: (seconds(m, 21) - seconds(m, 1)) / 20 for m in (fqi, lspi)}))
