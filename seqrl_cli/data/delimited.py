"""CSV, TSV and their relatives. Arrow reads a tidy file; the csv module reads the rest."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterator
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv

from seqrl_cli.contract import InputError
from seqrl_cli.data.cells import Cells, from_text_rows
from seqrl_cli.data.layout import HEAD_ROWS, NUMBER, Request, Row, find_header, may_be_footer
from seqrl_cli.data.settings import TableSettings

SEPARATORS = "\t;|,"  # the comma is last because it also occurs inside numbers
HEAD_BYTES = 2**22
EMPTY_ROW = re.compile(rb'\n[ \t\r,;|"]*\n')


def read_delimited(text: bytes, name: str, request: Request, settings: TableSettings) -> Cells:
    candidates = settings.separator.replace("tab", "\t") if settings.separator else SEPARATORS
    heads = {candidate: _head(text, candidate, name) for candidate in candidates}
    separator = max(heads, key=lambda candidate: _merit(heads[candidate], candidate, request))
    header = find_header(heads[separator], request, name)
    cells = _read_tidy(text, separator, header, request, name, settings.decimal)
    if cells is None:
        rows = _rows(text, separator, name, strict_after=header.line)
        cells = from_text_rows((r for r in rows if r.line > header.line), header, request, name)
    cells.separator = separator
    return cells


def _rows(text: bytes, separator: str, name: str, strict_after: float = math.inf) -> Iterator[Row]:
    """Quotes must balance below the header, or one stray quote could swallow many rows."""
    stream = io.TextIOWrapper(io.BytesIO(text), "utf-8", errors="replace", newline="")
    padded, line = _has_padded_quotes(text, separator), 1
    for strict in (False, True):
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=padded, strict=strict)
        first = line
        try:
            for cells in reader:
                yield Row(line, cells)
                line = first + reader.line_num
                if not strict and line > strict_after:
                    break
        except csv.Error as error:
            raise InputError(f"{name}, line {line}: {error}; check its quotation marks") from None


def _has_padded_quotes(text: bytes, separator: str) -> bool:
    """Whether a space comes between separators and opening quotes, which Arrow cannot read."""
    return separator == " " or f'{separator} "'.encode() in text[:HEAD_BYTES]


def _head(text: bytes, separator: str, name: str) -> list[Row]:
    rows: list[Row] = []
    try:
        rows.extend(itertools.islice(_rows(text[:HEAD_BYTES], separator, name), HEAD_ROWS))
    except InputError:  # under the wrong separator, a long line is one huge cell
        return rows or [Row(1, ["a cell of over 131,072 characters"])]
    return rows


def _merit(head: list[Row], separator: str, request: Request) -> tuple[int, bool]:
    """The right separator uncovers the named columns, or failing that splits most rows."""
    matches = max(map(request.matches, head), default=0)
    split = [row for row in head if len(row.cells) > 1]
    if matches:
        return matches, any(request.matches(row) == matches for row in split)
    only_decimal_commas = all(NUMBER.fullmatch(separator.join(row.cells)) for row in split)
    return 0, not only_decimal_commas and 2 * len(split) >= len(list(filter(Row.filled, head)))


def _line_range(text: bytes, separator: str, header: Row, name: str) -> pd.Index | None:
    """The lines below the header, unless some are empty or may be a footer."""
    start = sum(map(len, itertools.islice(io.BytesIO(text), header.line)))
    end = len(text) - len(text[-4096:]) + len(text[-4096:].rstrip(b"\r\n"))
    last = _head(text[text.rfind(b"\n", 0, end) + 1 : end], separator, name)[-1:]
    if (
        any(may_be_footer(row, len(header.cells)) for row in last)
        or any("\n" in title or "\r" in title for title in header.cells)
        or _has_padded_quotes(text, separator)
        or EMPTY_ROW.search(text, start - 1, end)
    ):
        return None
    return pd.RangeIndex(header.line + 1, text.count(b"\n", 0, end) + 2)


def _read_with_arrow(
    text: bytes, separator: str, header: Row, types: dict[str, pa.DataType]
) -> pa.Table:
    """`types` has the wanted columns, each named by its position."""
    positions = [str(position) for position in range(len(header.cells))]
    return arrow_csv.read_csv(
        pa.BufferReader(text),
        arrow_csv.ReadOptions(skip_rows=header.line, column_names=positions),
        arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in text),
        arrow_csv.ConvertOptions(
            include_columns=list(types), column_types=types, null_values=["", "NA"]
        ),
    )


def _read_tidy(
    text: bytes, separator: str, header: Row, request: Request, name: str, decimal: str | None
) -> Cells | None:
    """Read the file if every line below the header is one full row of data."""
    chosen = request.select(header.cells, f"{name}, line {header.line}")
    if (lines := _line_range(text, separator, header, name)) is None:
        return None
    # Plain numbers go straight to floats, with no copy of their text.
    may_be_plain = decimal == "." or (decimal is None and separator != ";")
    for kind in [pa.float64(), pa.string()] if may_be_plain else [pa.string()]:
        types = {str(i): kind if request.is_number(c) else pa.string() for i, c in chosen.items()}
        with suppress(pa.ArrowInvalid):
            table = _read_with_arrow(text, separator, header, types)
            columns = dict(zip(chosen.values(), table.columns, strict=False))
            return Cells(name, columns, lines) if table.num_rows == len(lines) else None
    return None
