"""What each column of a table is for: the output, its classes, an input, or a label that says nothing."""

import re
from dataclasses import replace

import pandas as pd

from seqrl_cli.contract import InputError, log
from seqrl_cli.tables.encoding import Column
from seqrl_cli.tables.table import Table
from seqrl_cli.trainers.fit.settings import FitData

MAX_CLASSES = 100
MOST_NUMBERED_CLASSES = 10  # More numbers than this, among text, are measurements.
ID_NAME = re.compile(r"(?i:(.*[ _.-])?(id|index|row|no|nr))|.*[a-z](Id|ID)")
AMOUNT = re.compile(r"\W*\d|\S{1,3} \d+[.,]\d")  # How 61.4 kg, 4:35, 73/100, <0.5 and CHF 9.50 begin.
NEARLY_ALL = 0.9  # Of a column's levels. Random codes often begin with a digit, but not this often.


def default_output(columns: list[Column], table: Table) -> list[str]:
    """The last column that is no date, id or free text. Amounts are meant as the output, even as text."""
    for column in reversed(columns):
        is_only_a_label = is_label(column, table.frame[column.name])
        if column.kind == "date" or (is_only_a_label and not holds_amounts(column, table)):
            continue
        if column is columns[-1]:
            log.info(f"{table.name}: predicting {column.name}; data.y names another output")
        else:
            log.warning(
                f"{table.name}: predicting {column.name}, since the last column, {columns[-1].name}, "
                "holds dates, ids or free text; name the output in data.y"
            )
        return [column.name]
    return []


def classes_of(table: Table, y: list[str], data: FitData) -> Column | None:
    if not data.classes and all(table.frame[name].dtype.kind == "f" for name in y):
        return None
    if len(y) > 1:
        raise InputError(f"{table.name}: classes need one output column, not {len(y)}; set data.y")
    column = Column.of(table, y[0], is_category=True)
    numbers = pd.to_numeric(pd.Series(column.levels), errors="coerce")
    if not data.classes and numbers.count() > MOST_NUMBERED_CLASSES:
        text = column.levels[numbers.isna().argmax()]
        raise InputError(
            f"{table.name}: the output {y[0]} mixes numbers with text, such as {text!r}; "
            "list that in data.missing, or set data.classes to true"
        )
    if not data.classes and holds_amounts(column, table):
        raise InputError(
            f"{table.name}: the output {described(column)}; write it as plain numbers, "
            "name another column in data.y, or set data.classes to true"
        )
    if len(column.levels) > MAX_CLASSES:
        raise InputError(
            f"{table.name}: the output {y[0]} has {len(column.levels):,} classes, and the limit is "
            f"{MAX_CLASSES}; group them, or name another column in data.y"
        )
    return replace(column, levels=sorted(column.levels))


def without_labels(columns: list[Column], table: Table) -> list[Column]:
    """Ids and free text tell rows apart, and say nothing about new ones."""
    labels = [column for column in columns if is_label(column, table.frame[column.name])]
    kept = [column for column in columns if column not in labels]
    if not kept:  # A numbered row may still show a trend.
        kept = [column for column in columns if column.kind == "number"]
    left_out = [column for column in labels if column not in kept]
    if left_out and not kept:
        raise InputError(
            f"{table.name}: the input {described(left_out[0])}, which seldom repeats and so says nothing "
            "about new rows; write it as plain numbers, or name it in data.x to use it as categories"
        )
    for column in left_out:
        if holds_amounts(column, table):
            log.warning(f"{table.name}: {described(column)}, and is left out; write it as plain numbers")
    if left_out:
        names = ", ".join(column.name for column in left_out)
        log.info(f"{table.name}: left out ids and free text ({names}); data.x names the inputs")
    return kept


def holds_amounts(column: Column, table: Table) -> bool:
    """Whether a category's levels are really measurements: numbers with a unit or other text attached."""
    if column.kind != "category" or ID_NAME.fullmatch(column.name):
        return False
    has_many = len(column.levels) > MOST_NUMBERED_CLASSES or is_label(column, table.frame[column.name])
    amounts = [level for level in column.levels if AMOUNT.match(level)]
    return has_many and len(amounts) >= NEARLY_ALL * len(column.levels)


def described(column: Column) -> str:
    example = column.levels[0][:60]
    return f"{column.name} holds text such as {example!r}"


def is_label(column: Column, cells: pd.Series) -> bool:
    if column.kind == "category":
        is_mostly_distinct = len(column.levels) > cells.count() / 2
        return is_mostly_distinct and len(column.levels) > 2  # Two levels are a switch, even in three rows.
    is_named_so = column.kind == "number" and ID_NAME.fullmatch(column.name)
    return bool(is_named_so and cells.is_unique and (cells % 1 == 0).all())
