"""A forecast on each scale, with a band from its own past errors; and their mixture."""

from dataclasses import dataclass

import numpy as np

from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.trainers.forecast.regression import smoothing, spread
from seqrl_cli.trainers.forecast.regression.decomposition import Decomposition, Series
from seqrl_cli.trainers.forecast.regression.level import Rehearsal, forecast_level

DOUBT_WHEN_NEW = 0.2  # The error, beside the value, of a series with almost no history.
MOST_LOG_WIDTH = 0.6  # Doubt about the far future must not compound into an absurd band.
MOST_LOG_VARIANCE = 1.0  # Beyond it, the mean would rest on a tail that has never been seen.
SCALE_EVIDENCE = 0.1  # The two scales' errors are much alike, so they count for less.
PARTS_OF_A_CYCLE = 12  # Each may have errors of its own size.


@dataclass(frozen=True)
class Outlook:
    """In the series' own units."""

    quantiles: Array
    """(origins, horizon, levels)."""
    mean: Array
    past_error: float
    independent: float
    """How many errors that is worth."""


def forecast(
    series: Series, parts: list[Decomposition], rehearsal: Rehearsal, origins: Indices, levels: Array
) -> tuple[Array, Array]:
    """The quantiles and the mean, from rising origins, none of them before the end of the history."""
    outlooks = [_outlook(series, part, rehearsal, origins, levels) for part in parts]
    errors = np.array([[outlook.past_error for outlook in outlooks]])
    evidence = np.array([1 + SCALE_EVIDENCE * outlooks[0].independent])
    shares = smoothing.weights_by_error(errors, evidence)[0]
    quantiles = np.stack([outlook.quantiles for outlook in outlooks], axis=-1) @ shares
    mean = np.stack([outlook.mean for outlook in outlooks], axis=-1) @ shares
    return quantiles, mean


def _outlook(
    series: Series, part: Decomposition, rehearsal: Rehearsal, origins: Indices, levels: Array
) -> Outlook:
    horizon = rehearsal.rows.shape[1]
    rehearsed, ahead = forecast_level(series, part.adjusted, rehearsal, origins)
    errors = rehearsal.outcomes(part.adjusted[: series.past]) - rehearsed  # (rehearsed, horizon)

    # An error is its step's size × its row's factor × a draw from one distribution.
    measured = spread.by_step(errors, rehearsal.recency)  # (horizon,)
    sizes = np.hypot(measured, _doubt(series, part, horizon))
    seen = ~np.isnan(errors)
    rows = rehearsal.rows[seen]
    scaled = (errors / (sizes + 1e-300))[seen]
    factors = _factors_by_row(series, scaled, rows)  # (rows,)
    # The part of an error that grows with the step is shared with its neighbours. The rest is noise.
    shared = 1 - (sizes[0] / (sizes[-1] + 1e-300)) ** 2
    independent = float(rehearsal.span / (1 + shared * horizon / 2))
    draws = spread.quantiles_of(scaled / factors[rows], independent, levels)

    future = origins[:, None] + np.arange(horizon)  # (origins, horizon)
    centre = ahead + part.total_effect[future]
    widths = sizes * factors[future]
    if part.scale.is_log:
        widths = np.minimum(widths, np.maximum(measured[0], MOST_LOG_WIDTH))
    quantiles = part.scale.back(centre[..., None] + widths[..., None] * draws)
    mean = centre
    if part.scale.is_log:  # The mean of exp(z) is exp(mean + variance / 2), for a bell-shaped z.
        variance = np.minimum(np.pi / 2 * (measured * factors[future]) ** 2, MOST_LOG_VARIANCE)
        mean = part.scale.back(centre + variance / 2)

    fitted = part.scale.back(rehearsed + part.total_effect.take(rehearsal.rows, mode="clip"))
    misses = abs(rehearsal.outcomes(series.history) - fitted)
    past_error = float(np.nansum(rehearsal.recency[:, None] * misses))
    return Outlook(quantiles, mean, past_error, independent)


def _doubt(series: Series, part: Decomposition, horizon: int) -> Array:
    """Errors that a short history hides: a few values may agree by chance, and their trend may not last."""
    level = part.adjusted[: series.past]
    level = level[~np.isnan(level)]
    count = len(level)
    steps = np.arange(1, horizon + 1)
    size_of_values = 1.0 if part.scale.is_log else abs(series.seen_values).mean()
    by_chance = DOUBT_WHEN_NEW * size_of_values * np.sqrt(steps) * 0.7 ** (count - 1)
    unforeseen = 1.5 * level.std() * np.minimum(steps / count, 1) ** 1.5
    return np.hypot(by_chance, unforeseen)


def _factors_by_row(series: Series, scaled_errors: Array, rows: Indices) -> Array:
    factors = np.ones(len(series.values))
    if not scaled_errors.any():
        return factors
    kinds = []
    for cycle in series.cycles:
        if not cycle.is_sparse and 2 < 2 * cycle.period < series.past:
            phase_count = cycle.phases.max() + 1
            kinds.append(cycle.phases * min(phase_count, PARTS_OF_A_CYCLE) // phase_count)
    kinds.extend(series.events.T.astype(np.int64))
    for kind in kinds:
        sizes = abs(scaled_errors) / factors[rows]
        factors = factors * spread.by_kind(sizes / sizes.mean(), rows, kind)
    return factors
