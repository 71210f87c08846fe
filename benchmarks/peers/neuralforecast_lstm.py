"""neuralforecast's LSTM, untuned: neuralforecast_lstm.py TABLE HORIZON SEASON"""

import json
import logging
import sys

import numpy as np
import pandas as pd
from neuralforecast import NeuralForecast
from neuralforecast.models import LSTM

logging.disable(logging.INFO)
horizon, season = int(sys.argv[2]), int(sys.argv[3])
table = pd.read_parquet(sys.argv[1]).rename(columns={"id": "unique_id", "t": "ds"})
test = table.groupby("unique_id").cumcount(ascending=False) < horizon
quiet = {"enable_progress_bar": False, "logger": False, "enable_checkpointing": False}
peer = NeuralForecast([LSTM(h=horizon, input_size=2 * horizon, max_steps=1000, **quiet)], freq=1)
peer.fit(train := table[~test])
both = peer.predict().merge(table[test])
errors = (both.LSTM - both.y).abs().groupby(both.unique_id).mean()
scales = train.groupby("unique_id").y.diff(season).abs().groupby(train.unique_id).mean()
print(json.dumps({"scores": {"mase": float(np.mean(errors / scales))}}))
