"""The many ways to write a day, and which of its numbers comes first."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from seqrl_cli.contract import InputError

MOMENT = "datetime64[us]"
FORMATS = ["%Y %m %d", "%Y %m", "%m %Y", "%G w%V %u", "%Y %b %d", "%Y %b", "%b %Y", "%b %y"]
FORMATS += ["%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y"]
ORDERS = {"day": ["%d %m %Y", "%d %m %y"], "month": ["%m %d %Y", "%m %d %y"]}
YEAR_FIRST = "%y %m %d"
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

Complaint = Callable[[int, str], InputError]
"""Makes the error for the cell at an index, given what is wrong with it."""


def share_of_days(cells: pd.Series) -> float:
    patterns = [*FORMATS, *ORDERS["day"], *ORDERS["month"], YEAR_FIRST]
    return _first_match(_respell(cells), patterns).notna().mean()


def parse_days(
    cells: pd.Series, complain: Complaint, pattern: str | None, order: str | None
) -> tuple[pd.Series, str | None]:
    if pattern:
        days = by_format(cells, re.split(r"[ ,T]*%[HI]", pattern)[0])
        if days.isna().any():
            problem = f"does not match data.date_format {pattern!r}; correct one of them"
            raise complain(days.isna().argmax(), problem)
        return days, order_of(pattern)
    words = _respell(cells)
    if (plain := _first_match(words, FORMATS)).notna().all():
        return plain, None
    readings = {first: plain.fillna(_first_match(words, ORDERS[first])) for first in ORDERS}
    valid = [first for first, days in readings.items() if days.notna().all()]
    by_year = by_format(words, YEAR_FIRST)
    if by_year.notna().all() and _starts_with_year(by_year, readings, order, cells[0], complain):
        return by_year, "year"
    if not valid:
        problem = 'is not a date like the others; correct it, or set data.date_format, as in "%d/%m/%Y"'
        raise complain(min((days.isna() for days in readings.values()), key=sum).argmax(), problem)
    if not (differ := readings["day"] != readings["month"]).any():
        return readings["day"], None
    if len(valid) == 2:
        valid = [order] if order else [first for first in valid if _fullness(readings[first]) > 1 / 3]
    if len(valid) != 1:
        hints = (_as_written(ORDERS[first], cells[differ.argmax()]) for first in ORDERS)
        problem = 'may have the day or the month first; set data.date_format to "{}" or "{}"'
        raise complain(differ.argmax(), problem.format(*hints))
    return readings[valid[0]], valid[0]


def _respell(cells: pd.Series) -> pd.Series:
    """Bring the many ways to write a date down to a few."""
    words = cells.str.lower()
    for pattern, replacement in RESPELLINGS.items():
        words = words.str.replace(pattern, replacement, regex=True)
    return words


def _first_match(words: pd.Series, patterns: list[str]) -> pd.Series:
    days = pd.Series(pd.NaT, words.index, MOMENT)
    for pattern in patterns:
        days = days.fillna(by_format(words[days.isna()], pattern))
    return days


def by_format(cells: pd.Series, pattern: str) -> pd.Series:
    try:
        # pandas takes these two words for the present moment, whatever the format.
        cells = cells.mask(cells.isin(["now", "today"]))
        if re.search("%[UVW]", pattern) and not re.search("%[auwA]", pattern):  # A week alone is no day.
            cells, pattern = cells + " 1", f"{pattern} %u"
        days = pd.to_datetime(cells, format=pattern, errors="coerce").astype(MOMENT)
        return _in_one_century(days) if "%y" in pattern else days
    except (ValueError, TypeError, re.error) as error:
        raise InputError(f'data.date_format: {error}; write it as in "%d/%m/%Y"') from None


def _fullness(days: pd.Series) -> float:
    """How much the dates fill of the grid that their shortest gap suggests."""
    gaps = np.diff(np.unique(days).view(np.int64))
    return gaps.min() / gaps.mean() if gaps.size else 0


def _starts_with_year(
    days: pd.Series, readings: dict[str, pd.Series], order: str | None, example: str, complain: Complaint
) -> bool:
    """Misread dates scatter over the years, and lose the order of the file."""
    # A reading that fails on a few cells is still a rival, since those may be mistyped.
    rivals = [reading.dropna() for reading in readings.values() if reading.notna().mean() > 0.5]
    if order or not rivals:
        return order in (None, "year")
    is_sorted, in_order = _is_sorted(days), list(filter(_is_sorted, rivals))
    if is_sorted != bool(in_order):
        return is_sorted
    own, *others = ((_fullness(each), -np.ptp(each.to_numpy())) for each in [days, *(in_order or rivals)])
    if max(others) >= own:
        return False
    hints = (_as_written(patterns, example) for patterns in ([YEAR_FIRST] * 2, ORDERS["day"]))
    raise complain(0, 'may have the year first or last; set data.date_format to "{}" or "{}"'.format(*hints))


def _is_sorted(days: pd.Series) -> bool:
    return days.is_monotonic_increasing or days.is_monotonic_decreasing


def _in_one_century(days: pd.Series) -> pd.Series:
    """Two-digit years end where they leave the longest gap, so 68 and 69 stay neighbours."""
    if not (years := np.unique(days.dt.year.dropna()).astype(int)).size:
        return days
    last = years[np.diff(years, append=years[0] + 100).argmax()]
    days = days.mask(days.dt.year > last, days - pd.DateOffset(years=100))
    return days - pd.DateOffset(years=100) if last > LATEST_SHORT_YEAR else days


def order_of(pattern: str) -> str | None:
    found = re.match(r"%([dmy])\W*%[dm]", pattern)
    return {"d": "day", "m": "month", "y": "year"}[found[1]] if found else None


def _as_written(patterns: list[str], example: str) -> str:
    """The format that reads this example, with its separator and its length of year."""
    separator = re.search(r"(?<=\d)\D+", example)
    return patterns[not re.search(r"\d{4}", example)].replace(" ", separator[0] if separator else "/")
