"""Sources whose cells have types: workbooks, Parquet files and data in memory."""

import datetime
import io
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from seqrl_cli.contract import InputError, suggestion
from seqrl_cli.tables.columns import Request, loosely, numbered_titles
from seqrl_cli.tables.layout import HEAD_ROWS, Row, find_header, footer_line, last_label, rows_to_keep
from seqrl_cli.tables.table import Cells

IN_MEMORY = "the input"


def read_workbook(data: bytes, name: str, request: Request, sheet: str | None) -> Cells:
    sheet, rows = _find_sheet(data, name, request, sheet)
    name = f"{name}, sheet {sheet}"
    header = find_header(rows[:HEAD_ROWS], request, name)
    body = rows[header.line :]
    labels = pd.Series([next(iter(row.filled), None) for row in body], dtype=object)
    counts = labels.value_counts()
    footer = footer_line(body[-HEAD_ROWS:], header, request, name, lambda label: counts[label] > 1)
    is_empty = labels.isna().to_numpy()[: footer and footer - header.line - 1]
    body = [body[i] for i in np.flatnonzero(rows_to_keep(is_empty, len(header.cells)))]
    chosen = request.select([_as_text(title) or "" for title in header.cells], f"{name}, row {header.line}")
    columns = {}
    for i, title in chosen.items():
        columns[title] = _to_arrow([row.cells[i] for row in body])
    return Cells(name, columns, pd.Index([row.line for row in body]), "row", last_label=last_label(body))


def _find_sheet(data: bytes, name: str, request: Request, sheet: str | None) -> tuple[str, list[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{name} has no data.sheet {sheet!r}; {suggestion(sheet, book.sheet_names)}")
        visible = [page.name for page in book.sheets_metadata if page.visible == SheetVisibleEnum.Visible]
        sheets = {}
        for title in [sheet] if sheet else visible or book.sheet_names:
            grid = book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
            sheets[title] = rows = [Row(line, cells) for line, cells in enumerate(grid, 1)]
            for row in rows[:HEAD_ROWS]:
                names_every_column = request.matches(row.cells) >= len(request.kinds)
                if names_every_column:
                    return title, rows
        return max(sheets.items(), key=lambda item: len(item[1]))
    except CalamineError as error:
        raise InputError(f"{name} is not a readable workbook ({error}); save it again") from None


def _is_empty_text(value: Any) -> bool:
    return isinstance(value, str) and not value


def _to_arrow(values: Sequence[Any]) -> pa.ChunkedArray:
    """Python values of one type keep it. A mixture becomes text."""
    values = [None if _is_empty_text(value) else _with_time(value) for value in values]
    if len({type(value) for value in values if value is not None}) == 1:
        with suppress(pa.ArrowException, OverflowError):
            return pa.chunked_array([pa.array(values)])
    return pa.chunked_array([[_as_text(value, among_text=True) for value in values]], pa.string())


def _with_time(cell: Any) -> Any:
    """A workbook gives a bare date for midnight, which would leave a column with two types."""
    return datetime.datetime.combine(cell, datetime.time()) if type(cell) is datetime.date else cell


def _as_text(value: Any, among_text: bool = False) -> str | None:
    if not isinstance(value, float):
        return None if value is None else str(value)
    text = str(value).removesuffix(".0")
    if among_text and "." in text and "e" not in text:
        # 1.234 becomes 1234e-3, which means the same whatever decimal mark its neighbours use.
        whole, _, fraction = text.partition(".")
        return f"{whole}{fraction}e-{len(fraction)}"
    return text


def read_parquet(data: bytes, name: str, request: Request) -> Cells:
    from pyarrow.parquet import read_schema

    try:
        titles = read_schema(pa.BufferReader(data)).names
        wanted = [title for title in titles if loosely(title) in map(loosely, request.kinds)]
        suffice = request.others == "drop" and len(wanted) >= len(request.kinds)
        frame = pd.read_parquet(pa.BufferReader(data), columns=wanted if suffice else None)
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError(f"{name} is not readable as Parquet ({error}); save it again") from None
    return _from_frame(frame, request, name, is_whole=not suffice)


def read_memory(source: Any, request: Request) -> Cells:
    try:
        is_named = isinstance(source, pd.DataFrame | Mapping)
        frame = pd.DataFrame(source) if is_named else _by_position(source, request)
    except (ValueError, TypeError) as error:
        raise InputError(f"{IN_MEMORY} is not a table: {error}") from None
    cells = _from_frame(frame, request, IN_MEMORY)
    if isinstance(source, pd.DataFrame | pd.Series):
        cells.given = frame.set_axis(source.index)
    return cells


def _by_position(source: Any, request: Request) -> pd.DataFrame:
    array = source if isinstance(source, np.ndarray) else np.array(source, dtype=object)
    if array.ndim not in (1, 2) or (array.ndim == 1 and any(map(np.ndim, array[:1]))):
        raise ValueError("give a path, a DataFrame, a dict of columns, or rows of equal length")
    frame = pd.DataFrame(array).infer_objects()
    names = list(request.kinds)
    width = frame.shape[1]
    if width < len(names) or (width > len(names) > 0 and request.others in ("drop", "keep")):
        raise ValueError(f"each row needs {len(names)} values ({', '.join(names)}), not {width}")
    return frame.set_axis(names + numbered_titles(width)[len(names) :], axis=1)


def _from_frame(frame: pd.DataFrame, request: Request, name: str, is_whole: bool = True) -> Cells:
    """An index with a name or with dates is a column. `is_whole` is false if some were not loaded."""
    if frame.index.name is None and isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex):
        frame = frame.rename_axis("date")
    if set(frame.index.names) - {None, *frame.columns}:
        frame = frame.reset_index(allow_duplicates=True)
    if frame.columns.empty:
        raise InputError(f"{name} has no columns; give a table with some")
    lines = pd.RangeIndex(1, len(frame) + 1)
    if is_whole and frame.shape[1] > 1 and frame.iloc[:, 0].hasnans:
        filled = frame.notna().any(axis=1).to_numpy()
        frame = frame[filled]
        lines = lines[filled]
    chosen = request.select(list(frame.columns), name)
    return Cells(name, {title: _column(frame.iloc[:, i]) for i, title in chosen.items()}, lines, "row")


def _column(values: pd.Series) -> pa.ChunkedArray:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    if values.dtype.kind == "m":  # Durations.
        values = values.dt.total_seconds()
    if values.dtype.kind in "biufM" or isinstance(values.dtype, pd.StringDtype):
        with suppress(pa.ArrowException):  # It refuses sparse, big-endian and long numbers.
            return pa.table([pa.array(values)], ["cells"]).column(0)
    return _to_arrow(values.astype(object).where(values.notna(), None).tolist())
