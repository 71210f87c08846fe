"""A table's time column as numbers or as moments, however it is written."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from seqrl_cli.contract import InputError

MOMENT = "datetime64[us]"
HOUR, DAY = 3_600_000_000, 86_400_000_000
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
DATE_AND_CLOCK = r"^(?P<date>.*?\d)(?:(?:,? +|[Tt])(?P<clock>\d\d?(?:[:.]\d\d.*| ?[APap][Mm])))?$"
CLOCK = (
    r"^(?P<hour>[01]?\d|2[0-4])(?:[:.]?(?P<minute>[0-5]\d)(?:[:.]?(?P<second>[0-5]\d(?:\.\d+)?))?)?"
    r" ?(?P<half>am|pm)? ?(?P<zone>z|utc|gmt)?"
    r"(?:(?P<hours>[-+][01]\d):?(?P<minutes>[0-5]\d)?)?$"
)
COMPACT = r"(1[6-9]|2[01])\d\d(0[1-9]|1[0-2])([0-3]\d)?|(19|20)\d\d[01]\d[0-3]\d[0-2]\d(\d\d){0,2}"
PLAIN = r"[-+]?[.,]?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?"

Complaint = Callable[[int, str], InputError]
"""Makes the error for the cell at an index, given what is wrong with it."""


@dataclass(frozen=True, eq=False)
class Dates:
    local: np.ndarray
    """What the wall clock showed."""
    offsets: np.ndarray
    """Microseconds ahead of UTC; NaN where the table does not say."""
    order: str | None = None
    """Whether "day", "month" or "year" came first, if that had to be decided."""


def are_numbers(cells: pd.Series) -> bool:
    """Whether these times are counts such as 1990 or 0.5, and not dates such as 19900131."""
    if cells.dtype.kind == "M":
        return False
    return cells.str.fullmatch(PLAIN).mean() > 0.5 and cells.str.fullmatch(COMPACT).mean() < 0.75


def are_dates(cells: pd.Series, share: float = 0.5) -> bool:
    if cells.dtype.kind == "M" or cells.empty or are_numbers(cells):
        return cells.dtype.kind == "M"
    words = _respell(_split(cells)["date"])
    return (
        _first_match(words, [*FORMATS, *ORDERS["day"], *ORDERS["month"], YEAR_FIRST]).notna().mean() > share
    )


def parse_dates(
    cells: pd.Series, complain: Complaint, pattern: str | None = None, order: str | None = None
) -> Dates:
    """`pattern` is the user's format. `order` settles dates that could be read in two ways."""
    unzoned = np.full(len(cells), np.nan)
    if cells.dtype.kind == "M":
        local = cells.dt.tz_localize(None).to_numpy(MOMENT)
        zoned = cells.dt.tz is not None
        return Dates(local, (local - cells.to_numpy(MOMENT)).astype(float) if zoned else unzoned)
    if pattern and "%z" not in pattern.lower() and (read := _strptime(cells, pattern)).notna().all():
        return Dates(read.to_numpy(MOMENT), unzoned, _order_of(pattern))
    with suppress(pa.ArrowInvalid):  # plain ISO, many times faster
        if not pattern:
            return Dates(np.asarray(pa.array(cells).cast(pa.timestamp("us"))), unzoned)
    parts = _split(cells)
    codes, days = pd.factorize(parts["date"])
    days, order = _parse_days(pd.Series(days), of_distinct(complain, codes), pattern, order)
    clocks, offsets = parse_clocks(parts["clock"], complain)
    return Dates(days.to_numpy(MOMENT)[codes] + clocks, offsets, order)


