"""CSV, TSV and their relatives. Arrow parses the data; the csv module looks at the file's two ends."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Iterator
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv

from seqrl_cli.contract import InputError, log
from seqrl_cli.tables.columns import Request
from seqrl_cli.tables.layout import HEAD_ROWS, WORDS, Row, find_header, footer_line, last_label, rows_to_keep
from seqrl_cli.tables.numbers import is_number, reads_two_ways
from seqrl_cli.tables.settings import TableSettings
from seqrl_cli.tables.table import Cells

SEPARATORS = "\t;|, "  # The last two also occur inside numbers.
HEAD_BYTES = 2**22  # The start of a file, in which to look for its header and separator.
TAIL_BYTES = 2**16  # Its end, in which to look for a footer.
QUOTED = rb'"(?:[^"]|"")*+"'
CELL_END = re.compile(rb"[\t;|,]")
COMMENTS = re.compile(rb"(?:#(?:[ #].*)?\r?\n)+")


def read_delimited(text: bytes, name: str, request: Request, settings: TableSettings) -> Cells:
    if b"\r" in text and text.count(b"\r") != text.count(b"\r\n"):
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    text = _without_comments(text.rstrip(b"\x1a"))  # Ctrl-Z ends the files of old programs.
    candidates = settings.separator.replace("tab", "\t") if settings.separator else SEPARATORS
    separator = max(candidates, key=lambda candidate: _merit(text, candidate, request))
    text = _without_padding(text, separator)
    head = _head(text, separator)
    header = find_header(head, request, name)
    chosen = request.select(header.cells, f"{name}, line {max(header.line, 1)}")
    body = _Body(text, separator, header, request, name)

    types = dict.fromkeys(chosen, pa.string())
    below = [row.cells for row in head if row.line > header.line]
    examples = [cells for cells in below if len(cells) == len(header.cells)]
    numbers = []  # The columns that may hold numbers, and show one near the top.
    for i, title in chosen.items():
        may_hold_numbers = request.kind(title) in ("number", "any")
        if may_hold_numbers and any(is_number(cells[i]) for cells in examples):
            numbers.append(i)
    with_points = [cells[i] for cells in examples for i in numbers if "." in cells[i]]
    may_group_digits = separator == ";" or (with_points and all(map(reads_two_ways, with_points)))
    if settings.decimal == "." or not (settings.decimal or may_group_digits):
        with suppress(pa.ArrowInvalid):  # Plain numbers go straight to floats, with no copy of their text.
            return body.cells(chosen, types | dict.fromkeys(numbers, pa.float64()))
    try:
        return body.cells(chosen, types)
    except pa.ArrowInvalid as error:
        raise InputError(f"{name}: {str(error)[:200]}; check its quotation marks") from None


def _rows(text: bytes, separator: str, first_line: int = 1, strict: bool = False) -> Iterator[Row]:
    """Each row, with the line on which it ends. A quoted cell may span several."""
    stream = io.TextIOWrapper(io.BytesIO(text), "utf-8", errors="replace", newline="")
    reader = csv.reader(stream, delimiter=separator, strict=strict)
    return (Row(first_line + reader.line_num - 1, cells) for cells in reader)


def _head(text: bytes, separator: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(csv.Error):  # Under the wrong separator, a long line is one huge cell.
        rows.extend(itertools.islice(_rows(text[:HEAD_BYTES], separator), HEAD_ROWS))
    return rows or [Row(1, ["a cell of over 131,072 characters"] * bool(text))]


def _merit(text: bytes, separator: str, request: Request) -> tuple[int, bool]:
    """The right separator uncovers the named columns, and splits most rows into as many cells."""
    rows = [row for row in _head(text, separator) if row.filled]
    split = [row for row in rows if len(row.cells) > 1]
    only_within_numbers = all(is_number(separator.join(row.cells)) for row in split)
    splits_most = 2 * len(split) > len(rows) and not only_within_numbers
    return max((request.matches(row.cells) for row in rows), default=0), splits_most


def _without_comments(text: bytes) -> bytes:
    """Comments that open a file become empty lines. Right above data, the last may be the header."""
    comments = COMMENTS.match(text)
    if not comments:
        return text
    *notes, last = comments[0].splitlines()
    rest = text[comments.end() :]
    below = CELL_END.split(rest[:HEAD_BYTES].lstrip().partition(b"\n")[0])
    are_numbers = [bool(re.match(rb'[\s"]*[-+.]?\d', cell)) for cell in below]
    is_as_wide = len(below) == len(CELL_END.split(last))
    is_header = are_numbers[0] or (any(are_numbers) and is_as_wide)
    header = last.lstrip(b"# ") if is_header and WORDS.match(last.decode()) else b""
    return b"\n" * len(notes) + header + b"\n" + rest


def _without_padding(text: bytes, separator: str) -> bytes:
    """Arrow cannot read spaces that line up columns, nor a space before an opening quote."""
    if separator == " ":
        return re.sub(rb"(?m)(%b)|^ +| +(?= |\r?$)" % QUOTED, rb"\1", text)
    if f'{separator} "'.encode() in text[:HEAD_BYTES]:
        return re.sub(rb"(?m)(^|%b) *(%b)" % (re.escape(separator.encode()), QUOTED), rb"\1\2", text)
    return text


class _Body:
    """The rows between the header and the footer."""

    def __init__(self, text: bytes, separator: str, header: Row, request: Request, name: str) -> None:
        self.text = text
        self.separator = separator
        self.header = header
        self.name = name
        self.width = len(header.cells)
        self.start = sum(map(len, itertools.islice(io.BytesIO(text), header.line)))
        self.comment_lines = self._blank_comments() if b"\n#" in text else []
        self.end, self.last_label = self._end_of_data(request)
        self.short_row: InputError | None = None

    def cells(self, chosen: dict[int, str], types: dict[int, pa.DataType]) -> Cells:
        try:
            table = self._parse(memoryview(self.text)[self.start : self.end], types)
            lines = self._lines(len(table))
        except pa.ArrowInvalid as error:
            if "conversion error" in str(error):
                raise
            evened, lines = self._evened()
            table = self._parse(memoryview(evened), types)
        kept = ~lines.isin(self.comment_lines)
        kept[kept] = rows_to_keep(lines[kept].isin(self._empty_lines()), self.width)
        if not kept.all():
            table = table.filter(kept)
            lines = lines[kept]
        columns = dict(zip(chosen.values(), table.columns, strict=False))
        return Cells(
            self.name,
            columns,
            lines,
            separator=self.separator,
            short_row=self.short_row,
            last_label=self.last_label,
        )

    def _parse(self, data: memoryview, types: dict[int, pa.DataType]) -> pa.Table:
        titles = [str(position) for position in range(self.width)]
        wanted = {titles[position]: kind for position, kind in types.items()}
        block = max(2**20, 2000 * self.width)  # Arrow's cost is by column and block.
        return arrow_csv.read_csv(
            pa.BufferReader(data or b"\n"),
            arrow_csv.ReadOptions(column_names=titles, block_size=block),
            arrow_csv.ParseOptions(
                delimiter=self.separator, newlines_in_values=b'"' in self.text, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(
                include_columns=list(wanted), column_types=wanted, null_values=["", "NA"]
            ),
        )[: None if data else 0]

    def _blank_comments(self) -> list[int]:
        """Empty the comments among the data, and give their lines."""
        quote_or_comment = re.compile(rb"(?m)%b|^(#(?:#* .*)?)\r?$" % QUOTED)
        found = quote_or_comment.finditer(self.text, self.start)
        outside_quotes = (each for each in found if each[1])
        spans = [each.span() for each in outside_quotes if not self._is_data(each[1].decode())]
        lines = self._lines_at([start for start, _ in spans])
        if spans:
            edges = [0, *itertools.chain(*spans), len(self.text)]
            self.text = b"".join(
                self.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)
            )
            log.warning(f"{self.name}, line {lines[0]}: left out comments among the data: {len(lines):,}")
        return lines

    def _is_data(self, line: str) -> bool:
        """A label may start with #, as in `# of shops,5`."""
        cells = next(csv.reader([line], delimiter=self.separator))
        return len(cells) == self.width and cells[0] != "#" and any(map(is_number, cells))

    def _end_of_data(self, request: Request) -> tuple[int, str]:
        """Where the footer starts, and the label of the row above it."""
        tail = max(self.start, self.text.rfind(b"\n", 0, -TAIL_BYTES) + 1)
        first_line = self.text.count(b"\n", 0, tail) + 1
        rows: list[Row] = []
        with suppress(csv.Error):
            rows = list(_rows(self.text[tail:], self.separator, first_line))
        line = footer_line(rows, self.header, request, self.name, functools.cache(self._recurs))
        if line is None:
            return len(self.text), last_label(rows)
        above = [row for row in rows if row.line < line]
        last_kept = above[-1].line
        kept_lines = itertools.islice(io.BytesIO(self.text[tail:]), last_kept - first_line + 1)
        return tail + sum(map(len, kept_lines)), last_label(above)

    def _recurs(self, label: str) -> bool:
        starts_row = rb'\n *"?%b"? *%b' % (re.escape(label.encode()), re.escape(self.separator.encode()))
        places = re.compile(starts_row).finditer(self.text, max(self.start - 1, 0))
        return len(list(itertools.islice(places, 2))) == 2

    def _lines(self, rows: int) -> pd.Index:
        first = self.header.line + 1
        has_row_per_line = rows > self.text.count(b"\n", self.start, self.end - 1)
        last_line = self.text.rfind(b"\n", 0, self.end - 1) + 1
        may_be_cut_off = self.text.count(b'"', last_line, self.end) % 2  # Arrow would close the quote.
        if has_row_per_line and not may_be_cut_off:
            return pd.RangeIndex(first, first + rows)
        return pd.Index([row.line for row in self._checked_rows()])

    def _checked_rows(self) -> Iterator[Row]:
        """Each by its first line. Quotes must balance, or a stray one could swallow many rows."""
        line = self.header.line + 1
        try:
            for row in _rows(self.text[self.start : self.end], self.separator, line, strict=True):
                yield Row(line, row.cells)
                line = row.line + 1
        except csv.Error as error:
            raise InputError(f"{self.name}, line {line}: {error}; check its quotation marks") from None

    def _evened(self) -> tuple[bytes, pd.Index]:
        """The rows with empty cells added or taken off at the end. No cell may shift its column."""
        evened = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
        lines = []
        writer = csv.writer(evened, delimiter=self.separator)
        for row in self._checked_rows():
            size = len(row.cells)
            if size != self.width and any(map(str.strip, row.cells[self.width :])):
                raise self._uneven(row)
            if size != self.width and any(map(str.strip, self.header.cells[size:])) and row.filled:
                self.short_row = self.short_row or self._uneven(row)
            writer.writerow([*row.cells[: self.width], *[""] * (self.width - size)])
            lines.append(row.line)
        return evened.detach().getvalue(), pd.Index(lines)

    def _uneven(self, row: Row) -> InputError:
        return InputError(
            f"{self.name}, line {row.line}: the header has {self.width} cells but this row has "
            f"{len(row.cells)}; correct it, quote cells that contain the separator, or set data.separator"
        )

    def _empty_lines(self) -> list[int]:
        empty = re.compile(rb'\n(?:[ \t\r\f\v%b]|"")*+(?=\n|\Z)' % re.escape(self.separator.encode()))
        return self._lines_at([found.start() + 1 for found in empty.finditer(self.text, 0, self.end)])

    def _lines_at(self, places: list[int]) -> list[int]:
        breaks = (self.text.count(b"\n", *span) for span in itertools.pairwise([0, *places]))
        return [1 + above for above in itertools.accumulate(breaks)]
