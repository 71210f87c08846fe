"""Where each row of a table belongs on the calendar."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from seqrl_cli.contract import InputError
from seqrl_cli.data import dates
from seqrl_cli.data.calendars import Calendar, infer_calendar
from seqrl_cli.data.cells import Cells
from seqrl_cli.data.date_codes import spelt_out, year_with_part
from seqrl_cli.data.days import Complaint
from seqrl_cli.data.numbers import parse_numbers
from seqrl_cli.data.settings import SeriesSettings
from seqrl_cli.data.tables import Table

MAX_STEPS = 100_000_000
MAX_STEPS_PER_ROW = 50
FILE_ORDER = "set data.time to [] to take the rows in file order"


@dataclass(frozen=True, eq=False)
class Timeline:
    rows: np.ndarray
    """The table's rows, sorted by series and then by time."""
    positions: np.ndarray
    """The position of each of those rows."""
    calendar: Calendar
    date_order: str | None = None
    has_clock_column: bool = False


def in_file_order(series: np.ndarray) -> Timeline:
    rows, sizes = np.argsort(series, kind="stable"), np.bincount(series)
    return Timeline(rows, np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes), Calendar())


def place_rows(
    table: Table, names: list[str], series: np.ndarray, settings: SeriesSettings, like: dict[str, Any] | None
) -> Timeline:
    """Place rows by these time columns. `series` numbers each row's series."""

    def complain(row: int, problem: str) -> InputError:
        stamp = " ".join(str(table.frame[name].iloc[row])[:60] for name in names)
        return InputError(f"{table.where(row)}: the time {stamp!r} {problem}")

    row_times, offset, order = _read_times(table, names, complain, settings, like)
    ranks, times = _rank(row_times)
    rows = np.argsort(series * len(times) + ranks)
    ranks, follows = ranks[rows], np.diff(series[rows]) == 0
    if (twins := np.flatnonzero(follows & (np.diff(ranks) == 0))).size:
        first, second = sorted(rows[twins[0] : twins[0] + 2])
        hint = _way_past_twins(series, times[ranks[twins[0]]], len(twins) / len(rows))
        place = f"{table.unit} {table.lines[first]}"
        raise complain(second, f"is also on {place}; keep one of them{hint}")
    calendar = infer_calendar(times, ranks[:-1][follows], ranks[1:][follows])
    if like:
        calendar = _as_trained(calendar, Calendar(**like["calendar"]), times, follows.sum(), table)
    positions, off = calendar.locate(times)
    positions, off = positions[ranks], off[ranks]
    if not off.any():  # a calendar that allows some slack may give two times one position
        off[1:] = follows & (np.diff(positions) == 0)
    if off.any():
        problem = f"is off the grid, whose step is {calendar}; correct it, or {FILE_ORDER}"
        raise complain(rows[off].min(), problem)
    has_clock_column = len(names) == 2 and not _is_year_and_part(table, names)
    timeline = Timeline(rows, positions, replace(calendar, utc_offset=offset), order, has_clock_column)
    _check_gaps(timeline, follows, complain)
    return timeline


def _way_past_twins(series: np.ndarray, time: np.generic, share: float) -> str:
    if share < 0.01 and getattr(time.item(), "hour", 0) in (1, 2, 3):
        return ", or add UTC offsets if the clocks went back"
    return f", or {FILE_ORDER}" if series.any() else f", set data.id for several series, or {FILE_ORDER}"


