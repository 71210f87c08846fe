"""The samples to fit, from a table or a test function."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from seqrl_cli.contract import InputError, State
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.machine import require_memory
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.numerics.trained_on import identity_of_content, identity_of_recipe
from seqrl_cli.trainers.fit.functions import FUNCTIONS
from seqrl_cli.trainers.fit.settings import FitData, FitSettings

if TYPE_CHECKING:
    from seqrl_cli.tables.encoding import Column
    from seqrl_cli.trainers.fit.rows import Rows


@dataclass(frozen=True, eq=False)
class Dataset:
    samples: Samples
    x_names: list[str]
    y_names: list[str]
    decimal: str = "."
    recipe: str | None = None
    rows: "Rows | None" = None
    """The table behind the samples, unless they are just its numbers. A model encodes it in its own way."""

    @property
    def input_names(self) -> list[str]:
        """The user's columns. `x_names` are what they became."""
        return [column.name for column in self.rows.columns] if self.rows else self.x_names

    @cached_property
    def identity(self) -> str:
        return self.recipe or identity_of_content(self.samples.x, self.samples.y)

    @cached_property
    def weights_fingerprint(self) -> str:
        weights = self.samples.weights
        return "" if weights is None else identity_of_content(weights)


def load_dataset(settings: FitSettings) -> Dataset:
    if not settings.data.path:
        return _generated(settings.data)
    from seqrl_cli.trainers.fit.rows import read_rows

    return dataset_of(read_rows(settings), settings)


def dataset_of(rows: "Rows", settings: FitSettings) -> Dataset:
    is_auto = settings.model.chosen_kind == "auto"
    is_plain = not (is_auto or rows.classes) and all(column.kind == "number" for column in rows.columns)
    terms = [term for column in rows.columns for term in column.terms]
    samples = rows.samples(with_lines=is_auto)
    return Dataset(samples, terms, rows.outputs, rows.table.decimal, rows=None if is_plain else rows)


def columns_of(model: State) -> list["Column"]:
    from seqrl_cli.tables.encoding import Column

    if model["columns"]:
        return [Column(**column) for column in model["columns"]]
    return [Column(name) for name in model["x_names"]]


def as_in_training(dataset: Dataset, model: State, settings: FitSettings) -> Dataset:
    """With the model's own levels and classes. Other columns are refused."""
    if dataset.rows:
        from seqrl_cli.tables.encoding import Column

        columns = columns_of(model)
        classes = Column(**model["classes"]) if model["classes"] else None
        has_same_inputs = dataset.input_names == [column.name for column in columns]
        if has_same_inputs and (dataset.rows.columns, dataset.rows.classes) != (columns, classes):
            dataset = dataset_of(replace(dataset.rows, columns=columns, classes=classes), settings)
    inputs = [column.name for column in columns_of(model)]
    outputs = model["y_names"]
    is_misplaced = _is_misplaced(dataset.input_names, inputs) or _is_misplaced(dataset.y_names, outputs)
    if is_misplaced or (len(dataset.x_names), len(dataset.y_names)) != (len(model["x_names"]), len(outputs)):
        raise InputError(
            f"data: this model maps {inputs} to {outputs}; give as many columns, of the same kinds, "
            "and keep that order, with data.x and data.y if need be"
        )
    return dataset


def _is_misplaced(names: list[str], own: list[str]) -> bool:
    """Another name is fine, but not one out of its place."""
    return any(name != expected and name in own for name, expected in zip(names, own, strict=False))


def require_no_new_levels(dataset: Dataset, model: State) -> None:
    """A trained network has no input for a new category, and no output for a new class."""
    from seqrl_cli.tables.columns import loosely

    rows = dataset.rows
    classes = rows.classes if rows else None
    if bool(classes) != bool(model["classes"]):
        kind = "classes" if model["classes"] else "numbers"
        raise InputError(f"that model predicts {kind}; give it such an output, or train afresh")
    pairs = list(zip(rows.columns if rows else [], map(vars, columns_of(model)), strict=False))
    if classes:
        pairs.append((classes, model["classes"]))
    for column, theirs in pairs:
        known = set(map(loosely, theirs["levels"]))
        new = [level for level in column.levels if loosely(level) not in known]
        if new and column.name == theirs["name"]:
            raise InputError(
                f"that model has never seen {new[0]!r} in {column.name}; remove such rows, or train afresh"
            )


def recipe_of(data: FitData) -> str:
    recipe = data.model_dump(include={"function", "size", "noise", "seed"})
    domain = data.domain or FUNCTIONS[str(data.function)].domain
    return identity_of_recipe(recipe | {"domain": [float(end) for end in domain]})


def _generated(data: FitData) -> Dataset:
    function = FUNCTIONS[str(data.function)]
    rng = stream(data.seed, "samples")
    require_memory(40 * data.size * function.inputs, f"data.size of {data.size:,}", "lower it")
    low, high = data.domain or function.domain
    x = rng.uniform(low, high, (data.size, function.inputs))
    y = function(x)
    y += rng.normal(0, data.noise, y.shape)
    x_names = _numbered("x", x.shape[1])
    y_names = _numbered("y", y.shape[1])
    return Dataset(Samples(x, y), x_names, y_names, recipe=recipe_of(data))


def _numbered(letter: str, count: int) -> list[str]:
    if count == 1:
        return [letter]
    return [f"{letter}{i + 1}" for i in range(count)]
