"""The default forecast, from its parts.

    forecast = share × network + (1 - share) × regression

The regression comes first. It sets glitches aside and finds the cycles that are too slow for the
network's context. The network forecasts what is left, and those cycles are then put back.
"""

from dataclasses import dataclass

import numpy as np
from torch import nn

from seqrl_cli.contract import State
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.trainers.forecast.bands import around_zero, band_offsets
from seqrl_cli.trainers.forecast.classical import ESTABLISHED, Classical, Regression
from seqrl_cli.trainers.forecast.forecaster import Forecaster, Outputs
from seqrl_cli.trainers.forecast.windows import Panel, Windows

SPARSE = 0.3  # The share of zeros from which a median says nothing about the mean.


@dataclass(frozen=True)
class Forecast:
    """In the user's units, as (windows, horizon, targets)."""

    point: Array
    quantiles: Array
    """With a last axis for the levels."""
    mean: Array | None = None


class Parts:
    """Forecasts for some windows. The regression's are worked out once, and serve with any network."""

    def __init__(self, forecaster: Forecaster, panel: Panel, windows: Windows) -> None:
        self.forecaster = forecaster
        self.classical: Classical | None = None
        if forecaster.settings.model.has_regression:
            regression = Regression(forecaster.settings, forecaster.statistics)
            self.classical, panel, windows = regression.forecast(panel, windows)
        self.panel = panel
        self.windows = windows

    def outputs(self, network: nn.Module) -> Outputs:
        return self.forecaster.outputs(network, self.panel, self.windows)

    def as_left(self, truth: Array) -> Array:
        """The truth as the network would have to forecast it."""
        if self.classical is None:
            return truth
        left = (truth - self.classical.shift) / self.classical.gain
        return np.where(self.classical.is_closed, np.nan, left)

    def combined(self, outputs: Outputs, mix: State) -> Forecast:
        """The mixture, with a slow seller's median at exactly 0."""
        forecast = self.mixture(outputs, mix)
        if self.classical is None or self.forecaster.settings.train.loss == "squared":
            return forecast
        median = forecast.point
        is_no_sale = (median > 0) & (median < self.classical.negligible)  # (windows, horizon, targets)
        is_lower = np.array(mix["band"]["levels"]) <= 0.5  # (levels,)
        quantiles = np.where(is_no_sale[..., None] & is_lower, 0, forecast.quantiles)
        return Forecast(np.where(is_no_sale, 0, median), quantiles, forecast.mean)

    def mixture(self, outputs: Outputs, mix: State) -> Forecast:
        """`mix` is what validation chose: the network's `share` and `band`, and a last `stretch`."""
        if self.classical is None:
            return _with_theta(outputs, mix)
        classical = self.classical
        band = mix["band"]
        point_share, band_share = _network_shares(classical, mix["share"])

        network = classical.gain * outputs.network[..., 0] + classical.shift  # (windows, horizon, targets)
        median = classical.quantiles[..., 0]
        forecasts_the_mean = self.forecaster.settings.train.loss == "squared"
        regression = classical.mean if forecasts_the_mean else median
        point = _mixed(point_share, network, regression)

        # Offsets are quantiles less their forecast, as (windows, horizon, targets, levels).
        network_offsets = classical.gain[..., None] * band_offsets(outputs.network, outputs.scales, band)
        regression_offsets = around_zero(classical.quantiles[..., 1:] - regression[..., None], band["levels"])
        offsets = mix["stretch"] * _mixed(band_share, network_offsets, regression_offsets)

        # The mean is as far from the median as the regression's is.
        follows = 1.0 if forecasts_the_mean else np.maximum(1 - classical.zero_share / SPARSE, 0)
        mean = np.where(np.isnan(regression), point, classical.mean + follows * (point - regression))

        lowest = np.where(classical.is_closed, 0, classical.floor)
        highest = np.where(classical.is_closed, 0, np.inf)
        quantiles = (point[..., None] + offsets).clip(lowest[..., None], highest[..., None])
        # Markov's inequality: what is never negative has a mean of at least (1 - level) × each quantile.
        least_means = (1 - np.array(band["levels"])) * quantiles
        least_mean = np.where(lowest == 0, least_means.max(axis=-1), -np.inf)
        return Forecast(point.clip(lowest, highest), quantiles, mean.clip(least_mean, highest))

    def alone(self, outputs: Outputs, mix: State) -> dict[str, Forecast]:
        """What each part forecasts without the other."""
        if self.classical is None:
            return {}
        return {
            "regression_alone": self.combined(outputs, mix | {"share": 0.0, "stretch": 1.0}),
            "network_alone": self.combined(outputs, mix | {"share": 1.0, "stretch": 1.0}),
        }


def _network_shares(classical: Classical, share: float) -> tuple[Array | float, Array | float]:
    """Of the point forecast, and of the band. Each is less than `share` where the network knows little."""
    if share == 1:  # The network is alone.
        return 1.0, 1.0
    point_share = share * classical.familiarity  # (windows, horizon, targets)
    # The regression knows how large errors are on special days, and how little a new series says.
    maturity = np.minimum(classical.history / ESTABLISHED, 1)
    band_share = share * maturity * ~classical.is_event
    return point_share, band_share[..., None]


def _mixed(share: Array | float, network: Array, regression: Array) -> Array:
    """A target with no history has no regression."""
    return np.where(np.isnan(regression), network, share * network + (1 - share) * regression)


def _with_theta(outputs: Outputs, mix: State) -> Forecast:
    """With a share of 1, this is the network alone."""
    mixed = outputs.towards_theta(mix["share"])
    point = mixed[..., 0]
    quantiles = point[..., None] + band_offsets(mixed, outputs.scales, mix["band"])
    return Forecast(np.maximum(point, outputs.floors), np.maximum(quantiles, outputs.floors[..., None]))
