"""A pruned TPE search beside the best of 60 random candidates: tuning.py [TASK ...]

Each winner is trained again on new seeds, and scored on the test. A repeat has its own seed and data.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from harness import by_seed, seqrl, show

import seqrl_cli

RANDOM = 60
SEARCHED = 44  # As many as a third of the steps pays for.
REPEATS = 5
SPACE = [
    "train.lr=log(1e-5,1)",
    "train.batch_size=log(4,64)",
    "model.hidden=choice([4],[16],[16,16],[32,32])",
    "model.activation=choice(tanh,relu,logistic)",
]
TASKS = ["franke", "friedman", "sinc"]


def search(config: Path, *words: object) -> tuple[float, int]:
    """The winner's test error, and the steps that all candidates took."""
    with tempfile.TemporaryDirectory() as out:
        seqrl("sweep", config, *SPACE, *words, "--out", out, "--quiet", "--jobs", 1)
        steps = sum(seqrl_cli.load(file.parent).record.step for file in Path(out).glob("**/run.json"))
        records = by_seed(Path(out, "best.yaml"), 3)
    return statistics.mean(record.scores["heldout_rmse"] for record in records), steps


def compare(task: str) -> None:
    errors, shares = [], []
    for repeat in range(REPEATS):
        data = {"function": task, "size": 1000, "noise": 0.05, "seed": repeat}
        settings = {"trainer": "fit", "seed": 100 + repeat, "data": data, "model.kind": "mlp"}
        with tempfile.TemporaryDirectory() as folder:
            config = Path(folder, "task.yaml")
            config.write_text(json.dumps(settings | {"train.steps": 900, "validation.every": 100}))
            random_error, random_steps = search(config, "--samples", RANDOM)
            error, steps = search(config, "--samples", SEARCHED, "--search", "tpe", "--prune")
        errors.append(error / random_error)
        shares.append(steps / random_steps)
    show(f"{task}, error against random search's", errors)
    show(f"{task}, share of its steps", shares)


if __name__ == "__main__":
    for name in sys.argv[1:] or TASKS:
        compare(name)
