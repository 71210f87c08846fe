"""Correct digits on NIST's linear reference sets, with default settings: nist.py --data DIR"""

import argparse
import json
import math
import tempfile
from fractions import Fraction
from pathlib import Path

import pandas as pd

import seqrl_cli


def digits(found: list[float], certified: list[str]) -> float:
    """Those of the worst value. NIST certifies 15."""
    pairs = [(Fraction(a), Fraction(b)) for a, b in zip(found, certified, strict=True)]
    return min((-math.log10(max(abs(a / b - 1), 1e-15)) for a, b in pairs if b), default=math.nan)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", type=Path, required=True)
folder = parser.parse_args().data / "nist"
for name, truth in json.loads((folder / "certified.json").read_text()).items():
    config = {
        "trainer": "fit",
        "data": {"path": folder / f"{name}.csv", "y": "y"},
        "model": {"degree": truth.get("degree", 1), "intercept": truth["intercept"]},
    }
    with tempfile.TemporaryDirectory() as out:
        run = seqrl_cli.train(config, out)
        table = pd.read_csv(run.path / "coefficients.csv")
    print(
        f"{name:9} coefficients {digits(table.value, truth['coefficients']):.1f}",
        f"standard errors {digits(table.std_error, truth['std_errors']):.1f}",
    )
