"""CSV, TSV and their relatives. Arrow reads a tidy file; the csv module reads the rest."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv

from seqrl_cli.contract import InputError
from seqrl_cli.data.cells import Cells, from_text_rows
from seqrl_cli.data.layout import HEAD_ROWS, Request, Row, find_header, may_be_footer

SEPARATORS = "\t;|,"  # the comma is last because it also occurs inside numbers
HEAD_BYTES = 2**22
EMPTY_ROW = re.compile(rb'\n[ \t\r,;|"]*\n')


def read_delimited(text: bytes, name: str, request: Request, separator: str | None) -> Cells:
    candidates = separator.replace("tab", "\t") if separator else SEPARATORS
    heads = {candidate: _head(text, candidate, name) for candidate in candidates}
    separator = max(heads, key=lambda candidate: _merit(heads[candidate], request))
    header = find_header(heads[separator], request, name)
    cells = _read_tidy(text, separator, header, request, name)
    if cells is None:
        rows = _rows(text, separator, name, strict_after=header.line)
        cells = from_text_rows((r for r in rows if r.line > header.line), header, request, name)
    cells.separator = separator
    return cells


def _rows(text: bytes, separator: str, name: str, strict_after: float = 1e99) -> Iterator[Row]:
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


def _merit(head: list[Row], request: Request) -> tuple[int, bool]:
    """The right separator uncovers the named columns, or failing that splits most rows."""
    matches = max(map(request.matches, head), default=0)
    splits = [len(row.cells) > 1 for row in head if row.filled()]
    header_splits = any(len(r.cells) > 1 and request.matches(r) == matches for r in head)
    return matches, header_splits and (matches > 0 or 2 * sum(splits) >= len(splits))


def _read_tidy(text: bytes, sep: str, header: Row, request: Request, name: str) -> Cells | None:
    """Read the file if every line below the header is one full row of data."""
    chosen = request.select(header.cells, f"{name}, line {header.line}")
    start = sum(map(len, itertools.islice(io.BytesIO(text), header.line)))
    end = len(text) - len(text[-4096:]) + len(text[-4096:].rstrip(b"\r\n"))
    last = _head(text[text.rfind(b"\n", 0, end) + 1 : end], sep, name)[-1:]
    if (
        any(may_be_footer(row, len(header.cells)) for row in last)
        or any("\n" in title or "\r" in title for title in header.cells)
        or _has_padded_quotes(text, sep)
        or EMPTY_ROW.search(text, start - 1, end)
    ):
        return None
    lines = pd.RangeIndex(header.line + 1, text.count(b"\n", 0, end) + 2)
    with suppress(pa.ArrowInvalid):
        table = _arrow_table(text, sep, header, [str(position) for position in chosen])
        if table.num_rows == len(lines):
            return Cells(name, dict(zip(chosen.values(), table.columns, strict=False)), lines)
    return None


def _arrow_table(text: bytes, separator: str, header: Row, wanted: list[str]) -> pa.Table:
    positions = [str(position) for position in range(len(header.cells))]
    return arrow_csv.read_csv(
        pa.BufferReader(text),
        arrow_csv.ReadOptions(skip_rows=header.line, column_names=positions),
        arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in text),
        arrow_csv.ConvertOptions(
            include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
        ),
    )
