"""A forecast on each scale, with a band from its own past errors; and their mixture."""

from dataclasses import dataclass

import numpy as np

from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.trainers.forecast.regression import smoothing, spread
from seqrl_cli.trainers.forecast.regression.decomposition import Decomposition, Series
from seqrl_cli.trainers.forecast.regression.level import Rehearsal, forecast_level

DOUBT_WHEN_NEW = 0.2  # The error, beside the value, of a series with almost no history.
DOUBT_KEPT = 0.7  # The share of that doubt which is left after each further value.
TREND_DOUBT = 1.5  # Deviations of the history: the error as far ahead as the history is long.
TREND_DOUBT_POWER = 1.5  # Up to there, that error grows as this power of the step.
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
    """(origins, horizon)."""
    past_error: float
    """The rehearsal's absolute errors, summed with its weights."""
    independent: float
    """How many errors that is worth."""


def forecast(
    series: Series, parts: list[Decomposition], rehearsal: Rehearsal, origins: Indices, levels: Array
) -> tuple[Array, Array]:
    """The quantiles and the mean, from rising origins, none of them before the end of the history."""
    outlooks = [_outlook(series, part, rehearsal, origins, levels) for part in parts]
    errors = np.array([[outlook.past_error for outlook in outlooks]])  # (1, scales)
    evidence = np.array([1 + SCALE_EVIDENCE * outlooks[0].independent])
    shares = smoothing.weights_by_error(errors, evidence)[0]  # (scales,)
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
    rows = rehearsal.rows[seen]  # (errors,)
    scaled = (errors / (sizes + 1e-300))[seen]  # (errors,)
    factors = _factors_by_row(series, scaled, rows)  # (rows,)
    independent = _independent_errors(sizes, rehearsal)
    draws = spread.quantiles_of(scaled / factors[rows], independent, levels)  # (levels,)

    future = origins[:, None] + np.arange(horizon)  # (origins, horizon)
    centre = ahead + part.total_effect[future]
    widths = sizes * factors[future]
    mean = centre
    if part.scale.is_log:
        widest = max(measured[0], MOST_LOG_WIDTH)
        widths = np.minimum(widths, widest)
        # The mean of exp(z) is exp(mean + variance / 2), for a bell-shaped z.
        variance = spread.BELL_VARIANCE * (measured * factors[future]) ** 2
        mean = part.scale.back(centre + np.minimum(variance, MOST_LOG_VARIANCE) / 2)
    offsets = widths[..., None] * draws  # (origins, horizon, levels)
    quantiles = part.scale.back(centre[..., None] + offsets)
    return Outlook(quantiles, mean, _past_error(series, part, rehearsal, rehearsed), independent)


def _independent_errors(sizes: Array, rehearsal: Rehearsal) -> float:
    """The part of an error that grows with the step is shared with its neighbours. The rest is noise."""
    horizon = len(sizes)
    noise_share = (sizes[0] / (sizes[-1] + 1e-300)) ** 2
    overlap = 1 + (1 - noise_share) * horizon / 2  # So many steps of history are worth one error.
    return float(rehearsal.span / overlap)


def _past_error(series: Series, part: Decomposition, rehearsal: Rehearsal, rehearsed: Array) -> float:
    """In the series' own units, so that the scales can be compared."""
    effects = part.total_effect.take(rehearsal.rows, mode="clip")  # (rehearsed, horizon)
    fitted = part.scale.back(rehearsed + effects)
    misses = abs(rehearsal.outcomes(series.history) - fitted)
    return float(np.nansum(rehearsal.recency[:, None] * misses))


def _doubt(series: Series, part: Decomposition, horizon: int) -> Array:
    """Errors that a short history hides: a few values may agree by chance, and their trend may not last."""
    level = part.adjusted[: series.past]
    level = level[~np.isnan(level)]
    count = len(level)
    steps = np.arange(1, horizon + 1)
    size_of_values = 1.0 if part.scale.is_log else abs(series.seen_values).mean()
    when_new = DOUBT_WHEN_NEW * size_of_values * np.sqrt(steps)  # (horizon,), growing as a random walk's.
    by_chance = when_new * DOUBT_KEPT ** (count - 1)
    histories_ahead = np.minimum(steps / count, 1)
    unforeseen = TREND_DOUBT * level.std() * histories_ahead**TREND_DOUBT_POWER
    return np.hypot(by_chance, unforeseen)


def _factors_by_row(series: Series, scaled_errors: Array, rows: Indices) -> Array:
    """How large each row's errors are beside the usual. Each grouping explains what earlier ones left."""
    factors = np.ones(len(series.values))
    if not scaled_errors.any():
        return factors
    for kinds in _groupings(series):
        sizes = abs(scaled_errors) / factors[rows]
        factors = factors * spread.by_kind(sizes / sizes.mean(), rows, kinds)
    return factors


def _groupings(series: Series) -> list[Indices]:
    """Each gives every row a kind: its part of a cycle, or whether it has an event."""
    groupings = []
    for cycle in series.cycles:
        has_two_turns = cycle.period > 1 and 2 * cycle.period < series.past
        if has_two_turns and not cycle.is_sparse:
            phase_count = int(cycle.phases.max()) + 1
            part_count = min(phase_count, PARTS_OF_A_CYCLE)
            groupings.append(cycle.phases * part_count // phase_count)
    groupings.extend(series.events.T.astype(np.int64))
    return groupings
