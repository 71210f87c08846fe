"""The one table writer."""

import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import WriteOptions, write_csv

from seqrl_cli.contract import InputError
from seqrl_cli.tables.numbers import NUMBER

SEPARATORS = {".csv": ",", ".tsv": "\t"}
ENDINGS = (*SEPARATORS, ".parquet", ".xlsx")
# Excel's own limits.
XLSX_ROWS = 1_048_575  # Below the header.
XLSX_COLUMNS = 16_384
XLSX_CHARACTERS = 32_767  # In one cell.
FORMULA = r"^\s*[-=+@]"
BLOCK_ROWS = 65_536


def write_table(frame: pd.DataFrame, stream: BinaryIO) -> None:
    stream.writelines(encode_table(frame))


def csv_bytes(frame: pd.DataFrame) -> bytes:
    return b"".join(encode_table(frame))


def encode_table(frame: pd.DataFrame, path: Path | None = None) -> Iterator[bytes]:
    """Blocks of bytes in the format that the path's ending names, or else CSV."""
    if path is None:
        return _delimited(frame, ",")
    ending = path.suffix.lower()
    if ending in SEPARATORS:
        return _delimited(frame, SEPARATORS[ending])
    if ending == ".parquet":
        return iter([frame.rename(columns=str).to_parquet(index=False)])
    if ending == ".xlsx":
        return iter([_workbook(frame, path)])
    raise InputError(f"cannot write {path}: end its name with .csv, .tsv, .parquet or .xlsx")


def _delimited(frame: pd.DataFrame, separator: str) -> Iterator[bytes]:
    yield _lines([pa.array([str(title)]) for title in frame.columns], separator)
    columns = [_to_arrow(values) for _, values in frame.items()]
    for start in range(0, len(frame), BLOCK_ROWS):
        yield _lines([column.slice(start, BLOCK_ROWS) for column in columns], separator)


def _to_arrow(values: pd.Series) -> pa.Array:
    if values.dtype.kind not in "iufM":
        return pa.array(values.astype("str"))
    column = pa.array(values)
    if values.dtype.kind == "M":
        if values.dt.tz is None and values.dt.normalize().equals(values):
            return column.cast(pa.date32())
        with suppress(pa.ArrowInvalid):  # raised if there are fractions of a second
            return column.cast(pa.timestamp("s", column.type.tz))
    return column


def _lines(columns: list[pa.Array], separator: str) -> bytes:
    """Arrow quotes all text or none, so it is asked for none first."""
    table = pa.table([_defused(column) for column in columns], names=[""] * len(columns))
    options = WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
    try:
        write_csv(table, lines := io.BytesIO(), options)
    except pa.ArrowInvalid:
        options.quoting_style = "needed"
        write_csv(table, lines := io.BytesIO(), options)
    return lines.getvalue()


def _defused(column: pa.Array) -> pa.Array:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if column.type not in (pa.string(), pa.large_string()):
        return column
    is_number = pc.match_substring_regex(pc.utf8_trim_whitespace(column), NUMBER.pattern)
    is_formula = pc.and_not(pc.match_substring_regex(column, FORMULA), is_number)
    return pc.if_else(is_formula, pc.utf8_replace_slice(column, 0, 0, "'"), column)


def _workbook(frame: pd.DataFrame, path: Path) -> bytes:
    from xlsxwriter import Workbook

    if len(frame) > XLSX_ROWS or frame.shape[1] > XLSX_COLUMNS:
        limit = f"{XLSX_ROWS:,} rows and {XLSX_COLUMNS:,} columns"
        raise InputError(f"cannot write {path}: a sheet holds {limit}; use .csv or .parquet")
    with Workbook(output := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for position, (title, values) in enumerate(frame.items()):
            column = _to_arrow(values)
            pattern = "yyyy-mm-dd" if pa.types.is_date(column.type) else "yyyy-mm-dd hh:mm:ss"
            style = book.add_format({"num_format": pattern})
            for row, value in enumerate([str(title), *column.to_pylist()]):
                if value is not None and _write_cell(sheet, row, position, value, style):
                    limit = f"a cell holds {XLSX_CHARACTERS:,} characters"
                    raise InputError(f"cannot write {path}: {limit}; use .csv or .parquet")
        sheet.autofit()
    return output.getvalue()


def _write_cell(sheet: Any, row: int, column: int, value: Any, date_style: Any) -> int:
    """Returns 0 on success. Excel has no infinities, time zones or dates before 1900."""
    if isinstance(value, int | float) and np.isfinite(value):
        return sheet.write_number(row, column, value)
    if getattr(value, "year", 0) > 1900 and not getattr(value, "tzinfo", None):
        return sheet.write_datetime(row, column, value, date_style)
    return sheet.write_string(row, column, str(value))
