"""Sources whose cells have types: workbooks, Parquet files and data in memory."""

import datetime
import io
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from seqrl_cli.contract import InputError, suggestion
from seqrl_cli.data.cells import Cells, to_arrow
from seqrl_cli.data.layout import HEAD_ROWS, Request, Row, data_rows, find_header

IN_MEMORY = "the input"


def read_workbook(data: bytes, name: str, request: Request, sheet: str | None) -> Cells:
    sheet, rows = _find_sheet(data, name, request, sheet)
    name = f"{name}, sheet {sheet}"
    header = find_header(rows[:HEAD_ROWS], request, name)
    body = list(data_rows(rows[header.line :], len(header.cells), name))
    titles = [f"{title:.15g}" if type(title) is float else title for title in header.cells]
    columns = {
        title: to_arrow([_with_time(row.cells[position]) for row in body], request.is_number(title))
        for position, title in request.select(titles, f"{name}, row {header.line}").items()
    }
    return Cells(name, columns, pd.Index([row.line for row in body]), "row")


def _find_sheet(data: bytes, name: str, request: Request, sheet: str | None) -> tuple[str, list]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{name} has no data.sheet {sheet!r}; {suggestion(sheet, book.sheet_names)}")
        sheets = {}
        for title in [sheet] if sheet else book.sheet_names:
            page = book.get_sheet_by_name(title, load_merged_cells=False)
            grid = page.to_python(skip_empty_area=False)
            sheets[title] = rows = [Row(line, cells) for line, cells in enumerate(grid, 1)]
            if any(request.matches(row) >= len(request.names) for row in rows[:HEAD_ROWS]):
                return title, rows
        return max(sheets.items(), key=lambda item: len(item[1]))
    except CalamineError as error:
        raise InputError(f"{name} is not a readable workbook ({error}); save it again") from None


def _with_time(cell: Any) -> Any:
    """Calamine gives a bare date for midnight, which would leave a column with two types."""
    return datetime.datetime.combine(cell, datetime.time()) if type(cell) is datetime.date else cell


def read_parquet(data: bytes, name: str, request: Request) -> Cells:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(data))
        titles = [title for title in file.schema_arrow.names if "__index_level_" not in title]
        return _gather(titles, lambda i, _: file.read([titles[i]]).column(0), request, name)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name} is not readable as Parquet ({error}); save it again") from None


def read_memory(source: Any, request: Request) -> Cells:
    try:
        frame = _as_frame(source, request)
    except (ValueError, TypeError) as error:
        raise InputError(f"{IN_MEMORY} is not a table: {error}") from None

    def column(position: int, is_number: bool) -> pa.ChunkedArray:
        values = frame.iloc[:, position]
        if values.dtype.kind in "biufM" or isinstance(values.dtype, pd.StringDtype):
            with suppress(pa.ArrowException):  # it refuses sparse, big-endian and long numbers
                return pa.table([pa.array(values)], ["cells"]).column(0)
        if isinstance(values.dtype, pd.PeriodDtype):
            values = values.dt.to_timestamp()
        return to_arrow(values.astype(object).where(values.notna(), None).tolist(), is_number)

    return _gather(list(frame.columns), column, request, IN_MEMORY)


def _as_frame(source: Any, request: Request) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame | Mapping):
        frame = pd.DataFrame(source)
        return frame.reset_index() if set(frame.index.names) - {None, *frame.columns} else frame
    array = source if isinstance(source, np.ndarray) else np.array(source, dtype=object)
    if array.ndim not in (1, 2) or (array.ndim == 1 and any(map(np.ndim, array[:1]))):
        raise ValueError("give a path, a DataFrame, a dict of columns, or rows of equal length")
    frame, names = pd.DataFrame(array).infer_objects(), request.names
    width = frame.shape[1]
    if width < len(names) or (width > len(names) > 0 and request.others != "numbers"):
        raise ValueError(f"each row needs {len(names)} values ({', '.join(names)}), not {width}")
    return frame.set_axis(names + [f"column {i + 1}" for i in range(len(names), width)], axis=1)


def _gather(titles: Sequence[Any], column: Callable[[int, bool], Any], request: Request, name: str) -> Cells:
    if not titles:
        raise InputError(f"{name} has no columns; give a table with some")
    chosen = request.select(titles, name)
    columns = {title: column(i, request.is_number(title)) for i, title in chosen.items()}
    rows = max(map(len, columns.values()), default=0)
    empty = np.full(rows, len(titles) > 1)  # in a lone column, a null is a gap in a series
    for i in sorted(range(len(titles)), key=lambda i: i not in chosen):
        if empty.any():
            empty &= (columns[chosen[i]] if i in chosen else column(i, False)).is_null().to_numpy()
    if not empty.any():
        return Cells(name, columns, pd.RangeIndex(1, rows + 1), "row")
    columns = {title: values.filter(~empty) for title, values in columns.items()}
    return Cells(name, columns, pd.Index(np.flatnonzero(~empty) + 1), "row")
