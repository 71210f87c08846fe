"""Which columns hold the series, when the settings do not say."""

import re

import pandas as pd

from seqrl_cli.contract import InputError
from seqrl_cli.series.date_codes import YEAR, bare_years, spelt_out
from seqrl_cli.series.settings import SeriesSettings
from seqrl_cli.tables.columns import UNNAMED, loosely
from seqrl_cli.tables.dates import are_dates
from seqrl_cli.tables.layout import TOTAL
from seqrl_cli.tables.numbers import SAMPLE_CELLS, holds_numbers
from seqrl_cli.tables.reading import as_text
from seqrl_cli.tables.settings import MISSING, as_list
from seqrl_cli.tables.table import Cells

COUNTERS = "t", "time", "step", "year", "period", "column 1"
PARTS = "year|yr", "month|mon|mo|quarter|qtr|week", "day|dy", "hour|hr", "minute|min"
CLOCK = r"\d\d?(:\d\d.*|\.\d\d\.\d\d)"


def guess_roles(cells: Cells, settings: SeriesSettings) -> SeriesSettings:
    """The settings with a layout, and the columns that it needs."""
    if settings.layout == "wide" or (not (settings.layout or settings.target) and _is_wide(cells, settings)):
        return settings.replace({"layout": "wide", "id": settings.id or _wide_id(cells)})
    roles = settings.id, settings.time, settings.known, settings.past, settings.target
    named = {name for role in roles for name in as_list(role)}
    free = [name for name in cells.columns if name not in named]
    kinds = pd.Series([_kind(cells, name, settings) for name in free], free, dtype=str)
    dates = list(kinds.index[kinds == "date"])
    clocks = list(kinds.index[kinds == "clock"])
    if len(dates) > 1 and settings.time is None:
        raise InputError(f"{cells.name}: {' and '.join(dates[:2])} both hold dates; set data.time to one")
    time = settings.time
    if time is None:  # In file order, a table with its newest row first would run backwards.
        time = _parts(cells, free)
        if dates:
            time = dates + (clocks[:1] or _hours(cells, dates[0], free, settings))
        elif settings.target and not time:
            time = _years(cells, free, settings)
    if settings.target:
        return settings.replace({"time": time})
    others = kinds.drop([name for name in kinds.index if name in time or name.startswith(UNNAMED)])
    numbers = list(others.index[others == "number"])
    if len(numbers) == 2 and not time and settings.time is None and numbers[0].lower() in COUNTERS:
        time = [numbers.pop(0)]
    may_be_time = settings.time is None and not time and others.isin(["text", "clock"]).any()
    if len(numbers) != 1 or may_be_time:
        names = ", ".join(list(cells.columns)[:12]) + ", ..." * (len(cells.columns) > 12)
        raise InputError(
            f"{cells.name}: cannot tell what to forecast among its columns ({names}); set "
            "data.target, with data.time and data.id if it has such columns, or set "
            "data.layout to wide if each row is a series"
        )
    return settings.replace({"layout": "long", "target": numbers, "time": time})


def _head(cells: Cells, name: str) -> pd.Series:
    return as_text(cells.columns[name][: 100 * SAMPLE_CELLS], trim=True)


def _hours(cells: Cells, date: str, names: list[str], settings: SeriesSettings) -> list[str]:
    """The columns of hours and minutes, if a series has several rows for a day."""
    keys = pd.DataFrame({name: _head(cells, name) for name in [*as_list(settings.id), date]})
    has_clock = keys[date].astype("str").str.contains(":").any()
    repeats_a_day = keys.duplicated().any()
    if has_clock or not repeats_a_day:
        return []
    return _named_like(PARTS[3:], names)


