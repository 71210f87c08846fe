"""What every fit of numbers keeps, whatever its model."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from seqrl_cli.contract import Metrics, State
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.least_squares.robust import robust_deviation
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.trainers.fit.noise import curve_of_weights, trusting_sigma
from seqrl_cli.trainers.fit.scores import fit_baselines, mean_squared_errors, root_mean
from seqrl_cli.trainers.fit.settings import FitSettings

CURVE_ROWS = 100_000


def finished(settings: FitSettings, rows: Samples, key: str, fit: Any) -> tuple[State, Metrics]:
    """The state of a linear or formula fit, which is kept under `key`."""
    if settings.data.sigma:
        fit = trusting_sigma(fit)
    state = {key: fit.state()} | surroundings(rows, fit.predict)
    return state, {"train/rmse": root_mean(fit.train_mse), "rmse": root_mean(fit.left_out_mse)}


def surroundings(rows: Samples, predict: Callable[[Array], Array]) -> State:
    state = {"baselines": fit_baselines(rows)}
    if rows.weights is not None:
        some = rows[:: math.ceil(len(rows) / CURVE_ROWS)]
        state["noise_curve"] = curve_of_weights(some, predict(some.x))
    return state


def with_plain_errors(fit: Any, rows: Samples, refit: Callable[[Samples], Any], seed: int) -> Any:
    """A Huber fit's errors with the user's weights, not its own. Its noise is that of the ordinary rows."""
    from seqrl_cli.trainers.fit.auto.contest import hold

    contest = hold({"huber": refit}, rows, False, seed)
    left_out = mean_squared_errors_of(contest.blended, rows[contest.scored])
    residuals = (rows.y - fit.predict(rows.x)) * np.sqrt(rows.weights_or_ones())[:, None]
    noise = robust_deviation(residuals) ** 2 * len(rows) / max(fit.freedom, 1)
    return replace(fit, noise=noise, train_mse=mean_squared_errors(fit.predict, rows), left_out_mse=left_out)


def mean_squared_errors_of(predicted: Array, rows: Samples) -> Array:
    if not len(rows):
        return np.full(rows.y.shape[1], np.nan)
    return np.average((rows.y - predicted) ** 2, axis=0, weights=rows.weights)
