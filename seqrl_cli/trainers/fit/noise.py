"""How the noise changes from row to row, so that a new row's interval has the width of rows like it."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtr

from seqrl_cli.contract import State, log
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Array

MOST_KNOTS = 40
ROWS_FOR_A_VARIANCE = 60
ROWS_FOR_A_WEIGHT = 10  # Averaged, where weights jump about from row to row.
KNOWN_NOISE_FREEDOM = 1e12  # With so many degrees of freedom, Student's t is the normal distribution.
UNEVEN = 2.0  # Between the largest and the smallest typical error. Less may be chance.
UNLIKELY = 0.005  # On either side.


def positions(x: Array, fitted: Array) -> Array:
    """Rows are alike if their one input is, or else if their fitted values are."""
    return x[:, 0] if x.shape[1] == 1 else fitted[:, 0]


def curve_of_weights(rows: Samples, fitted: Array) -> State:
    """A row of weight w has 1 / w of the variance."""
    places = positions(rows.x, fitted)
    variances = 1 / rows.weights_or_ones()
    in_order = variances[np.argsort(places, kind="stable")]
    knots = len(rows) if _is_smooth(np.log(in_order)) else len(rows) // ROWS_FOR_A_WEIGHT
    return _curve(places, variances, int(np.clip(knots, 1, MOST_KNOTS)))


def _is_smooth(values: Array) -> bool:
    """In a random order, neighbours would differ by twice the variance, in the mean square."""
    if len(values) < 2:
        return True
    return bool(np.mean(np.diff(values) ** 2) <= 0.5 * values.var())


def curve_of_errors(rows: Samples, predicted: Array) -> State | None:
    """From cross-validated errors, as shares of their mean square; or None if they look even."""
    knots = min(len(rows) // ROWS_FOR_A_VARIANCE, MOST_KNOTS // 4)
    squares = ((rows.y - predicted) ** 2)[:, 0]
    if knots < 2 or rows.y.shape[1] > 1 or not squares.any():
        return None
    curve = _curve(positions(rows.x, predicted), squares / squares.mean(), knots)
    variances = curve["variances"]
    is_uneven = variances.max() > UNEVEN**2 * variances.min()
    return curve if is_uneven else None


def _curve(places: Array, variances: Array, knots: int) -> State:
    """The mean place and variance of each group of neighbouring rows."""
    edges = np.quantile(places, np.linspace(0, 1, knots + 1)[1:-1])
    _, groups = np.unique(np.searchsorted(edges, places), return_inverse=True)
    counts = np.bincount(groups)
    return {
        "places": np.bincount(groups, places) / counts,
        "variances": np.bincount(groups, variances) / counts,
    }


def row_variances(curve: State, x: Array, fitted: Array) -> Array:
    deviations = np.interp(positions(x, fitted), curve["places"], np.sqrt(curve["variances"]))
    return deviations**2


def trusting_sigma(fit: Any) -> Any:
    """The user's deviations are the noise, unless the residuals clearly say otherwise."""
    below = chdtr(fit.freedom, fit.noise * fit.freedom)  # The chance of a χ² below this fit's.
    if ((below < UNLIKELY) | (below > 1 - UNLIKELY)).any():
        ratio = np.sqrt(fit.noise.mean())
        log.warning(
            f"the residuals are {ratio:.3g} times data.sigma, so errors and intervals are scaled by that"
        )
        return fit
    return replace(fit, noise=np.ones_like(fit.noise), freedom=KNOWN_NOISE_FREEDOM)
