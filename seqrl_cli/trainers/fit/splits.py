"""Holding rows out. A row's copies go with it, or the model would be tested on what it has seen."""

import math
from dataclasses import replace

import numpy as np

from seqrl_cli.contract import InputError
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Array, Indices, Mask
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.numerics.trained_on import TrainedOn, keys_of_rows, sampled_row_keys, seen_by

SAMPLE_ROWS = 100_000  # Enough to estimate a share, and quick to sort.
FEW_LEVELS = 10  # A column with no more values than this is taken to be discrete.


def repeats_are_natural(samples: Samples) -> bool:
    """Whether rows would often repeat by chance alone, as throws of a few dice do."""
    share = repeated_share(samples)
    if not share:
        return False
    some = _some_rows(samples)
    _, first_places = np.unique(keys_of_rows(some.x, some.y), return_index=True)
    distinct = some[first_places]  # Copies would make any column seem to repeat.
    columns = [*distinct.x.T, *distinct.y.T]
    chance_of_a_twin = math.prod(_chance_of_a_match(column) for column in columns)
    twins_by_chance = len(samples) * chance_of_a_twin
    return twins_by_chance >= share / 2


def _chance_of_a_match(column: Array) -> float:
    """That two rows agree in this column. Many values and no repeat mean that it is continuous: 0."""
    _, counts = np.unique(column, return_counts=True)
    rows = len(column)
    if len(counts) <= FEW_LEVELS:
        shares = counts / rows
        return float(shares @ shares)
    matching_pairs = counts @ (counts - 1)
    return float(matching_pairs / (rows * (rows - 1)))


def repeated_share(samples: Samples) -> float:
    """Roughly the share of rows that have a copy. Two samples spare a large table the sort.

    The one by key finds many rows with few copies, and the one by place finds few rows with many.
    """
    by_key = sampled_row_keys(samples.x, samples.y)
    some = _some_rows(samples)
    by_place = keys_of_rows(some.x, some.y)
    return max(_share_with_a_twin(by_key), _share_with_a_twin(by_place))


def _share_with_a_twin(keys: Indices) -> float:
    _, counts = np.unique(keys, return_counts=True)
    return float(counts[counts > 1].sum() / max(len(keys), 1))


def _some_rows(samples: Samples) -> Samples:
    """At random places, since even steps could fall in with a pattern of the table."""
    if len(samples) <= SAMPLE_ROWS:
        return samples
    places = stream(0, "copies").integers(len(samples), size=SAMPLE_ROWS)
    return samples[np.unique(places)]


def with_copies_grouped(samples: Samples) -> Samples:
    if not repeated_share(samples):
        return samples
    _, groups = np.unique(keys_of_rows(samples.x, samples.y), return_inverse=True)
    return replace(samples, groups=groups)


def split(
    samples: Samples, holdout: float, seed: int, purpose: str, ancestors: list[TrainedOn] | None = None
) -> tuple[Samples, Samples]:
    """The rows to keep, and those held out. If it can, it holds out only rows that no ancestor has seen."""
    if not holdout:
        return samples, samples[:0]
    is_share = holdout < 1
    count = max(1, round(holdout * len(samples) if is_share else holdout))
    held = _draw(samples, min(count, len(samples)), stream(seed, purpose))
    if ancestors:
        is_fresh = ~seen_by(ancestors, keys_of_rows(samples.x, samples.y))
        if is_fresh.sum() > 1:  # Half of them are left to learn from.
            held[:] = False
            half = int(is_fresh.sum()) // 2
            held[is_fresh] = _draw(samples[is_fresh], min(count, half), stream(seed, purpose))
    if held.all():
        raise InputError(
            f"data.holdout: keeping {count} of {len(samples)} rows for the {purpose} leaves none to fit; "
            "lower it, or add rows that differ"
        )
    return samples[~held], samples[held]


def _draw(samples: Samples, count: int, rng: np.random.Generator) -> Mask:
    """`count` random rows, or whole groups until there are that many."""
    if samples.groups is None:
        held = np.zeros(len(samples), bool)
        held[rng.choice(len(samples), count, replace=False)] = True
        return held
    groups, sizes = np.unique(samples.groups, return_counts=True)
    order = rng.permutation(len(groups))
    enough = np.searchsorted(np.cumsum(sizes[order]), count) + 1
    return np.isin(samples.groups, groups[order[:enough]])