def _years(cells: Cells, names: list[str], settings: SeriesSettings) -> list[str]:
    """A column of evenly spaced years, whatever its name. Other numbers that only fall may be a time too."""
    series = [_head(cells, name) for name in as_list(settings.id)]
    falling = []
    for name in names:
        text = bare_years(_head(cells, name).dropna())
        has_years = text.str.contains(r"(?:^|\D)(?:19|20)\d\d(?:\D|$)").all()
        if not (has_years or text.str.isdigit().all()):
            continue
        numbers = pd.to_numeric(text.str.extract(YEAR)[0] if has_years else text, errors="coerce")
        gaps = (numbers.groupby(series) if series else numbers).diff().dropna()
        if has_years and text.str.isdigit().all() and gaps.nunique() == 1 and gaps.all():
            return [name]
        never_rises = (gaps <= 0).all() and gaps.any()
        if never_rises and len(gaps) > 1 and (has_years or gaps.all()):
            falling.append(name)
    if falling:
        raise InputError(
            f"{cells.name}: {falling[0]} only falls, so the newest row may come first; "
            "set data.time to the time column, or to [] to take the rows in file order"
        )
    return []


def _named_like(patterns: tuple[str, ...], names: list[str]) -> list[str]:
    """A column for each pattern, as far as the first that has none."""
    found: list[str] = []
    for pattern in patterns:
        matching = sorted(name for name in names if re.fullmatch(pattern, loosely(name)))
        if not matching:
            break
        found.append(matching[0])
    return found


def _parts(cells: Cells, names: list[str]) -> list[str]:
    """A year's column and the finer ones that go with it, by their names."""
    found = _named_like(PARTS, names)
    if len(found) < 2:
        return []
    years = as_text(cells.columns[found[0]], trim=True).dropna().astype("str")
    return found if years.str.fullmatch(r"\d{4}").any() else []  # Years 1, 2, 3 are on no calendar.


def step_titles(cells: Cells, ids: list[str]) -> pd.Series:
    """A wide table's columns of values. Totals are left out, and so are labels beside dates or years."""
    titles = pd.Series(list(cells.columns), dtype="str")
    titles = titles[~titles.isin(ids) & ~titles.str.startswith(UNNAMED)].reset_index(drop=True)
    is_total = titles.map(TOTAL.fullmatch).notna()
    if is_total.mean() < 0.5:
        titles = titles[~is_total].reset_index(drop=True)
    steps = titles[titles.str.contains(r"\d")].reset_index(drop=True)
    return steps if are_times(steps) else titles


def are_times(titles: pd.Series) -> bool:
    if titles.empty:
        return False
    return bare_years(titles).str.isdigit().all() or are_dates(spelt_out(titles[:SAMPLE_CELLS], False))


def _wide_id(cells: Cells) -> list[str]:
    """The first column, with as many of the next labels as it takes to tell the rows apart."""
    ids = list(cells.columns)[:1]
    steps = set(step_titles(cells, ids))
    names = [name for name in cells.columns if name not in steps and not TOTAL.fullmatch(name)]
    labels = pd.DataFrame({name: as_text(cells.columns[name], trim=True) for name in names})
    for name in labels.columns[1:]:
        if labels.duplicated([*ids, name]).sum() < labels.duplicated(ids).sum():
            ids.append(name)
    return ids


def _is_wide(cells: Cells, settings: SeriesSettings) -> bool:
    """Whether ids are followed by columns whose names are dates or count up, such as V2, V3."""
    first = as_list(settings.id) or list(cells.columns)[:1]
    titles = step_titles(cells, first)
    if settings.time or settings.known or len(titles) < 2:
        return False
    if are_times(titles):
        return True
    ids = as_text(cells.columns[first[0]], trim=True).astype("str")
    is_named_so = settings.id or first[0].lower().endswith("id")
    is_id = is_named_so or _kind(cells, first[0], settings) == "text" or ids.str.match(r"0\d").any()
    counts_up = titles.str.replace(r"\d+$", "", regex=True).nunique() == 1
    return bool(is_id) and counts_up and (ids.is_unique or len(titles) > 10)


def _kind(cells: Cells, name: str, settings: SeriesSettings) -> str:
    sample = _head(cells, name).dropna()
    if sample.dtype.kind == "M":
        return "date"
    sample = sample[~sample.str.lower().isin([*MISSING, *map(str.lower, settings.missing)])][:SAMPLE_CELLS]
    if sample.empty:
        return "empty"
    if are_dates(spelt_out(sample.drop_duplicates(), dates_expected=False, name=name)):
        return "date"
    if sample.str.fullmatch(CLOCK).all():
        return "clock"
    return "number" if holds_numbers(cells.columns[name], settings) else "text"
