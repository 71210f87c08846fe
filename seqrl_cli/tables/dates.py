"""A column of text as moments: a day, perhaps a time of day, and perhaps an offset from UTC."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from seqrl_cli.tables.days import MOMENT, Complaint, by_format, order_of, parse_days, readings_of
from seqrl_cli.tables.numbers import NUMBER

DATE_AND_CLOCK = r"^(?P<date>.*?\d)(?:(?:,? +|[Tt])(?P<clock>\d\d?(?:[:.]\d\d.*| ?[APap][Mm])))?$"
CLOCK = (
    r"^(?P<hour>[01]?\d|2[0-4])(?:[:.]?(?P<minute>[0-5]\d)(?:[:.]?(?P<second>[0-5]\d(?:\.\d+)?))?)?"
    r" ?(?P<half>am|pm)? ?(?P<zone>z|utc|gmt)?(?:(?P<hours>[-+][01]\d):?(?P<minutes>[0-5]\d)?)?$"
)
COMPACT = r"(1[6-9]|2[01])\d\d(0[1-9]|1[0-2])([0-3]\d)?|(19|20)\d\d[01]\d[0-3]\d[0-2]\d(\d\d){0,2}"


@dataclass(frozen=True, eq=False)
class Dates:
    local: np.ndarray
    """What the wall clock showed."""
    offsets: np.ndarray
    """Microseconds ahead of UTC; NaN where the table does not say."""
    order: str | None = None
    """Whether "day", "month" or "year" came first, if that had to be decided."""


def are_counts(cells: pd.Series) -> bool:
    """Whether these times are numbers such as 1990 or 0.5, and not dates such as 19900131."""
    if cells.dtype.kind == "M":
        return False
    return cells.str.match(NUMBER.pattern).mean() > 0.5 and cells.str.fullmatch(COMPACT).mean() < 0.75


def are_dates(cells: pd.Series, share: float = 0.5) -> bool:
    if cells.dtype.kind == "M" or cells.empty or are_counts(cells):
        return cells.dtype.kind == "M"
    if cells.str.contains(r"\d").mean() <= share:  # It spares names and words the trial of every format.
        return False
    readings = pd.DataFrame(readings_of(_split(cells)["date"]))  # (cells, ways to read a date)
    is_date = readings.notna().any(axis=1)
    return is_date.mean() > share


def are_clocks(cells: pd.Series) -> bool:
    """Whether most of this text is times of day, such as 18:30 or 6 pm. A bare 18 could be anything."""
    text = cells.str.lower()
    is_clock = text.str.match(CLOCK) & text.str.contains(":|am|pm")
    return is_clock.mean() > 0.5


def parse_dates(
    cells: pd.Series, complain: Complaint, pattern: str | None = None, order: str | None = None
) -> Dates:
    """`pattern` is the user's format. `order` settles dates that could be read in two ways."""
    unzoned = np.full(len(cells), np.nan)
    if cells.dtype.kind == "M":
        local = cells.dt.tz_localize(None).to_numpy(MOMENT)
        return Dates(local, (local - cells.to_numpy(MOMENT)).astype(float) if cells.dt.tz else unzoned)
    if pattern and "%z" not in pattern.lower() and not (whole := by_format(cells, pattern)).hasnans:
        return Dates(whole.to_numpy(MOMENT), unzoned, order_of(pattern))
    if not pattern:
        with suppress(pa.ArrowInvalid):  # Plain ISO, many times faster.
            return Dates(np.asarray(pa.array(cells).cast(pa.timestamp("us"))), unzoned)
    parts = _split(cells)
    codes, distinct, about_day = each_once(parts["date"], complain)
    if pattern:
        day_pattern = re.split(r"[ ,T]*%[HI]", pattern)[0]  # All that comes before the hour.
        days = by_format(distinct, day_pattern)
        order = order_of(pattern)
        if days.hasnans:
            raise about_day(days.isna().argmax(), f"does not match data.date_format {pattern!r}; correct one")
    else:
        days, order = parse_days(distinct, about_day, order)
    clocks, offsets = parse_clocks(parts["clock"], complain)
    return Dates(days.to_numpy(MOMENT)[codes] + clocks, offsets, order)


def parse_clocks(cells: pd.Series, complain: Complaint) -> tuple[np.ndarray, np.ndarray]:
    """The time since midnight, and the UTC offset if there is one."""
    if cells.dtype.kind == "M":  # A spreadsheet's time of day may come with a dummy date.
        cells = cells.dt.strftime("%H:%M:%S")
    codes, distinct, complain = each_once(cells, complain)
    parts = distinct.str.lower().str.replace(",", ".").str.extract(CLOCK)
    if parts.hour.hasnans:
        raise complain(parts.hour.isna().argmax(), "has no time of day like 18:30 or 18:30+01:00; correct it")
    clock = parts.drop(columns=["half", "zone"]).astype(float).fillna(0)
    hour = clock.hour.where(parts.half.isna(), clock.hour % 12 + 12 * (parts.half == "pm"))
    seconds = 3600 * hour + 60 * clock.minute + clock.second
    ahead = 3600 * clock.hours + 60 * np.copysign(clock.minutes, clock.hours)
    ahead = ahead.where(parts.zone.notna() | parts.hours.notna())
    return np.rint(1e6 * seconds.to_numpy()).astype("timedelta64[us]")[codes], 1e6 * ahead.to_numpy()[codes]


def each_once(cells: pd.Series, complain: Complaint) -> tuple[np.ndarray, pd.Series, Complaint]:
    """Each cell's place among the distinct ones, those, and a complaint that names one's first row."""
    codes, distinct = pd.factorize(cells)
    return codes, pd.Series(distinct), lambda code, problem: complain(int(np.argmax(codes == code)), problem)


def _split(cells: pd.Series) -> pd.DataFrame:
    cells = cells.str.replace(r"^(\d{8})[T ]?(\d\d)(\d\d)", r"\1 \2:\3", regex=True)
    cells = cells.str.replace(r"^(\d{8})[T ]?(\d\d)$", r"\1 \2:00", regex=True)
    parts = cells.astype(pd.ArrowDtype(pa.string())).str.extract(DATE_AND_CLOCK).astype("str")
    clocks = parts["clock"].fillna("").replace("", "0")
    return pd.DataFrame({"date": parts["date"].fillna(cells), "clock": clocks})
