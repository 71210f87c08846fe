"""Scoring forecasts from rolling origins, beside two that need no model."""

import math
from dataclasses import dataclass

import numpy as np

from seqrl_cli.contract import Metrics, State
from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.trainers.forecast.windows import Panel, Windows


@dataclass(frozen=True)
class Backtest:
    """Forecasts for the last `span` steps before `ends`. Arrays are (windows, horizon, targets)."""

    panel: Panel
    windows: Windows
    truth: Array
    naive_errors: Array
    season: int

    @classmethod
    def of(
        cls, panel: Panel, windows: Windows, ends: Indices, span: int, horizon: int, season: int
    ) -> "Backtest":
        truth = panel.gather(panel.values, windows, np.arange(horizon), ends)
        truth[np.broadcast_to(np.isnan(panel.latest(windows)), truth.shape)] = np.nan  # No history.
        return cls(panel, windows, truth, panel.naive_errors(season, ends - span), season)

    def baselines(self) -> dict[str, Array]:
        """Repeat the last value; or the last season, going further back wherever that has a gap."""
        naive = np.broadcast_to(self.panel.latest(self.windows), self.truth.shape)
        phase, seasonal = np.arange(self.truth.shape[1]) % self.season, naive
        for seasons_back in (3, 2, 1):
            earlier = self.panel.gather(self.panel.values, self.windows, phase - seasons_back * self.season)
            seasonal = np.where(np.isnan(earlier), seasonal, earlier)
        return {"naive": naive, "seasonal_naive": seasonal}

    def by_series(self, point: Array, quantiles: Array | None = None) -> dict[str, Array]:
        """Each score as (series, targets). MASE is NaN for a series with a flat history."""
        error = abs(self.truth - point)
        size = abs(self.truth) + abs(point)
        mae = self._mean(error)
        scores = {
            "mase": mae / np.where(self.naive_errors > 0, self.naive_errors, np.nan),
            "smape": self._mean(200 * error / np.where(size > 0, size, 1)),
            "mse": self._mean(error**2),
            "mae": mae,
        }
        if quantiles is not None:
            inside = (quantiles[..., 0] <= self.truth) & (self.truth <= quantiles[..., -1])
            scores["coverage"] = self._mean(np.where(np.isnan(self.truth), np.nan, inside))
        return scores

    def report(self, point: Array, quantiles: Array) -> State:
        forecasts = self.baselines()
        return {
            "by_series": self.by_series(point, quantiles),
            "baselines": {name: averaged(self.by_series(rival)) for name, rival in forecasts.items()},
            "by_step": {name: self._by_step(f) for name, f in {"model": point, **forecasts}.items()},
            "forecasts": len(self.windows),
        }

    def scaled_errors(self, point: Array) -> Array:
        """In the units of MASE."""
        scale = np.where(self.naive_errors > 0, self.naive_errors, np.nan)[self.windows.series, None]
        return (self.truth - point) / scale

    def _mean(self, values: Array) -> Array:
        totals, counts = np.zeros((2, *self.naive_errors.shape))
        np.add.at(totals, self.windows.series, np.nansum(values, axis=1))
        np.add.at(counts, self.windows.series, (~np.isnan(values)).sum(axis=1))
        return totals / np.where(counts > 0, counts, np.nan)

    def _by_step(self, point: Array) -> Array:
        return np.ma.masked_invalid(abs(self.scaled_errors(point))).mean(axis=(0, 2)).filled(np.nan)


def averaged(by_series: dict[str, Array]) -> Metrics:
    """Each series counts once, and one whose score is undefined does not count."""
    defined = {name: values[~np.isnan(values)] for name, values in by_series.items()}
    return {name: float(values.mean()) if values.size else math.nan for name, values in defined.items()}
