"""The default fit on 18 tables, beside the best of three scikit-learn models: tables.py --data DIR"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

import pandas as pd
from harness import HERE, peer_python, timed

import seqrl_cli

PEER = "sklearn-tables", "scikit-learn", "statsmodels", "pyarrow"


def measure(folder: Path, name: str, peer: dict) -> dict:
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        run = seqrl_cli.train({"trainer": "fit", "data.path": folder / f"{name}.parquet"}, out)
        seconds = time.perf_counter() - began
        score, reported = next(iter(run.record.scores.items()))
        real = run.evaluate({"data.path": folder / f"{name}-new.parquet"}).scores[score]
        model = run.record.notes[1].removeprefix("Model: ")
    row = {"table": name, "seconds": seconds, "speed-up": peer["seconds"] / seconds}
    if score == "accuracy":
        return row | {"points ahead": 100 * (real - max(peer["scores"].values())), "model": model}
    return row | {"error": real / min(peer["scores"].values()), "reported": reported / real, "model": model}


def compare(folder: Path, seen_only: bool) -> None:
    peers = json.loads((folder / "peers.json").read_text())
    index = json.loads((folder / "index.json").read_text())
    names = [name for name, about in index.items() if not (seen_only and about["unseen"])]
    table = pd.DataFrame([index[name] | measure(folder, name, peers[name]) for name in names])
    print(table.round(2).to_string(index=False))
    for label, rows in ("all", table), *table.groupby("unseen"):
        error = statistics.geometric_mean(rows.error.dropna())
        print(
            f"unseen {label}: error {error:.3f} of the best peer's, {rows['points ahead'].mean():+.1f} points"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--folder", type=Path, help="keeps the tables and the peers' results between runs")
    parser.add_argument("--seen", action="store_true", help="only the tables that defaults may be tuned on")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        if not (folder / "peers.json").exists():
            timed(peer_python(*PEER), HERE / "peers/real_tables.py", arguments.data, folder)
            timed(peer_python(*PEER), HERE / "peers/sklearn_tables.py", folder)
        compare(folder, arguments.seen)
