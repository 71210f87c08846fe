"""Quantiles around a forecast, set by its errors on the validation span.

A network's own quantiles are too narrow on data that it has not seen, so they are stretched until
they fit those errors. A network that has none gets the quantiles of the errors themselves.
"""

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.numerics.arrays import Array


def calibrate(outputs: Array, scales: Array, truth: Array, levels: list[float]) -> State:
    errors = np.ma.masked_invalid((truth - outputs[..., 0]) / np.where(scales > 0, scales, np.nan))
    band = {"levels": levels, "stretch": 1.0, "offsets": np.zeros((*truth.shape[1:], len(levels)))}
    if not errors.count():
        return band
    if outputs.shape[-1] > 1:
        return band | {"stretch": _stretch(outputs, truth, levels)}
    # Errors grow with the horizon. A rising curve through their sizes is steadier than each step's.
    sizes = abs(errors).mean(axis=0).filled(abs(errors).mean())
    spread = (np.maximum.accumulate(sizes) + np.minimum.accumulate(sizes[::-1])[::-1]) / 2 + 1e-300
    quantiles = np.quantile((errors / spread).compressed(), levels)
    return band | {"offsets": spread[..., None] * quantiles}


def _stretch(outputs: Array, truth: Array, levels: list[float]) -> float:
    """The factor that makes the widest band cover its share of the errors."""
    point, own = outputs[..., 0], np.sort(outputs[..., 1:])
    reach = np.where(truth > point, own[..., -1] - point, point - own[..., 0])
    usable = ~np.isnan(truth) & (reach > 0)
    if not usable.any() or not levels[0] < 0.5 < levels[-1]:
        return 1.0
    needed = np.quantile(abs(truth - point)[usable] / reach[usable], levels[-1] - levels[0])
    # One span may be calmer or wilder than the next, and a few errors say less still.
    trust = 0.5 * usable.sum() / (usable.sum() + 20)
    return float(max(needed, 0.1) ** trust)


def with_band(outputs: Array, scales: Array, floors: Array, band: State) -> tuple[Array, Array]:
    """The point forecasts, and their quantiles along a last axis. A band always holds its forecast."""
    point = outputs[..., :1]
    offsets = scales[..., None] * band["offsets"]
    if outputs.shape[-1] > 1:
        offsets += band["stretch"] * (outputs[..., 1:] - point)
    levels, offsets = np.array(band["levels"]), np.sort(offsets)
    offsets = offsets.clip(np.where(levels > 0.5, 0, -np.inf), np.where(levels < 0.5, 0, np.inf))
    return np.maximum(point[..., 0], floors), np.maximum(point + offsets, floors[..., None])
