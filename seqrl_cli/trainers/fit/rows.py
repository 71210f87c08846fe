"""From a user's table to rows to fit: which columns are inputs, and of what kind."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from seqrl_cli.contract import InputError, log
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.tables.encoding import Column, encode
from seqrl_cli.tables.numbers import NotANumber
from seqrl_cli.tables.reading import read_table
from seqrl_cli.tables.settings import as_list
from seqrl_cli.tables.table import LARGEST, Table
from seqrl_cli.trainers.fit.settings import FitData

MAX_INPUTS = 2000
ID_NAME = re.compile(r"(?i:(.*[ _.-])?(id|index|row|no|nr))|.*[a-z](Id|ID)")


@dataclass(frozen=True)
class Rows:
    table: Table
    columns: list[Column]
    outputs: list[str]
    weight: str | None

    def samples(self) -> Samples:
        x = encode(self.columns, self.table)
        weights = self.table.matrix([self.weight])[:, 0] if self.weight else None
        samples = Samples(x, self.table.matrix(self.outputs), weights)
        lacking = np.isnan(x).any(axis=1)
        if lacking.any():
            log.warning("%s: left out %d rows with a missing or new category", self.table.name, lacking.sum())
            samples = samples[~lacking]
        return _without_weightless(samples, self.table.name)


def read_rows(data: FitData) -> Rows:
    x, y, weight = as_list(data.x), as_list(data.y), as_list(data.weight)
    if repeated := {name for name in x + y if (x + y).count(name) > 1}:
        raise InputError(f"data.x and data.y name {min(repeated)} twice; name each column once")
    try:
        table = read_table(data.path, y + weight, (), data, either=x, others="drop" if x and y else "any")
    except NotANumber as error:
        advice = "" if x and y else "; to leave the column out, set data.x and data.y"
        raise InputError(f"{error}{advice}") from None
    others = [name for name in table.frame if name not in x + y + weight]
    y = y or [name for name in others if table.frame[name].dtype.kind == "f"][-1:]
    columns = [Column.of(table, name) for name in x or others if name not in y]
    if not x:
        columns = _without_labels(columns, table)
    if not (columns and y):
        raise InputError(f"{table.name} needs an input and an output column; set data.x and data.y")
    _require_few_inputs(columns, table)
    table = table.complete([column.name for column in columns] + y + weight)
    for name in [column.name for column in columns if column.kind == "number"] + y + weight:
        table.require_range(name, 0 if name in weight else -LARGEST)
    return Rows(table, columns, y, data.weight)


def _without_labels(columns: list[Column], table: Table) -> list[Column]:
    """Ids and free text tell rows apart, and say nothing about new ones."""
    labels = [column.name for column in columns if _is_label(column, table.frame[column.name])]
    if len(labels) == len(columns):
        return columns
    if labels:
        log.info(f"{table.name}: left out ids and free text ({', '.join(labels)}); data.x names the inputs")
    return [column for column in columns if column.name not in labels]


def _is_label(column: Column, cells: pd.Series) -> bool:
    if column.kind == "category":
        return 2 * len(column.levels) > max(cells.count(), 4)
    is_named_so = column.kind == "number" and ID_NAME.fullmatch(column.name)
    return bool(is_named_so and cells.is_unique and (cells % 1 == 0).all())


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
