"""Errors, and the two baselines that any fit should beat."""

import math
from collections.abc import Callable

import numpy as np

from seqrl_cli.contract import Metrics, State
from seqrl_cli.least_squares.design import row_blocks
from seqrl_cli.least_squares.linear import Samples, fit_linear
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.numerics.trained_on import (
    OPENING_ROWS,
    TrainedOn,
    keys_of_rows,
    sampled_row_keys,
    sampling_rate,
)
from seqrl_cli.trainers.fit.dataset import Dataset
from seqrl_cli.trainers.fit.settings import FitData
from seqrl_cli.trainers.fit.splits import repeats_are_natural

BASELINE_DEGREES = {"constant": 0, "linear": 1}
LEAST_PROBABILITY = 1e-15  # So that one confident miss does not make the log loss infinite.


def fit_baselines(rows: Samples) -> State:
    return {
        name: fit_linear(Architecture(kind="chebyshev", degree=degree), rows).state()
        for name, degree in BASELINE_DEGREES.items()
    }


def describe(dataset: Dataset, rows: Samples, data: FitData) -> State:
    """What a model fitted to `rows` needs, to read new data and to tell that from its own."""
    numbers = [{"name": name} for name in dataset.x_names]
    keys = np.unique(sampled_row_keys(rows.x, rows.y))
    trained_on = TrainedOn(dataset.identity, keys, sampling_rate(len(rows)))
    return {
        "x_names": dataset.x_names,
        "y_names": dataset.y_names,
        "columns": [vars(column) for column in dataset.rows.columns] if dataset.rows else numbers,
        "trained_on": vars(trained_on),
        "opening": _opening(dataset.samples, data),
        "weights_fingerprint": dataset.weights_fingerprint,
        "copies_together": data.copies_together,
        "decimal": dataset.decimal,
        "varies": np.ptp(rows.y, axis=0) > 0,
        "function": data.function,
        "holdout": data.holdout,
        "split_seed": data.seed,
        "first_split": dataset.first_split,
        "classes": vars(dataset.rows.classes) if dataset.rows and dataset.rows.classes else None,
        "noise_curve": None,
        "cross_validation": None,
    }


def _opening(table: Samples, data: FitData) -> Indices | None:
    """The first rows' keys, if rows repeat by chance. Then only their order tells old from new."""
    if data.copies_together or not repeats_are_natural(table):
        return None
    first = table[:OPENING_ROWS]
    return keys_of_rows(first.x, first.y)


def mean_squared_errors(predict: Callable[[Array], Array], samples: Samples) -> Array:
    total = np.zeros(samples.y.shape[1])
    for rows in row_blocks(len(samples), 1):
        squares = (samples.y[rows] - predict(samples.x[rows])) ** 2
        total += squares.sum(axis=0) if samples.weights is None else samples.weights[rows] @ squares
    return total / (len(samples) if samples.weights is None else samples.weights.sum())


def root_mean(mse_by_output: Array) -> float:
    return math.sqrt(mse_by_output.mean())


def r_squared(errors: Array, variances: Array) -> float:
    """From each output's mean squared error and variance. One that never varies does not count."""
    explained = 1 - errors[variances > 0] / variances[variances > 0]
    return float(explained.mean()) if explained.size else math.nan


def variances_of(rows: Samples) -> Array:
    mean = np.average(rows.y, axis=0, weights=rows.weights)
    variances = np.average((rows.y - mean) ** 2, axis=0, weights=rows.weights)
    varies = np.ptp(rows.y, axis=0) > 0  # Otherwise the variance is only rounding.
    return variances * varies


def scores(heldout: Array, train: Array, r2: float, y_names: list[str]) -> Metrics:
    result = {"heldout_rmse": root_mean(heldout), "train_rmse": root_mean(train), "r2": r2}
    if len(y_names) > 1:
        result |= {f"heldout_rmse_{name}": math.sqrt(mse) for name, mse in zip(y_names, heldout, strict=True)}
    return result


def class_scores(probabilities: Array, rows: Samples) -> Metrics:
    if not len(rows):
        return {"accuracy": math.nan, "log_loss": math.nan}
    likeliest = probabilities.argmax(axis=1)  # (rows,)
    is_right = rows.y[np.arange(len(rows)), likeliest]
    p_of_truth = (probabilities * rows.y).sum(axis=1)  # (rows,)
    losses = -np.log(np.maximum(p_of_truth, LEAST_PROBABILITY))
    accuracy, log_loss = np.average([is_right, losses], axis=1, weights=rows.weights)
    return {"accuracy": float(accuracy), "log_loss": float(log_loss)}


def confusion(probabilities: Array, rows: Samples) -> Array:
    """Counts, as (true classes, predicted classes)."""
    predicted = np.eye(rows.y.shape[1])[probabilities.argmax(axis=1)]  # (rows, classes), like y
    return rows.y.T @ predicted
