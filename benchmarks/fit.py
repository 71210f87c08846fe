"""Fitting beside numpy and scikit-learn, in process."""

import tempfile
import time
import timeit
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from harness import HERE, peer_python, timed
from threadpoolctl import threadpool_limits

import seqrl_cli
from seqrl_cli.least_squares.bases import Domain, make_basis
from seqrl_cli.least_squares.cross_validation import leave_one_out
from seqrl_cli.least_squares.design import Design
from seqrl_cli.least_squares.factoring import NormalEquations
from seqrl_cli.least_squares.linear import Samples, fit_linear
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.least_squares.solver import solve
from seqrl_cli.trainers.fit.functions import FUNCTIONS

MODELS = {
    "chebyshev": Architecture(kind="chebyshev", degree=31),
    "spline": Architecture(kind="spline", size=64),
}


def draw(function: str, rows: int, noise: float, seed: int) -> Samples:
    rng, f = np.random.default_rng(seed), FUNCTIONS[function]
    x = rng.uniform(*f.domain, (rows, f.inputs))
    return Samples(x, f(x) + rng.normal(0, noise, (rows, 1)))


def peer(task: str, train: Samples, test: Samples) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder, "data.npz"), x=train.x, y=train.y, x_test=test.x, y_test=test.y)
        python = peer_python("sklearn", "scikit-learn==1.9.*")
        return timed(python, HERE / "peers/sklearn_fit.py", task, file).result


def best_time(call) -> float:
    return min(timeit.repeat(call, number=1, repeat=3))


def linear(kind: str) -> None:
    train, test = draw("runge", 2_000_000, 0.1, 0), draw("runge", 1_000_000, 0.1, 1)

    def fit():
        equations = NormalEquations(
            Design(make_basis(MODELS[kind], Domain.around(train.x)), train.x), train.y
        )
        factor = equations.factor(0.0)
        return equations.design, factor, train.y, solve(equations, factor).theta

    fitted, theirs = fit(), peer(kind, train, test)
    seconds, design = best_time(fit), Design(fitted[0].basis, test.x)
    rmse = np.sqrt(np.mean((design.times(fitted[3]) - test.y) ** 2))
    print(f"{kind}: {seconds:.3f} s against {theirs['seconds']:.3f} s, {theirs['seconds'] / seconds:.1f}x")
    print(f"  leave-one-out {best_time(lambda: leave_one_out(*fitted)):.3f} s")
    print(f"  rmse {rmse:.6f} against {theirs['rmse']:.6f}")
    print(f"  predict {best_time(lambda: design.times(fitted[3])):.3f} s against {theirs['predict']:.3f} s")


def memory() -> None:
    for rows in (2_000_000, 20_000_000):
        train = draw("runge", rows, 0.1, 0)
        tracemalloc.start()
        fit_linear(MODELS["chebyshev"], train)
        print(f"{rows:,} rows: {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB beyond the table")
        tracemalloc.stop()


def perceptron(function: str, noise: float) -> None:
    """The budget doubles until the peer's test error is reached; the last run is the one timed."""
    train, test = draw(function, 20_000, noise, 0), draw(function, 20_000, noise, 1)
    theirs = peer("mlp", train, test)
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(np.hstack([train.x, train.y])).add_prefix("c").to_parquet(
            table := Path(folder, "t.parquet")
        )
        config = {"trainer": "fit", "data": {"path": table, "holdout": 0}, "model": {"kind": "mlp"}}
        for steps in 125 * 2 ** np.arange(11):
            began = time.perf_counter()
            run = seqrl_cli.train(config, Path(folder, str(steps)), {"train.steps": steps})
            seconds = time.perf_counter() - began
            rmse = np.sqrt(np.mean((run.predict(test.x).iloc[:, -1] - test.y[:, 0]) ** 2))
            if rmse <= theirs["rmse"]:
                break
    print(f"mlp on {function}: rmse {rmse:.4f} in {seconds:.2f} s against {theirs['rmse']:.4f} in", end=" ")
    print(f"{theirs['seconds']:.2f} s, {theirs['seconds'] / seconds:.1f}x")


if __name__ == "__main__":
    threadpool_limits(1)
    for kind in MODELS:
        linear(kind)
    memory()
    perceptron("franke", 0.02)
    perceptron("friedman", 0.5)
