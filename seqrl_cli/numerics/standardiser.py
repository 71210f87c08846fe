"""A running mean and variance, to give a network inputs of about unit size."""

import numpy as np

from seqrl_cli.numerics.arrays import Array, Floats
from seqrl_cli.numerics.compiled import kernel

COUNT, MEAN, SQUARES, SCALE = range(4)
LIMIT = 10.0  # A feature that has hardly varied yet must not swamp the others when it does.


def new_moments(features: int) -> Array:
    """Statistics that leave an input as it is, until they have seen some."""
    moments = np.zeros((4, features))
    moments[SCALE] = 1.0
    return moments


@kernel
def observe(moments: Array, x: Floats) -> None:
    """Welford's update, which does not lose the variance of values far from zero."""
    for j in range(len(x)):
        moments[COUNT, j] += 1
        offset = x[j] - moments[MEAN, j]
        moments[MEAN, j] += offset / moments[COUNT, j]
        moments[SQUARES, j] += offset * (x[j] - moments[MEAN, j])
        if moments[SQUARES, j] > 0:
            moments[SCALE, j] = np.sqrt(moments[COUNT, j] / moments[SQUARES, j])


@kernel
def standardise(moments: Array, rows: Floats) -> Floats:
    out = np.empty_like(rows)
    for i in range(len(rows)):
        for j in range(rows.shape[1]):
            z = (rows[i, j] - moments[MEAN, j]) * moments[SCALE, j]
            limited = moments[COUNT, j] > 0 and abs(z) > LIMIT
            out[i, j] = np.sign(z) * LIMIT if limited else z
    return out
