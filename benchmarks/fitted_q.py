"""An iteration beside MushroomRL's, on the same samples and basis; and memory against samples."""

import tempfile
import timeit
from pathlib import Path

import numpy as np
from harness import CONFIGS, HERE, TORCH, peer_python, timed, train
from threadpoolctl import threadpool_limits

from seqrl_cli.runner.plugins import build_trainer, load_settings

ITERATIONS = 20


def iteration_seconds(method: str, size: int) -> tuple[float, object]:
    """The mean after the first, with the metrics that a run would log. No verdict ends it early."""
    train = {"method": method, "samples": 30_000, "gamma": 0.99}
    model = {"kind": "rbf", "size": size}
    config = {"trainer": "fitted-q", "env.id": "MountainCar-v0", "model": model, "train": train}
    trainer, settings = build_trainer(load_settings(config))
    with threadpool_limits(1):
        trainer.advance(1)
        iterating = timeit.timeit(trainer._iterate, number=ITERATIONS)
        logging = timeit.timeit(trainer.metrics, number=ITERATIONS // settings.train.log_every)
    return (iterating + logging) / ITERATIONS, trainer


for size in 10, 17:  # 17 is the default for two inputs.
    (fqi, _), (lspi, trainer) = (iteration_seconds(method, size) for method in ("fqi", "lspi"))
    samples, basis = trainer.samples, trainer.q.basis
    with tempfile.TemporaryDirectory() as folder:
        features = {"phi": basis(samples.states), "next_phi": basis(samples.next_states)}
        np.savez(file := Path(folder, "data.npz"), **vars(samples), **features)
        python = peer_python("mushroom", TORCH, "mushroom-rl==1.10.1")
        peer = timed(python, HERE / "peers/mushroom.py", file).result
    for method, ours in ("fqi", fqi), ("lspi", lspi):
        times = f"{1e3 * ours:.1f} ms against {1e3 * peer[method]:.1f} ms"
        print(f"{method}, {basis.size} terms an action: {times}: {peer[method] / ours:.1f}x", flush=True)
for count in 100_000, 1_000_000:
    short = "train.steps=5", "train.rounds=0", "validation.episodes=1", "eval.episodes=1"
    run = train(CONFIGS / "mountaincar-fqi.yaml", f"train.samples={count}", *short)
    print(f"{count:,} samples on tiles: {run}")
