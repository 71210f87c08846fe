"""A sum of smooth curves, one for each input: f(x) = Σ gᵢ(xᵢ).

Each curve is a line plus cosines of the input's rank, with the k-th shrunk by 1 / k², which makes it
a smoothing spline. Every part has its own prior size, so an input with no effect drops out.
"""

from dataclasses import dataclass

import numpy as np

from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.trainers.fit.auto.inputs import Evened, are_switches, relative_weights

MOST_TERMS = 400
MOST_CURVES = MOST_TERMS // 4  # Each has two lines and some cosines.
MOST_COSINES = 30  # In one curve.
FIRST_COSINES = 4  # A small table may have so many,
ROWS_PER_COSINE = 20  # and one more for every so many rows.
KNOTS = 12  # The rank is interpolated between so many quantiles. More would make it jagged.
UPDATES = 12  # Of the prior sizes.
FIRST_NOISE = 0.3  # The share of the variance that those updates start by taking for noise.


@dataclass(frozen=True)
class Additive:
    evened: dict[str, Array]
    mean: Array
    deviation: Array
    curved: Indices
    """The inputs that get a curve, and not only a line."""
    knots: Array
    """(curved, KNOTS), on the evened scale."""
    cosines: int
    sizes: Array
    """Each term's prior deviation."""

    @classmethod
    def of(cls, samples: Samples, rng: np.random.Generator) -> Additive:
        x = samples.x
        evened = Evened.of(x)
        curved = np.flatnonzero(~are_switches(x))[:MOST_CURVES]
        u = evened(x)[:, curved]  # (rows, curved)
        even = np.linspace(u.min(axis=0), u.max(axis=0), KNOTS)  # (KNOTS, curved)
        quantiles = np.quantile(u, np.linspace(0, 1, KNOTS), axis=0)
        knots = (quantiles + even).T / 2  # Quantiles alone may coincide.
        terms_each = min(MOST_TERMS, len(x)) // max(len(curved), 1)
        affordable = terms_each - 2  # Two are lines: in the input, and in its evened form.
        most_cosines = min(MOST_COSINES, FIRST_COSINES + len(x) // ROWS_PER_COSINE)
        cosines = int(np.clip(affordable, 1, most_cosines))
        deviation = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1.0)
        parts = vars(evened), x.mean(axis=0), deviation, curved, knots, cosines

        # Each line has a prior size of its own, and the cosines of one curve share one.
        lines = np.arange(x.shape[1] + len(curved))
        curves = len(lines) + np.arange(len(curved))
        groups = np.append(lines, curves.repeat(cosines))  # (terms,)
        features = cls(*parts, np.ones(len(groups)))(x)
        return cls(*parts, prior_sizes(features, samples, groups))

    def __call__(self, x: Array) -> Array:
        u = Evened(**self.evened)(x)[:, self.curved]  # (rows, curved)
        blocks = [(x - self.mean) / self.deviation, u]
        k = np.arange(1, self.cosines + 1)
        for column, knots in zip(u.T, self.knots, strict=True):
            rank = np.interp(column, knots, np.linspace(0, 1, KNOTS))  # (rows,)
            blocks.append(np.cos(np.pi * rank[:, None] * k) / k**2)  # (rows, cosines)
        return np.hstack(blocks) * self.sizes


def prior_sizes(features: Array, samples: Samples, groups: Indices) -> Array:
    """MacKay's updates: a group's variance is its squared weights, over how many the data determine."""
    weights = samples.weights_or_ones()
    root_weights = np.sqrt(relative_weights(samples))[:, None]
    a = (features - weights @ features / weights.sum()) * root_weights  # (rows, terms)
    y = (samples.y - weights @ samples.y / weights.sum()) * root_weights
    y = y / (y.std(axis=0) + 1e-300)  # (rows, outputs)
    gram = a.T @ a  # (terms, terms)
    moments = a.T @ y  # (terms, outputs)
    group_count = groups.max() + 1
    variances = np.full(group_count, 1 / group_count)
    noise = FIRST_NOISE
    for _ in range(UPDATES):
        sizes = np.sqrt(variances[groups])
        inverse = np.linalg.inv(gram * np.outer(sizes, sizes) / noise + np.eye(len(gram)))
        theta = sizes[:, None] * (inverse @ (sizes[:, None] * moments)) / noise  # (terms, outputs)
        determined = np.bincount(groups, 1 - inverse.diagonal())  # (groups,)
        squares = np.bincount(groups, (theta**2).mean(axis=1))
        # Each group leans a little towards the others, or noise would switch some on.
        typical = squares.sum() / (determined.sum() + 1e-12)
        lean = min(len(variances) / len(y), 0.5) ** 2
        variances = np.clip((squares + lean * typical) / (determined + lean + 1e-12), 1e-14, 1e4)
        misfit = ((y - a @ theta) ** 2).mean(axis=1).sum()
        spare_rows = max(len(y) - 1 - determined.sum(), 1)
        noise = max(misfit / spare_rows, 1e-8)
    return np.sqrt(variances[groups])
