"""An iteration beside MushroomRL's, on the same samples and basis; and memory against samples."""

import tempfile
import timeit
from pathlib import Path

import numpy as np
from harness import CONFIGS, HERE, TORCH, peer_python, timed, train
from threadpoolctl import threadpool_limits

from seqrl_cli.runner.plugins import build_trainer, load_settings

CONFIG = {
    "trainer": "fitted-q",
    "env": {"id": "MountainCar-v0"},
    "model": {"kind": "rbf", "size": 10},
    "train": {"samples": 30_000, "gamma": 0.99},
}

seconds = {}
for method in "fqi", "lspi":
    trainer, _ = build_trainer(load_settings(CONFIG, {"train.method": method}))
    with threadpool_limits(1):
        trainer.advance(1)
        seconds[method] = timeit.timeit(trainer._iterate, number=20) / 20
samples, basis = trainer.samples, trainer.q.basis
with tempfile.TemporaryDirectory() as folder:
    features = {"phi": basis(samples.states), "next_phi": basis(samples.next_states)}
    np.savez(file := Path(folder, "data.npz"), **vars(samples), **features)
    peer = timed(
        peer_python("mushroom", TORCH, "mushroom-rl==1.10.1"), HERE / "peers/mushroom.py", file
    ).result
for method, ours in seconds.items():
    print(f"{method}: {1e3 * ours:.1f} ms against {1e3 * peer[method]:.1f} ms: {peer[method] / ours:.1f}x")
for count in 100_000, 1_000_000:
    short = "train.steps=5", "train.rounds=0", "validation.episodes=1", "eval.episodes=1"
    run = train(CONFIGS / "mountaincar-fqi.yaml", f"train.samples={count}", *short)
    print(f"{count:,} samples on tiles: {run}")
