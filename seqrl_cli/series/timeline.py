"""Where each row of a table belongs on the calendar."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from seqrl_cli.contract import InputError, log
from seqrl_cli.series.calendars import DAY, Calendar
from seqrl_cli.series.inference import infer_calendar, is_off, without_closed
from seqrl_cli.series.times import Times, complaint_about, without_summer_time
from seqrl_cli.tables.days import Complaint
from seqrl_cli.tables.table import Table

MAX_STEPS = 100_000_000
MAX_STEPS_PER_ROW = 50
JITTER = 0.1  # Of a step. Rounding by more is reported.
FILE_ORDER = "set data.time to [] to take the rows in file order"


@dataclass(frozen=True, eq=False)
class Timeline:
    rows: np.ndarray
    """The table's rows, sorted by series and then by time."""
    positions: np.ndarray
    """The position of each of those rows."""
    calendar: Calendar
    shifts: np.ndarray
    """How far each series' stamps lie beyond the calendar's, as when they fall on another weekday."""


def in_file_order(series: np.ndarray) -> Timeline:
    rows = np.argsort(series, kind="stable")
    positions = pd.Series(series[rows]).groupby(series[rows]).cumcount().to_numpy()
    return Timeline(rows, positions, Calendar(), np.zeros(series.max(initial=0) + 1, np.int64))


def place_rows(
    table: Table,
    names: list[str],
    times: Times,
    series: np.ndarray,
    skip_closed: bool,
    trained: Calendar | None,
) -> Timeline:
    """`series` numbers each row's series. `trained` is the calendar of the training data, for new input."""
    complain = complaint_about(table, names)
    rows, ranks, distinct = _sorted(times.of_rows, series)
    follows = np.diff(series[rows]) == 0
    if distinct.dtype.kind == "M" and (follows & (np.diff(ranks) == 0)).any():
        rows, ranks, distinct = _sorted(without_summer_time(times.of_rows, series), series)
    twins = np.flatnonzero(follows & (np.diff(ranks) == 0))
    if twins.size:
        first, second = sorted(rows[twins[0] : twins[0] + 2])
        way_out = FILE_ORDER if series.any() else f"set data.id for several series, or {FILE_ORDER}"
        problem = f"is also on {table.unit} {table.lines[first]}"
        raise complain(second, f"{problem}; keep one of them, or {way_out}")

    calendar = infer_calendar(distinct, ranks[:-1][follows], ranks[1:][follows])
    calendar = without_closed(calendar, distinct, only_weekends=not skip_closed)
    if trained:
        calendar = _as_trained(calendar, trained, distinct, follows.sum(), table.name)
    positions, errors = (of_distinct[ranks] for of_distinct in calendar.locate(distinct))
    off = is_off(calendar, errors)
    if not off.any():  # Rounding may give two times one position.
        off[1:] = follows & (np.diff(positions) == 0)
    if off.any():
        problem = f"is off the grid, whose step is {calendar}"
        raise complain(rows[off].min(), f"{problem}; correct it, or {FILE_ORDER}")
    shifts = np.zeros(series.max() + 1, np.int64)
    if errors.any() and calendar.unit != "number":
        shifts = _steady_shifts(errors, series[rows])
        shifts[abs(shifts) < calendar.length / 100] = 0
        moved = rows[abs(errors - shifts[series[rows]]) > JITTER * calendar.length]
        if moved.size and not calendar.weekdays:
            place = table.where(moved.min())
            log.warning(f"{place}: {moved.size:,} times were rounded to steps of {calendar}")
    timeline = Timeline(rows, positions, replace(calendar, utc_offset=times.utc_offset), shifts)
    _check_gaps(timeline, follows, complain)
    return timeline


def _sorted(times: np.ndarray, series: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows by series and time; each one's place among the distinct times; and those times."""
    ranks, distinct = pd.factorize(times, sort=True)
    rows = np.argsort(series * len(distinct) + ranks)
    return rows, ranks[rows], distinct


def _steady_shifts(errors: np.ndarray, series: np.ndarray) -> np.ndarray:
    """The error that most of a series' rows share, or else 0."""
    middle = pd.Series(errors).groupby(series).median().to_numpy()
    is_shared = np.bincount(series, errors == middle[series]) > np.bincount(series) / 2
    return (middle * is_shared).astype(np.int64)


def _as_trained(own: Calendar, trained: Calendar, times: np.ndarray, gaps: int, name: str) -> Calendar:
    """The calendar of training, or one with its step that falls on other days or hours."""
    if trained.open and trained.step == DAY and own.unit != "number":
        trained = _on_same_days(trained, times, name)
    if (own.unit == "number") == (trained.unit == "number"):
        positions, errors = trained.locate(times)
        steps = np.diff(positions)
        is_close = not is_off(trained, 4 * errors).any() and (steps.all() or not gaps)
        # One gap may be a missing stamp; only several show a coarser frequency.
        if is_close and (gaps < 2 or steps.min() == 1):
            return trained
        if not gaps:
            own = trained.through(times[0])
    if own.unit == trained.unit and np.isclose(own.length, trained.length, rtol=1e-2, atol=0):
        if own.open or trained.open:
            return own
        return replace(own, origin=trained.origin + (own.origin - trained.origin) % own.step)
    found = f"has a step of {own}" if gaps else "has another kind of time"
    raise InputError(
        f"{name} {found}, but the model was trained on a step of {trained}; "
        "give data at that frequency, or train on this data"
    )


def _on_same_days(trained: Calendar, times: np.ndarray, name: str) -> Calendar:
    """Daily input may come at another hour. On other days of the week, it would have another season."""
    if is_off(trained, 4 * trained.locate(times)[1]).any():
        midnight = trained.origin // DAY * DAY
        trained = replace(trained, origin=midnight + int(times[0].astype(int)) % DAY)
    closed = times[abs(trained.locate(times)[1]) > DAY / 2]
    if closed.size:
        raise InputError(
            f"{name} has a row on {pd.Timestamp(closed[0]):%A %Y-%m-%d}, a day of the week that the "
            "training data never has; remove such rows, or train on this data"
        )
    return trained


def _check_gaps(timeline: Timeline, follows: np.ndarray, complain: Complaint) -> None:
    """Refuse a grid that would be nearly all gaps, before any memory is spent on it."""
    if not follows.any():
        return
    gaps = np.where(follows, np.diff(timeline.positions), 0)
    series = np.append(0, np.cumsum(~follows))
    widest = gaps.argmax()
    spans = np.bincount(series[1:], gaps)
    total = spans.sum() + len(spans)
    spans[series[widest]] -= gaps[widest]
    limit = min(MAX_STEPS, 1000 + MAX_STEPS_PER_ROW * len(series))
    if total > limit or gaps[widest] > 100 + 10 * spans.max():
        members = np.flatnonzero(series == series[widest])
        stray = widest + (widest >= members.mean() - 0.5)  # The side of the gap with fewer rows.
        raise complain(
            timeline.rows[stray],
            f"is {gaps[widest]:,} steps of {timeline.calendar} from its neighbour, so that "
            f"{len(series):,} rows would span {total:,.0f} steps (at most {MAX_STEPS:,}, and not "
            f"nearly all empty); correct it, or {FILE_ORDER}",
        )
