"""CSV, TSV and their relatives. Arrow reads a tidy file; the csv module reads the rest."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv

from seqrl_cli.contract import InputError
from seqrl_cli.data.cells import Cells, from_text_rows
from seqrl_cli.data.layout import HEAD_ROWS, NUMBER, Request, Row, data_rows, find_header, may_be_footer
from seqrl_cli.data.settings import TableSettings

SEPARATORS = "\t;|,"  # the comma is last because it also occurs inside numbers
HEAD_BYTES = 2**22
TAIL_BYTES = 2**16


def read_delimited(text: bytes, name: str, request: Request, settings: TableSettings) -> Cells:
    candidates = settings.separator.replace("tab", "\t") if settings.separator else SEPARATORS
    heads = {candidate: _head(text, candidate, name) for candidate in candidates}
    separator = max(heads, key=lambda candidate: _merit(heads[candidate], candidate, request))
    header = find_header(heads[separator], request, name)
    is_plain = settings.decimal == "." or not (
        settings.decimal or _may_group_digits(heads[separator], separator)
    )
    cells = _read_tidy(text, separator, header, request, name, is_plain)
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


def _may_group_digits(head: list[Row], separator: str) -> bool:
    """Whether a point might separate thousands, as far as the first rows show."""
    dotted = [cell for row in head for cell in row.filled() if re.fullmatch(r"[-+]?\d*\.\d+(e.*)?", cell)]
    return separator == ";" or (
        bool(dotted) and all(re.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}", c) for c in dotted)
    )


def _last_rows(text: bytes, separator: str, header: Row, name: str) -> tuple[int, list[Row]]:
    """Where the last row that is surely data ends; and that row, with all that follow it."""
    below_header = sum(map(len, itertools.islice(io.BytesIO(text), header.line)))
    start = max(below_header, text.rfind(b"\n", 0, -TAIL_BYTES) + 1)
    rows = list(_rows(text[start:], separator, name, strict_after=0))
    sure = [i for i, row in enumerate(rows) if not may_be_footer(row, len(header.cells))]
    if not sure:
        return 0, []
    rows, above = rows[sure[-1] :], text.count(b"\n", 0, start)
    lines = text[start:].splitlines(keepends=True)[: rows[1].line - 1 if rows[1:] else None]
    end = start + len(b"".join(lines).rstrip(b"\r\n"))
    return end, [Row(above + row.line, row.cells) for row in rows]


def _without_empty_rows(text: bytes, end: int, separator: str, header: Row) -> tuple[memoryview, pd.Index]:
    """The text up to `end`, which is copied only if it has empty rows; and the lines left in it."""
    start = sum(map(len, itertools.islice(io.BytesIO(text), header.line))) - 1
    empty = re.compile(rb'\n(?:[ \t\r%b]|"")*+(?=\n)' % re.escape(separator.encode()))
    lines = pd.RangeIndex(header.line + 1, text.count(b"\n", 0, end) + 2)
    if not empty.search(text, start, end):
        return memoryview(text)[:end], lines
    pieces = empty.split(memoryview(text)[start:end])
    dropped = np.cumsum([bytes(piece).count(b"\n") + 1 for piece in pieces[:-1]]) - 1
    return memoryview(b"".join([text[:start], *pieces])), lines.delete(dropped)


def _read_with_arrow(
    text: memoryview, separator: str, header: Row, types: dict[str, pa.DataType], quoted: bool
) -> pa.Table:
    """`types` has the wanted columns, each named by its position."""
    positions = [str(position) for position in range(len(header.cells))]
    return arrow_csv.read_csv(
        pa.BufferReader(text),
        arrow_csv.ReadOptions(skip_rows=header.line, column_names=positions),
        arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=quoted),
        arrow_csv.ConvertOptions(include_columns=list(types), column_types=types, null_values=["", "NA"]),
    )


def _read_tidy(
    text: bytes, separator: str, header: Row, request: Request, name: str, may_be_plain: bool
) -> Cells | None:
    """Read the file if each line between the header and the footer is a full row, or empty."""
    chosen = request.select(header.cells, f"{name}, line {header.line}")
    has_lone_returns = b"\r" in text and text.count(b"\r") != text.count(b"\r\n")
    if has_lone_returns or _has_padded_quotes(text, separator) or "\n" in "".join(header.cells):
        return None
    try:
        end, last = _last_rows(text, separator, header, name)
    except InputError:  # the cut may fall inside a quoted cell
        return None
    if not last:
        return None
    body, lines = _without_empty_rows(text, end, separator, header)
    if len(header.cells) == 1 and len(body) < end:  # such gaps must be reported
        return None
    # Plain numbers go straight to floats, with no copy of their text.
    for kind in [pa.float64(), pa.string()] if may_be_plain else [pa.string()]:
        types = {str(i): kind if request.is_number(c) else pa.string() for i, c in chosen.items()}
        with suppress(pa.ArrowInvalid):
            table = _read_with_arrow(body, separator, header, types, quoted=b'"' in text)
            if len(table) != len(lines) or list(data_rows(last, len(header.cells), name))[1:]:
                return None
            return Cells(name, dict(zip(chosen.values(), table.columns, strict=False)), lines)
    return None
