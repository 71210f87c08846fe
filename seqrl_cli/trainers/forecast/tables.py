"""The tables that forecasts and their scores are written in."""

import math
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
    columns: dict[str, np.ndarray] = {}
    for i, target in enumerate(collection.targets):
        columns |= _forecast_columns(target, forecast, i, levels)
    return with_outputs(_labels(collection, windows, forecast.point.shape[1]), columns)


def _forecast_columns(
    name: str, forecast: Forecast, target: int, levels: list[float], kept: slice = slice(None)
) -> dict[str, np.ndarray]:
    """One target's point forecast, quantiles and mean, with a row for each kept window and step."""
    columns = {name: forecast.point[kept, :, target].ravel()}
    for k, level in enumerate(levels):
        columns[f"{name}_q{level:g}"] = forecast.quantiles[kept, :, target, k].ravel()
    if forecast.mean is not None:
        columns[f"{name}_mean"] = forecast.mean[kept, :, target].ravel()
    return columns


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
    return math.ceil(backtest.truth.size / MOST_BACKTEST_ROWS)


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
        }
        columns |= _forecast_columns("forecast", forecast, i, levels, kept)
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
