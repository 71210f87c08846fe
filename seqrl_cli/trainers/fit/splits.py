"""Holding rows out. A row's copies go with it, or the model would be tested on what it has seen."""

from dataclasses import replace

import numpy as np

from seqrl_cli.contract import InputError
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Mask
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.numerics.trained_on import keys_of_rows, sampled_row_keys

COLUMN_SAMPLE = 100_000


def repeats_are_natural(samples: Samples) -> bool:
    """Whether rows would often repeat by chance alone, as throws of a few dice do."""
    _, counts = np.unique(sampled_row_keys(samples.x, samples.y), return_counts=True)
    repeated_share = counts[counts > 1].sum() / max(counts.sum(), 1)
    if not repeated_share:
        return False
    some = samples[:: -(-len(samples) // COLUMN_SAMPLE)]
    chance_of_a_match = 1.0
    for column in (*some.x.T, *some.y.T):
        shares = np.unique(column, return_counts=True)[1] / len(some)
        chance_of_a_match *= float(shares @ shares)
    twins_by_chance = len(samples) * chance_of_a_match
    return bool(twins_by_chance >= repeated_share / 2)


def with_copies_grouped(samples: Samples) -> Samples:
    """A sample of the keys tells whether there are copies, which spares a large table the sort."""
    keys = sampled_row_keys(samples.x, samples.y)
    if len(np.unique(keys)) == len(keys):
        return samples
    _, groups = np.unique(keys_of_rows(samples.x, samples.y), return_inverse=True)
    return replace(samples, groups=groups)


def split(samples: Samples, holdout: float, seed: int, purpose: str) -> tuple[Samples, Samples]:
    """The rows to keep, and those held out."""
    if not holdout:
        return samples, samples[:0]
    count = max(1, round(holdout * len(samples) if holdout < 1 else holdout))
    held = _draw(samples, min(count, len(samples)), stream(seed, purpose))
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
