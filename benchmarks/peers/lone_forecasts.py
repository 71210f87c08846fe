"""Chronos-2's and statsforecast's deciles for the lone series: lone_forecasts.py FOLDER"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from chronos import Chronos2Pipeline
from statsforecast.models import MSTL, AutoETS

CONTEXT = 4096
DECILES = [k / 10 for k in range(1, 10)]
folder = Path(sys.argv[1])
pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")


def chronos(past, horizon, season):
    context = [torch.tensor(past, dtype=torch.float32)]
    quantiles, _ = pipeline.predict_quantiles(context, prediction_length=horizon, quantile_levels=DECILES)
    return quantiles[0][0].numpy()


def statsforecast(past, horizon, season):
    model = AutoETS(season) if season in (1, 4, 12) else MSTL(season)
    filled = pd.Series(past).interpolate(limit_direction="both").to_numpy()
    found = model.forecast(filled, horizon, level=[20, 40, 60, 80])
    names = ["lo-80", "lo-60", "lo-40", "lo-20", "mean", "hi-20", "hi-40", "hi-60", "hi-80"]
    return np.column_stack([found[name] for name in names])


results = {}
for name, about in json.loads((folder / "index.json").read_text()).items():
    y, horizon = pd.read_parquet(folder / f"{name}.parquet").y.to_numpy(), about["horizon"]
    pasts = [y[: -k * horizon][-CONTEXT:] for k in range(about["origins"], 0, -1)]
    for method in chronos, statsforecast:
        began = time.perf_counter()
        deciles = np.concatenate([method(past, horizon, about["season"]) for past in pasts])
        seconds = (time.perf_counter() - began) / len(pasts)
        results.setdefault(name, {})[method.__name__] = {"deciles": deciles.tolist(), "seconds": seconds}
(folder / "peers.json").write_text(json.dumps(results))
