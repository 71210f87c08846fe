"""A table before and after its columns get their types. Both know where each row came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from seqrl_cli.contract import InputError, log

LARGEST = 1e100


@dataclass
class Cells:
    name: str
    columns: dict[str, pa.ChunkedArray]
    lines: pd.Index
    """Each row's place in the source, counted from 1."""
    unit: str = "line"
    separator: str | None = None
    short_row: InputError | None = None
    """The complaint about a row that ends early, which only a series in a row may do."""
    given: pd.DataFrame | None = None
    """The user's own DataFrame, if that is the source."""
    last_label: str = ""
    """A word in the last row of a text file or workbook, which may be the name of a total."""

    def error(self, row: int, column: str, problem: str) -> InputError:
        return InputError(f"{self.name}, {self.unit} {self.lines[row]}, column {column!r}: {problem}")


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    name: str
    lines: pd.Index
    unit: str
    decimal: str = "."
    given: pd.DataFrame | None = None
    last_label: str = ""

    def where(self, row: int) -> str:
        """The place in the source of the frame's row, counted from 0."""
        return f"{self.name}, {self.unit} {self.lines[row]}"

    def matrix(self, names: Sequence[str]) -> np.ndarray:
        """A new C-ordered array of rows by these columns."""
        matrix = np.empty((len(self.frame), len(names)))
        for position, name in enumerate(names):
            matrix[:, position] = self.frame[name]
        return matrix

    def rows(self, kept: np.ndarray) -> Table:
        return replace(self, frame=self.frame[kept].reset_index(drop=True), lines=self.lines[kept])

    def require_range(self, name: str, lowest: float = -LARGEST) -> None:
        """Refuse a column whose squares could overflow, or all vanish."""
        values = self.frame[name]
        low, high = values.min(), values.max()
        if low < lowest or high > LARGEST:
            outside = (values < lowest) | (values > LARGEST)
            raise InputError(f"{self.where(outside.argmax())}: {name} should be from {lowest:g} to 1e100")
        if 0 < max(-low, high) < 1 / LARGEST:
            raise InputError(f"{self.name}: all of {name} is below 1e-100; use smaller units")

    def complete(self, names: Sequence[str]) -> Table:
        """Only the rows that have a value in each of these columns."""
        gaps = self.frame[list(dict.fromkeys(names))].isna()
        dropped = gaps.any(axis=1).to_numpy()
        if not dropped.any():
            return self
        reason = f"a missing value in {' or '.join(gaps.columns[gaps.any()][:10])}"
        if dropped.all():
            raise InputError(f"{self.name}: every row has {reason}; fill it in, or leave it out")
        count = f"{dropped.sum():,} of {len(dropped):,}"
        first = self.lines[dropped.argmax()]
        log.warning(f"{self.name}: dropped {count} rows with {reason}, from {self.unit} {first}")
        return self.rows(~dropped)

    def beside(self, outputs: dict[str, Any]) -> pd.DataFrame:
        """A DataFrame comes back as it was given, with its index, its types and any empty rows."""
        if self.given is None:
            return with_outputs(self.frame, outputs)
        added = pd.DataFrame(outputs, self.lines - 1).reindex(range(len(self.given)))
        joined = with_outputs(self.given.reset_index(drop=True), dict(added))
        return joined.set_axis(self.given.index)


def with_outputs(frame: pd.DataFrame, outputs: dict[str, Any]) -> pd.DataFrame:
    """The user's columns, then the outputs. A column with an output's name becomes NAME_input."""
    for name in frame.columns.intersection(list(outputs)):
        new_name = f"{name}_input"
        while new_name in frame or new_name in outputs:
            new_name += "_input"
        frame = frame.rename(columns={name: new_name})
        log.info(f"the input's column {name} is kept as {new_name}")
    return pd.concat([frame, pd.DataFrame(outputs, frame.index, copy=False)], axis=1)
