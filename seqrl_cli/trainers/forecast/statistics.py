"""What the training span shows of the targets and inputs, over all series."""

import math

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.numerics.arrays import Array, Indices, Mask
from seqrl_cli.trainers.forecast.regression.zeros import always_zero, is_switch
from seqrl_cli.trainers.forecast.windows import Panel

# Errors by which the regression judges itself on each series. Among many series, each matters less.
MOST_REHEARSED, FEWEST_REHEARSED = 40_000, 1000
ROUNDING = 1e-11  # Beside an input's size, a smaller deviation is only the rounding of its mean.
OFF, ON, UNKNOWN = 0, 1, 2  # The states of a switch.


def training_statistics(panel: Panel, ends: Indices) -> State:
    trained = panel.step_of_row < ends[panel.series_of_row]
    values = np.ma.masked_invalid(panel.values[trained])
    known = panel.collection.known
    spans = _spans(panel, trained)  # (series, terms)
    # An input that describes a series, such as its region, never changes within one.
    # Only those known in advance may be read beyond the training span to find that out.
    ever_changes = (_spans(panel, panel.step_of_row >= 0) > 0).any(axis=0)
    is_static = ~ever_changes & ~panel.collection.is_past
    # Any other's scale is its variation within a series, since each window centres it afresh.
    centres = panel.mean_by_series(known, ends)[panel.series_of_row]
    varying = np.where(is_static, known, known - centres)
    known_mean = np.ma.masked_invalid(known[trained]).mean(axis=0).filled(0)
    known_deviation = np.ma.masked_invalid(varying[trained]).std(axis=0).filled(0)
    known_size = np.ma.masked_invalid(abs(known[trained])).mean(axis=0).filled(0)
    known_deviation[known_deviation < ROUNDING * known_size] = 0
    starts = panel.collection.starts
    return {
        "mean": values.mean(axis=0).filled(0),
        "deviation": or_one(values.std(axis=0).filled(0)),
        "never_negative": values.min(axis=0).filled(0) >= 0,
        "known_mean": known_mean,
        "known_deviation": or_one(known_deviation),
        "known_span": np.ma.masked_where(~(spans > 0), spans).mean(axis=0).filled(0),
        "is_static": is_static,
        "means_zero": _means_zero(panel.values[trained], known[trained]),
        "series": len(ends),
        "rehearsed": max(MOST_REHEARSED // math.isqrt(len(ends) * values.shape[1]), FEWEST_REHEARSED),
        "times": [int(starts.min()), int((starts + ends).max())],
    }


def _spans(panel: Panel, counted: Mask) -> Array:
    """(series, terms): each input's highest value less its lowest, over the counted rows."""
    known = np.where(counted[:, None], panel.collection.known, np.nan)
    return np.fmax.reduceat(known, panel.offsets[:-1]) - np.fmin.reduceat(known, panel.offsets[:-1])


def _means_zero(values: Array, known: Array) -> Mask:
    """(targets, terms, 2): whether a switch's being off, or on, has always meant zero."""
    found = np.zeros((values.shape[1], known.shape[1], 2), bool)
    for term, column in enumerate(known.T):
        if not is_switch(column):
            continue
        states = np.nan_to_num(column, nan=UNKNOWN)
        kinds = np.append(states, UNKNOWN).astype(np.int64)  # The extra row gives every state an answer.
        for target, history in enumerate(values.T):
            found[target, term] = always_zero(history, kinds)[[OFF, ON]]
    return found


def or_one(scale: Array) -> Array:
    return np.where(scale > 0, scale, 1.0)
