"""The settings that come from the data. None of them looks at the test span."""

import math

import numpy as np

from seqrl_cli.config.settings import MAX_COUNT
from seqrl_cli.contract import InputError
from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.numerics.machine import usable_cores
from seqrl_cli.trainers.forecast.regression.cycles import check_country
from seqrl_cli.trainers.forecast.settings import ForecastSettings
from seqrl_cli.trainers.forecast.windows import Panel

MAX_PATCHES = 15  # Each is one step of the recurrence, and few steps are quick to run and to learn.
FEWEST_SEASONS = 50  # In the data, for the network to read a whole season at a time.
MOST_SEASONS = 30  # In the context, when the regression takes care of the slower cycles.
RATE = 8e-3
CARRYING_ON = 0.06  # Of the usual steps, for a network that has been trained before.
LONE_STEPS = 250  # A network soon knows one series by heart, and the regression does most of the work.


def resolve(settings: ForecastSettings, panel: Panel) -> ForecastSettings:
    data, model = settings.data, settings.model
    settings = settings.fill({"model.hedge": model.is_direct})
    _check_inputs(settings, panel)
    if settings.start_from and data.holdout != 0:  # The parent has chosen the shares and the band.
        settings = settings.fill({"validation.size": 0})
    holdout, size = _spans(settings, panel)
    ends = np.maximum(panel.lengths - holdout, 0)

    settings = settings.fill(
        {"data.season": data.season or _calendar_season(panel, ends) or find_season(panel, ends)}
    )
    season = settings.data.main_season
    context = 1 if model.kind == "markov" else _context(data.horizon, season, ends)
    if settings.model.has_regression and season > 1:  # It looks further back, at far less cost.
        context = min(context, MOST_SEASONS * season)
    context = model.context or context
    _check_context(context, panel)
    targets = panel.values.shape[1]
    observations = int(ends.sum()) * targets
    steps, batch_size = _budget(settings, observations, series=len(ends) * targets)
    stops_early = settings.validation.patience or settings.validation.stop_at is not None
    final_steps = math.ceil(steps / (2 if settings.start_from else 10))
    follows_state = model.kind in ("markov", "latent") and (len(ends) == 1 or context == 1)
    return settings.fill(
        {
            "threads": min(usable_cores(), 2),
            "data.holdout": holdout,
            "model.context": context,
            "model.patch": _patch(season, context, observations),
            "model.members": 3 if model.is_direct else 1,
            "model.scale": "global" if follows_state or context == 1 else "window",
            "train.lr": RATE / 4 if settings.start_from else RATE,
            "train.steps": steps,
            "train.lr_steps": steps,
            "train.batch_size": max(16, batch_size // targets),
            "train.refit_from": MAX_COUNT if stops_early else max(1, 3 * steps // 4),
            "train.final_steps": final_steps if holdout or stops_early else 0,
            "validation.size": size,
            "eval.stride": data.horizon,
        }
    )


def _budget(settings: ForecastSettings, observations: int, series: int) -> tuple[int, int]:
    """The gradient steps, and the batch size. Both grow with the data, within what is quick to train."""
    steps = int(np.clip(round(8 * math.sqrt(observations), -2), 200, 1500))
    batch_size = 256 if observations > 2000 else 64
    if settings.model.has_regression:
        for_these_series = int(round(LONE_STEPS * math.sqrt(series), -1))
        steps = min(steps, for_these_series, 1200)
        batch_size = min(batch_size, 64 * series)
    if settings.start_from:
        steps = max(round(steps * CARRYING_ON), 20)
    return settings.train.steps or steps, batch_size


def _spans(settings: ForecastSettings, panel: Panel) -> tuple[int, int]:
    """The lengths of the test and validation spans."""
    data, horizon = settings.data, settings.data.horizon
    longest = int(panel.lengths.max())
    holdout = horizon if data.holdout is None else data.holdout
    size = settings.validation.size
    if size is None:  # Few series need a longer span to give as many errors.
        size = max(horizon, min(500 // len(panel.lengths), (longest - holdout) // 8))
        size = max(min(size, longest - holdout - horizon - 1), math.ceil(horizon / 2))
    needed = holdout + size + horizon + 1
    usual_need = holdout + math.ceil(horizon / 2) + horizon + 1
    # The regression needs no validation, and can forecast from a single value.
    if settings.model.has_regression and not settings.validation.size and longest < usual_need:
        if longest > holdout + horizon:
            return holdout, 0
        if not data.holdout:
            return 0, 0
    if not holdout and not size:
        raise InputError("with data.holdout 0, the scores need validation.size above 0")
    if longest >= needed:
        return holdout, size
    raise InputError(
        f"{panel.collection.name} has {longest} steps in its longest series, and needs {needed}: "
        f"{horizon + 1} to train on, {size} for validation.size and {holdout} for "
        "data.holdout; add data, or lower these or data.horizon"
    )


def _check_inputs(settings: ForecastSettings, panel: Panel) -> None:
    if not settings.data.holidays:
        return
    if not settings.model.has_regression:
        raise InputError("data.holidays is used by the regression; set model.hedge to true, or remove it")
    check_country(settings.data.holidays, panel.collection.calendar)


def _check_context(context: int, panel: Panel) -> None:
    longest = int(panel.lengths.max())
    if context > max(2 * longest, 1000):
        raise InputError(
            f"model.context is {context:,}, but the longest series has {longest:,} steps; lower it"
        )


def _context(horizon: int, season: int, ends: Indices) -> int:
    """Seven horizons or five seasons, in whole seasons, unless the series are shorter."""
    wanted = max(min(7 * horizon, max(MAX_PATCHES * season, 4 * horizon, 60)), 5 * season, 30)
    available = max(2, int(0.6 * np.quantile(ends, 0.75)))
    context = min(wanted, available)
    has_two_seasons = season <= ends.max() // 2 + 1
    if not has_two_seasons:
        return context
    return max(1, round(context / season)) * season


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
    if lags < 3:
        return 1
    pieces = []
    for i in chosen[ends[chosen] >= 3 * lags]:
        history = panel.carried[panel.offsets[i] :][: ends[i], 0]
        pieces.append(np.nan_to_num(history[-10_000:]))
    clear = max(0.3, min(4 / math.sqrt(sum(map(len, pieces))), 0.8))  # Short series peak by chance.
    # A trend hides a cycle in the values, and noise hides one in their changes. Try both.
    for transform in np.diff, _without_trend:
        correlation = np.mean([_autocorrelation(transform(piece), lags + 2) for piece in pieces], axis=0)
        inner = correlation[2:-1]  # From lag 2, the shortest season.
        rise = inner - np.minimum.accumulate(correlation)[2:-1]
        is_above_neighbours = (inner > correlation[1:-2]) & (inner >= correlation[3:])
        is_peak = is_above_neighbours & (inner > clear) & (rise > 0.4)
        if is_peak.any():
            first = int(np.argmax(is_peak & (inner >= 0.85 * inner[is_peak].max())))
            return first + int(np.argmax(inner[first : first + first // 3 + 1])) + 2
    return 1


def _without_trend(x: Array) -> Array:
    t = np.linspace(-1, 1, len(x))
    return x - t * (t @ x) / (t @ t)


def _autocorrelation(x: Array, lags: int) -> Array:
    spectrum = np.fft.rfft(x - x.mean(), 2 * len(x))  # Padded, so that the end does not wrap round.
    covariance = np.fft.irfft(abs(spectrum) ** 2)[:lags]
    return covariance / (covariance[0] or 1) * len(x) / (len(x) - np.arange(lags))
