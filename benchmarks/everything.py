"""Every command and Python call, for every kind of model, at two sizes: everything.py [WORD ...]

The large input is ten times the small one, and so is the budget wherever it follows the data. Only
cases whose names hold one of the words are run. It prints a Markdown table.
"""

import json
import logging
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from harness import seqrl

import seqrl_cli
from seqrl_cli.sweeps.pictures import plot

Case = tuple[dict, Path]


def table(path: Path, **columns: object) -> str:
    pd.DataFrame(columns).to_csv(path, index=False)
    return str(path)


def fit(kind: str, scale: int, folder: Path) -> Case:
    a, b, noise = np.random.default_rng(0).random((3, 100_000 * scale))
    path = table(folder / "in.csv", a=a, b=b, y=np.sin(5 * a) * b + noise)
    model = {"kind": kind}
    if kind in ("polynomial", "chebyshev", "fourier"):
        model["degree"] = 5
    elif kind not in ("auto", "mlp"):
        model["size"] = 8
    return {"data": {"path": path}, "model": model}, Path(path)


def forecast(kind: str, scale: int, folder: Path) -> Case:
    series, t = np.divmod(np.arange(400 * scale * 900), 900)
    y = np.sin(t * np.pi / 12) + np.random.default_rng(0).random(len(t))
    path = table(folder / "in.csv", id=series, t=t, y=y.round(4))
    data = {"path": path, "id": "id", "time": "t", "target": "y", "horizon": 48, "season": 24}
    return {"data": data, "model": {"kind": kind}, "train": {"steps": 40}, "validation": {"every": 30}}, Path(
        path
    )


def seq2seq(kind: str, scale: int, folder: Path) -> Case:
    rng = np.random.default_rng(0)
    lines = [" ".join(map(str, rng.zipf(1.5, n) % 3000)) for n in rng.integers(4, 16, 29_000 * scale)]
    (folder / "pairs.tsv").write_text("".join(f"{line}\t{line}\n" for line in lines))
    (folder / "in.txt").write_text("\n".join(lines[: 100 * scale]))
    data = {"train": str(folder / "pairs.tsv"), "holdout": 50}
    return {
        "data": data,
        "model": {"kind": kind},
        "train": {"steps": 20},
        "validation": {"every": 20},
    }, folder / "in.txt"


def states(scale: int, folder: Path) -> Path:
    a, b = np.random.default_rng(0).uniform(-0.07, 0.07, (2, 100_000 * scale))
    return Path(table(folder / "in.csv", obs_0=a, obs_1=b))


FEW_EPISODES = {"env": {"id": "MountainCar-v0"}, "eval": {"episodes": 10}, "validation": {"episodes": 1}}


def dqn(kind: str, scale: int, folder: Path) -> Case:
    train = {"steps": 5000 * scale, "priority": 0.6 * (kind == "prioritised")}
    return FEW_EPISODES | {"train": train}, states(scale, folder)


def sac(kind: str, scale: int, folder: Path) -> Case:
    env = {"env": {"id": "MountainCarContinuous-v0"}}
    return FEW_EPISODES | env | {"train": {"steps": 2000 * scale}}, states(scale, folder)


def ppo(kind: str, scale: int, folder: Path) -> Case:
    return FEW_EPISODES | {"train": {"steps": 10_000 * scale}}, states(scale, folder)


def fitted_q(kind: str, scale: int, folder: Path) -> Case:
    method, _, basis = kind.partition(" ")
    train = {"method": method, "samples": 10_000 * scale, "steps": 10}
    return FEW_EPISODES | {"model": {"kind": basis}, "train": train}, states(scale, folder)


CASES = {
    fit: ["auto", "polynomial", "chebyshev", "fourier", "rbf", "spline", "tiles", "random-features", "mlp"],
    forecast: ["lstm", "gru", "rnn", "latent", "markov"],
    seq2seq: ["lstm", "gru", "rnn", "transformer"],
    dqn: ["uniform", "prioritised"],
    sac: ["dense"],
    ppo: ["dense"],
    fitted_q: ["fqi rbf", "fqi mlp", "lspi spline", "lstd polynomial"],
}


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def measure(config: dict, source: Path, folder: Path) -> Iterator[float]:
    """Python comes first, so that the commands find the compile cache warm."""
    (file := folder / "config.yaml").write_text(json.dumps(config))
    run, other = folder / "run", folder / "other"
    yield seconds(lambda: seqrl_cli.train(file, run))
    yield seconds(lambda: seqrl_cli.load(run).evaluate())
    yield seconds(lambda: seqrl_cli.load(run).predict(source))
    yield seconds(lambda: plot([run], "png", None))
    commands = (["train", file, "--out", other], ["eval", other], ["predict", other, source], ["plot", other])
    timings = [seqrl(*words, "--quiet") for words in commands]
    yield from (timing.seconds for timing in timings)
    yield max(timing.megabytes for timing in timings)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    names = "train() evaluate() predict() plot() train eval predict plot"
    print(f"| Case | {' | '.join(names.split())} | MB |")
    print("|---" * 10 + "|")
    for make, kind in ((make, kind) for make, kinds in CASES.items() for kind in kinds):
        trainer, results = make.__name__.replace("_", "-"), []
        if sys.argv[1:] and not any(word in f"{trainer} {kind}" for word in sys.argv[1:]):
            continue
        for scale in 1, 10:
            with tempfile.TemporaryDirectory() as scratch:
                config, source = make(kind, scale, Path(scratch))
                results.append(list(measure({"trainer": trainer} | config, source, Path(scratch))))
        cells = (
            " / ".join(f"{value:.{0 if value > 99 else 1}f}" for value in pair)
            for pair in zip(*results, strict=True)
        )
        print(f"| {trainer} {kind} | {' | '.join(cells)} |", flush=True)
