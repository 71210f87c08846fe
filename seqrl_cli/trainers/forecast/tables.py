"""The tables that forecasts and their scores are written in."""

from typing import Any

import numpy as np
import pandas as pd

from seqrl_cli.contract import State
from seqrl_cli.series.collection import Collection
from seqrl_cli.tables.table import with_outputs
from seqrl_cli.trainers.forecast.backtest import Backtest
from seqrl_cli.trainers.forecast.combination import Forecast
from seqrl_cli.trainers.forecast.settings import ForecastSettings
from seqrl_cli.trainers.forecast.windows import Windows

MOST_BACKTEST_ROWS = 500_000


def predictions(
    collection: Collection, windows: Windows, forecast: Forecast, levels: list[float]
) -> pd.DataFrame:
    columns = {}
    for i, target in enumerate(collection.targets):
        columns[target] = forecast.point[..., i].ravel()
        for k, level in enumerate(levels):
            columns[f"{target}_q{level:g}"] = forecast.quantiles[..., i, k].ravel()
        if forecast.mean is not None:
            columns[f"{target}_mean"] = forecast.mean[..., i].ravel()
    return with_outputs(_labels(collection, windows, forecast.point.shape[1]), columns)


def _labels(collection: Collection, windows: Windows, horizon: int) -> pd.DataFrame:
    origins = collection.starts[windows.series] + windows.origins
    positions = origins[:, None] + np.arange(horizon)
    return pd.DataFrame(collection.labels(windows.series.repeat(horizon), positions.ravel()))


def series_scores(collection: Collection, report: State) -> dict[str, Any]:
    names = {
        "series": np.repeat(collection.ids, len(collection.targets)),
        "target": collection.targets * len(collection.ids),
    }
    return names | {name: values.ravel() for name, values in report["by_series"].items()}


def every_nth_origin(backtest: Backtest) -> int:
    """A huge backtest is thinned, or writing it would take longer than training."""
    return -(-backtest.truth.size // MOST_BACKTEST_ROWS)


def backtest_rows(backtest: Backtest, forecast: Forecast, levels: list[float]) -> dict[str, Any]:
    """A row for each forecast value. Its origin is the last time that the forecast saw."""
    collection = backtest.panel.collection
    kept = slice(None, None, every_nth_origin(backtest))
    windows = backtest.windows[kept]
    horizon = backtest.truth.shape[1]
    labels = _labels(collection, windows, horizon)
    origins = _origin_stamps(collection, windows).repeat(horizon)
    tables = []
    for i, target in enumerate(collection.targets):
        columns = {
            "origin": origins,
            "steps_ahead": np.tile(np.arange(1, horizon + 1), len(windows)),
            "target": target,
            "truth": backtest.truth[kept, :, i].ravel(),
            "forecast": forecast.point[kept, :, i].ravel(),
        }
        for k, level in enumerate(levels):
            columns[f"forecast_q{level:g}"] = forecast.quantiles[kept, :, i, k].ravel()
        if forecast.mean is not None:
            columns["forecast_mean"] = forecast.mean[kept, :, i].ravel()
        tables.append(with_outputs(labels, columns))
    steps = windows.origins[:, None] + np.arange(horizon)
    is_in_the_data = (steps < collection.lengths[windows.series, None]).ravel()
    return dict(pd.concat(table[is_in_the_data] for table in tables).reset_index(drop=True))


def origin_scores(backtest: Backtest, forecast: Forecast, settings: ForecastSettings) -> dict[str, Any]:
    """Series may end at different times, so origins are matched by their distance from the end."""
    collection, windows = backtest.panel.collection, backtest.windows
    distances = collection.lengths[windows.series] - windows.origins
    stamps = _origin_stamps(collection, windows)
    rows = []
    for distance in np.unique(distances)[::-1]:
        chosen = np.flatnonzero(distances == distance)
        scores = backtest[chosen].scores(forecast.point[chosen], forecast.quantiles[chosen], settings)
        rows.append({"origin": stamps[chosen].max(), "steps_before_end": distance} | scores)
    return dict(pd.DataFrame(rows))


def _origin_stamps(collection: Collection, windows: Windows) -> np.ndarray:
    return collection.calendar.stamps(collection.starts[windows.series] + windows.origins - 1)
