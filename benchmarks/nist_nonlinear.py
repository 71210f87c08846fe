"""NIST's 27 nonlinear sets, beside SciPy's curve_fit: nist_nonlinear.py --data DIR"""

import argparse
import json
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import curve_fit

import seqrl_cli
from seqrl_cli.least_squares.formulas.parsing import parse

SOLVED = 1.0001  # Times the certified sum of squares.


def digits(found: pd.Series, certified: dict) -> float:
    """Those of the worst value. NIST certifies 11."""
    return -np.log10(max((found / pd.Series(certified) - 1).abs().max(), 1e-11))


def ours(path: Path, truth: dict, start: dict) -> dict:
    config = {
        "trainer": "fit",
        "data": {"path": path, "y": "y"},
        "model": {"formula": truth["formula"], "start": start},
    }
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        run = seqrl_cli.train(config, out)
        seconds = time.perf_counter() - began
        table = pd.read_csv(run.path / "coefficients.csv", index_col="term")
        squares = run.record.scores["train_rmse"] ** 2 * len(pd.read_csv(path))
    return {
        "solved": squares < SOLVED * truth["rss"] + 1e-24,
        "8 digits": digits(table.value, truth["values"]) >= 8,
        "6 in errors": digits(table.std_error, truth["std_errors"]) >= 6,
        "seconds": seconds,
    }


def peer_solves(path: Path, truth: dict, start: dict) -> bool:
    table, names, formula = pd.read_csv(path), list(truth["values"]), parse(truth["formula"])
    columns = {name: table[name].to_numpy(float) for name in table}

    def model(_: object, *values: float) -> np.ndarray:
        return formula.evaluate(columns | dict(zip(names, values, strict=True)))[0]

    try:
        values, _ = curve_fit(model, table.y, table.y, [start.get(name, 1.0) for name in names])
    except RuntimeError:
        return False
    return ((model(None, *values) - table.y) ** 2).sum(skipna=False) < SOLVED * truth["rss"] + 1e-24


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, required=True)
folder = parser.parse_args().data / "nist-nonlinear"
warnings.simplefilter("ignore")
rows = []
for name, truth in json.loads((folder / "certified.json").read_text()).items():
    for label, start in zip(("far", "near", "none"), [*truth["starts"], {}], strict=True):
        path = folder / f"{name}.csv"
        rows.append(
            {"start": label, "curve_fit solved": peer_solves(path, truth, start)} | ours(path, truth, start)
        )
results = pd.DataFrame(rows).groupby("start")
print(results.sum().assign(seconds=results.seconds.max()).rename(columns={"seconds": "most seconds"}))
