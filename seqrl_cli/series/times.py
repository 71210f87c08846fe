"""Each row's time, from one column or from several, as numbers or as moments on one clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from seqrl_cli.contract import InputError
from seqrl_cli.series.calendars import DAY, HOUR, SECOND
from seqrl_cli.series.date_codes import bare_years, spelt_out
from seqrl_cli.series.settings import SeriesSettings
from seqrl_cli.tables.dates import Dates, are_counts, each_once, parse_clocks, parse_dates
from seqrl_cli.tables.days import MOMENT, Complaint
from seqrl_cli.tables.numbers import parse_numbers
from seqrl_cli.tables.table import Cells, Table

# One for each of the common rules of summer time.
ZONES = "Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York", "Australia/Sydney", "NZ"


@dataclass(frozen=True, eq=False)
class Times:
    of_rows: np.ndarray
    utc_offset: int | None = None
    date_order: str | None = None
    has_clock_column: bool = False


def complaint_about(table: Table, names: list[str]) -> Complaint:
    def complain(row: int, problem: str) -> InputError:
        cells = [table.frame[name].iloc[row] for name in names]
        stamp = " ".join(str(cell)[:60] for cell in cells)
        return InputError(f"{table.where(row)}: the time {stamp!r} {problem}")

    return complain


def read_times(
    table: Table, names: list[str], settings: SeriesSettings, like: dict[str, Any] | None
) -> Times:
    complain = complaint_about(table, names)
    column, *others = (table.frame[name] for name in names)
    if others and column.dtype.kind != "M" and column.str.fullmatch(r"\d{4}").all():
        finer_parts = [part.astype("str") for part in others]  # The first column holds only the year.
        column = _joined(column, *finer_parts)
        others = []
    codes, cells, about_cell = each_once(column, complain)
    cells = cells if settings.date_format else bare_years(cells)
    was_count = like and like["calendar"]["unit"] == "number" and cells.dtype.kind != "M"
    if not was_count and "-" in (settings.date_format or "-"):  # Codes are spelt with hyphens.
        was_monthly = like and like["calendar"]["unit"] == "month" and like["calendar"]["step"] == 1
        cells = spelt_out(cells, bool(like), "" if was_monthly or settings.date_format else names[0])
    is_count = are_counts(cells[:1000]) or (was_count and cells.str.isdigit().all())
    if is_count and not settings.date_format and not others:
        return Times(_counts(table, names[0], cells, codes, settings)[codes])
    try:
        dates = parse_dates(cells, about_cell, settings.date_format)
    except InputError:
        if not like:
            raise
        # New input need not write its dates as the training data did.
        dates = parse_dates(cells, about_cell, order=like["reading"].get("date_order"))
    if not others:
        moments, offset = _on_one_clock(dates, about_cell)
        return Times(moments[codes], offset, dates.order)
    clock = others[0] if len(others) == 1 else _clock_from(others)
    clocks, offsets = parse_clocks(clock, complain)
    moments, offset = _on_one_clock(Dates(dates.local.astype("M8[D]")[codes] + clocks, offsets), complain)
    return Times(moments, offset, dates.order, has_clock_column=len(others) == 1)


def _joined(years: pd.Series, parts: pd.Series, *finer: pd.Series) -> pd.Series:
    """One column from a year's; a month's, a quarter's or a week's; and then any day, hour and minute."""
    name = str(parts.name).lower()
    most = pd.to_numeric(parts, errors="coerce").max()
    unit = "-"
    if not name.startswith("m") and parts.str.isdigit().all():
        if name.startswith("w") or (most > 12 and not finer):
            unit = "W"
        elif name.startswith("q") or (most == 4 and not finer):
            unit = "Q"
    text = years + unit + parts
    if finer:
        text += "-" + finer[0]
    return text + " " + _clock_from(finer[1:]) if finer[1:] else text


def _clock_from(parts: Sequence[pd.Series]) -> pd.Series:
    hours, *finer = (part.astype("str").str.zfill(2) for part in parts)
    return hours.str.cat(finer, sep=":") if finer else hours.where(hours.str.len() > 2, hours + ":00")


def _counts(
    table: Table, name: str, cells: pd.Series, codes: np.ndarray, settings: SeriesSettings
) -> np.ndarray:
    lines = table.lines[~pd.Index(codes).duplicated()]
    column = pa.chunked_array([cells.to_numpy(object)], pa.string())
    distinct = Cells(table.name, {name: column}, lines, table.unit)
    columns, _ = parse_numbers(distinct, [name], settings.replace({"missing": []}))
    numbers = columns[name]
    is_usable = np.abs(numbers) < 2**53
    if not is_usable.all():
        raise distinct.error(int(is_usable.argmin()), name, "the time is missing or too large; correct it")
    return numbers if (numbers % 1).any() else numbers.astype(np.int64)


def _on_one_clock(dates: Dates, complain: Complaint) -> tuple[np.ndarray, int | None]:
    """The moments without their UTC offsets, and the latest offset in seconds.

    When the offset changes, hourly data stays regular in UTC, but daily data and a shop's hours do so
    on the wall clock.
    """
    is_bare = np.isnan(dates.offsets)
    if is_bare.all():
        return dates.local, None
    if is_bare.any():
        raise complain(int(is_bare.argmax()), "has no UTC offset, but other times do; add it")
    wall = dates.local.view(np.int64)
    utc = wall - dates.offsets.astype(np.int64)
    latest = int(dates.offsets[utc.argmax()])
    wall_step, utc_step = (np.gcd.reduce(np.diff(ticks)) for ticks in (wall, utc))
    is_coarser = wall_step > utc_step and (len(wall) > 2 or wall_step >= DAY)
    wall_hours, utc_hours = (len(pd.unique(ticks % DAY // HOUR)) for ticks in (wall, utc))
    # Round the clock, the change itself skips one hour or repeats one.
    has_fewer_hours = wall_hours < min(utc_hours, 23)
    keeps_hours = has_fewer_hours and len(pd.unique(wall)) >= len(pd.unique(utc))
    moments = wall if is_coarser or keeps_hours else utc + latest
    return moments.view(MOMENT), latest // SECOND


def without_summer_time(times: np.ndarray, series: np.ndarray) -> np.ndarray:
    """Local times on their latest clock, if summer time explains every one that a series repeats."""
    is_repeat = pd.DataFrame({"series": series, "time": times}).duplicated().to_numpy()
    is_summer = is_repeat if times[0] > times[-1] else ~is_repeat  # The file may run backwards.
    for zone in ZONES:
        zoned = pd.DatetimeIndex(times).tz_localize(zone, ambiguous=is_summer, nonexistent="NaT")
        if not zoned.hasnans and not pd.DataFrame({"series": series, "time": zoned}).duplicated().any():
            return zoned.to_numpy(MOMENT) + np.timedelta64(zoned.max().utcoffset())
    return times
