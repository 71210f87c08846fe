"""The settings that come from the data. None of them looks at the test span."""

import math

import numpy as np

from seqrl_cli.config.settings import MAX_COUNT
from seqrl_cli.contract import InputError
from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.numerics.machine import usable_cores
from seqrl_cli.trainers.forecast.settings import ForecastSettings
from seqrl_cli.trainers.forecast.windows import Panel

MAX_PATCHES, FEWEST_SEASONS = 15, 50


def resolve(settings: ForecastSettings, panel: Panel) -> ForecastSettings:
    data, model, horizon = settings.data, settings.model, settings.data.horizon
    holdout = horizon if data.holdout is None else data.holdout
    ends = np.maximum(panel.lengths - holdout, 0)
    size = settings.validation.size
    if size is None:  # Few series need a longer span to give as many errors.
        size = max(horizon, min(500 // len(ends), int(ends.max()) // 8))
        size = max(min(size, int(ends.max()) - horizon - 1), math.ceil(horizon / 2))
    _require_length(panel, holdout, size, horizon)

    season = data.season or _calendar_season(panel, ends) or find_season(panel, ends)
    context = model.context or (1 if model.kind == "markov" else _context(horizon, season, ends))
    observations = int(ends.sum()) * panel.values.shape[1]
    steps = settings.train.steps or int(np.clip(round(8 * math.sqrt(observations), -2), 200, 1500))
    stops_early = settings.validation.patience or settings.validation.stop_at is not None
    follows_state = model.kind in ("markov", "latent") and (len(ends) == 1 or context == 1)
    return settings.fill(
        {
            "threads": min(usable_cores(), 2),
            "data.holdout": holdout,
            "data.season": season,
            "model.context": context,
            "model.patch": _patch(season, context, observations),
            "model.hedge": model.is_direct,
            "model.members": 3 if model.is_direct else 1,
            "model.scale": "global" if follows_state or context == 1 else "window",
            "train.steps": steps,
            "train.lr_steps": steps,
            "train.batch_size": max(16, (256 if observations > 2000 else 64) // panel.values.shape[1]),
            "train.refit_from": MAX_COUNT if stops_early else max(1, 3 * steps // 4),
            "validation.size": size,
            "eval.stride": horizon,
        }
    )


def _require_length(panel: Panel, holdout: int, validation: int, horizon: int) -> None:
    needed, longest = holdout + validation + horizon + 1, int(panel.lengths.max())
    if longest < needed:
        raise InputError(
            f"{panel.collection.name} has {longest} steps in its longest series, and needs {needed}: "
            f"{horizon + 1} to train on, {validation} for validation.size and {holdout} for "
            "data.holdout; add data, or lower these or data.horizon"
        )
    if not holdout and not validation:
        raise InputError("with data.holdout 0, the scores need validation.size above 0")


def _context(horizon: int, season: int, ends: Indices) -> int:
    """Seven horizons or five seasons, in whole seasons, unless the series are shorter."""
    wanted = max(min(7 * horizon, max(MAX_PATCHES * season, 4 * horizon, 60)), 5 * season, 30)
    available = max(2, int(0.6 * np.quantile(ends, 0.75)))
    context = min(wanted, available)
    return max(1, round(context / season)) * season if season <= ends.max() // 2 + 1 else context


def _patch(season: int, context: int, observations: int) -> int:
    """Reading whole seasons starts from seasonal naive, whose stale level takes much data to unlearn."""
    if 1 < season <= context // 2 and observations >= FEWEST_SEASONS * season:
        return season
    patch = math.ceil(context / MAX_PATCHES)
    return patch + (season > 1 and patch % season == 0)


def _calendar_season(panel: Panel, ends: Indices) -> int | None:
    season = panel.collection.calendar.season
    return season if 1 < season <= ends.max() else None


def find_season(panel: Panel, ends: Indices) -> int:
    """The first clear peak of the autocorrelation, averaged over the longest series; or else 1."""
    chosen = np.argsort(-ends, kind="stable")[:100]
    lags = min(int(np.median(ends[chosen])) // 3, 1000)
    stops = [(panel.offsets[i], panel.offsets[i] + ends[i]) for i in chosen if ends[i] >= 3 * lags]
    pieces = [np.nan_to_num(panel.carried[start:stop, 0][-10_000:]) for start, stop in stops]
    if lags < 3:
        return 1
    clear = max(0.3, min(4 / math.sqrt(sum(map(len, pieces))), 0.8))  # Short series peak by chance.
    # A trend hides a cycle in the values, and noise hides one in their changes. Try both.
    for transform in np.diff, _without_trend:
        correlation = np.mean([_autocorrelation(transform(piece), lags + 2) for piece in pieces], axis=0)
        inner = correlation[2:-1]
        rise = inner - np.minimum.accumulate(correlation)[2:-1]
        is_peak = (inner > correlation[1:-2]) & (inner >= correlation[3:]) & (inner > clear) & (rise > 0.4)
        if is_peak.any():
            first = int(np.argmax(is_peak & (inner >= 0.85 * inner[is_peak].max())))
            return first + int(np.argmax(inner[first : first + first // 3 + 1])) + 2
    return 1


def _without_trend(x: Array) -> Array:
    t = np.linspace(-1, 1, len(x))
    return x - t * (t @ x) / (t @ t)


def _autocorrelation(x: Array, lags: int) -> Array:
    covariance = np.fft.irfft(abs(np.fft.rfft(x - x.mean(), 2 * len(x))) ** 2)[:lags]
    return covariance / (covariance[0] or 1) * len(x) / (len(x) - np.arange(lags))
