"""The samples to fit, from a table or a test function, and their split."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np

from seqrl_cli.approximators.linear import Samples
from seqrl_cli.contract import InputError, log
from seqrl_cli.data.settings import as_list
from seqrl_cli.numerics.machine import require_memory
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.trainers.fit.functions import FUNCTIONS
from seqrl_cli.trainers.fit.settings import FitData


@dataclass(frozen=True, eq=False)
class Dataset:
    samples: Samples
    x_names: list[str]
    y_names: list[str]
    decimal: str = "."

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.samples.x.data)
        digest.update(self.samples.y.data)
        return digest.hexdigest()

    @cached_property
    def weights_fingerprint(self) -> str:
        weights = self.samples.weights
        return "" if weights is None else hashlib.sha256(weights.data).hexdigest()


def row_hashes(samples: Samples) -> np.ndarray:
    """A number for each row, by which to know it again in another table."""
    hashes = np.zeros(len(samples), np.int64)
    for column in (*samples.x.T, *samples.y.T):
        hashes = (hashes ^ column.view(np.int64)) * 0x2545F4914F6CDD1D
        hashes ^= hashes >> 32  # Round numbers differ only in their high bits.
    return hashes


_in_use: WeakValueDictionary[object, Dataset] = WeakValueDictionary()


def load_dataset(data: FitData) -> Dataset:
    """The trainer and its model share one copy, so that a large table is read once."""
    if data.path is None:
        return _generated(data)
    stat = data.path.stat() if data.path.is_file() else None
    place = stat and (stat.st_ino, stat.st_size, stat.st_ctime_ns)
    general = place, data.model_dump_json(exclude={"x", "y", "holdout"})
    dataset = _in_use.get((general, str(data.x), str(data.y))) or _read(data)
    _in_use[general, str(dataset.x_names), str(dataset.y_names)] = dataset
    return dataset


def split(samples: Samples, holdout: float, seed: int, purpose: str) -> tuple[Samples, Samples]:
    """The rows to keep, and those held out."""
    if not holdout:
        return samples, samples[:0]
    count = max(1, round(holdout * len(samples) if holdout < 1 else holdout))
    if count >= len(samples):
        raise InputError(
            f"data.holdout: keeping {count} of {len(samples)} rows for the {purpose} leaves none to fit; "
            "lower it, or add rows"
        )
    held = np.zeros(len(samples), bool)
    held[stream(seed, purpose).choice(len(samples), count, replace=False)] = True
    return samples[~held], samples[held]


def _generated(data: FitData) -> Dataset:
    function, rng = FUNCTIONS[str(data.function)], stream(data.seed, "samples")
    require_memory(40 * data.size * function.inputs, f"data.size of {data.size:,}", "lower it")
    low, high = data.domain or function.domain
    x = rng.uniform(low, high, (data.size, function.inputs))
    y = function(x)
    y += rng.normal(0, data.noise, y.shape)
    return Dataset(Samples(x, y), _numbered("x", x.shape[1]), _numbered("y", y.shape[1]))


def _numbered(letter: str, count: int) -> list[str]:
    return [letter] if count == 1 else [f"{letter}{i + 1}" for i in range(count)]


def _read(data: FitData) -> Dataset:
    from seqrl_cli.data.numbers import NotANumber
    from seqrl_cli.data.tables import LARGEST, read_table

    x, y, weight = as_list(data.x), as_list(data.y), as_list(data.weight)
    if repeated := {name for name in x + y if (x + y).count(name) > 1}:
        raise InputError(f"data.x and data.y name {min(repeated)} twice; name each column once")
    try:
        table = read_table(data.path, x + y + weight, settings=data, others="drop" if x and y else "numbers")
    except NotANumber as error:
        advice = "" if x and y else "; to leave the column out, set data.x and data.y"
        raise InputError(f"{error}{advice}") from None
    others = [name for name in table.frame if name not in x + y + weight]
    y = y or others[-1:]
    x = x or [name for name in others if name not in y]
    if not (x and y):
        raise InputError(f"{table.name} needs an input and an output column; set data.x and data.y")
    table = table.complete(x + y + weight)
    for name in x + y + weight:
        table.require_range(name, 0 if name in weight else -LARGEST)
    samples = Samples(table.matrix(x), table.matrix(y), table.matrix(weight)[:, 0] if weight else None)
    return Dataset(_without_weightless(samples, table.name), x, y, table.decimal)


def _without_weightless(samples: Samples, name: str) -> Samples:
    if samples.weights is None or samples.weights.all():
        return samples
    if not samples.weights.any():
        raise InputError(f"{name}: every row has weight 0; check data.weight")
    log.warning("%s: left out %d rows of weight 0", name, (samples.weights == 0).sum())
    return samples[samples.weights > 0]