def parse_clocks(cells: pd.Series, complain: Complaint) -> tuple[np.ndarray, np.ndarray]:
    """The time since midnight, and the UTC offset if there is one."""
    if cells.dtype.kind == "M":  # a spreadsheet's time of day may come with a dummy date
        cells = cells.dt.strftime("%H:%M:%S")
    codes, distinct = pd.factorize(cells)
    parts = pd.Series(distinct).str.lower().str.replace(",", ".").str.extract(CLOCK)
    if (bad := parts["hour"].isna()).any():
        raise of_distinct(complain, codes)(
            bad.argmax(), "has no time of day like 18:30 or 18:30+01:00; correct it"
        )
    hour, minute, second, hours, minutes = (
        parts[name].astype(float).fillna(0).to_numpy()
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    hour = np.where(parts["half"].isna(), hour, hour % 12 + 12 * (parts["half"] == "pm"))
    clocks = np.rint((hour * 3600 + minute * 60 + second) * 1e6).astype(np.int64)
    offsets = np.rint((hours + np.copysign(minutes, hours) / 60) * HOUR)
    offsets[parts["zone"].isna() & parts["hours"].isna()] = np.nan
    return clocks.astype("timedelta64[us]")[codes], offsets[codes]


def on_one_clock(dates: Dates, complain: Complaint) -> tuple[np.ndarray, int | None]:
    """The moments without their UTC offsets, and the latest offset in seconds.

    When the offset changes, hourly data stays regular in UTC, but daily data on the wall clock.
    """
    if (bare := np.isnan(dates.offsets)).all():
        return dates.local, None
    if bare.any():
        raise complain(bare.argmax(), "has no UTC offset, but other times do; add it")
    wall = dates.local.view(np.int64)
    utc = wall - dates.offsets.astype(np.int64)
    latest = int(dates.offsets[utc.argmax()])
    wall_step, utc_step = (np.gcd.reduce(np.diff(ticks)) for ticks in (wall, utc))
    by_wall = wall_step > utc_step and (len(wall) > 2 or wall_step >= DAY)
    return (wall if by_wall else utc + latest).view(MOMENT), latest // 1_000_000


def of_distinct(complain: Complaint, codes: np.ndarray) -> Complaint:
    """Turn a complaint about a distinct value into one about the first cell that has it."""
    return lambda code, problem: complain(int(np.argmax(codes == code)), problem)


def _split(cells: pd.Series) -> pd.DataFrame:
    cells = cells.str.replace(r"^(\d{8})[T ]?(\d\d)(\d\d)", r"\1 \2:\3", regex=True)
    cells = cells.str.replace(r"^(\d{8})[T ]?(\d\d)$", r"\1 \2:00", regex=True)
    parts = cells.astype(pd.ArrowDtype(pa.string())).str.extract(DATE_AND_CLOCK).astype("str")
    clock = parts["clock"].fillna("").replace("", "0")
    return pd.DataFrame({"date": parts["date"].fillna(cells), "clock": clock})


def _parse_days(
    cells: pd.Series, complain: Complaint, pattern: str | None, order: str | None
) -> tuple[pd.Series, str | None]:
    if pattern:
        days = _strptime(cells, re.split(r"[ ,T]*%[HI]", pattern)[0])
        if days.isna().any():
            problem = f"does not match data.date_format {pattern!r}; correct one of them"
            raise complain(days.isna().argmax(), problem)
        return days, _order_of(pattern)
    words = _respell(cells)
    if (plain := _first_match(words, FORMATS)).notna().all():
        return plain, None
    readings = {first: plain.fillna(_first_match(words, ORDERS[first])) for first in ORDERS}
    valid = [first for first, days in readings.items() if days.notna().all()]
    by_year = _strptime(words, YEAR_FIRST)
    rivals = [readings[first] for first in valid]
    if by_year.notna().all() and (order == "year" or (not order and _is_likelier(by_year, rivals))):
        if order or not rivals or (_is_sorted(by_year) and not any(map(_is_sorted, rivals))):
            return by_year, "year"
        hints = (_as_written(patterns, cells[0]) for patterns in ([YEAR_FIRST] * 2, ORDERS[valid[0]]))
        raise complain(
            0, 'may have the year first or last; set data.date_format to "{}" or "{}"'.format(*hints)
        )
    if not valid:
        problem = 'is not a date like the others; correct it, or set data.date_format, as in "%d/%m/%Y"'
        raise complain(min((days.isna() for days in readings.values()), key=sum).argmax(), problem)
    if not (differ := readings["day"] != readings["month"]).any():
        return readings["day"], None
    if len(valid) == 2:
        valid = [order] if order else [first for first in valid if _is_regular(readings[first])]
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
        days = days.fillna(_strptime(words[days.isna()], pattern))
    return days


def _strptime(cells: pd.Series, pattern: str) -> pd.Series:
    try:
        # pandas takes these two words for the present moment, whatever the format.
        cells = cells.mask(cells.isin(["now", "today"]))
        if re.search("%[UVW]", pattern) and not re.search("%[auwA]", pattern):  # A week alone is no day.
            cells, pattern = cells + " 1", f"{pattern} %u"
        days = pd.to_datetime(cells, format=pattern, errors="coerce").astype(MOMENT)
        return _in_one_century(days) if "%y" in pattern else days
    except (ValueError, TypeError, re.error) as error:
        raise InputError(f'data.date_format: {error}; write it as in "%d/%m/%Y"') from None


def _is_regular(days: pd.Series) -> bool:
    """Whether the dates fill a good part of the grid that their shortest gap suggests."""
    gaps = np.diff(np.unique(days).view(np.int64))
    return gaps.size > 0 and gaps.mean() < 3 * gaps.min()


def _is_likelier(days: pd.Series, rivals: list[pd.Series]) -> bool:
    """Misread dates scatter over the years, and lose the order of the file."""
    if any(np.ptp(rival.to_numpy()) <= np.ptp(days.to_numpy()) for rival in rivals):
        return False
    return not rivals or _is_sorted(days) or (_is_regular(days) and not any(map(_is_sorted, rivals)))


def _is_sorted(days: pd.Series) -> bool:
    return days.is_monotonic_increasing or days.is_monotonic_decreasing


def _in_one_century(days: pd.Series) -> pd.Series:
    """Two-digit years end where they leave the longest gap, so 68 and 69 stay neighbours."""
    if not (years := np.unique(days.dt.year.dropna()).astype(int)).size:
        return days
    last = years[np.diff(years, append=years[0] + 100).argmax()]
    days = days.mask(days.dt.year > last, days - pd.DateOffset(years=100))
    return days - pd.DateOffset(years=100) if last > LATEST_SHORT_YEAR else days


def _order_of(pattern: str) -> str | None:
    found = re.match(r"%([dmy])\W*%[dm]", pattern)
    return {"d": "day", "m": "month", "y": "year"}[found[1]] if found else None


def _as_written(patterns: list[str], example: str) -> str:
    """The format that reads this example, with its separator and its length of year."""
    separator = re.search(r"(?<=\d)\D+", example)
    return patterns[not re.search(r"\d{4}", example)].replace(" ", separator[0] if separator else "/")
