"""Correcting each step ahead by a regression on what was known at the origin."""

import numpy as np

from seqrl_cli.numerics.arrays import Array, Indices

RIDGES = (1e-3, 0.01, 0.1, 1.0, 10.0)  # For each row, on standardised features.
FOLDS = 4
FEWEST_LAGS, MOST_LAGS = 12, 48  # Of each input. Between these, two horizons' worth.
FEATURE_REACH = 1.5  # New features are held within so many times the extremes of past ones.
WILD_ERROR = 5  # Times the mean size, at which errors are clipped. Squares would let one set the fit.


def recent_values(inputs: Array, origins: Indices, horizon: int) -> Array:
    """The latest values of each input, less their mean, as (origins, features). A gap counts as usual."""
    lags = min(max(2 * horizon, FEWEST_LAGS), MOST_LAGS)
    before_the_start = np.full((lags, inputs.shape[1]), np.nan)
    padded = np.vstack([before_the_start, inputs])
    rows = origins[:, None] + np.arange(lags)  # The padding makes these the rows before each origin.
    recent = np.ma.masked_invalid(padded[rows])  # (origins, lags, inputs)
    centred = recent - recent.mean(axis=1, keepdims=True)
    return centred.filled(0).reshape(len(origins), -1)


def corrections(features: Array, errors: Array, new_features: Array) -> tuple[Array, Array]:
    """For past origins, each from a fit to other stretches of time; and for the new origins.

    `errors` is (past origins, horizon), with NaN where the truth is not known.
    """
    scale = features.std(axis=0) + 1e-30
    x = features / scale  # (past origins, features)
    new_x = np.clip(new_features / scale, FEATURE_REACH * x.min(axis=0), FEATURE_REACH * x.max(axis=0))
    y = np.nan_to_num(errors)
    limit = WILD_ERROR * abs(y).mean(axis=0)  # (horizon,)
    y = y.clip(-limit, limit)
    folds = np.array_split(np.arange(len(x)), FOLDS)
    gram = x.T @ x  # (features, features)
    moments = x.T @ y  # (features, horizon)
    luck = 1 / np.sqrt(len(x))  # A correction must lower the error by more than this share.
    best_error = abs(y).sum(axis=0) * (1 - luck)  # (horizon,)
    past = np.zeros_like(y)  # (past origins, horizon)
    new = np.zeros((len(new_x), y.shape[1]))  # (new origins, horizon)
    for ridge in RIDGES:
        penalty = ridge * len(x) * np.eye(len(gram))
        held_out = np.empty_like(y)
        for rows in folds:
            gram_of_others = gram - x[rows].T @ x[rows]
            moments_of_others = moments - x[rows].T @ y[rows]
            slopes = np.linalg.solve(gram_of_others + penalty, moments_of_others)  # (features, horizon)
            held_out[rows] = x[rows] @ slopes
        error = abs(y - held_out).sum(axis=0)
        better = error < best_error
        best_error = np.minimum(error, best_error)
        past[:, better] = held_out[:, better]
        new[:, better] = new_x @ np.linalg.solve(gram + penalty, moments[:, better])
    return past, new
