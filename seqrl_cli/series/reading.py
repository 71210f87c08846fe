"""The time-series reader: from a table, long or wide, to series on a regular grid."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from seqrl_cli.contract import InputError, log
from seqrl_cli.series.calendars import Calendar
from seqrl_cli.series.collection import Collection
from seqrl_cli.series.ids import number_series
from seqrl_cli.series.inputs import read_inputs
from seqrl_cli.series.roles import are_times, guess_roles, step_titles
from seqrl_cli.series.settings import SeriesSettings
from seqrl_cli.series.timeline import Timeline, in_file_order, place_rows
from seqrl_cli.series.times import Times, read_times
from seqrl_cli.tables.columns import Request
from seqrl_cli.tables.reading import read_cells, with_types
from seqrl_cli.tables.settings import as_list
from seqrl_cli.tables.table import LARGEST, Cells, Table

NO_TIMES = Times(np.empty(0))


def read_series(source: Any, settings: SeriesSettings, like: dict | None = None) -> Collection:
    """Read anything that `read_table` takes. `like` is the training data's description."""
    if isinstance(source, pd.Series):  # As a bare array it would lose its dates.
        source = source.to_frame(like["targets"][0] if like else source.name or "value")
    if like:  # New input has the columns of training, but may come in another kind of file.
        names = {"target": "targets", "known": "known_names", "past": "past_names", "id": "id_names"}
        columns = {role: like[key] for role, key in names.items()}
        reading = {key: like["reading"].get(key) for key in ("time", "layout")}
        settings = settings.replace({**columns, **reading, "separator": None, "sheet": None})
    _check_settings(settings)
    if settings.layout == "wide":
        request = Request.of((), as_list(settings.id), (), "keep")
    else:
        request = _long_request(settings)
    is_settled = settings.target and settings.layout != "wide" and (settings.time is not None or like)
    cells = read_cells(source, request if is_settled else replace(request, others="keep"), settings)
    if not is_settled:
        settings = guess_roles(cells, settings)
    if settings.layout == "wide":
        return _read_wide(cells, settings, like)
    return _read_long(cells, settings, like)


def _check_settings(settings: SeriesSettings) -> None:
    target = as_list(settings.target)
    time = as_list(settings.time)
    known = _input_names(settings)
    names = [*target, *time, *known, *as_list(settings.id)]
    twice = [name for name in names if names.count(name) > 1]
    if twice:
        raise InputError(
            f"data.target, time, id, known and past name {twice[0]!r} twice; give each column one role"
        )
    if settings.layout == "wide" and (known or len(target) > 1 or len(time) > 1):
        raise InputError(
            "data.layout: a wide table has one target, one time and no data.known or data.past; "
            "use a long table, with a row for each time"
        )


def _long_request(settings: SeriesSettings) -> Request:
    keys = as_list(settings.id) + as_list(settings.time)
    return Request.of(as_list(settings.target), keys, _input_names(settings), "drop")


def _input_names(settings: SeriesSettings) -> list[str]:
    return as_list(settings.known) + as_list(settings.past)


def _read_long(cells: Cells, settings: SeriesSettings, like: dict | None) -> Collection:
    if cells.short_row:
        raise cells.short_row
    targets = as_list(settings.target)
    time = as_list(settings.time)
    table = _with_keys(cells, _long_request(settings), settings, like)
    for name in targets:
        table.require_range(name)
    terms, inputs = read_inputs(table, _input_names(settings), is_training=not like)
    times = read_times(table, time, settings, like) if time else NO_TIMES
    series, labels = number_series(table, as_list(settings.id), times.of_rows if time else None)
    timeline = _placed(table, time, times, series, settings, like) if time else in_file_order(series)
    values = table.matrix(targets)[timeline.rows]
    collection = _on_grid(table.name, labels, series[timeline.rows], timeline, values, inputs[timeline.rows])
    return _named(replace(collection, terms=terms), times, settings, table.decimal)


