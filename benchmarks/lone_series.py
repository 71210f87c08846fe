"""Thirty real lone series, beside Chronos-2 and statsforecast: lone_series.py --data DIR"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import HERE, TORCH, peer_python, timed

import seqrl_cli

PEERS = "chronos", TORCH, "chronos-forecasting", "statsforecast", "statsmodels", "pmdarima", "vega_datasets"
DECILES = np.arange(1, 10) / 10


def losses(truth: np.ndarray, deciles: np.ndarray) -> tuple[float, float, float]:
    """The median's absolute error, the pinball loss, and the share within the 80% band."""
    seen = ~np.isnan(truth)
    errors = truth[seen, None] - deciles[seen]
    pinball = np.maximum(DECILES * errors, (DECILES - 1) * errors)
    inside = (errors[:, 0] >= 0) & (errors[:, -1] <= 0)
    return abs(errors[:, 4]).mean(), pinball.mean(), inside.mean()


def ours(table: Path, about: dict, overrides: list[str]) -> tuple[np.ndarray, np.ndarray, float]:
    """One model, trained before the first origin, forecasts from each."""
    data = {"path": table, "horizon": about["horizon"], "holdout": about["horizon"] * about["origins"]}
    config = {"trainer": "forecast", "data": data, "model.quantiles": DECILES.tolist()}
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        seqrl_cli.train(config, out, overrides)
        seconds = time.perf_counter() - began
        backtest = pd.read_csv(Path(out, "backtest.csv"))
    return backtest.truth.to_numpy(), backtest.filter(like="_q").to_numpy(), seconds


def compare(folder: Path, overrides: list[str]) -> None:
    peers = json.loads((folder / "peers.json").read_text())
    rows = []
    for name, about in json.loads((folder / "index.json").read_text()).items():
        truth, deciles, seconds = ours(folder / f"{name}.parquet", about, overrides)
        forecasts = {"seqrl": {"deciles": deciles, "seconds": seconds}} | peers[name]
        reference = losses(truth, np.array(peers[name]["chronos"]["deciles"]))
        for method, found in forecasts.items():
            error, pinball, coverage = losses(truth, np.array(found["deciles"]))
            ratios = {"mase": error / reference[0], "quantile loss": pinball / reference[1]}
            row = {"series": name, "unseen": about["unseen"], "method": method, **ratios}
            rows.append(row | {"coverage": coverage, "seconds": found["seconds"]})
    table = pd.DataFrame(rows)
    print(table[table.method == "seqrl"].round(2).to_string(index=False))
    means = dict.fromkeys(["mase", "quantile loss"], statistics.geometric_mean) | {"coverage": "mean"}
    for groups in ["method"], ["unseen", "method"]:
        print(table.groupby(groups).agg(means).round(3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--folder", type=Path, help="keeps the series and the peers' forecasts between runs")
    parser.add_argument("overrides", nargs="*")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        if not (folder / "peers.json").exists():
            timed(peer_python(*PEERS), HERE / "peers/lone_series.py", arguments.data, folder)
            timed(peer_python(*PEERS), HERE / "peers/lone_forecasts.py", folder)
        compare(folder, arguments.overrides)
