"""Kill each trainer at random moments, repeat the command, and demand the bits of an unbroken run.

Each victim is forked from a process that has the libraries loaded, so the kills fall in seqrl's own
work, not in imports. A run is killed until it gets through, and then a new one starts.
"""

import argparse
import itertools
import logging
import multiprocessing
import os
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import seqrl_cli
from seqrl_cli.store.directory import RunDirectory
from seqrl_cli.testing import outcome

EPISODES = {"validation.episodes": 1, "eval.episodes": 2}
CONFIGS: dict[str, dict[str, Any]] = {
    "dqn": {
        "env.id": "CartPole-v1",
        "train": {"steps": 1500, "warmup": 100, "buffer": 400, "batch_size": 8},
        **EPISODES,
    },
    "sac": {
        "env": {"id": "Pendulum-v1", "max_steps": 30},
        "train": {"steps": 600, "buffer": 200, "batch_size": 8},
        **EPISODES,
    },
    "ppo": {"env.id": "CartPole-v1", "train.steps": 3000, **EPISODES},
    "fitted-q": {
        "env": {"id": "Pendulum-v1", "max_steps": 10},
        "model": {"kind": "spline", "degree": 1, "size": 3},
        "train": {"steps": 20, "samples": 600, "rounds": 2},
        **EPISODES,
    },
    "fit": {"data.function": "franke", "model.kind": "mlp", "train.steps": 400},
    "forecast": {
        "data": {"generator": "sines", "size": 200, "noise": 0.1, "horizon": 4},
        "train": {"steps": 40, "batch_size": 8},
    },
    "seq2seq": {
        "data": {"task": "dates", "size": 100},
        "model": {"kind": "transformer", "feedforward": 8, "dropout": 0.1},
        "train": {"steps": 30, "batch_size": 8},
        "validation.every": 15,
    },
}


def train(trainer: str, out: Path) -> seqrl_cli.Run:
    from seqrl_cli.runner import loop

    loop.CHECKPOINT_SHARE = 0.5  # So that many kills fall inside a checkpoint.
    small = {"threads": 1, "device": "cpu", "model.hidden": [8], "train.checkpoint_seconds": 0}
    return seqrl_cli.train({"trainer": trainer, **CONFIGS[trainer]}, out, small)


def was_killed(trainer: str, out: Path, delay: float) -> bool:
    victim = multiprocessing.get_context("fork").Process(target=train, args=(trainer, out))
    victim.start()
    victim.join(delay)
    victim.kill()
    victim.join()
    if victim.exitcode not in (0, -9):
        sys.exit(f"{trainer} could not continue")
    return victim.exitcode == -9


def tally(trainer: str, kills: int, folder: Path) -> Counter[str]:
    expected = outcome(train(trainer, folder / "unbroken"))
    began = time.monotonic()
    train(trainer, folder / "warm")
    seconds, counts = time.monotonic() - began, Counter[str]()
    for number in itertools.takewhile(lambda _: counts["kills"] < kills, itertools.count()):
        out = folder / str(number)
        while counts["kills"] < kills and was_killed(trainer, out, random.uniform(0, seconds)):
            counts["kills"] += 1
            counts["in mid-write"] += (out / ".partial").exists()
            counts["after a checkpoint"] += RunDirectory(out).checkpoint("last").exists()
        counts["runs"] += 1
        counts["different"] += outcome(train(trainer, out)) != expected
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50, help="for each trainer")
    kills, different = parser.parse_args().kills, 0
    if os.name != "posix":
        sys.exit("this needs fork and kill -9, which only POSIX systems have")
    logging.disable(logging.WARNING)  # Models this small draw warnings.
    for trainer in CONFIGS:
        with tempfile.TemporaryDirectory() as folder:
            counts = tally(trainer, kills, Path(folder))
        print(f"{trainer}:", ", ".join(f"{n} {what}" for what, n in counts.items()), flush=True)
        different += counts["different"]
    sys.exit(different > 0)


if __name__ == "__main__":
    main()
