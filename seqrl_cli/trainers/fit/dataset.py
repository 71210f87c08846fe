"""The samples to fit, from a table or a test function."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from seqrl_cli.contract import InputError, State
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.machine import require_memory
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.numerics.trained_on import identity_of_content, identity_of_recipe
from seqrl_cli.tables.columns import is_misplaced, loosely
from seqrl_cli.trainers.fit.functions import FUNCTIONS
from seqrl_cli.trainers.fit.settings import FitData, FitSettings
from seqrl_cli.trainers.fit.splits import with_copies_grouped

if TYPE_CHECKING:
    from seqrl_cli.tables.encoding import Column
    from seqrl_cli.trainers.fit.rows import Rows

BYTES_PER_INPUT = 40  # Five floats: a generated x, its y, the noise and working copies.


@dataclass(frozen=True, eq=False)
class Dataset:
    samples: Samples
    x_names: list[str]
    y_names: list[str]
    decimal: str = "."
    recipe: str | None = None
    rows: Rows | None = None
    """The table behind the samples, unless they are just its numbers. A model encodes it in its own way."""
    first_split: State | None = None
    """Which rows are for the test, if that was settled before they got this encoding. See holdout.py."""

    def grouped(self, copies_together: bool | None) -> Dataset:
        return replace(self, samples=with_copies_grouped(self.samples)) if copies_together else self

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


def dataset_of(rows: Rows, settings: FitSettings) -> Dataset:
    is_auto = settings.model.chosen_kind == "auto"
    is_all_numbers = rows.classes is None and all(column.kind == "number" for column in rows.columns)
    is_plain = is_all_numbers and not is_auto  # `auto` fills blanks, and names the lines of outliers.
    terms = [term for column in rows.columns for term in column.terms]
    samples = rows.samples(with_lines=not is_plain)
    return Dataset(samples, terms, rows.outputs, rows.table.decimal, rows=None if is_plain else rows)


def columns_of(model: State) -> list[Column]:
    from seqrl_cli.tables.encoding import Column

    if model["columns"]:
        return [Column(**column) for column in model["columns"]]
    return [Column(name) for name in model["x_names"]]


def as_in_training(dataset: Dataset, model: State, settings: FitSettings) -> Dataset:
    """With the model's own levels and classes. Other columns are refused."""
    if dataset.rows:
        rows = _with_encoding_of(model, dataset.rows)
        if (rows.columns, rows.classes) != (dataset.rows.columns, dataset.rows.classes):
            dataset = dataset_of(rows, settings)
    inputs = [column.name for column in columns_of(model)]
    outputs = model["y_names"]
    has_moved = is_misplaced(dataset.input_names, inputs) or is_misplaced(dataset.y_names, outputs)
    has_as_many = len(dataset.x_names) == len(model["x_names"]) and len(dataset.y_names) == len(outputs)
    if has_moved or not has_as_many:
        raise InputError(
            f"data: this model maps {inputs} to {outputs}; give as many columns, of the same kinds, "
            "and keep that order, with data.x and data.y if need be"
        )
    return dataset


def _with_encoding_of(model: State, rows: Rows) -> Rows:
    """Each column is read as the model's one in its place was, even if it has another name."""
    from seqrl_cli.tables.encoding import Column

    trained = columns_of(model)
    if len(rows.columns) != len(trained):
        return rows
    columns = []
    for column, theirs in zip(rows.columns, trained, strict=True):
        is_alike = column.name == theirs.name or column.kind == theirs.kind
        columns.append(replace(theirs, name=column.name) if is_alike else column)
    classes = None
    if model["classes"]:
        classes = replace(Column(**model["classes"]), name=rows.outputs[0])
    return replace(rows, columns=columns, classes=classes)


def require_no_new_levels(dataset: Dataset, model: State) -> None:
    """A trained network has no input for a new category, and no output for a new class."""
    rows = dataset.rows
    classes = rows.classes if rows else None
    if bool(classes) != bool(model["classes"]):
        kind = "classes" if model["classes"] else "numbers"
        raise InputError(f"that model predicts {kind}; give it such an output, or train afresh")
    columns = rows.columns if rows else []
    trained = [vars(column) for column in columns_of(model)]
    pairs = list(zip(columns, trained, strict=False))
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
    require_memory(BYTES_PER_INPUT * data.size * function.inputs, f"data.size of {data.size:,}", "lower it")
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
