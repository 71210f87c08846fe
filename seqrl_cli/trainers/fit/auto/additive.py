"""A sum of smooth curves, one for each input: f(x) = Σ gᵢ(xᵢ).

Each curve is a line plus cosines of the input's rank, with the k-th shrunk by 1 / k², which makes it
a smoothing spline. Every part has its own prior size, so an input with no effect drops out.
"""

from dataclasses import dataclass

import numpy as np

from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.trainers.fit.auto.inputs import Evened, are_switches

MOST_TERMS = 400
MOST_COSINES = 30
KNOTS = 12  # The rank is interpolated between so many quantiles. More would make it jagged.
UPDATES = 12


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
    def of(cls, samples: Samples, rng: np.random.Generator) -> "Additive":
        x = samples.x
        evened = Evened.of(x)
        curved = np.flatnonzero(~are_switches(x))[: MOST_TERMS // 4]
        u = evened(x)[:, curved]
        even = np.linspace(u.min(axis=0), u.max(axis=0), KNOTS)
        knots = (np.quantile(u, np.linspace(0, 1, KNOTS), axis=0) + even).T / 2
        affordable = min(MOST_TERMS, len(x)) // max(len(curved), 1) - 2
        cosines = int(np.clip(affordable, 1, min(MOST_COSINES, 4 + len(x) // 20)))
        deviation = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1.0)
        parts = vars(evened), x.mean(axis=0), deviation, curved, knots, cosines

        lines = np.arange(x.shape[1] + len(curved))
        groups = np.append(lines, len(lines) + np.arange(len(curved)).repeat(cosines))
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
    root_weights = np.sqrt(weights / weights.mean())[:, None]
    a = (features - weights @ features / weights.sum()) * root_weights  # (rows, terms)
    y = (samples.y - weights @ samples.y / weights.sum()) * root_weights
    y = y / (y.std(axis=0) + 1e-300)  # (rows, outputs)
    gram = a.T @ a
    moments = a.T @ y
    variances = np.full(groups.max() + 1, 1 / (groups.max() + 1))
    noise = 0.3
    for _ in range(UPDATES):
        sizes = np.sqrt(variances[groups])
        inverse = np.linalg.inv(gram * np.outer(sizes, sizes) / noise + np.eye(len(gram)))
        theta = sizes[:, None] * (inverse @ (sizes[:, None] * moments)) / noise  # (terms, outputs)
        determined = np.bincount(groups, 1 - inverse.diagonal())
        squares = np.bincount(groups, (theta**2).mean(axis=1))
        # Each group leans a little towards the others, or noise would switch some on.
        typical = squares.sum() / (determined.sum() + 1e-12)
        lean = min(len(variances) / len(y), 0.5) ** 2
        variances = np.clip((squares + lean * typical) / (determined + lean + 1e-12), 1e-14, 1e4)
        misfit = ((y - a @ theta) ** 2).mean(axis=1).sum()
        noise = max(misfit / max(len(y) - 1 - determined.sum(), 1), 1e-8)
    return np.sqrt(variances[groups])
