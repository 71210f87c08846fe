"""Getting rows ready for a model.

Above all, a skewed input is evened out, so that a few large values do not crowd the others into a corner.
"""

from dataclasses import dataclass

import numpy as np

from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.numerics.seeds import stream

EVEN_ENOUGH = 0.93  # An input's correlation with its own ranks. A normal one has 0.98.
BENDING_ROWS = 2000  # Enough to show an input's shape.
STRAIGHT = 1e4  # Times an input's range: a width so great that asinh is a line.
WIDTH_QUANTILES = (0.03, 0.15, 0.5)  # Of the distances from a centre. These are the widths that are tried.


@dataclass(frozen=True)
class Evened:
    """u = asinh((x - centre) / width), standardised. It is linear near the centre, and a log far off."""

    centre: Array
    width: Array
    mean: Array
    deviation: Array

    @classmethod
    def of(cls, x: Array) -> Evened:
        bends = [_bend(column) for column in typical_rows(x, BENDING_ROWS).T]
        centre, width = np.transpose(bends)  # (inputs,)
        u = np.arcsinh((x - centre) / width)  # (rows, inputs)
        # A switch keeps a step of one size, however rarely it is on.
        deviation = np.where(are_switches(x), np.ptp(u, axis=0) / 2, u.std(axis=0))
        return cls(centre, width, u.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, deviation, 1.0))

    def __call__(self, x: Array) -> Array:
        return (np.arcsinh((x - self.centre) / self.width) - self.mean) / self.deviation


def typical_rows(values: Array, most: int) -> Array:
    """A random sample, since the first rows of a sorted table are not like the others."""
    if len(values) <= most:
        return values
    return values[stream(0, "typical rows").choice(len(values), most, replace=False)]


def relative_weights(samples: Samples) -> Array:
    """(rows,), with a mean of 1."""
    weights = samples.weights_or_ones()
    return weights / weights.mean()


def are_switches(x: Array) -> Array:
    """Inputs with two values at most."""
    return ((x == x.min(axis=0)) | (x == x.max(axis=0))).all(axis=0)


def _bend(column: Array) -> tuple[float, float]:
    """The centre and width that make it most like its ranks. A great width leaves it straight."""
    levels, places, counts = np.unique(column, return_inverse=True, return_counts=True)
    span = levels[-1] - levels[0]
    straight = (float(levels[0]), STRAIGHT * span or 1.0)
    if len(levels) < 3:
        return straight
    ranks = (np.cumsum(counts) - counts / 2)[places]
    ranks = ranks - ranks.mean()

    def evenness(bend: tuple[float, float]) -> float:
        """The bent input's correlation with the ranks."""
        centre, width = bend
        bent = np.arcsinh((column - centre) / width)
        bent -= bent.mean()
        return bent @ ranks / np.sqrt((bent @ bent) * (ranks @ ranks))

    if evenness(straight) > EVEN_ENOUGH:
        return straight
    bends: list[tuple[float, float]] = []
    for centre in levels[0], np.median(column), levels[-1]:
        distances = abs(column - centre)
        widths = np.quantile(distances[distances > 0], WIDTH_QUANTILES)
        bends.extend((float(centre), float(width)) for width in widths)
    return max([straight, *bends], key=evenness)
