"""The one table reader: bytes, then cells, then columns of numbers, dates or text."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seqrl_cli.contract import InputError, log
from seqrl_cli.tables import sources, typed
from seqrl_cli.tables.columns import UNNAMED, Kind, Request
from seqrl_cli.tables.delimited import read_delimited
from seqrl_cli.tables.numbers import holds_numbers, is_numeric, parse_numbers
from seqrl_cli.tables.settings import TableSettings
from seqrl_cli.tables.table import Cells, Table

AUTOMATIC = TableSettings()
WORKBOOK_SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_table(
    source: Any,
    numbers: Sequence[str] = (),
    texts: Sequence[str] = (),
    settings: TableSettings = AUTOMATIC,
    *,
    either: Sequence[str] = (),
    others: Kind = "drop",
    usual_mark: str = ".",
    has_no_header: bool = False,
) -> Table:
    """Read the named columns of a path, an open binary file, or data in memory.

    `usual_mark` is the decimal mark of the training data, if this is input to a model.
    """
    request = replace(Request.of(numbers, texts, either, others), has_no_header=has_no_header)
    cells = read_cells(source, request, settings)
    if cells.short_row and (numbers or others == "drop"):
        raise cells.short_row
    return with_types(cells, request, settings, usual_mark)


def read_cells(source: Any, request: Request, settings: TableSettings) -> Cells:
    if source is None:
        raise InputError("an input table is needed: a CSV, TSV, Parquet or xlsx file")
    is_file = sources.is_file(source)
    cells = _read_file(source, request, settings) if is_file else typed.read_memory(source, request)
    if cells.lines.empty:
        raise InputError(f"{cells.name} has no rows of data; add some below the column names")
    cells.columns = {name: _simplified(cells, name) for name in cells.columns}
    return cells


def _read_file(file: sources.File, request: Request, settings: TableSettings) -> Cells:
    name = sources.display_name(file)
    data = sources.read_bytes(file)
    if data.startswith(WORKBOOK_SIGNATURES):
        return typed.read_workbook(data, name, request, settings.sheet)
    if data.startswith(b"PAR1\x15"):
        return typed.read_parquet(data, name, request)
    data = sources.to_utf8(data, name, settings.encoding)
    return read_delimited(data, name, request, settings)


def with_types(cells: Cells, request: Request, settings: TableSettings, usual_mark: str = ".") -> Table:
    kinds = {name: _kind(cells, name, request, settings) for name in cells.columns}
    numbers = [name for name, kind in kinds.items() if kind == "number"]
    for name in numbers:
        if pa.types.is_timestamp(cells.columns[name].type):
            cells.columns[name] = cells.columns[name].cast(pa.string())  # So that it is refused.
    columns, mark = parse_numbers(cells, numbers, settings, usual_mark)
    for name, kind in kinds.items():
        if kind in ("text", "keep"):
            columns[name] = as_text(cells.columns[name], trim=kind == "text")
    for name in numbers:
        if name not in request.kinds and np.isnan(columns[name]).all():
            del columns[name]
    in_order = {name: columns[name] for name in kinds if name in columns}
    frame = pd.DataFrame(in_order, range(len(cells.lines)), copy=False)
    pa.default_memory_pool().release_unused()
    return Table(frame, cells.name, cells.lines, cells.unit, mark, cells.given, cells.last_label)


def _kind(cells: Cells, name: str, request: Request, settings: TableSettings) -> Kind:
    column = cells.columns[name]
    kind = request.kind(name)
    # A column with no name is usually empty, or row numbers that must not become an input.
    if name.startswith(UNNAMED) and name not in request.kinds and kind != "drop":
        if as_text(column, trim=True).isna().all():
            return "drop"
        if kind != "keep":
            log.warning(f"{cells.name}: left out {name[1:-1]}, which has no name")
            return "drop"
    if kind == "any":
        return "number" if holds_numbers(column, settings) else "text"
    return kind


def _simplified(cells: Cells, name: str) -> pa.ChunkedArray:
    """The column as numbers, time stamps or text."""
    column = cells.columns[name]
    if column.type == pa.string() or is_numeric(column) or pa.types.is_timestamp(column.type):
        return column
    if pa.types.is_duration(column.type):  # A cast would give a bare count of some unit.
        return pa.chunked_array([pa.array(column.to_pandas().astype("str"), pa.string())])
    try:
        return column.cast(pa.string())
    except pa.ArrowException:
        raise cells.error(0, name, f"cannot read {column.type}; use numbers or text") from None


def as_text(column: pa.ChunkedArray, trim: bool) -> pd.Series:
    """Time stamps stay as they are."""
    if pa.types.is_timestamp(column.type):
        return column.to_pandas()
    if pa.types.is_floating(column.type):
        with suppress(pa.ArrowInvalid):  # A workbook has only floats, and an id must not become 4e+12.
            column = column.cast(pa.int64())
    column = column.cast(pa.string())
    if trim:
        column = pc.utf8_trim_whitespace(column)
        column = pc.if_else(pc.equal(column, ""), None, column)
    return column.to_pandas()
