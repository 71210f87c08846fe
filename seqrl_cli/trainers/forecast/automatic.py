"""The settings that come from the data. None of them looks at the test span."""

import math

import numpy as np

from seqrl_cli.config.settings import MAX_COUNT
from seqrl_cli.contract import InputError
from seqrl_cli.numerics.arrays import Indices
from seqrl_cli.numerics.machine import usable_cores
from seqrl_cli.trainers.forecast.regression.cycles import check_country
from seqrl_cli.trainers.forecast.season import find_season
from seqrl_cli.trainers.forecast.settings import ForecastSettings
from seqrl_cli.trainers.forecast.windows import Panel

MAX_PATCHES = 15  # Each is one step of the recurrence, and few steps are quick to run and to learn.
FEWEST_SEASONS = 50  # In the data, for the network to read a whole season at a time.
MOST_SEASONS = 30  # In the context, when the regression takes care of the slower cycles.
RATE = 8e-3
CARRYING_ON = 0.06  # Of the usual steps, for a network that has been trained before.
FEWEST_CARRYING_ON = 20  # Steps.
STEPS_PER_ROOT = 8  # Steps grow as the square root of the observations.
FEWEST_STEPS, MOST_STEPS = 200, 1500
MOST_STEPS_WITH_REGRESSION = 1200
LONE_STEPS = 250  # A network soon knows one series by heart, and the regression does most of the work.
SMALL_BATCH, LARGE_BATCH = 64, 256
LITTLE_DATA = 2000  # Observations, up to which batches are small.
VALIDATION_VALUES = 500  # Over all series. Few series need a longer span to give as many errors.
VALIDATION_PART = 8  # But the span is not made longer than an eighth of the history for that.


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
    wanted = round(STEPS_PER_ROOT * math.sqrt(observations), -2)
    steps = int(np.clip(wanted, FEWEST_STEPS, MOST_STEPS))
    batch_size = LARGE_BATCH if observations > LITTLE_DATA else SMALL_BATCH
    if settings.model.has_regression:
        for_these_series = int(round(LONE_STEPS * math.sqrt(series), -1))
        steps = min(steps, for_these_series, MOST_STEPS_WITH_REGRESSION)
        batch_size = min(batch_size, SMALL_BATCH * series)
    if settings.start_from:
        steps = max(round(steps * CARRYING_ON), FEWEST_CARRYING_ON)
    return settings.train.steps or steps, batch_size


def _spans(settings: ForecastSettings, panel: Panel) -> tuple[int, int]:
    """The lengths of the test and validation spans."""
    data, horizon = settings.data, settings.data.horizon
    longest = int(panel.lengths.max())
    holdout = horizon if data.holdout is None else data.holdout
    size = settings.validation.size
    least_training = horizon + 1
    least_validation = math.ceil(horizon / 2)
    if size is None:
        before_test = longest - holdout
        for_enough_errors = min(VALIDATION_VALUES // len(panel.lengths), before_test // VALIDATION_PART)
        wanted = max(horizon, for_enough_errors)
        size = max(min(wanted, before_test - least_training), least_validation)
    needed = holdout + size + least_training
    usual_need = holdout + least_validation + least_training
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
        f"{least_training} to train on, {size} for validation.size and {holdout} for "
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
    affordable = max(MAX_PATCHES * season, 4 * horizon, 60)
    for_the_horizon = min(7 * horizon, affordable)
    wanted = max(for_the_horizon, 5 * season, 30)
    long_series = np.quantile(ends, 0.75)
    available = max(2, int(0.6 * long_series))  # The rest is left for training windows to forecast.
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
    is_whole_seasons = season > 1 and patch % season == 0
    return patch + 1 if is_whole_seasons else patch


def _calendar_season(panel: Panel, ends: Indices) -> int | None:
    season = panel.collection.calendar.season
    return season if 1 < season <= ends.max() else None
