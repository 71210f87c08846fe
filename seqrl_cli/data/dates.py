"""A table's time column as numbers or as moments, however it is written."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from seqrl_cli.data.days import MOMENT, Complaint, by_format, order_of, parse_days, share_of_days

HOUR, DAY = 3_600_000_000, 86_400_000_000
DATE_AND_CLOCK = r"^(?P<date>.*?\d)(?:(?:,? +|[Tt])(?P<clock>\d\d?(?:[:.]\d\d.*| ?[APap][Mm])))?$"
CLOCK = (
    r"^(?P<hour>[01]?\d|2[0-4])(?:[:.]?(?P<minute>[0-5]\d)(?:[:.]?(?P<second>[0-5]\d(?:\.\d+)?))?)?"
    r" ?(?P<half>am|pm)? ?(?P<zone>z|utc|gmt)?"
    r"(?:(?P<hours>[-+][01]\d):?(?P<minutes>[0-5]\d)?)?$"
)
COMPACT = r"(1[6-9]|2[01])\d\d(0[1-9]|1[0-2])([0-3]\d)?|(19|20)\d\d[01]\d[0-3]\d[0-2]\d(\d\d){0,2}"
PLAIN = r"[-+]?[.,]?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?"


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
    return share_of_days(_split(cells)["date"]) > share


def parse_dates(
    cells: pd.Series, complain: Complaint, pattern: str | None = None, order: str | None = None
) -> Dates:
    """`pattern` is the user's format. `order` settles dates that could be read in two ways."""
    unzoned = np.full(len(cells), np.nan)
    if cells.dtype.kind == "M":
        local = cells.dt.tz_localize(None).to_numpy(MOMENT)
        zoned = cells.dt.tz is not None
        return Dates(local, (local - cells.to_numpy(MOMENT)).astype(float) if zoned else unzoned)
    if pattern and "%z" not in pattern.lower() and (read := by_format(cells, pattern)).notna().all():
        return Dates(read.to_numpy(MOMENT), unzoned, order_of(pattern))
    with suppress(pa.ArrowInvalid):  # plain ISO, many times faster
        if not pattern:
            return Dates(np.asarray(pa.array(cells).cast(pa.timestamp("us"))), unzoned)
    parts = _split(cells)
    codes, days = pd.factorize(parts["date"])
    days, order = parse_days(pd.Series(days), of_distinct(complain, codes), pattern, order)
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
