import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from scipy import interpolate, special

import seqrl_cli
from seqrl_cli import InputError

SIGHTS = {
    "row": spaces.Box(50, 60, (3,)),
    "mixed": spaces.Tuple([spaces.Discrete(3, start=1), spaces.Box(-5, 5, (2,))]),
    "board": spaces.Box(0, 255, (6, 5, 3), np.uint8),
}
ACTIONS = {
    "few": spaces.Discrete(3, start=-1),
    "pair": spaces.MultiDiscrete([2, 3]),
    "box": spaces.Box(2, 8, (2,)),
}


class Noise(gym.Env):
    def __init__(self, sees, does):
        self.observation_space, self.action_space = SIGHTS[sees], ACTIONS[does]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 40 * self.np_random.random(), False, False, {}


gym.register("ExportNoise-v0", Noise, max_episode_steps=10)
RUNTIME = """
import pickle, sys, numpy, onnxruntime
session = onnxruntime.InferenceSession("model.onnx")
names, (first, *memory) = [each.name for each in session.get_outputs()], session.get_inputs()
state, steps = {each.name: numpy.zeros((1, each.shape[1]), "f") for each in memory}, []
rows = numpy.load("rows.npy")
for batch in rows[:, None] if memory else [rows]:
    steps.append(dict(zip(names, session.run(None, {first.name: batch} | state))))
    state = {name: steps[-1]["next_memory"] for name in state}
pickle.dump({name: numpy.concatenate([step[name] for step in steps]) for name in names}, sys.stdout.buffer)
sys.exit("seqrl_cli" in sys.modules)
"""


def in_onnxruntime(run, rows):
    run.export("model.onnx")
    np.save("rows.npy", np.float32(rows))
    return pickle.loads(
        subprocess.run([sys.executable, "-c", RUNTIME], capture_output=True, check=True).stdout
    )


@pytest.mark.parametrize(
    ("trainer", "sees", "does", "model"),
    [
        ("dqn", "mixed", "few", {"dueling": True}),
        ("dqn", "board", "pair", {"kind": "conv"}),
        ("sac", "row", "box", {}),
        ("ppo", "row", "box", {"kind": "lstm"}),
        ("ppo", "mixed", "few", {"kind": "gru"}),
        ("ppo", "row", "pair", {}),
    ],
    ids=str,
)
def test_an_exported_agent_gives_the_same_actions_and_values(here, trainer, sees, does, model):
    env = {"id": "ExportNoise-v0", "kwargs": {"sees": sees, "does": does}}
    train = {"steps": 300} | ({"rollout": 8} if trainer == "ppo" else {"warmup": 200})
    quick = {"validation": {"every": 300, "episodes": 1}, "eval.episodes": 1}
    run = seqrl_cli.train({"trainer": trainer, "env": env, "model": model, "train": train} | quick)
    samples = [SIGHTS[sees].sample() for _ in range(20)]
    rows = [np.hstack(sample) if sees == "mixed" else sample.ravel() for sample in samples]
    found, expected = in_onnxruntime(run, rows), run.predict(np.array(rows))
    for name in found.keys() - {"next_memory"}:
        columns = expected.filter(regex=f"^{name}(_|$)")
        np.testing.assert_allclose(found[name].reshape(20, -1), columns, rtol=1e-4, atol=1e-5)
    assert "action" in found and len(found) > 1


@pytest.mark.parametrize("is_classes", [False, True])
def test_an_exported_perceptron_has_its_scaling_and_encoding_inside(here, is_classes):
    x = np.linspace(1000, 1100, 60)
    table = pd.DataFrame({"x": x, "kind": ["a", "a", "a", "b", "b", "c"] * 10})
    y = np.where(x > 1050, "high", "low") if is_classes else 3 * x
    config = {"trainer": "fit", "data.path": table.assign(y=y), "model.kind": "mlp", "train.steps": 50}
    run = seqrl_cli.train(config)
    found = in_onnxruntime(run, np.column_stack([x, table.kind.map("abc".index)]))["y"]
    expected = run.predict(table).filter(like="y_p_" if is_classes else "y_pred")
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


NOTATION = {name: getattr(np, name) for name in ("cos", "sin", "exp", "clip", "floor")} | {
    "T": special.eval_chebyt,
    "B": lambda d, s: np.nan_to_num(interpolate.BSpline.basis_element(range(d + 2), extrapolate=False)(s)),
}


@pytest.mark.parametrize(
    "kind", ["polynomial", "chebyshev", "fourier", "rbf", "spline", "tiles", "random-features"]
)
def test_the_coefficients_alone_rebuild_a_linear_fit(here, kind):
    size = {"degree": 2} if kind in ("polynomial", "chebyshev", "fourier") else {"size": 5}
    run = seqrl_cli.train(
        {"trainer": "fit", "data.function": "franke", "model": {"kind": kind} | size}, "run"
    )
    table = pd.read_csv("run/coefficients.csv", dtype={"term": str, "definition": str})
    x = {"x1": np.array([0.1, 0.52, 1.1]), "x2": np.array([0.9, 0.33, 0.4])}
    functions = [eval(text.replace("^", "**"), NOTATION | x) for text in table.get("definition", table.term)]
    rebuilt = sum(value * function for value, function in zip(table.value, functions, strict=True))
    np.testing.assert_allclose(rebuilt, run.predict(x).y_pred, rtol=1e-6, atol=1e-6)
    with pytest.raises(InputError, match=r"coefficients\.csv has the whole model"):
        run.export("model.onnx")
    assert not Path("model.onnx").exists()
