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
        """`mix` is what validation chose: the network's `share` and `band`, and a last `stretch`."""
        if self.classical is None:
            return _with_theta(outputs, mix)
        classical, share = self.classical, mix["share"]
        levels = mix["band"]["levels"]

        network = classical.gain * outputs.network[..., 0] + classical.shift
        network_offsets = classical.gain[..., None] * band_offsets(
            outputs.network, outputs.scales, mix["band"]
        )
        median = classical.quantiles[..., 0]
        forecasts_the_mean = self.forecaster.settings.train.loss == "squared"
        regression = classical.mean if forecasts_the_mean else median
        regression_offsets = around_zero(classical.quantiles[..., 1:] - regression[..., None], levels)
        is_alone = share == 1
        point = _mixed(share if is_alone else share * classical.familiarity, network, regression)

        # The regression knows how large errors are on special days, and how little a new series says.
        band_share = share * np.minimum(classical.history / ESTABLISHED, 1) * ~classical.is_event
        band_share = 1.0 if is_alone else band_share[..., None]
        offsets = mix["stretch"] * _mixed(band_share, network_offsets, regression_offsets)

        # The mean is as far from the median as the regression's is.
        follows = np.where(forecasts_the_mean, 1, np.maximum(1 - classical.zero_share / SPARSE, 0))
        mean = np.where(np.isnan(regression), point, classical.mean + follows * (point - regression))

        lowest = np.where(classical.is_closed, 0, classical.floor)
        highest = np.where(classical.is_closed, 0, np.inf)
        quantiles = (point[..., None] + offsets).clip(lowest[..., None], highest[..., None])
        return Forecast(point.clip(lowest, highest), quantiles, mean.clip(lowest, highest))

    def alone(self, outputs: Outputs, mix: State) -> dict[str, Forecast]:
        """What each part forecasts without the other."""
        if self.classical is None:
            return {}
        shares = {"regression_alone": 0.0, "network_alone": 1.0}
        return {
            name: self.combined(outputs, mix | {"share": s, "stretch": 1.0}) for name, s in shares.items()
        }


def _mixed(share: Array | float, network: Array, regression: Array) -> Array:
    """A target with no history has no regression."""
    return np.where(np.isnan(regression), network, share * network + (1 - share) * regression)


def _with_theta(outputs: Outputs, mix: State) -> Forecast:
    """With a share of 1, this is the network alone."""
    mixed = outputs.towards_theta(mix["share"])
    point = mixed[..., 0]
    quantiles = point[..., None] + band_offsets(mixed, outputs.scales, mix["band"])
    return Forecast(np.maximum(point, outputs.floors), np.maximum(quantiles, outputs.floors[..., None]))
