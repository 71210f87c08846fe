"""Every seed's test return, from sweeps that use all cores: reliability.py [NAME ...]

A name is an example's, or an environment's id for DQN with default settings.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
from harness import CONFIGS, HERE, seqrl

import seqrl_cli

# The mark for "solved", and the number of seeds. Tuning used seeds from 100 on, and other episodes.
MARKS = {
    "cartpole": (475, 20), "acrobot": (-100, 20), "mountaincar": (-110, 20), "lunarlander": (200, 20),
    "q-learning": (475, 10),
    "CartPole-v1": (475, 10), "Acrobot-v1": (-100, 10), "MountainCar-v0": (-110, 10),
    "FrozenLake-v1": (0.70, 10), "Taxi-v4": (7.8, 10), "MinAtar/Breakout-v1": (3, 2),
    "pendulum-fqi": (-150, 10), "mountaincar-fqi": (-110, 10), "cartpole-fqi": (475, 10),
}  # fmt: skip


def exact_return(run: seqrl_cli.Run) -> float:
    """From the environment's own transition table, within its time limit."""
    world = gymnasium.make(run.config.env.id).unwrapped
    policy, values = run.predict(np.arange(len(world.P))).action, np.zeros(len(world.P))
    rows = [(state, *outcome) for state, action in enumerate(policy) for outcome in world.P[state][action]]
    states, chances, following, rewards, ended = map(np.array, zip(*rows, strict=True))
    for _ in range(run.config.env.max_steps):
        values = np.bincount(states, chances * (rewards + ~ended * values[following]))
    return float(world.initial_state_distrib @ values)


for name in sys.argv[1:] or MARKS:
    mark, seeds = MARKS[name]
    with tempfile.TemporaryDirectory() as folder:
        if not (config := CONFIGS / f"{name}.yaml").exists():
            (config := Path(folder, "default.yaml")).write_text(f"trainer: dqn\nenv.id: {name}")
        games = ["--import", HERE / "games.py"] * name.startswith("MinAtar")
        seqrl("sweep", config, f"seed=0..{seeds - 1}", "--out", out := Path(folder, "s"), "--quiet", *games)
        runs = sorted((seqrl_cli.load(path) for path in out.glob("*-seed*")), key=lambda run: run.config.seed)
        is_table = name in ("FrozenLake-v1", "Taxi-v4")
        scores = [exact_return(run) if is_table else run.record.scores["return_mean"] for run in runs]
        random = runs[0].record.baselines["random"]["return_mean"]
    print(f"{name}: {sum(score >= mark for score in scores)} of {seeds} reach {mark};", end=" ")
    print(
        f"median {statistics.median(scores):.4g}; random {random:.4g}; {[float(f'{s:.4g}') for s in scores]}",
        flush=True,
    )
