"""The many ways to write a day, and which of its numbers comes first."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from seqrl_cli.contract import InputError

MOMENT = "datetime64[us]"
PLAIN = ["%Y %m %d", "%Y %m", "%m %Y", "%G w%V %u", "%Y %b %d", "%Y %b", "%b %Y", "%b %y"]
PLAIN += ["%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y"]
ORDERS = {"day": ["%d %m %Y", "%d %m %y"], "month": ["%m %d %Y", "%m %d %y"], "year": ["%y %m %d"] * 2}
LATEST_SHORT_YEAR = 2049
RESPELLINGS: dict[str, str | Callable[[re.Match], str]] = {
    r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b": "",
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*": r" \1 ",
    r"[-/.,_\s]+": " ",
    r"^ | $": "",
    r"^(\d{4})(\d\d)(\d\d)$": r"\1 \2 \3",
    r"^(\d{4}) ?m?(\d\d)$|^(\d{4}) ?m(\d)$": r"\1\3 \2\4",
    r"^(\d{4}) ?w(\d\d?) ?(\d?)$": lambda found: f"{found[1]} w{found[2]} {found[3] or 1}",
    r"^q([1-4]) ?(\d{4})$": r"\2 q\1",
    r"^(\d{4}) ?q([1-4])$": lambda found: f"{found[1]} {3 * int(found[2]) - 2}",
}
"""These bring the many spellings down to the formats above."""

Complaint = Callable[[int, str], InputError]
"""Makes the error for the cell at an index, given what is wrong with it."""


def readings_of(cells: pd.Series) -> dict[str, pd.Series]:
    """The days, with each of the day, the month and the year first. NaT where that does not fit."""
    words = cells.str.lower()
    for pattern, replacement in RESPELLINGS.items():
        words = words.str.replace(pattern, replacement, regex=True)
    plain = _filled_in(pd.Series(pd.NaT, words.index, MOMENT), words, PLAIN)
    return {first: _filled_in(plain, words, formats) for first, formats in ORDERS.items()}


def _filled_in(days: pd.Series, words: pd.Series, formats: list[str]) -> pd.Series:
    for pattern in formats:
        if days.hasnans:
            days = days.fillna(by_format(words[days.isna()], pattern))
    return days


def parse_days(cells: pd.Series, complain: Complaint, order: str | None) -> tuple[pd.Series, str | None]:
    """The days, and what came first if that mattered. `order` settles a tie."""
    if _may_lack_years(cells):
        ways_out = 'set data.date_format, as in "%b %y" if it has one, or data.time to [] for file order'
        raise complain(0, f"seems to have no year; add it, or {ways_out}")
    readings = readings_of(cells)
    by_year = readings.pop("year")
    differ = readings["day"] != readings["month"]
    if not differ.any() and by_year.fillna(readings["day"]).equals(readings["day"]):
        return readings["day"], None
    if not by_year.hasnans and _starts_with_year(by_year, readings, order, cells[0], complain):
        return by_year, "year"
    valid = [first for first, days in readings.items() if not days.hasnans]
    if not valid:
        best = min(readings.values(), key=lambda days: days.isna().sum())
        problem = 'is not a date like the others; correct it, or set data.date_format, as in "%d/%m/%Y"'
        raise complain(best.isna().argmax(), problem)
    if not differ.any():
        return readings["day"], None
    if len(valid) == 2:
        regular = [first for first in valid if _fullness(readings[first]) > 1 / 3]
        valid = [order] if order in valid else regular
    if len(valid) != 1:
        row = differ.argmax()
        raise complain(row, f"may have the day or the month first; {_ask('day', 'month', cells[row])}")
    return readings[valid[0]], valid[0]


def _may_lack_years(cells: pd.Series) -> bool:
    """`Jan 24` is a month or a day. From row to row, a year changes less often than its month."""
    pattern = r"(?P<month>[A-Za-z]{3,9})\W*(?P<number>0?[1-9]|[12]\d|3[01])"
    if not cells.str.fullmatch(pattern).all():
        return False
    parts = cells.str.extract(f"{pattern}$")
    changes = (parts != parts.shift()).sum()
    return bool(changes["number"] > changes["month"])


def _starts_with_year(
    days: pd.Series, others: dict[str, pd.Series], order: str | None, example: str, complain: Complaint
) -> bool:
    """Misread dates scatter over the years, and lose the order of the file."""
    # A reading that fails on a few cells is still a rival, since those may be mistyped.
    rivals = []
    for reading in others.values():
        if reading.notna().mean() > 0.5:
            rivals.append(reading.dropna())
    if order or not rivals:
        return order in (None, "year")
    sorted_rivals = list(filter(_is_sorted, rivals))
    if _is_sorted(days) != bool(sorted_rivals):
        return _is_sorted(days)
    for rival in sorted_rivals or rivals:
        if _density(rival) >= _density(days):
            return False
    raise complain(0, f"may have the year first or last; {_ask('year', 'day', example)}")


def _is_sorted(days: pd.Series) -> bool:
    return days.is_monotonic_increasing or days.is_monotonic_decreasing


def _fullness(days: pd.Series) -> float:
    """How much the dates fill of the grid that their shortest gap suggests."""
    gaps = np.diff(np.unique(days).view(np.int64))
    return gaps.min() / gaps.mean() if gaps.size else 0


def _density(days: pd.Series) -> tuple[float, pd.Timedelta]:
    return _fullness(days), days.min() - days.max()


def _ask(first: str, second: str, example: str) -> str:
    """Two formats that read this example, with its separator and its length of year."""
    separator = re.search(r"(?<=\d)\D+|$", example)[0] or "/"  # type: ignore[index]
    has_short_year = not re.search(r"\d{4}", example)
    one, other = (ORDERS[order][has_short_year].replace(" ", separator) for order in (first, second))
    return f'set data.date_format to "{one}" or "{other}"'


def by_format(cells: pd.Series, pattern: str) -> pd.Series:
    cells = cells.mask(cells.isin(["now", "today"]))  # pandas reads these whatever the format.
    if re.search("%[UVW]", pattern) and not re.search("%[auwA]", pattern):  # A week alone is no day.
        cells = cells + " 1"
        pattern = f"{pattern} %u"
    try:
        days = pd.to_datetime(cells, format=pattern, errors="coerce").astype(MOMENT)
    except (ValueError, TypeError, re.error) as error:
        raise InputError(f'data.date_format: {error}; write it as in "%d/%m/%Y"') from None
    has_short_years = "%y" in pattern and days.notna().any()
    return _in_one_century(days) if has_short_years else days


def _in_one_century(days: pd.Series) -> pd.Series:
    """Two-digit years end where they leave the longest gap, so 68 and 69 stay neighbours."""
    century = pd.DateOffset(years=100)
    years = np.unique(days.dt.year.dropna()).astype(int)
    last = years[np.diff(years, append=years[0] + 100).argmax()]
    days = days.mask(days.dt.year > last, days - century)
    return days - century if last > LATEST_SHORT_YEAR else days


def order_of(pattern: str) -> str | None:
    found = re.match(r"%([dmy])\W*%[dm]", pattern)
    return {"d": "day", "m": "month", "y": "year"}[found[1]] if found else None
