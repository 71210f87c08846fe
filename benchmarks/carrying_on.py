"""A forecaster carried on to a week of new data, beside one trained afresh on it."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import seqrl_cli

SHOPS, DAYS = 100, 730


def sales(seed: int) -> pd.DataFrame:
    """Each shop has its own size and weekly pattern, and a level that wanders."""
    rng = np.random.default_rng(seed)
    days = pd.date_range("2024-01-01", periods=DAYS)
    shops = []
    for shop in range(SHOPS):
        level = rng.normal(5, 1) + rng.normal(0, 0.02, DAYS).cumsum()
        week = rng.normal(0, 0.3, 7)[days.day_of_week]
        sold = np.exp(level + week + rng.normal(0, 0.1, DAYS))
        shops.append(pd.DataFrame({"shop": f"s{shop}", "day": days, "sales": sold}))
    return pd.concat(shops, ignore_index=True)


def train(table: pd.DataFrame, out: Path, more: dict) -> tuple[float, float]:
    data = {"path": table, "id": "shop", "horizon": 7, "holdout": 7}
    began = time.perf_counter()
    run = seqrl_cli.train({"trainer": "forecast", "data": data} | more, out)
    return run.record.scores["mase"], time.perf_counter() - began


if __name__ == "__main__":
    for seed in range(3):
        table = sales(seed)
        last_week = table.day > table.day.max() - pd.Timedelta(days=7)
        with tempfile.TemporaryDirectory() as folder:
            parent = Path(folder, "parent")
            train(table[~last_week], parent, {"seed": seed})
            fresh_error, fresh_seconds = train(table, Path(folder, "fresh"), {"seed": seed})
            error, seconds = train(table, Path(folder, "child"), {"seed": seed, "start_from": parent})
        print(
            f"afresh: MASE {fresh_error:.3f}, {fresh_seconds:.1f} s; carried on: {error:.3f}, {seconds:.1f} s"
        )
