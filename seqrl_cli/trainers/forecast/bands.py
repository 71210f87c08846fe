"""Quantiles around a network's forecast, set by its errors on the validation span.

A network's own quantiles are too narrow on data that it has not seen, so they are stretched to fit
those errors. If they are far too narrow, or it has none, the errors' own quantiles are used.
"""

import math

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.trainers.forecast.regression.spread import rising

OVERFITTED = 1.4  # The stretch beyond which the network's own quantiles mean little.
LEAST_STRETCH = 0.1  # So that a span with no errors cannot close the band.
STRETCH_TRUST = 0.5  # The power of the needed stretch that is used. The next span may be calmer or wilder.
STRETCH_DOUBT = 20  # Errors that it takes to earn half of that power.
ALLOWANCE = 2  # A few errors understate the rest, so their quantiles widen by this / √count.
FREAK = 10  # Times the upper quartile of the errors' sizes. For normal errors, that is over 11 deviations.


def plain_band(horizon: int, targets: int, levels: list[float]) -> State:
    """The network's quantiles as they are."""
    return {"levels": levels, "stretch": 1.0, "offsets": np.zeros((horizon, targets, len(levels)))}


def calibrate(outputs: Array, scales: Array, truth: Array, levels: list[float]) -> State:
    """A band: each quantile lies `stretch` × the network's own offset + scale × `offsets` from the point."""
    point = outputs[..., 0]  # (windows, horizon, targets)
    errors = np.ma.masked_invalid((truth - point) / np.where(scales > 0, scales, np.nan))
    band = plain_band(truth.shape[1], truth.shape[2], levels)
    count = errors.count()
    if not count:
        return band
    if outputs.shape[-1] > 1:
        needed = needed_stretch(point, np.sort(outputs[..., 1:]), truth, levels)
        if needed < OVERFITTED:
            trust = STRETCH_TRUST * count / (count + STRETCH_DOUBT)
            return band | {"stretch": max(needed, LEAST_STRETCH) ** trust}
    usual = _without_freaks(abs(errors))
    sizes = usual.mean(axis=0).filled(usual.mean())  # (horizon, targets)
    spread = rising(sizes) + 1e-300
    pooled = (errors / spread).compressed()
    both_ways = [pooled, -pooled]  # One span's errors lean one way by chance.
    widening = 1 + ALLOWANCE / math.sqrt(count)
    quantiles = np.quantile(both_ways, levels) * widening  # (levels,)
    return band | {"stretch": 0.0, "offsets": spread[..., None] * quantiles}


def _without_freaks(sizes: np.ma.MaskedArray) -> np.ma.MaskedArray:
    """A freak error belongs to its date. It says nothing of the steps ahead at which it happened to fall."""
    upper_quartile = np.quantile(sizes.compressed(), 0.75)
    return np.ma.masked_greater(sizes, FREAK * upper_quartile) if upper_quartile else sizes


def needed_stretch(point: Array, quantiles: Array, truth: Array, levels: list[float]) -> float:
    """The factor that makes the widest band cover its share of the errors."""
    reach = np.where(truth > point, quantiles[..., -1] - point, point - quantiles[..., 0])
    usable = ~np.isnan(truth) & (reach > 0)
    if not usable.any() or not levels[0] < 0.5 < levels[-1]:
        return 1.0
    stretches = abs(truth - point)[usable] / reach[usable]  # Each would just cover its own error.
    coverage = levels[-1] - levels[0]
    return float(np.quantile(stretches, coverage))


def band_offsets(outputs: Array, scales: Array, band: State) -> Array:
    """Each quantile less the point forecast, along a last axis."""
    offsets = scales[..., None] * band["offsets"]
    if outputs.shape[-1] > 1:
        offsets = offsets + band["stretch"] * (outputs[..., 1:] - outputs[..., :1])
    return around_zero(np.sort(offsets), band["levels"])


def around_zero(offsets: Array, levels: list[float]) -> Array:
    """A band always holds its forecast."""
    lowest = np.where(np.array(levels) > 0.5, 0, -np.inf)
    highest = np.where(np.array(levels) < 0.5, 0, np.inf)
    return offsets.clip(lowest, highest)
