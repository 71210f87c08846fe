"""The time-series reader: from a table, long or wide, to series on a regular grid."""

import io
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from seqrl_cli.contract import InputError, log
from seqrl_cli.data import sources
from seqrl_cli.data.calendars import Calendar
from seqrl_cli.data.collection import Collection
from seqrl_cli.data.dates import are_dates
from seqrl_cli.data.roles import guess_roles
from seqrl_cli.data.settings import SeriesSettings, as_list
from seqrl_cli.data.tables import LARGEST, Table, read_table
from seqrl_cli.data.timeline import Timeline, in_file_order, place_rows

__all__ = ["Calendar", "Collection", "read_series"]


def read_series(source: Any, settings: SeriesSettings, like: dict | None = None) -> Collection:
    """Read anything that `read_table` takes. `like` is the training data's description."""
    if isinstance(source, pd.Series):  # as a bare array it would lose its dates
        source = source.to_frame(like["targets"][0] if like else source.name or "value")
    if like:
        settings = _as_before(settings, like)
    _check_settings(settings)
    if settings.target and settings.layout != "wide" and (settings.time is not None or like):
        return _read_long(source, settings, like)
    reopen = _reopenable(source)
    preview = _preview(reopen(), settings)
    settings = guess_roles(preview, settings)
    titles = preview.frame.columns
    del preview
    if settings.layout == "wide":
        return _read_wide(reopen(), titles, settings, like)
    return _read_long(reopen(), settings, like)


def _as_before(settings: SeriesSettings, like: dict) -> SeriesSettings:
    """New input has the columns of training, but may come in another kind of file."""
    columns = {"target": like["targets"], "known": like["known_names"], "id": like["id_name"]}
    reading = {key: like["reading"].get(key) for key in ("time", "layout")}
    return settings.replace({**columns, **reading, "separator": None, "sheet": None})


def _mark(like: dict | None) -> str:
    return like["reading"]["decimal"] if like else "."


def _check_settings(settings: SeriesSettings) -> None:
    target, time, known = map(as_list, (settings.target, settings.time, settings.known))
    names = [*target, *time, *known, *as_list(settings.id)]
    if twice := [name for name in names if names.count(name) > 1]:
        keys = "data.target, data.time, data.id and data.known"
        raise InputError(f"{keys} name {twice[0]!r} twice; give each column one role")
    if len(time) > 2:
        raise InputError(
            "data.time has too many columns; name one, a date and a time of day, or a year and a month"
        )
    if settings.layout == "wide" and (known or len(target) > 1 or len(time) > 1):
        raise InputError(
            "data.layout: a wide table has one target, one time and no data.known; "
            "use a long table, with a row for each time"
        )


def _reopenable(source: Any) -> Callable[[], Any]:
    """A pipe can be read only once, so keep its bytes."""
    if not isinstance(source, Path | str) and not callable(getattr(source, "read", None)):
        return lambda: source
    name, data = sources.display_name(source), sources.read_bytes(source)

    def reopen() -> io.BytesIO:
        stream = io.BytesIO(data)
        stream.name = name
        return stream

    return reopen


def _preview(source: Any, settings: SeriesSettings) -> Table:
    """Every column as text, without the warnings that the real reading will give."""
    names = as_list(settings.id)
    if settings.layout != "wide":
        names += [*as_list(settings.time), *as_list(settings.known), *as_list(settings.target)]
    log.addFilter(silence := lambda _: False)
    try:
        return read_table(source, (), names, settings, others="keep")
    finally:
        log.removeFilter(silence)


def _read_long(source: Any, settings: SeriesSettings, like: dict | None) -> Collection:
    targets, time, known = map(as_list, (settings.target, settings.time, settings.known))
    keys = [*as_list(settings.id), *time]
    table = _with_keys(read_table(source, targets + known, keys, settings, usual_mark=_mark(like)), keys)
    for name in targets + known:
        table.require_range(name)
    for name in () if like else known:
        if (column := table.frame[name]).nunique() == 1 and column.isna().mean() > 0.1:
            raise InputError(
                f"{table.where(column.isna().argmax())}: {name} is blank, which means unknown, and is "
                f"otherwise always {column.max():g}; if a blank means none, write 0"
            )
    series, ids = np.zeros(len(table.frame), np.int64), [""]
    if settings.id:
        series, distinct = pd.factorize(table.frame[settings.id].astype("str"), sort=True)
        ids = distinct.tolist()
    timeline = place_rows(table, time, series, settings, like) if time else in_file_order(series)
    values, inputs = (table.matrix(names)[timeline.rows] for names in (targets, known))
    collection = _on_grid(table.name, ids, series[timeline.rows], timeline.positions, values, inputs)
    return _named(collection, timeline, settings, table.decimal)


