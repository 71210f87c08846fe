"""Where the series come from: a table, or a formula."""

import math

import numpy as np

from seqrl_cli.numerics.arrays import Array
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.series.collection import Collection
from seqrl_cli.series.reading import read_series
from seqrl_cli.trainers.forecast.settings import ForecastData


def load_series(data: ForecastData) -> Collection:
    if data.path is not None:
        return read_series(data.path, data)
    spacing = 0.02 if data.generator == "lorenz" else 1.0
    t = np.linspace(0, data.duration or spacing * (data.size - 1), data.size)
    if data.generator == "lorenz":
        values = lorenz(t)
    elif data.generator == "mackey-glass":
        values = mackey_glass(t)
    else:
        values = sines(t, data.frequency or (0.1 if data.generator == "sine" else [0.05, 0.0131, 0.17]))
    values += stream(data.seed, "noise").normal(0, data.noise, values.shape)
    return Collection([[]], np.array([0, len(t)]), values, targets=list("xyz"[: values.shape[1]]))


def sines(t: Array, frequencies: float | list[float]) -> Array:
    return np.sin(2 * np.pi * np.outer(t, frequencies)).sum(axis=1, keepdims=True)


def mackey_glass(t: Array, delay: int = 17, settle: int = 200) -> Array:
    """dx/dt = 0.2 x(t - 17) / (1 + x(t - 17)¹⁰) - 0.1 x, by Euler steps of a tenth."""
    x = [1.2] * (10 * delay + 1)
    for _ in range(math.ceil(10 * (settle + t[-1]))):
        past = x[-10 * delay - 1]
        x.append(x[-1] + 0.1 * (0.2 * past / (1 + past**10) - 0.1 * x[-1]))
    return np.interp(t, np.arange(len(x)) / 10 - delay - settle, x)[:, None]


def lorenz(t: Array, settle: float = 10.0) -> Array:
    from scipy.integrate import odeint

    def slope(point: Array, time: float) -> list[float]:
        x, y, z = point
        return [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]

    return odeint(slope, [1.0, 1.0, 1.0], np.append(-settle, t), mxstep=10**8)[1:]
