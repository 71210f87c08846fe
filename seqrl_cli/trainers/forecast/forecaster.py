"""From windows in the user's units, through a network, and back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from seqrl_cli.contract import State
from seqrl_cli.networks.pytorch.devices import pick_device, reproducible
from seqrl_cli.networks.pytorch.weights import build, require_room
from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.trainers.forecast.hedge import observed_mean, theta_forecast
from seqrl_cli.trainers.forecast.networks import Ensemble, Inputs, Shape
from seqrl_cli.trainers.forecast.settings import ForecastSettings
from seqrl_cli.trainers.forecast.windows import Panel, Windows

BLOCK_VALUES = 2**19


@dataclass(frozen=True)
class Scaled:
    """A value is centre + scale × what the network sees."""

    inputs: Inputs
    centre: Array
    scale: Array
    floor: Array
    """0 where a target has never been negative, and -inf elsewhere."""


@dataclass(frozen=True)
class Forecasts:
    """In the user's units, as (windows, horizon, targets)."""

    outputs: Array
    """The network's, with a last axis for the point forecast and then any quantiles."""
    theta: Array
    scales: Array
    floors: Array

    def mixed(self, network_share: float) -> Array:
        """The outputs, moved towards Theta's forecast."""
        return self.outputs + (1 - network_share) * (self.theta - self.outputs[..., 0])[..., None]


def training_statistics(panel: Panel, ends: Indices) -> State:
    trained = panel.step_of_row < ends[panel.series_of_row]
    values, known = np.ma.masked_invalid(panel.values[trained]), panel.collection.known
    # An input's scale is its variation within a series, since each window centres it afresh.
    varying = (known - panel.mean_by_series(known, ends)[panel.series_of_row])[trained]
    return {
        "mean": values.mean(axis=0).filled(0),
        "deviation": _or_one(values.std(axis=0).filled(0)),
        "never_negative": values.min(axis=0).filled(0) >= 0,
        "known_mean": np.ma.masked_invalid(known[trained]).mean(axis=0).filled(0),
        "known_deviation": _or_one(np.ma.masked_invalid(varying).std(axis=0).filled(0)),
        "times": [int(panel.collection.starts.min()), int((panel.collection.starts + ends).max())],
    }


class Forecaster:
    def __init__(self, settings: ForecastSettings, statistics: State) -> None:
        model: Any = settings.model
        self.settings = settings
        self.statistics = statistics
        self.device = pick_device(settings.device)
        self.levels = (
            [0.5, *model.quantiles] if model.is_direct and settings.train.loss == "absolute" else [0.5]
        )
        targets, known = len(statistics["mean"]), len(statistics["known_mean"])
        data: Any = settings.data
        self.shape = Shape(
            model.context, data.horizon, model.patch, data.season, targets, known, len(self.levels)
        )

    def new_network(self) -> Ensemble:
        shape, widths = self.shape, self.settings.model.hidden
        span = (shape.context + shape.horizon) * (shape.targets + shape.known)
        width = sum(widths) + 1
        weights = 8 * width * (width + span) + shape.context * shape.horizon
        require_room(
            weights, (self.settings.train.batch_size or 1) * (span * 8 + width * span // shape.patch)
        )
        return build(lambda: Ensemble(self.settings.model, shape), self.settings.seed, self.device)

    def scaled(self, panel: Panel, windows: Windows) -> Scaled:
        shape, statistics = self.shape, self.statistics
        past = panel.gather(panel.values, windows, np.arange(-shape.context, 0))
        latest = panel.latest(windows)
        latest = np.where(np.isnan(latest), statistics["mean"], latest)
        centre, scale = self._centre_and_scale(past, latest)
        divisor, seen = _or_one(scale), ~np.isnan(past)
        first, last = statistics["times"]
        times = (panel.collection.starts[windows.series] + windows.origins)[:, None] + np.arange(
            shape.horizon
        )
        inputs = (
            np.where(seen, (past - centre) / divisor, 0),
            seen,
            (latest - centre) / divisor,
            np.sign(centre) * np.sqrt(scale / _or_one(abs(centre) + scale)) * 2,
            self._known(panel, windows),
            2 * (times[..., None] - first) / (last - first) - 1,
        )
        floor = np.where(statistics["never_negative"] & ~(past < 0).any(axis=1, keepdims=True), 0, -np.inf)
        return Scaled(Inputs(*map(self.tensor, inputs)), centre, scale, floor)

    def tensor(self, array: Any) -> torch.Tensor:
        return torch.from_numpy(array.astype(np.float32)).to(self.device)

    @torch.inference_mode()
    def forecast(self, network: nn.Module, panel: Panel, windows: Windows) -> Forecasts:
        shape, parts = self.shape, []
        block = max(1, min(2048, BLOCK_VALUES // ((shape.context + shape.horizon) * shape.targets)))
        for start in range(0, len(windows), block):
            scaled = self.scaled(panel, windows[start : start + block])
            with reproducible(self.device):
                outputs = network(scaled.inputs).mean(0).cpu().numpy()
            theta = self._theta(scaled.inputs) if self.settings.model.hedge else outputs[..., 0]
            outputs = scaled.centre[..., None] + scaled.scale[..., None] * outputs
            parts.append((outputs, scaled.centre + scaled.scale * theta, scaled.scale, scaled.floor))
        return Forecasts(*map(np.concatenate, zip(*parts, strict=True)))

    def _theta(self, inputs: Inputs) -> Array:
        past = torch.where(inputs.seen > 0, inputs.past, torch.nan).mT.flatten(0, 1).cpu().double().numpy()
        rows = theta_forecast(past, self.shape.season, self.shape.horizon)
        return rows.reshape(-1, self.shape.targets, self.shape.horizon).transpose(0, 2, 1)

    def _centre_and_scale(self, past: Array, latest: Array) -> tuple[Array, Array]:
        """A window is centred on its last season, and scaled by its own mean deviation."""
        how, ones = self.settings.model.scale, np.ones_like(latest)
        if how == "none":
            return 0 * ones, ones
        if how == "global":
            return self.statistics["mean"] * ones, self.statistics["deviation"] * ones
        centre = latest + observed_mean(past[:, -(self.settings.data.season or 1) :] - latest)
        return centre, observed_mean(abs(past - centre))

    def _known(self, panel: Panel, windows: Windows) -> Array:
        shape, statistics = self.shape, self.statistics
        if not shape.known:
            return np.zeros((len(windows), shape.context + shape.horizon, 0))
        known = panel.gather(panel.collection.known, windows, np.arange(-shape.context, shape.horizon))
        known -= statistics["known_mean"]
        if self.settings.model.scale == "window":
            known -= observed_mean(known[:, : shape.context])
        return np.nan_to_num(known / statistics["known_deviation"])


def _or_one(scale: Array) -> Array:
    return np.where(scale > 0, scale, 1.0)