def _read_wide(source: Any, titles: pd.Index, settings: SeriesSettings, like: dict | None) -> Collection:
    keys = as_list(settings.id)
    table = _with_keys(read_table(source, (), keys, settings, others="numbers", usual_mark=_mark(like)), keys)
    ids = table.frame[keys[0]].astype("str")
    if (again := ids.duplicated()).any():
        twin = ids[again.argmax()]
        first = f"{table.unit} {table.lines[(ids == twin).argmax()]}"
        problem = f"the id {twin!r} is also on {first}; give each row its own id"
        raise InputError(f"{table.where(again.argmax())}: {problem}, or set data.target")
    # The reader drops empty columns, but one in the middle is a step of every series.
    steps = titles[: titles.get_loc(table.frame.columns[-1]) + 1].drop(keys, errors="ignore")
    steps = steps[~steps.str.startswith("(column ")]
    timeline = _place_titles(steps, table.name, settings, like)
    grid = table.frame.reindex(columns=steps[timeline.rows]).to_numpy(float)
    if (abs(grid) > LARGEST).any():
        table.require_range(steps[timeline.rows][(abs(grid) > LARGEST).any(axis=0).argmax()])
    series, columns = np.nonzero(~np.isnan(grid))
    values, inputs = grid[series, columns, None], np.empty((len(series), 0))
    positions = timeline.positions[columns]
    collection = _on_grid(table.name, ids.tolist(), series, positions, values, inputs)
    return _named(collection, timeline, settings, table.decimal)


def _place_titles(titles: pd.Index, name: str, settings: SeriesSettings, like: dict | None) -> Timeline:
    cells, one_series = pd.Series(titles, dtype="str"), np.zeros(len(titles), np.int64)
    if cells.empty or not (settings.date_format or are_dates(cells) or cells.str.isdigit().all()):
        return in_file_order(one_series)
    header = Table(cells.to_frame("time"), name, pd.RangeIndex(2, len(cells) + 2), "column")
    return place_rows(header, ["time"], one_series, settings, like)


def _with_keys(table: Table, keys: list[str]) -> Table:
    """A row needs its id and time, unless it has no numbers either."""
    blank = table.frame[keys].isna()
    if not (lacking := blank.any(axis=1).to_numpy()).any():
        return table
    needed = lacking & (table.frame.drop(columns=keys).notna().any(axis=1) | lacking.all())
    if needed.any():
        place = f"{table.where(needed.argmax())}, column {blank.iloc[needed.argmax()].idxmax()!r}"
        raise InputError(f"{place}: the cell is empty; fill it in, or remove the row")
    frame = table.frame[~lacking].reset_index(drop=True)
    return replace(table, frame=frame, lines=table.lines[~lacking])


def _on_grid(
    name: str,
    ids: list[str],
    series: np.ndarray,
    positions: np.ndarray,
    values: np.ndarray,
    known: np.ndarray,
) -> Collection:
    """Spread rows, sorted by series and position, over grids that start at the first target."""
    observed = np.flatnonzero(~np.isnan(values).all(axis=1))
    if not observed.size:
        raise InputError(f"{name} has no value to forecast from; fill some in, or set data.target")
    present, counts = np.unique(series[observed], return_counts=True)
    if len(present) < len(ids):
        empty = np.setdiff1d(np.arange(len(ids)), present)
        log.warning(f"{name}: left out {len(empty):,} series with no value, such as {ids[empty[0]]!r}")
    first, last = observed[counts.cumsum() - counts], observed[counts.cumsum() - 1]
    final = np.searchsorted(series, present, side="right") - 1
    starts, kept = positions[first], final - first + 1
    offsets = np.append(0, np.cumsum(positions[final] - starts + 1))
    rows = np.arange(kept.sum()) + np.repeat(first - (kept.cumsum() - kept), kept)
    places = positions[rows] + np.repeat(offsets[:-1] - starts, kept)
    grids = [np.full((offsets[-1], each.shape[1]), np.nan) for each in (values, known)]
    grids[0][places], grids[1][places] = values[rows], known[rows]
    lengths = positions[last] - starts + 1
    return Collection([ids[i] for i in present], offsets, grids[0], grids[1], lengths, starts, name=name)


def _named(collection: Collection, timeline: Timeline, settings: SeriesSettings, mark: str) -> Collection:
    time, targets = as_list(settings.time), as_list(settings.target) or ["value"]
    unnamed = "step" if timeline.calendar.unit == "number" else "date"
    unnamed += "_" * (unnamed in [*targets, settings.id])
    return replace(
        collection,
        calendar=timeline.calendar,
        targets=targets,
        known_names=as_list(settings.known),
        id_name=settings.id,
        time_name=time[0] if len(time) == 1 or timeline.has_clock_column else unnamed,
        clock_name=time[1] if timeline.has_clock_column else None,
        reading={"layout": settings.layout, "time": time, "date_order": timeline.date_order, "decimal": mark},
    )
