"""The cells of the wanted columns, before any is read as a number."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import pandas as pd
import pyarrow as pa

from seqrl_cli.contract import InputError, log
from seqrl_cli.data.layout import Request, Row, data_rows


@dataclass
class Cells:
    name: str
    columns: dict[str, pa.ChunkedArray]
    lines: pd.Index
    """Each row's place in the source, counted from 1."""
    unit: str = "line"
    separator: str | None = None

    def error(self, row: int, column: str, problem: str) -> InputError:
        place = f"{self.name}, {self.unit} {self.lines[row]}, column {column!r}"
        return InputError(f"{place}: {problem}")


def to_arrow(values: Sequence[Any], is_number: bool = False) -> pa.ChunkedArray:
    """Python values of one type keep it. A mixture becomes text."""
    values = [None if isinstance(value, str) and not value else value for value in values]
    if len({type(value) for value in values if value is not None}) == 1:
        try:
            return pa.chunked_array([pa.array(values)])
        except (pa.ArrowException, OverflowError):
            pass
    return pa.chunked_array([[_as_text(value, is_number) for value in values]], pa.string())


def _as_text(value: Any, is_number: bool) -> str | None:
    if not isinstance(value, float):
        return None if value is None else str(value)
    text = str(value).removesuffix(".0")
    if is_number and "." in text:
        # 1.234 becomes 1234e-3, which means the same whatever decimal mark its neighbours use.
        exponent = Decimal(text).as_tuple().exponent
        return f"{text.partition('e')[0].replace('.', '')}e{exponent}"
    return text


def from_text_rows(rows: Iterable[Row], header: Row, request: Request, name: str) -> Cells:
    """Gather rows a batch at a time, since Python strings take many times the file's size."""
    chosen = request.select(header.cells, f"{name}, line {header.line}")
    fitted = (_fit(row, header, request, name) for row in data_rows(rows, len(header.cells), name))
    chunks: dict[int, list[pa.Array]] = {position: [] for position in chosen}
    lines: list[int] = []
    while batch := list(itertools.islice(fitted, 5000)):
        lines += [row.line for row in batch]
        for position, parts in chunks.items():
            parts.append(pa.array([row.cells[position] for row in batch], pa.string()))
    if len(header.cells) == 1:
        _report_gaps(lines, name)
    columns = {chosen[i]: pa.chunked_array(parts, pa.string()) for i, parts in chunks.items()}
    return Cells(name, columns, pd.Index(lines))


def _report_gaps(lines: list[int], name: str) -> None:
    """In a lone column an empty row may be a missing value, whose loss would shift a series."""
    if lines and (gaps := pd.RangeIndex(lines[0], lines[-1]).difference(lines)).size:
        advice = "write NA for a missing value"
        log.warning(f"{name}, line {gaps[0]}: left out {gaps.size:,} empty rows; {advice}")


def _fit(row: Row, header: Row, request: Request, name: str) -> Row:
    """Allow empty cells to be added or left off at the end, but no cell to shift its column."""
    size, width = len(row.cells), len(header.cells)
    if size == width:
        return row
    series_in_rows = request.others != "drop" and not request.numbers
    unmatched = row.cells[width:] if series_in_rows else [*row.cells[width:], *header.cells[size:]]
    if any(cell.strip() for cell in unmatched):
        raise InputError(
            f"{name}, line {row.line}: the header has {width} cells but this row has {size}; "
            "correct the row, quote cells that contain the separator, or set data.separator"
        )
    return Row(row.line, [*row.cells, *[""] * (width - size)])
