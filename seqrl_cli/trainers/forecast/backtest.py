"""Scoring forecasts from rolling origins, beside two that need no model."""

import math
from dataclasses import dataclass

import numpy as np

from seqrl_cli.contract import Metrics, State
from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.trainers.forecast.combination import Forecast
from seqrl_cli.trainers.forecast.settings import ForecastSettings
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
    ) -> Backtest:
        truth = panel.gather(panel.values, windows, np.arange(horizon), ends)
        has_no_history = np.isnan(panel.latest(windows))
        truth = np.where(has_no_history, np.nan, truth)
        return cls(panel, windows, truth, panel.naive_errors(season, ends - span), season)

    def __getitem__(self, chosen: Indices) -> Backtest:
        return Backtest(self.panel, self.windows[chosen], self.truth[chosen], self.naive_errors, self.season)

    @property
    def series_count(self) -> int:
        return len(np.unique(self.windows.series))

    def of_at_most(self, count: int) -> Backtest:
        """On no more than so many series, spread evenly through the table."""
        every = math.ceil(self.series_count / count)
        return self[self.windows.of_every_nth_series(every)]

    def baselines(self) -> dict[str, Array]:
        """Repeat the last value; or the last season, going further back wherever that has a gap."""
        naive = np.broadcast_to(self.panel.latest(self.windows), self.truth.shape)
        phase = np.arange(self.truth.shape[1]) % self.season
        seasonal = naive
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
            "mase": mae / self._mase_scales,
            "smape": self._mean(200 * error / np.where(size > 0, size, 1)),
            "mse": self._mean(error**2),
            "mae": mae,
        }
        if quantiles is not None:
            inside = (quantiles[..., 0] <= self.truth) & (self.truth <= quantiles[..., -1])
            scores["coverage"] = self._mean(np.where(np.isnan(self.truth), np.nan, inside))
        return scores

    def scores(self, point: Array, quantiles: Array | None, settings: ForecastSettings) -> Metrics:
        scores = averaged(self.by_series(point, quantiles))
        if settings.eval.wql:
            scores["wql"] = self._quantile_loss(point, quantiles, settings.model.quantiles)
        return scores

    def _quantile_loss(self, point: Array, quantiles: Array | None, levels: list[float]) -> float:
        """2 Σ pinball / Σ |truth|, averaged over the levels. With no band, the point stands for all."""
        by_level = {0.5: point}
        for k, level in enumerate(levels):
            by_level[level] = point if quantiles is None else quantiles[..., k]
        losses = []
        for level, forecast in by_level.items():
            errors = self.truth - forecast
            losses.append(np.nansum(np.maximum(level * errors, (level - 1) * errors)))
        total = np.nansum(abs(self.truth))
        return float(2 * np.mean(losses) / total) if total else math.nan

    def report(self, forecast: Forecast, parts: dict[str, Forecast], settings: ForecastSettings) -> State:
        simple = self.baselines()
        baselines = {name: self.scores(point, None, settings) for name, point in simple.items()}
        baselines |= {name: self.scores(part.point, part.quantiles, settings) for name, part in parts.items()}
        points = {"model": forecast.point} | simple | {name: part.point for name, part in parts.items()}
        return {
            "scores": self.scores(forecast.point, forecast.quantiles, settings),
            "by_series": self.by_series(forecast.point, forecast.quantiles),
            "baselines": baselines,
            "by_step": {name: self._by_step(point) for name, point in points.items()},
            "forecasts": len(self.windows),
        }

    def scaled_errors(self, point: Array) -> Array:
        """In the units of MASE."""
        return (self.truth - point) / self._mase_scales[self.windows.series, None]

    @property
    def _mase_scales(self) -> Array:
        """(series, targets), with NaN for a flat history."""
        return np.where(self.naive_errors > 0, self.naive_errors, np.nan)

    def _mean(self, values: Array) -> Array:
        totals, counts = np.zeros((2, *self.naive_errors.shape))
        np.add.at(totals, self.windows.series, np.nansum(values, axis=1))
        np.add.at(counts, self.windows.series, (~np.isnan(values)).sum(axis=1))
        return totals / np.where(counts > 0, counts, np.nan)

    def _by_step(self, point: Array) -> Array:
        sizes = np.ma.masked_invalid(abs(self.scaled_errors(point)))  # (windows, horizon, targets)
        return sizes.mean(axis=(0, 2)).filled(np.nan)


def averaged(by_series: dict[str, Array]) -> Metrics:
    """Each series counts once, and one whose score is undefined does not count."""
    means = {}
    for name, values in by_series.items():
        defined = values[~np.isnan(values)]
        means[name] = float(defined.mean()) if defined.size else math.nan
    return means