def _read_wide(cells: Cells, settings: SeriesSettings, like: dict | None) -> Collection:
    keys = as_list(settings.id)
    steps = step_titles(cells, keys)
    table = _with_keys(cells, Request.of(list(steps), keys, (), "drop"), settings, like)
    repeated = table.frame.duplicated(keys, keep=False).to_numpy()
    labels = table.frame[keys].astype("str").to_numpy(object)
    if repeated.any():
        first, second = np.flatnonzero((labels == labels[repeated.argmax()]).all(axis=1))[:2]
        problem = f"the id {' / '.join(labels[first])!r} is also on {table.unit} {table.lines[first]}"
        raise InputError(f"{table.where(second)}: {problem}; give each row its own id, or set data.target")
    one_series = np.zeros(len(steps), np.int64)
    times = NO_TIMES
    timeline = in_file_order(one_series)
    if are_times(steps) or (settings.date_format and len(steps)):
        header = Table(steps.to_frame("time"), table.name, pd.RangeIndex(2, len(steps) + 2), "column")
        times = read_times(header, ["time"], settings, like)
        timeline = _placed(header, ["time"], times, one_series, settings, like)
    grid = table.matrix(list(steps[timeline.rows]))  # (series, steps)
    for name in steps[timeline.rows][(abs(grid) > LARGEST).any(axis=0)]:
        table.require_range(name)
    series, columns = np.nonzero(~np.isnan(grid))
    timeline = replace(
        timeline, positions=timeline.positions[columns], shifts=timeline.shifts.repeat(len(grid))
    )
    collection = _on_grid(
        table.name, labels, series, timeline, grid[series, columns, None], np.empty((len(series), 0))
    )
    return _named(collection, times, settings, table.decimal)


def _placed(
    table: Table,
    names: list[str],
    times: Times,
    series: np.ndarray,
    settings: SeriesSettings,
    like: dict | None,
) -> Timeline:
    trained = Calendar(**like["calendar"]) if like else None
    return place_rows(table, names, times, series, settings.skip_closed, trained)


def _with_keys(cells: Cells, request: Request, settings: SeriesSettings, like: dict | None) -> Table:
    """A row needs its id and time, unless it has no numbers either."""
    table = with_types(cells, request, settings, like["reading"]["decimal"] if like else ".")
    keys = [name for name, kind in request.kinds.items() if kind == "text"]
    blank = table.frame[keys].isna()
    lacking = blank.any(axis=1).to_numpy()
    if not lacking.any():
        return table
    needed = lacking & (table.frame.drop(columns=keys).notna().any(axis=1) | lacking.all())
    if needed.any():
        row = needed.argmax()
        raise cells.error(row, blank.iloc[row].idxmax(), "the cell is empty; fill it in, or remove the row")
    return table.rows(~lacking)


def _on_grid(
    name: str,
    labels: np.ndarray,
    series: np.ndarray,
    timeline: Timeline,
    values: np.ndarray,
    known: np.ndarray,
) -> Collection:
    """Spread rows, sorted by series and position, over grids that start at the first target."""
    positions = timeline.positions
    observed = ~np.isnan(values).all(axis=1)
    if not observed.any():
        raise InputError(f"{name} has no value to forecast from; fill some in, or set data.target")
    spans = pd.Series(positions[observed]).groupby(series[observed]).agg(["min", "max"])
    present = spans.index.to_numpy()
    starts = spans["min"].to_numpy()
    if len(present) < len(labels):
        empty = np.delete(labels, present, axis=0)
        log.warning(f"{name}: left out {len(empty):,} series with no value, such as {' / '.join(empty[0])!r}")
    ends = positions[np.searchsorted(series, present, side="right") - 1] + 1
    offsets = np.append(0, np.cumsum(ends - starts))
    numbers = np.minimum(np.searchsorted(present, series), len(present) - 1)
    kept = (present[numbers] == series) & (positions >= starts[numbers])
    places = (positions + (offsets[:-1] - starts)[numbers])[kept]

    def spread(table: np.ndarray) -> np.ndarray:
        grid = np.full((offsets[-1], table.shape[1]), np.nan)
        grid[places] = table[kept]
        return grid

    lengths = spans["max"].to_numpy() - starts + 1
    ids = labels[present].tolist()
    shifts = timeline.shifts[present]
    return Collection(
        ids, offsets, spread(values), spread(known), lengths, starts, shifts, timeline.calendar, name=name
    )


def _named(collection: Collection, times: Times, settings: SeriesSettings, mark: str) -> Collection:
    time = as_list(settings.time)
    ids = as_list(settings.id)
    targets = as_list(settings.target) or ["value"]
    unnamed = "step" if collection.calendar.unit == "number" else "date"
    unnamed += "_" * (unnamed in targets + ids)
    return replace(
        collection,
        targets=targets,
        known_names=as_list(settings.known),
        past_names=as_list(settings.past),
        id_names=ids,
        time_name=time[0] if len(time) == 1 or times.has_clock_column else unnamed,
        clock_name=time[1] if times.has_clock_column else None,
        reading={"layout": settings.layout, "time": time, "date_order": times.date_order, "decimal": mark},
    )
