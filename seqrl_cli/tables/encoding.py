"""Typed columns as numbers for a model: a category as columns of 0 and 1, a date as days, a time as hours."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from seqrl_cli.contract import InputError
from seqrl_cli.tables.columns import loosely
from seqrl_cli.tables.dates import are_clocks, are_dates, each_once, parse_clocks, parse_dates
from seqrl_cli.tables.numbers import SAMPLE_CELLS
from seqrl_cli.tables.settings import MISSING
from seqrl_cli.tables.table import Table

CYCLE_DAYS = {"weekday": 7, "hour": 1}  # The days after which each comes round again.


@dataclass(frozen=True)
class Column:
    """What training saw of a column, so that new rows are encoded alike. `vars` of it can be saved."""

    name: str
    kind: Literal["number", "date", "clock", "category"] = "number"
    levels: list[str] = field(default_factory=list)
    """The commonest comes first. It is the reference, which has no column of its own."""
    first_day: str = ""
    date_order: str | None = None
    usual: float | None = None
    """What stands in for a missing cell, which one more term then marks. With None, it stays missing."""
    cycles: dict[str, list[str]] = field(default_factory=dict)
    """A date's weekday or hour, if it matters, with the levels seen. Each is encoded as a category is."""

    @classmethod
    def of(cls, table: Table, name: str, is_category: bool = False) -> Column:
        cells = table.frame[name].dropna()
        if cells.dtype.kind == "f" and not is_category:
            return cls(name)
        if not is_category and are_dates(cells[:SAMPLE_CELLS]):
            moments, order = _moments(table, name, None)
            return cls(name, "date", first_day=f"{moments.min():%Y-%m-%d}", date_order=order)
        if not is_category and are_clocks(cells[:SAMPLE_CELLS]):
            return cls(name, "clock")
        counts = _labels(cells).value_counts(sort=False).sort_values(ascending=False, kind="stable")
        spellings = pd.Series(counts.index)
        return cls(name, "category", spellings[~spellings.map(loosely).duplicated()].tolist())

    @property
    def terms(self) -> list[str]:
        terms = [self.name]
        if self.kind == "date":
            terms = [f"{self.name} (days from {self.first_day})"]
        elif self.kind == "clock":
            terms = [f"{self.name} (hours from 0:00)"]
        elif self.kind == "category":
            terms = [f"{self.name}={level}" for level in self.levels[1:]]
        for cycle, levels in self.cycles.items():
            terms += [f"{self.name} {cycle}={level}" for level in levels[1:]]
        return terms if self.usual is None else [*terms, f"{self.name} missing"]

    def is_blank(self, table: Table) -> np.ndarray:
        cells = table.frame[self.name]
        return (_labels(cells) if cells.dtype.kind == "O" else cells).isna().to_numpy()

    def values(self, table: Table) -> np.ndarray:
        """The number, days, hours or level's place. NaN where it is missing, or a level is new."""
        cells = table.frame[self.name]
        if self.kind == "date":
            moments, _ = _moments(table, self.name, self.date_order)
            return ((moments - pd.Timestamp(self.first_day)) / pd.Timedelta(days=1)).to_numpy(float)
        if self.kind == "clock":
            return _hours(table, self.name)
        if self.kind == "category":
            places = {loosely(level): place for place, level in enumerate(self.levels)}
            codes, labels = pd.factorize(_labels(cells))
            by_code = [places.get(loosely(label), np.nan) for label in labels]
            by_code.append(np.nan)  # A missing cell has the code -1.
            return np.array(by_code)[codes]
        if cells.dtype.kind != "f":
            raise InputError(f"{table.where(cells.notna().argmax())}: {self.name} should hold numbers")
        return cells.to_numpy()

    def encoded(self, table: Table) -> np.ndarray:
        """(rows, terms)."""
        values = self.values(table)[:, None]
        marks = []
        if self.usual is not None:
            is_blank = self.is_blank(table)[:, None]
            values = np.where(is_blank, self.usual, values)
            marks = [is_blank]
        if self.kind == "category":
            values = np.where(np.isnan(values), np.nan, values == np.arange(1, len(self.levels)))
        switches = [self.switches(cycle, levels, table) for cycle, levels in self.cycles.items()]
        return np.hstack([values, *switches, *marks])

    def levels_in(self, cycle: str, table: Table) -> list[str]:
        """The weekdays or hours that these dates have, with the commonest first."""
        counts = self._in_cycle(cycle, table).value_counts(sort=False)
        return counts.sort_values(ascending=False, kind="stable").index.tolist()

    def switches(self, cycle: str, levels: list[str], table: Table) -> np.ndarray:
        """(rows, levels - 1). NaN for a new level. A missing date counts as the first level."""
        labels = self._in_cycle(cycle, table).fillna(levels[0])
        places = pd.Index(levels).get_indexer(labels)[:, None]  # A new level has the place -1.
        return np.where(places < 0, np.nan, places == np.arange(1, len(levels)))

    def _in_cycle(self, cycle: str, table: Table) -> pd.Series:
        moments, _ = _moments(table, self.name, self.date_order)
        if cycle == "weekday":
            return moments.dt.day_name()
        return moments.dt.hour.map({hour: f"{hour}:00" for hour in range(24)})


def encode(columns: list[Column], table: Table) -> np.ndarray:
    nothing = np.empty((len(table.frame), 0))  # It gives the shape even with no columns.
    blocks = [column.encoded(table) for column in columns]  # Each (rows, its terms)
    return np.hstack([nothing, *blocks])


def _labels(cells: pd.Series) -> pd.Series:
    """`None` is a level like any other, as in a column of treatments."""
    if cells.dtype.kind != "O":
        return cells.astype("str").str.removesuffix(".0")
    return cells.mask(cells.str.lower().isin(set(MISSING) - {"none"}))


def _present(cells: pd.Series) -> pd.Series:
    is_text = cells.dtype.kind != "M"
    return _labels(cells).dropna() if is_text else cells.dropna()


def _hours(table: Table, name: str) -> np.ndarray:
    present = _present(table.frame[name])

    def complain(row: int, problem: str) -> InputError:
        place = table.where(present.index[row])
        return InputError(f"{place}: {name} {problem}, or write the column as plain numbers")

    since_midnight, _ = parse_clocks(present, complain)
    hours = pd.Series(since_midnight / np.timedelta64(1, "h"), present.index)
    return hours.reindex(table.frame.index).to_numpy()


def _moments(table: Table, name: str, order: str | None) -> tuple[pd.Series, str | None]:
    cells = table.frame[name]
    present = _present(cells)

    def complain(row: int, problem: str) -> InputError:
        problem = problem.partition("set data.date_format")[0].removesuffix(", or ").removesuffix("; ")
        return InputError(f"{table.where(present.index[row])}: {name} {problem}; write dates as 2024-01-31")

    codes, distinct, about_cell = each_once(present, complain)
    dates = parse_dates(distinct, about_cell, order=order)
    return pd.Series(dates.local[codes], present.index).reindex(cells.index), dates.order
