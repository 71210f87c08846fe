"""Which columns the caller wants, and which of a file's titles they are."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from seqrl_cli.contract import InputError, suggestion

MAX_COLUMNS = 100_000
UNNAMED = "(column "
Kind = Literal["number", "text", "any", "keep", "drop"]
"""Text is trimmed. `any` is numbers or text, as the cells show. `keep` leaves them as they are."""


def loosely(name: object) -> str:
    """A name without its letter case, its padding, a comment sign, and the way its accents are stored."""
    folded = unicodedata.normalize("NFKC", str(name)).casefold()
    words = folded.lstrip("# ").split()
    return " ".join(words) or str(name)


@dataclass(frozen=True)
class Request:
    kinds: dict[str, Kind]
    others: Kind = "drop"
    has_no_header: bool = False
    """Whether the user has said so. Otherwise the first rows decide."""

    @classmethod
    def of(cls, numbers: Sequence[str], texts: Sequence[str], either: Sequence[str], others: Kind) -> Request:
        groups: dict[Kind, Sequence[str]] = {"text": texts, "any": either, "number": numbers}
        return cls({name: kind for kind, names in groups.items() for name in names}, others)

    def kind(self, name: str) -> Kind:
        return self.kinds.get(name, self.others)

    def matches(self, titles: Sequence[Any]) -> int:
        wanted = {loosely(name) for name in self.kinds}
        return len(wanted.intersection(map(loosely, titles))) if wanted else 0

    def select(self, header: Sequence[Any], place: str) -> dict[int, str]:
        """The position and name of each column to read, in the file's order."""
        if len(header) > MAX_COLUMNS:
            raise InputError(f"{place}: over the limit of {MAX_COLUMNS:,} columns; use fewer")
        titles = [str(title) for title in header]
        counts = Counter(titles)
        exact = {title: position for position, title in enumerate(titles) if counts[title] == 1}
        chosen = {
            exact[name] if name in exact else _position(name, titles, place): name for name in self.kinds
        }
        if len(chosen) < len(self.kinds):
            raise InputError(f"{place}: two of {', '.join(self.kinds)} name the same column")
        taken = {"", *self.kinds}
        for position, title in enumerate(map(str.strip, titles)):
            if self.others != "drop" and position not in chosen:
                numbered = f"{title} {UNNAMED}{position + 1})".lstrip()
                chosen[position] = numbered if title in taken else title
                taken.add(title)
        return dict(sorted(chosen.items()))


def is_misplaced(names: Sequence[str], trained: Sequence[str]) -> bool:
    """Whether a column that a model knows stands in another's place. A new name may stand anywhere."""
    pairs = zip(names, trained, strict=False)
    changed = [name for name, expected in pairs if name != expected]
    return any(name in trained for name in changed)


def numbered_titles(count: int) -> list[str]:
    return [f"column {number}" for number in range(1, count + 1)]


def _position(name: str, titles: list[str], place: str) -> int:
    spellings = loosely(name), f"column {name}"
    found = [i for i, title in enumerate(titles) if loosely(title) in spellings]
    found = found or [i for i, title in enumerate(titles) if name == f"{title}{UNNAMED}{i + 1})"]
    if len(found) > 1:
        raise InputError(
            f"{place}: columns {found[0] + 1} and {found[1] + 1} both match {name!r}; rename one"
        )
    if found:
        return found[0]
    trimmed = [title.strip()[:80] for title in titles[:30]]  # A huge header must not flood the message.
    advice = suggestion(name, [title for title in trimmed if title])
    if titles[0] == "column 1":
        advice += ", or add a row of column names"
    elif len(titles) == 1:
        advice += " (if the file has several columns, set data.separator)"
    raise InputError(f"{place}: there is no column {name!r}; {advice}")
