"""From a user's table to rows to fit: reading it, and learning how to encode its columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seqrl_cli.contract import InputError, log
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.tables.columns import Kind, Request, loosely
from seqrl_cli.tables.encoding import Column, encode
from seqrl_cli.tables.numbers import SAMPLE_CELLS, TRUTHS, NotANumber
from seqrl_cli.tables.reading import read_cells, with_types
from seqrl_cli.tables.settings import as_list
from seqrl_cli.tables.table import LARGEST, Cells, Table
from seqrl_cli.trainers.fit import roles
from seqrl_cli.trainers.fit.cycles import with_cycles
from seqrl_cli.trainers.fit.settings import FitData, FitSettings
from seqrl_cli.trainers.fit.totals import without_total

MAX_INPUTS = 2000
FEWEST_BLANKS = 3  # From which `auto` learns what a missing input means.


@dataclass(frozen=True)
class Rows:
    table: Table
    columns: list[Column]
    outputs: list[str]
    classes: Column | None
    data: FitData
    seeks_cycles: bool

    def samples(self, with_lines: bool) -> Samples:
        table = self.table
        x = encode(self.columns, table)
        lines = table.lines.to_numpy() if with_lines else None
        samples = Samples(x, self._outputs(), row_weights(table, self.data), lines=lines)
        lacking = np.isnan(x).any(axis=1)
        if lacking.all():
            raise InputError(
                f"{table.name}: every row has a missing input or a new category; check its columns"
            )
        if lacking.any():
            count = f"{lacking.sum():,} of {len(lacking):,}"
            first = f"{table.unit} {table.lines[lacking.argmax()]}"
            log.warning(
                f"{table.name}: dropped {count} rows with a missing input or a new category, from {first}"
            )
            samples = samples[~lacking]
        return _without_weightless(samples, table.name)

    def learnt_from(self, lines: Any) -> Rows:
        """The same table, with the levels, classes, medians and cycles that these of its lines show."""
        seen = self.table.rows(np.isin(self.table.lines, lines))
        columns = [_relearnt(column, seen) for column in self.columns]
        _require_few_inputs(columns, seen)
        classes = roles.classes_of(seen, self.outputs, self.data) if self.classes else None
        if classes and len(classes.levels) < 2:
            raise InputError(f"data.holdout leaves only one class of {classes.name} to fit; lower it")
        learnt = replace(self, table=seen, columns=columns, classes=classes).with_cycles()
        return replace(learnt, table=self.table)

    def with_cycles(self) -> Rows:
        has_dates = any(column.kind == "date" for column in self.columns)
        if not (self.seeks_cycles and has_dates):
            return self
        return replace(self, columns=with_cycles(self.columns, self.table, self._outputs()))

    def warn_of_doubtful_categories(self) -> None:
        """A model learns each level alone, and can predict nothing for a new one."""
        table = self.table
        for column in self.columns:
            if column.kind != "category" or column.name in as_list(self.data.categories):
                continue
            if roles.holds_amounts(column, table) or roles.is_label(column, table.frame[column.name]):
                log.warning(
                    f"{table.name}: {roles.described(column)}, taken as {len(column.levels):,} unrelated "
                    "categories; write it as plain numbers, or confirm that in data.categories"
                )

    def _outputs(self) -> np.ndarray:
        """For classes, a column for each. One that training never saw is all 0, and so is always missed."""
        if self.classes is None:
            return self.table.matrix(self.outputs)
        places = self.classes.values(self.table)
        return 1.0 * (places[:, None] == np.arange(len(self.classes.levels)))


def row_weights(table: Table, data: FitData) -> np.ndarray | None:
    if data.sigma:
        sigma = table.matrix([data.sigma])[:, 0]
        is_too_small = sigma < 1e-100  # Sums of such weights could overflow.
        if is_too_small.any():
            raise InputError(f"{table.where(int(is_too_small.argmax()))}: {data.sigma} should be above 0")
        return 1 / sigma**2
    return table.matrix([data.weight])[:, 0] if data.weight else None


def read_rows(settings: FitSettings) -> Rows:
    data = settings.data
    weight = as_list(data.weight or data.sigma)
    table, x, y = _read(settings, weight)
    codes = as_list(data.categories)
    free = [name for name in table.frame if name not in x + y + weight]
    columns = {name: Column.of(table, name, name in codes) for name in x + free}
    y = y or roles.default_output([columns[name] for name in free], table)
    inputs = [columns[name] for name in x or free if name not in y]
    if not x:
        inputs = roles.without_labels(inputs, table)
    if not (inputs and y):
        raise InputError(f"{table.name} needs an input and an output column; set data.x and data.y")
    _require_few_inputs(inputs, table)

    number_inputs = [column.name for column in inputs if column.kind == "number"]
    number_outputs = [name for name in y if table.frame[name].dtype.kind == "f"]
    numbers = number_inputs + number_outputs
    data_rows = without_total(table, numbers)
    if data_rows is not table:  # The total's label is no category.
        table = data_rows
        inputs = [_relearnt(column, table) for column in inputs]

    classes = roles.classes_of(table, y, data)
    if classes and classes.is_blank(table).any():
        table = table.rows(~classes.is_blank(table))
    is_auto = settings.model.chosen_kind == "auto"
    if is_auto:
        table = table.complete(y + weight)
        inputs = [_bearing_blanks(column, table) for column in inputs]
    else:
        table = table.complete([column.name for column in inputs] + y + weight)
    for name in numbers + weight:
        table.require_range(name, 0 if name in weight else -LARGEST)
    return Rows(table, inputs, y, classes, data, seeks_cycles=is_auto).with_cycles()


def _read(settings: FitSettings, weight: list[str]) -> tuple[Table, list[str], list[str]]:
    """The table, and those of its inputs and outputs that the settings or the formula name."""
    data = settings.data
    x, y = as_list(data.x), as_list(data.y)
    named = x + y
    repeated = {name for name in named if named.count(name) > 1}
    if repeated:
        raise InputError(f"data.x and data.y name {min(repeated)} twice; name each column once")
    is_settled = bool(x and y)
    others: Kind = "drop" if is_settled else "any"
    request = Request.of(numbers=weight, texts=(), either=named + as_list(data.categories), others=others)
    try:
        cells = read_cells(data.path, request, data)
        if cells.short_row:
            raise cells.short_row
        if settings.model.formula and not is_settled:
            x, y = _named_by_formula(settings.model.formula, cells, y, weight)
            cells.columns = {name: cells.columns[name] for name in x + y + weight}
        free = [name for name in cells.columns if name not in x + weight]
        for name in y or free[-1:]:
            request.kinds[name] = _output_kind(cells, name, data, is_named=bool(y))
        return with_types(cells, request, data), x, y
    except NotANumber as error:
        advice = "" if is_settled else "; to leave the column out, set data.x and data.y"
        raise InputError(f"{error}{advice}") from None


def _output_kind(cells: Cells, name: str, data: FitData, is_named: bool) -> Kind:
    """As inputs, yes and no are 1 and 0. As an output, they are classes."""
    if data.classes is False:
        return "number" if is_named else "any"
    first_cells = cells.columns[name][:SAMPLE_CELLS].drop_null().to_pylist()
    words = {str(cell).strip().lower() for cell in first_cells}
    has_yes_or_no = not words.isdisjoint([*TRUTHS["0"], *TRUTHS["1"]])
    return "text" if data.classes or has_yes_or_no else "any"


def _named_by_formula(
    text: str, cells: Cells, y: list[str], weight: list[str]
) -> tuple[list[str], list[str]]:
    from seqrl_cli.least_squares.formulas.parsing import output_of, parse

    names = parse(text).names()
    titles = [title for title in cells.columns if title not in y + weight]
    spelt = {loosely(title): title for title in titles}
    x = [name for name in names if name in titles]
    if not x:  # Only then, since `T` may well be a parameter beside a column `t`.
        x = [name for name in names if loosely(name) in spelt]
        cells.columns |= {name: cells.columns[spelt[loosely(name)]] for name in x}
    used = set(map(loosely, x))
    output = spelt.get(loosely(output_of(text)))
    unused = [title for title in titles if loosely(title) not in used]
    y = y or as_list(output) or unused[-1:]
    if not x or not y or set(x) & set(y):
        raise InputError(
            f"model.formula must use some of the columns of {cells.name} ({', '.join(titles[:12])}) "
            "and leave one as the output; rename any parameter that is called like a column"
        )
    return x, y


def _relearnt(column: Column, seen: Table) -> Column:
    """Its kind, and the day that a date counts from, are only how the file is read. They stay."""
    if column.kind == "category":
        fresh = Column.of(seen, column.name, is_category=True)
    else:
        fresh = replace(column, usual=None, cycles={})
    return fresh if column.usual is None else _bearing_blanks(fresh, seen)


def _bearing_blanks(column: Column, table: Table) -> Column:
    """With a stand-in for its blanks: the median, or a category's commonest level."""
    is_blank = column.is_blank(table)
    if is_blank.sum() < FEWEST_BLANKS or is_blank.all():
        return column
    usual = 0.0 if column.kind == "category" else float(np.nanmedian(column.values(table)))
    return replace(column, usual=usual)


def _require_few_inputs(columns: list[Column], table: Table) -> None:
    count = sum(len(column.terms) for column in columns)
    if count > MAX_INPUTS:
        raise InputError(
            f"{table.name} has {count:,} inputs, counting each category's levels, and the limit is "
            f"{MAX_INPUTS:,}; name fewer in data.x"
        )
    if not count:
        raise InputError(f"{table.name}: {columns[0].name} has one value only; set data.x to others")


def _without_weightless(samples: Samples, name: str) -> Samples:
    if samples.weights is None or samples.weights.all():
        return samples
    if not samples.weights.any():
        raise InputError(f"{name}: every row has weight 0; check data.weight")
    log.warning("%s: left out %d rows of weight 0", name, (samples.weights == 0).sum())
    return samples[samples.weights > 0]
