"""Gross outliers: rows far beyond all the others' errors, as a slipped decimal point is.

A heavy tail is not that, and nor is a step or a lonely corner that the model has failed to follow.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.least_squares.robust import reweight
from seqrl_cli.numerics.arrays import Array, Mask
from seqrl_cli.trainers.fit.auto.additive import Additive
from seqrl_cli.trainers.fit.auto.candidates import (
    MOST_INPUTS,
    Predictor,
    fit_low_polynomial,
    fit_on_features,
    suits_a_polynomial,
)
from seqrl_cli.trainers.fit.auto.inputs import Evened, are_switches, typical_rows

FEWEST_ROWS = 8
MOST_SHARE = 0.15  # More rows than this are no exception, but a second population.

PASSES = 4  # Of reweighting.
FITTED_ROWS = 3000  # Enough for a rough fit.
FEWEST_FOR_CURVES = 50  # Rows, for the rough fit to try a sum of splines,
ROWS_PER_CURVE = 5  # and so many for each input.
BULK = 0.7  # The rough fits are judged by the size that this share of their errors stays within.

USUAL = 0.8  # The usual size is the one that this share of the errors stays within.
GROSS = 6.5  # Times the usual size. On normal noise, 8 deviations.
GAP_STEP = 1.5  # That limit rises by this factor until there is a gap below it.
ALLOWANCE = 8  # A few rows understate the usual size, so it is raised by this / rows.
ROWS_IN_A_GROUP, MOST_GROUPS = 25, 100  # Of like fitted values.
ROUNDING = 1e-3  # Of the fitted values' range. A smaller residual is no error.
FEW_VALUES = 4  # An output with no more is like a switch, whose rare value is no mistake.

NEIGHBOURS = 3
LONELY = 3.0  # Deviations of the evened inputs, beyond the usual distance to a neighbour.
SPACING_ROWS = 200  # Enough to show that usual distance.
ALIKE = 0.25  # Of a suspect's residual. A neighbour with a nearer value, or a larger error, is like it.


def robust_values(samples: Samples, seed: int) -> Array:
    """Fitted values that outliers have pulled little, from whichever quick model fits the bulk best."""
    rows, inputs = samples.x.shape
    rivals = [np.broadcast_to(np.median(samples.y, axis=0), samples.y.shape)]
    if suits_a_polynomial(samples):
        rivals.append(_fitted_robustly(fit_low_polynomial, samples))
    if rows >= FEWEST_FOR_CURVES and inputs <= min(rows / ROWS_PER_CURVE, MOST_INPUTS):
        rivals.append(_fitted_robustly(partial(fit_on_features, Additive.of, False, seed), samples))
    return min(rivals, key=lambda values: np.quantile(abs(samples.y - values), BULK, axis=0).prod())


def _fitted_robustly(fit: Callable[[Samples], Predictor], samples: Samples) -> Array:
    some = samples[:: math.ceil(len(samples) / FITTED_ROWS)]
    factors = reweight(some, lambda rows: fit(rows).predict(rows.x), PASSES)
    return fit(some.reweighted(factors**2)).predict(samples.x)


def gross_outliers(samples: Samples, fitted: Array) -> Mask:
    found = np.zeros(len(samples), bool)
    if len(samples) < FEWEST_ROWS:
        return found
    root_weights = np.sqrt(samples.weights_or_ones())
    for y, values in zip(samples.y.T, fitted.T, strict=True):
        residuals = y - values
        sizes = abs(residuals) * root_weights
        is_far = _beyond_a_gap(sizes / (_usual_sizes(sizes, values) + 1e-300))
        is_above_rounding = abs(residuals) > ROUNDING * np.ptp(values)
        has_many_values = len(np.unique(typical_rows(y, most=1000))) > FEW_VALUES
        is_far &= is_above_rounding & has_many_values
        if 0 < is_far.mean() <= MOST_SHARE:
            suspects = np.flatnonzero(is_far)
            is_alone = _stand_alone(samples.x, y, residuals, suspects)
            found[suspects] |= is_alone & (is_alone.mean() >= 0.5)  # Else they are a feature of the data.
    return found


def _beyond_a_gap(ratios: Array) -> Mask:
    """In a heavy tail, large errors lead up to larger ones. Outliers have few just below them."""
    limit = GROSS
    while True:
        is_beyond = ratios > limit
        is_just_below = (limit / 2 < ratios) & (ratios <= limit)
        if is_just_below.sum() <= 1 + is_beyond.sum() / 2:
            return is_beyond
        limit *= GAP_STEP


def _usual_sizes(sizes: Array, fitted: Array) -> Array:
    """Noise often grows with the value, so each row is judged among rows of like fitted values."""
    overall = np.quantile(sizes, USUAL) * (1 + ALLOWANCE / len(sizes))
    group_count = np.clip(len(sizes) // ROWS_IN_A_GROUP, 1, MOST_GROUPS)
    usual = np.empty(len(sizes))
    for rows in np.array_split(np.argsort(fitted), group_count):
        usual[rows] = max(overall, np.quantile(sizes[rows], USUAL))
    return usual


def _stand_alone(x: Array, y: Array, residuals: Array, suspects: np.ndarray) -> Mask:
    """Whether each has near neighbours, and they share neither its value nor its error."""
    from scipy.spatial import KDTree

    u = Evened.of(x)(x)
    tree = KDTree(u)
    some = u[:: math.ceil(len(u) / SPACING_ROWS)]
    spacings, _ = tree.query(some, k=2)  # (rows, 2). The nearest row is the row itself.
    usual_distance = np.median(spacings[:, 1])
    distances, nearest = tree.query(u[suspects], k=NEIGHBOURS + 1)  # (suspects, 1 + NEIGHBOURS)
    is_other = nearest != suspects[:, None]
    margin = ALIKE * abs(residuals[suspects, None])  # (suspects, 1)
    shares_value = is_other & (abs(y[nearest] - y[suspects, None]) < margin)
    shares_error = is_other & (abs(residuals[nearest]) > margin)
    is_lonely = distances[:, 1] > 2 * usual_distance + LONELY
    for switch in x.T[are_switches(x)]:  # One of a category's few members may just be how those are.
        is_on = switch == switch.max()
        members = np.where(is_on[suspects], is_on.sum(), (~is_on).sum())  # (suspects,)
        is_lonely |= members <= NEIGHBOURS
    has_company = shares_value.any(axis=1) | (shares_error.sum(axis=1) >= 2)
    return ~has_company & ~is_lonely
