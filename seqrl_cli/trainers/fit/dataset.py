"""The samples to fit, from a table or a test function."""

from dataclasses import dataclass
from functools import cached_property

from seqrl_cli.contract import InputError, log
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.machine import require_memory
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.numerics.trained_on import identity_of_content, identity_of_recipe
from seqrl_cli.tables.settings import as_list
from seqrl_cli.trainers.fit.functions import FUNCTIONS
from seqrl_cli.trainers.fit.settings import FitData, FitSettings


@dataclass(frozen=True, eq=False)
class Dataset:
    samples: Samples
    x_names: list[str]
    y_names: list[str]
    decimal: str = "."
    recipe: str | None = None

    @cached_property
    def identity(self) -> str:
        return self.recipe or identity_of_content(self.samples.x, self.samples.y)

    @cached_property
    def weights_fingerprint(self) -> str:
        weights = self.samples.weights
        return "" if weights is None else identity_of_content(weights)


def load_dataset(settings: FitSettings) -> Dataset:
    return _read(settings.data) if settings.data.path else _generated(settings.data)


def recipe_of(data: FitData) -> str:
    recipe = data.model_dump(include={"function", "size", "noise", "seed"})
    domain = data.domain or FUNCTIONS[str(data.function)].domain
    return identity_of_recipe(recipe | {"domain": [float(end) for end in domain]})


def _generated(data: FitData) -> Dataset:
    function, rng = FUNCTIONS[str(data.function)], stream(data.seed, "samples")
    require_memory(40 * data.size * function.inputs, f"data.size of {data.size:,}", "lower it")
    low, high = data.domain or function.domain
    x = rng.uniform(low, high, (data.size, function.inputs))
    y = function(x)
    y += rng.normal(0, data.noise, y.shape)
    x_names, y_names = _numbered("x", x.shape[1]), _numbered("y", y.shape[1])
    return Dataset(Samples(x, y), x_names, y_names, recipe=recipe_of(data))


def _numbered(letter: str, count: int) -> list[str]:
    return [letter] if count == 1 else [f"{letter}{i + 1}" for i in range(count)]


def _read(data: FitData) -> Dataset:
    from seqrl_cli.tables.numbers import NotANumber
    from seqrl_cli.tables.reading import read_table
    from seqrl_cli.tables.table import LARGEST

    x, y, weight = as_list(data.x), as_list(data.y), as_list(data.weight)
    if repeated := {name for name in x + y if (x + y).count(name) > 1}:
        raise InputError(f"data.x and data.y name {min(repeated)} twice; name each column once")
    try:
        table = read_table(data.path, x + y + weight, settings=data, others="drop" if x and y else "number")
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
