"""Which columns hold the series, when the settings do not say."""

import pandas as pd

from seqrl_cli.contract import InputError
from seqrl_cli.data.date_codes import spelt_out
from seqrl_cli.data.dates import are_dates
from seqrl_cli.data.numbers import SPACERS
from seqrl_cli.data.settings import MISSING, SeriesSettings, as_list
from seqrl_cli.data.tables import Table

SAMPLE = 200
TIME_NAMES = "t", "time", "step", "year", "period"
CLOCK = r"\d\d?(:\d\d.*|\.\d\d\.\d\d)"
NUMBER = rf"[-+−]?[.,]?\d[\d.,{SPACERS}]*([eE][-+]?\d+)?"


def guess_roles(table: Table, settings: SeriesSettings) -> SeriesSettings:
    """The settings with a layout, and the columns that it needs. The table's cells are text."""
    first = settings.id or table.frame.columns[0]
    if settings.layout == "wide" or (
        not (settings.layout or settings.target) and _is_wide(table, first, settings)
    ):
        return settings.replace({"layout": "wide", "id": first})
    named = [settings.id, *as_list(settings.time), *as_list(settings.known), *as_list(settings.target)]
    kinds = {name: _kind(table.frame[name], settings) for name in table.frame if name not in named}
    numbers, days, clocks, texts = (
        [name for name, kind in kinds.items() if kind == wanted]
        for wanted in ("number", "date", "clock", "text")
    )
    time = days + clocks if len(days) == 1 == len(clocks) else days
    if settings.target:  # In file order, a table with its newest row first would run backwards.
        if len(days) > 1:
            raise InputError(f"{table.name}: {' and '.join(days[:2])} both hold dates; set data.time to one")
        return settings.replace({"time": time})
    if len(numbers) == 2 and not days and settings.time is None and numbers[0].lower() in TIME_NAMES:
        time = [numbers.pop(0)]
    numbers = [name for name in numbers if not name.startswith("(column ")]  # row numbers
    if len(numbers) != 1 or (settings.time is None and (len(days) > 1 or ((texts or clocks) and not days))):
        names = ", ".join(table.frame.columns[:12]) + ", ..." * (table.frame.shape[1] > 12)
        raise InputError(
            f"{table.name}: cannot tell what to forecast among its columns ({names}); set "
            "data.target, with data.time and data.id if it has such columns, or set "
            "data.layout to wide if each row is a series"
        )
    return settings.replace(
        {"layout": "long", "target": numbers, "time": time if settings.time is None else settings.time}
    )


def _is_wide(table: Table, first: str, settings: SeriesSettings) -> bool:
    """Whether ids are followed by columns whose names are dates or count up, such as V2, V3."""
    titles = pd.Series(table.frame.columns.drop(first), dtype="str")
    if settings.time or settings.known or len(titles) < 2:
        return False
    if are_dates(titles) or titles.str.fullmatch(r"\d+").all():
        return True
    ids, stems = table.frame[first], titles.str.replace(r"\d+$", "", regex=True)
    named = settings.id or first.lower().endswith("id")
    is_id = named or _kind(ids, settings) == "text" or ids.astype("str").str.match(r"0\d").any()
    return bool(is_id) and stems.nunique() == 1 and (ids.is_unique or len(titles) > 10)


def _kind(column: pd.Series, settings: SeriesSettings) -> str:
    if column.dtype.kind == "M":
        return "date"
    cells = column.dropna()[: 100 * SAMPLE].str.strip()
    cells = cells[~cells.str.lower().isin([*MISSING, *map(str.lower, settings.missing)])][:SAMPLE]
    if cells.empty:
        return "empty"
    if are_dates(spelt_out(cells.drop_duplicates(), dates_expected=False)):
        return "date"
    if cells.str.fullmatch(CLOCK).all():
        return "clock"
    return "number" if cells.str.fullmatch(NUMBER).mean() > 0.5 else "text"
