"""The one table reader."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seqrl_cli.contract import InputError, log
from seqrl_cli.data import sources, typed
from seqrl_cli.data.cells import Cells, to_arrow
from seqrl_cli.data.delimited import read_delimited
from seqrl_cli.data.layout import Request
from seqrl_cli.data.numbers import is_numeric, parse_numbers
from seqrl_cli.data.settings import TableSettings

AUTOMATIC = TableSettings()
LARGEST = 1e100
WORKBOOK_SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    name: str
    lines: pd.Index
    unit: str
    decimal: str = "."

    def where(self, row: int) -> str:
        """The place in the source of the frame's row, counted from 0."""
        return f"{self.name}, {self.unit} {self.lines[row]}"

    def matrix(self, names: Sequence[str]) -> np.ndarray:
        """A new C-ordered array of rows by these columns."""
        matrix = np.empty((len(self.frame), len(names)))
        for position, name in enumerate(names):
            matrix[:, position] = self.frame[name]
        return matrix

    def require_range(self, name: str, lowest: float = -LARGEST) -> None:
        """Refuse a column whose squares could overflow, or all vanish."""
        values = self.frame[name]
        low, high = values.min(), values.max()
        if low < lowest or high > LARGEST:
            place = self.where(int(((values < lowest) | (values > LARGEST)).argmax()))
            raise InputError(f"{place}: {name} should be from {lowest:g} to {LARGEST:g}")
        if 0 < max(-low, high) < 1 / LARGEST:
            raise InputError(f"{self.name}: all of {name} is below 1e-100; use smaller units")

    def beside(self, columns: dict[str, Any]) -> pd.DataFrame:
        return with_outputs(self.frame, columns)

    def complete(self, names: Sequence[str]) -> "Table":
        """Only the rows that have a value in each of these columns."""
        gaps = self.frame[list(dict.fromkeys(names))].isna()
        dropped = gaps.any(axis=1).to_numpy()
        if not dropped.any():
            return self
        reason = f"a missing value in {' or '.join(gaps.columns[gaps.any()][:10])}"
        if dropped.all():
            raise InputError(f"{self.name}: every row has {reason}; fill it in, or leave it out")
        count, first = f"{dropped.sum():,} of {len(dropped):,}", self.lines[dropped.argmax()]
        log.warning(f"{self.name}: dropped {count} rows with {reason}, from {self.unit} {first}")
        frame = self.frame[~dropped].reset_index(drop=True)
        return replace(self, frame=frame, lines=self.lines[~dropped])


def with_outputs(frame: pd.DataFrame, outputs: dict[str, Any]) -> pd.DataFrame:
    """The user's columns, then the outputs. A column with an output's name becomes NAME_input."""
    taken = {*frame.columns, *outputs}
    renamed = {}
    for name in frame.columns.intersection(list(outputs)):
        new_name = name
        while new_name in taken:
            new_name += "_input"
        taken.add(new_name)
        renamed[name] = new_name
        log.info(f"the input's column {name} is kept as {new_name}")
    added = pd.DataFrame(outputs, frame.index, copy=False)
    return pd.concat([frame.rename(columns=renamed), added], axis=1)


def read_table(
    source: Any,
    numbers: Sequence[str] = (),
    texts: Sequence[str] = (),
    settings: TableSettings = AUTOMATIC,
    *,
    others: Literal["drop", "keep", "numbers"] = "drop",
    usual_mark: str = ".",
) -> Table:
    """Read the named columns of a path, an open binary file, or data in memory.

    The other columns are dropped, kept as text, or read as numbers. `usual_mark` is the decimal mark
    of the training data, if this is input to a model.
    """
    request = Request(numbers, texts, others)
    cells = _read_cells(source, request, settings)
    if cells.lines.empty:
        raise InputError(f"{cells.name} has no rows of data; add some below the column names")
    order = [name for name in cells.columns if _is_wanted(cells, name, request)]
    cells.columns = {name: _simplify(cells, name, request.is_number(name)) for name in order}
    columns, mark = parse_numbers(cells, list(filter(request.is_number, order)), settings, usual_mark)
    columns |= {name: _texts(column, name in texts) for name, column in cells.columns.items()}
    if others == "numbers":
        order = [name for name in order if name in request.names or pd.notna(columns[name]).any()]
    frame = pd.DataFrame({name: columns[name] for name in order}, range(len(cells.lines)), copy=False)
    pa.default_memory_pool().release_unused()
    return Table(frame, cells.name, cells.lines, cells.unit, mark)


def _read_cells(source: Any, request: Request, settings: TableSettings) -> Cells:
    if source is None:
        raise InputError("an input table is needed: a CSV, TSV, Parquet or xlsx file")
    if not isinstance(source, Path | str) and not callable(getattr(source, "read", None)):
        return typed.read_memory(source, request)
    name, data = sources.display_name(source), sources.read_bytes(source)
    if data.startswith(WORKBOOK_SIGNATURES):
        return typed.read_workbook(data, name, request, settings.sheet)
    if data.startswith(b"PAR1\x15"):
        return typed.read_parquet(data, name, request)
    data = sources.to_utf8(data, name, settings.encoding)
    return read_delimited(data, name, request, settings)


def _is_wanted(cells: Cells, name: str, request: Request) -> bool:
    """A column with no name is usually empty, or row numbers that must not become an input."""
    if not name.startswith("(column ") or name in request.names:
        return True
    filled = _texts(_simplify(cells, name, False), trim=True).notna().any()
    if filled and request.others == "numbers":
        log.warning(f"{cells.name}: left out {name[1:-1]}, which has no name")
    return filled and request.others == "keep"


def _simplify(cells: Cells, name: str, is_number: bool) -> pa.ChunkedArray:
    """The column as numbers or time stamps, if it is so already and may stay so, or else text."""
    column = cells.columns[name]
    if is_number and is_numeric(column):
        return column
    if not is_number and pa.types.is_timestamp(column.type):
        return column
    if not is_number and pa.types.is_date(column.type):
        return column.cast(pa.timestamp("us"))
    if pa.types.is_duration(column.type):  # a cast would give a bare count of some unit
        return to_arrow([None if span is None else str(span) for span in column.to_pylist()])
    try:
        return column if pa.types.is_large_string(column.type) else column.cast(pa.string())
    except pa.ArrowException:
        raise cells.error(0, name, f"cannot read {column.type}; use numbers or text") from None


def _texts(column: pa.ChunkedArray, trim: bool) -> pd.Series:
    if trim and not pa.types.is_timestamp(column.type):
        column = pc.utf8_trim_whitespace(column)
        column = pc.if_else(pc.equal(column, ""), None, column)
    return column.to_pandas()