def _rank(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each time's place among the sorted distinct times, and those times."""
    codes, distinct = pd.factorize(times)
    distinct, ranks = np.unique(distinct, return_inverse=True)
    return ranks[codes], distinct


def _read_times(
    table: Table, names: list[str], complain: Complaint, settings: SeriesSettings, like: dict[str, Any] | None
) -> tuple[np.ndarray, int | None, str | None]:
    """Each row's time, the latest UTC offset, and whether the day or the month came first."""
    column = table.frame[names[0]]
    if _is_year_and_part(table, names):
        column, names = year_with_part(column, table.frame[names[1]]), names[:1]
    codes, distinct = pd.factorize(column)
    cells, about_cell = pd.Series(distinct), dates.of_distinct(complain, codes)
    was_count = like and like["calendar"]["unit"] == "number" and cells.dtype.kind != "M"
    if not was_count and "-" in (settings.date_format or "-"):  # Codes are spelt with hyphens.
        cells = spelt_out(cells, dates_expected=bool(like))
    is_count = dates.are_numbers(cells[:1000]) or (was_count and cells.str.isdigit().all())
    if is_count and not settings.date_format and len(names) == 1:
        return _numbers(table, names[0], cells, codes, settings)[codes], None, None
    try:
        read = dates.parse_dates(cells, about_cell, settings.date_format)
    except InputError:
        if not like:
            raise
        # New input need not write its dates as the training data did.
        read = dates.parse_dates(cells, about_cell, order=like["reading"].get("date_order"))
    if len(names) == 1:
        moments, offset = dates.on_one_clock(read, about_cell)
        return moments[codes], offset, read.order
    clocks, offsets = dates.parse_clocks(table.frame[names[1]], complain)
    joined = dates.Dates(read.local.astype("datetime64[D]")[codes] + clocks, offsets)
    return *dates.on_one_clock(joined, complain), read.order


def _is_year_and_part(table: Table, names: list[str]) -> bool:
    first = table.frame[names[0]]
    return len(names) == 2 and first.dtype.kind != "M" and bool(first.str.fullmatch(r"\d{4}").all())


def _numbers(
    table: Table, name: str, cells: pd.Series, codes: np.ndarray, settings: SeriesSettings
) -> np.ndarray:
    lines = table.lines[~pd.Index(codes).duplicated()]
    column = pa.chunked_array([pa.array(cells.to_numpy(object), pa.string())])
    distinct = Cells(table.name, {name: column}, lines, table.unit)
    numbers = parse_numbers(distinct, [name], settings.replace({"missing": []}))[0][name]
    if (bad := ~(np.abs(numbers) < 2**53)).any():
        raise distinct.error(bad.argmax(), name, "the time is missing or too large; correct it")
    return numbers if (numbers % 1).any() else numbers.astype(np.int64)


def _as_trained(own: Calendar, trained: Calendar, times: np.ndarray, gaps: int, table: Table) -> Calendar:
    """The calendar of training, or one with its step that falls on other days or hours."""
    same_kind = (own.unit == "number") == (trained.unit == "number")
    if same_kind:
        positions, off = trained.locate(times)
        # One gap may be a missing stamp; only several show a coarser frequency.
        if not off.any() and (gaps < 2 or np.diff(positions).min() == 1):
            return trained
        if not gaps:
            own = trained.through(times)
    if own.unit == trained.unit and np.isclose(own.step, trained.step, rtol=1e-2, atol=0):
        return replace(own, origin=trained.origin + (own.origin - trained.origin) % own.step)
    found = f"has a step of {own}" if gaps else "has another kind of time"
    raise InputError(
        f"{table.name} {found}, but the model was trained on a step of {trained}; "
        "give data at that frequency, or train on this data"
    )


def _check_gaps(timeline: Timeline, follows: np.ndarray, complain: Complaint) -> None:
    """Refuse a grid that would be nearly all gaps, before any memory is spent on it."""
    gaps = np.where(follows, np.diff(timeline.positions), 0)
    if not follows.any():
        return
    widest, series = gaps.argmax(), np.append(0, np.cumsum(~follows))
    spans = np.bincount(series[1:], gaps)
    total = spans.sum() + len(spans)
    spans[series[widest]] -= gaps[widest]
    limit = min(MAX_STEPS, 1000 + MAX_STEPS_PER_ROW * len(series))
    if total > limit or gaps[widest] > 100 + 10 * spans.max():
        members = np.flatnonzero(series == series[widest])
        stray = widest + (widest >= members.mean() - 0.5)  # the side of the gap with fewer rows
        raise complain(
            timeline.rows[stray],
            f"is {gaps[widest]:,} steps of {timeline.calendar} from its neighbour, so that "
            f"{len(series):,} rows would span {total:,.0f} steps (at most {MAX_STEPS:,}, and not "
            f"nearly all empty); correct it, or {FILE_ORDER}",
        )
