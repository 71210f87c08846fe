"""Where the table is among a file's rows: its header, the columns asked for, and its footer."""

import re
import statistics
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from seqrl_cli.contract import InputError, log, suggestion
from seqrl_cli.data.settings import MISSING

HEAD_ROWS = 100
MAX_COLUMNS = 100_000
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
WORDS = re.compile(r"[\W_]*[^\W\d_]")
TOTALS = "sum|average|avg|mean|summe|gesamt|mittelwert|somme|moyenne|suma|totale|totaal"
TOTAL = re.compile(rf"((grand )?totals?( .*)?|{TOTALS}):?", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: Sequence[Any]

    def filled(self) -> list[str]:
        return [text for cell in self.cells if (text := str(cell).strip())]


def _key(name: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


@dataclass(frozen=True)
class Request:
    """The columns that the caller wants."""

    numbers: Sequence[str]
    texts: Sequence[str]
    others: Literal["drop", "keep", "numbers"]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.texts, *self.numbers]))

    def is_number(self, name: str) -> bool:
        return name in self.numbers or (self.others == "numbers" and name not in self.texts)

    def matches(self, row: Row) -> int:
        return len({_key(name) for name in self.names} & {_key(cell) for cell in row.cells})

    def select(self, header: Sequence[Any], place: str) -> dict[int, str]:
        """The position and name of each column to read, in the file's order."""
        if len(header) > MAX_COLUMNS:
            raise InputError(f"{place}: over the limit of {MAX_COLUMNS:,} columns; use fewer")
        titles = [str(title) for title in header]
        chosen = {_position(name, titles, place): name for name in self.names}
        if len(chosen) < len(self.names):
            raise InputError(f"{place}: two of {', '.join(self.names)} name the same column")
        taken = set(self.names)
        for position, title in enumerate(map(str.strip, titles)):
            if self.others != "drop" and position not in chosen:
                usable = title and title not in taken
                chosen[position] = title if usable else f"{title} (column {position + 1})".lstrip()
                taken.add(chosen[position])
        return dict(sorted(chosen.items()))


def _position(name: str, titles: list[str], place: str) -> int:
    exact = [i for i, title in enumerate(titles) if name in (title, f"{title}(column {i + 1})")]
    found = exact or [i for i, title in enumerate(titles) if _key(title) == _key(name)]
    if len(found) > 1:
        twins = f"columns {found[0] + 1} and {found[1] + 1}"
        raise InputError(f"{place}: {twins} both match {name!r}; rename one")
    if not found:
        known = [title.strip()[:80] for title in titles[:30] if title.strip()]
        advice = suggestion(name, known)
        if len(titles) == 1:
            advice += " (if the file has several columns, set data.separator)"
        raise InputError(f"{place}: there is no column {name!r}; {advice}")
    return found[0]


def find_header(head: list[Row], request: Request, name: str) -> Row:
    """The fullest row with the named columns, or else the first that is as full as most."""
    rows = [row for row in head if row.filled()]
    if not rows:
        raise InputError(f"{name} is empty; a table needs a row of column names, then the data")
    best = max(rows, key=lambda row: (request.matches(row), len(row.filled())))
    if request.matches(best):
        return best
    usual = statistics.median_high(len(row.filled()) for row in rows)
    # The first column may have no name, as pandas and R write it.
    full = [row for row in rows if len(row.filled()) + (row.cells[0] == "") >= usual]
    first = _below_titles(full) or full[0]
    if all(NUMBER.fullmatch(text) for text in first.filled()):
        raise InputError(f"{name}, line {first.line}: data comes first; add a row of column names")
    return first


def _below_titles(rows: list[Row]) -> Row | None:
    """Words alone after an empty row are the header, even if a title such as `Rate,100` is as full."""
    for above, row in pairwise(rows[:-1]):
        if not WORDS.match(above.filled()[0]):
            break
        are_names = all(WORDS.match(text) and text.lower() not in MISSING for text in row.filled())
        if are_names and row.line > above.line + 1:
            return row
    return None


def may_be_footer(row: Row, width: int) -> bool:
    """True of an empty row, of totals, and of words that do not fill the table's columns."""
    texts = row.filled()
    if not texts or (width > 1 and TOTAL.fullmatch(texts[0])):
        return True
    loose = len(texts) == 1 or len(row.cells) != width
    return loose and bool(WORDS.match(texts[0])) and not any(map(NUMBER.fullmatch, texts[1:]))


def data_rows(rows: Iterable[Row], width: int, name: str) -> Iterator[Row]:
    """The rows below the header, less the empty ones and the footer."""
    held: list[Row] = []
    last = None
    for row in rows:
        if may_be_footer(row, width):
            held.append(row)
        else:
            yield from filter(Row.filled, held)
            held, last = [], row
            yield row
    for index, row in enumerate(held):
        after_gap = index > 0 and not held[index - 1].filled()
        if row.filled() and last and _starts_footer(row, last, after_gap, width):
            log.warning(f"{name}, line {row.line}: left out as a footer: {row.filled()[0][:60]!r}")
            return
        if row.filled():
            yield row


def _starts_footer(row: Row, last: Row, after_gap: bool, width: int) -> bool:
    """One sign is not enough, because a damaged last row of data can show any one of them."""
    text, above = row.filled()[0], last.filled()[0]
    if width > 1 and TOTAL.fullmatch(text):
        return text != above
    unlike_data = len(row.cells) != width or not WORDS.match(above)
    sentence = width > 1 and " " in text
    return after_gap + unlike_data + sentence >= 2
