"""From windows in the user's units, through a network, and back."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from seqrl_cli.contract import State
from seqrl_cli.networks.pytorch.devices import pick_device, reproducible
from seqrl_cli.networks.pytorch.weights import build, require_room
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.trainers.forecast.networks.ensemble import Ensemble
from seqrl_cli.trainers.forecast.networks.inputs import Inputs, Shape
from seqrl_cli.trainers.forecast.settings import ForecastSettings
from seqrl_cli.trainers.forecast.statistics import or_one
from seqrl_cli.trainers.forecast.theta import theta_forecast
from seqrl_cli.trainers.forecast.windows import Panel, Windows, observed_mean

BLOCK_VALUES, BLOCK_WINDOWS = 2**19, 2048  # So many at a time keep the memory small.


@dataclass(frozen=True)
class Scaled:
    """A value is centre + scale × what the network sees."""

    inputs: Inputs
    centre: Array
    scale: Array
    floor: Array
    """0 where a target has never been negative, and -inf elsewhere."""


@dataclass(frozen=True)
class Outputs:
    """In the user's units, as (windows, horizon, targets)."""

    network: Array
    """With a last axis for the point forecast and then any quantiles."""
    theta: Array
    scales: Array
    floors: Array

    def towards_theta(self, network_share: float) -> Array:
        shift = self.theta - self.network[..., 0]
        return self.network + (1 - network_share) * shift[..., None]


class Forecaster:
    def __init__(self, settings: ForecastSettings, statistics: State) -> None:
        model = settings.model
        self.settings = settings
        self.statistics = statistics
        self.device = pick_device(settings.device)
        learns_quantiles = model.is_direct and settings.train.loss == "absolute"
        self.levels = [0.5, *model.quantiles] if learns_quantiles else [0.5]
        self.shape = Shape(
            context=model.context,
            horizon=settings.data.horizon,
            patch=model.patch,
            season=settings.data.main_season,
            targets=len(statistics["mean"]),
            known=len(statistics["known_mean"]),
            outputs=len(self.levels),
        )

    def new_network(self) -> Ensemble:
        shape, settings = self.shape, self.settings
        # Rough counts of the numbers that training will hold, to refuse a network that cannot fit.
        window = (shape.context + shape.horizon) * (shape.targets + shape.known)
        width = sum(settings.model.hidden) + 1
        weights = 8 * width * (width + window) + shape.context * shape.horizon
        activations = 8 * window + width * window // shape.patch
        require_room(weights, settings.train.batch_size * activations)
        return build(lambda: Ensemble(settings.model, shape), settings.seed, self.device)

    def scaled(self, panel: Panel, windows: Windows) -> Scaled:
        past = panel.gather(panel.values, windows, np.arange(-self.shape.context, 0))
        seen = ~np.isnan(past)  # (windows, context, targets)
        latest = panel.latest(windows)
        latest = np.where(np.isnan(latest), self.statistics["mean"], latest)
        centre, scale = self._centre_and_scale(past, latest)  # (windows, 1, targets)
        swing = scale / or_one(abs(centre) + scale)  # From 0 to 1: the swings' size beside the level's.
        inputs = Inputs(
            past=self.tensor(np.where(seen, (past - centre) / or_one(scale), 0)),
            seen=self.tensor(seen),
            latest=self.tensor((latest - centre) / or_one(scale)),
            level=self.tensor(np.sign(centre) * np.sqrt(swing) * 2),
            known=self.tensor(self._known(panel, windows)),
            time=self.tensor(self._times(panel, windows)),
        )
        never_negative = self.statistics["never_negative"] & ~(past < 0).any(axis=1, keepdims=True)
        return Scaled(inputs, centre, scale, np.where(never_negative, 0, -np.inf))

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array.astype(np.float32)).to(self.device)

    @torch.inference_mode()
    def outputs(self, network: nn.Module, panel: Panel, windows: Windows) -> Outputs:
        window = (self.shape.context + self.shape.horizon) * self.shape.targets
        block = int(np.clip(BLOCK_VALUES // window, 1, BLOCK_WINDOWS))
        blocks = []
        for start in range(0, len(windows), block):
            scaled = self.scaled(panel, windows[start : start + block])
            with reproducible(self.device):
                outputs = network(scaled.inputs).mean(0).cpu().numpy()  # (windows, horizon, targets, outputs)
            theta = self._theta(scaled.inputs) if self.settings.model.has_theta else outputs[..., 0]
            outputs = scaled.centre[..., None] + scaled.scale[..., None] * outputs
            blocks.append((outputs, scaled.centre + scaled.scale * theta, scaled.scale, scaled.floor))
        return Outputs(*map(np.concatenate, zip(*blocks, strict=True)))

    def _theta(self, inputs: Inputs) -> Array:
        past = torch.where(inputs.seen > 0, inputs.past, torch.nan)  # (windows, context, targets)
        rows = past.mT.flatten(0, 1).cpu().double().numpy()  # (windows × targets, context)
        ahead = theta_forecast(rows, self.shape.season, self.shape.horizon)
        return ahead.reshape(-1, self.shape.targets, self.shape.horizon).transpose(0, 2, 1)

    def _centre_and_scale(self, past: Array, latest: Array) -> tuple[Array, Array]:
        """A window is centred on its last season, and scaled by its own mean deviation."""
        ones = np.ones_like(latest)
        if self.settings.model.scale == "none":
            return 0 * ones, ones
        if self.settings.model.scale == "global":
            return self.statistics["mean"] * ones, self.statistics["deviation"] * ones
        centre = latest + observed_mean(past[:, -self.shape.season :] - latest)
        return centre, observed_mean(abs(past - centre))

    def _times(self, panel: Panel, windows: Windows) -> Array:
        """(windows, horizon, 1), with the training span from -1 to 1."""
        first, last = self.statistics["times"]
        origins = panel.collection.starts[windows.series] + windows.origins
        times = origins[:, None, None] + np.arange(self.shape.horizon)[:, None]
        return 2 * (times - first) / (last - first) - 1

    def _known(self, panel: Panel, windows: Windows) -> Array:
        """(windows, context + horizon, terms), with 0 for an input's usual value."""
        shape, statistics = self.shape, self.statistics
        if not shape.known:
            return np.zeros((len(windows), shape.context + shape.horizon, 0))
        known = panel.gather(panel.collection.known, windows, np.arange(-shape.context, shape.horizon))
        known[:, shape.context :, panel.collection.is_past] = np.nan
        known -= statistics["known_mean"]
        if self.settings.model.scale == "window":
            known -= observed_mean(known[:, : shape.context])
        static = panel.first_inputs[windows.series, None] - statistics["known_mean"]
        known = np.where(statistics["is_static"], static, known)
        return np.nan_to_num(known / statistics["known_deviation"])
