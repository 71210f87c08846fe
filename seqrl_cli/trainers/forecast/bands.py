"""Quantiles around a forecast, set by its errors on the validation span.

A network's own quantiles are too narrow on data that it has not seen, so they are stretched to fit
those errors. If they are far too narrow, or it has none, the errors' own quantiles are used.
"""

import math

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.trainers.forecast.forecaster import Forecasts

OVERFITTED = 1.4  # The stretch beyond which the network's own quantiles mean little.


def calibrate(outputs: Array, scales: Array, truth: Array, levels: list[float]) -> State:
    errors = np.ma.masked_invalid((truth - outputs[..., 0]) / np.where(scales > 0, scales, np.nan))
    band = {"levels": levels, "stretch": 1.0, "offsets": np.zeros((*truth.shape[1:], len(levels)))}
    if not (count := errors.count()):
        return band
    if outputs.shape[-1] > 1 and (needed := _needed_stretch(outputs, truth, levels)) < OVERFITTED:
        # One span may be calmer or wilder than the next, and a few errors say less still.
        return band | {"stretch": max(needed, 0.1) ** (0.5 * count / (count + 20))}
    # Errors grow with the horizon. A rising curve through their sizes is steadier than each step's.
    sizes = abs(errors).mean(axis=0).filled(abs(errors).mean())
    spread = (np.maximum.accumulate(sizes) + np.minimum.accumulate(sizes[::-1])[::-1]) / 2 + 1e-300
    pooled = (errors / spread).compressed()
    # One span's errors lean one way by chance, and a few of them understate the rest.
    quantiles = np.quantile([pooled, -pooled], levels) * (1 + 2 / math.sqrt(count))
    return band | {"stretch": 0.0, "offsets": spread[..., None] * quantiles}


def _needed_stretch(outputs: Array, truth: Array, levels: list[float]) -> float:
    """The factor that makes the widest band cover its share of the errors."""
    point, own = outputs[..., 0], np.sort(outputs[..., 1:])
    reach = np.where(truth > point, own[..., -1] - point, point - own[..., 0])
    usable = ~np.isnan(truth) & (reach > 0)
    if not usable.any() or not levels[0] < 0.5 < levels[-1]:
        return 1.0
    return float(np.quantile(abs(truth - point)[usable] / reach[usable], levels[-1] - levels[0]))


def with_band(forecasts: Forecasts, share: float, band: State) -> tuple[Array, Array]:
    """The point forecasts, and their quantiles along a last axis. A band always holds its forecast."""
    outputs, floors = forecasts.mixed(share), forecasts.floors
    point = outputs[..., :1]
    offsets = forecasts.scales[..., None] * band["offsets"]
    if outputs.shape[-1] > 1:
        offsets += band["stretch"] * (outputs[..., 1:] - point)
    levels, offsets = np.array(band["levels"]), np.sort(offsets)
    offsets = offsets.clip(np.where(levels > 0.5, 0, -np.inf), np.where(levels < 0.5, 0, np.inf))
    return np.maximum(point[..., 0], floors), np.maximum(point + offsets, floors[..., None])
