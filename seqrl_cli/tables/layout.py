"""Where the table is among a file's rows: below its titles and header, and above its footer."""

import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from seqrl_cli.contract import InputError, log
from seqrl_cli.tables.columns import Request, numbered_titles
from seqrl_cli.tables.numbers import is_number, rough_value
from seqrl_cli.tables.settings import MISSING

HEAD_ROWS = 100
WORDS = re.compile(r"[\W_]*[^\W\d_]")
TOTALS = "sum|average|avg|mean|summe|gesamt|mittelwert|somme|moyenne|suma|totale|totaal"
TOTAL = re.compile(rf"((grand )?totals?( .*)?|{TOTALS}):?", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    line: int
    cells: Sequence[Any]

    @cached_property
    def filled(self) -> list[str]:
        texts = (str(cell).strip() for cell in self.cells)
        return [text for text in texts if text]


def find_header(head: list[Row], request: Request, name: str) -> Row:
    """The fullest row with the named columns, or else the first that is as full as most."""
    rows = [row for row in head if row.filled]
    if not rows:
        raise InputError(f"{name} is empty; a table needs a row of column names, then the data")
    if request.has_no_header:
        return _numbered_above(rows[0])
    best = max(rows, key=lambda row: (request.matches(row.cells), len(row.filled)))
    words = [cell for cell in best.cells if not is_number(cell)]  # A name such as 2 may be a position.
    if request.matches(words) or (request.matches(best.cells) and not _is_data(best, rows)):
        return best
    usual = statistics.median_high(len(row.filled) for row in rows)
    # The first column may have no name, as pandas and R write it.
    full = [row for row in rows if len(row.filled) + (row.cells[0] == "") >= usual]
    first = _below_titles(full) or full[0]
    if not _is_data(first, rows):
        return first
    counts_up = first.filled == [str(i) for i in range(len(first.cells))]  # As pandas names columns.
    if counts_up or (len(first.cells) == 1 and "," in first.filled[0]):
        place = f"{name}, line {first.line}"
        raise InputError(f"{place}: this can be read in two ways; add a row of column names")
    return _numbered_above(first)


def _numbered_above(first: Row) -> Row:
    """The header of a table that has none."""
    return Row(first.line - 1, numbered_titles(len(first.cells)))


def _is_data(row: Row, rows: list[Row]) -> bool:
    """Whether a row has a number, and each of its cells is like one below it."""
    later = [other.cells for other in rows if other.line > row.line]
    below = [cells for cells in later if len(cells) == len(row.cells)]
    numbers = np.array([rough_value(cell) for cell in row.cells if is_number(cell)])
    if not numbers.size:
        return False
    may_be_header = row.cells[0] == "" or _may_be_titles(numbers)
    for position, cell in enumerate(row.cells):
        column = [str(cells[position]).strip() for cells in below]
        if is_number(cell) or _shape(cell) in map(_shape, column):
            continue
        present = [text for text in column if text.lower() not in MISSING]
        is_among_words = WORDS.match(str(cell)) and 2 * sum(map(_is_word, present)) > len(present)
        is_missing = str(cell).strip().lower() in MISSING
        if may_be_header or not (is_among_words or is_missing):
            return False
    return True


def _may_be_titles(numbers: np.ndarray) -> bool:
    """Numbers that name columns are years or their codes, a count, or a scale that runs one way."""
    are_years = all(re.match(r"(1[89]|20)\d\d(\d\d){0,2}\.", str(number)) for number in numbers)
    gaps = np.diff(numbers)
    is_count = (gaps == 1).all() if gaps.size else numbers[0] == 0
    runs_one_way = gaps.size > 1 and ((gaps > 0).all() or (gaps < 0).all())
    is_scale = runs_one_way and (gaps.size > 3 or np.allclose(gaps, gaps[0]))
    return bool(are_years or is_count or is_scale)


def _is_word(text: str) -> bool:
    return bool(WORDS.match(text)) and text.lower() not in MISSING


def _shape(cell: Any) -> str:
    """In a cell with digits, such as a date, only the pattern counts."""
    text, numbers = re.subn(r"\d+", "0", str(cell).strip())
    return re.sub(r"[^\W\d]+", "a", text) if numbers else text


def _below_titles(rows: list[Row]) -> Row | None:
    """Words alone after an empty row are the header, even if a title such as `Rate,100` is as full."""
    for above, row in pairwise(rows[:-1]):
        if not WORDS.match(above.filled[0]):
            break
        if all(map(_is_word, row.filled)) and row.line > above.line + 1:
            return row
    return None


def footer_line(
    rows: list[Row], header: Row, request: Request, name: str, recurs: Callable[[str], bool]
) -> int | None:
    """Where the footer begins among these last rows. A label that `recurs` in the file is an id."""
    filled = [row for row in rows if row.filled]
    first = len(filled)
    width = len(header.cells)
    may_be_wide = width > 2 and request.others == "keep" and set(request.kinds.values()) <= {"text"}
    while first and _may_be_footer(filled[first - 1], width):
        first -= 1
    for index in range(max(first, 1), len(filled)):
        row = filled[index]
        after_gap = row.line > filled[index - 1].line + 1
        if not _starts_footer(row, filled[max(first - 1, 0)], after_gap, width):
            continue
        if may_be_wide and _is_named_total(row, filled[:index], rows[0].line == header.line + 1):
            continue
        footer = filled[index:]
        if not any(recurs(each.filled[0]) for each in reversed(footer)):  # Last, as it searches the file.
            size = f"{len(footer)} row{'s' * (len(footer) > 1)}"
            log.warning(f"{name}, line {row.line}: left out a footer of {size}: {row.filled[0][:60]!r}")
            return row.line
    return None


def last_label(rows: list[Row]) -> str:
    """The first word among the cells of the last row, even in a column that is not read."""
    last = next((row.filled for row in reversed(rows) if row.filled), [])
    return next(filter(_is_word, last), "")


def _is_named_total(row: Row, above: list[Row], is_whole: bool) -> bool:
    """Whether `Total` is one name among others, as its numbers are not the sums of those above."""
    if not (row.filled[0].lower().startswith("total") and _is_word(above[-1].filled[0])):
        return False
    grid = pd.DataFrame([map(rough_value, each.cells) for each in [*above, row]])
    ratios = (grid.iloc[-1] / grid.iloc[:-1].sum()).dropna()
    adds_up = ratios.between(0.98, 1.02 if is_whole else np.inf)  # Parts may be rounded, or out of sight.
    return bool(adds_up.mean() < 0.5)


def _may_be_footer(row: Row, width: int) -> bool:
    """True of totals, and of words that do not fill the table's columns."""
    label, *rest = row.filled
    if width > 1 and TOTAL.fullmatch(label):
        return True
    is_loose = not rest or len(row.cells) != width
    return is_loose and _is_word(label) and not any(map(is_number, rest))


def _starts_footer(row: Row, last_data: Row, after_gap: bool, width: int) -> bool:
    """One sign is not enough, because a damaged last row of data can show any one of them."""
    label = row.filled[0]
    if width > 1 and TOTAL.fullmatch(label):
        return True
    unlike_data = len(row.cells) != width or not WORDS.match(last_data.filled[0])
    is_sentence = width > 1 and " " in label
    return after_gap + unlike_data + is_sentence >= 2


def rows_to_keep(is_empty: np.ndarray, width: int) -> np.ndarray:
    """Empty rows go. But within a lone column they are missing values, unless it is double-spaced."""
    filled = np.flatnonzero(~is_empty)
    kept = ~is_empty
    if width == 1 and (np.diff(filled) == 1).any():
        kept[filled[0] : filled[-1]] = True
    return kept
