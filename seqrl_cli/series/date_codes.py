"""Dates that pass for numbers, such as 202352 or 2015.3, spelt out."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from seqrl_cli.tables.dates import are_dates

YEAR = r"((?:19|20)\d\d)"
YEAR_LAST = rf"^(\d\d?)(\d\d){YEAR}$"
CODES: dict[str, str | Callable[[re.Match], str]] = {
    YEAR_LAST: r"\1-\2-\3",
    rf"^{YEAR}[.,]?([1-4])$": r"\1Q\2",
    rf"^{YEAR}[.,](0\d|1\d?)$": lambda found: f"{found[1]}-{found[2]:0<2}",  # .10 gets saved as .1
    rf"^{YEAR}[.,](\d\d?)$": r"\1-\2",
    rf"^{YEAR}(0\d|1[0-2])$": r"\1-\2",
    rf"^{YEAR}[.,]?(\d\d)$": r"\1W\2",
    r"^(\d\d)(\d\d)(\d\d)$": r"\1-\2-\3",
}


def spelt_out(cells: pd.Series, dates_expected: bool) -> pd.Series:
    """These distinct times as dates, if they are a code for dates; or else as they are."""
    if cells.dtype.kind == "M":
        return cells
    if _are_fiscal_years(cells):
        return cells.str[:4] + "-01"
    for code, spelling in CODES.items():
        if cells[:10].str.match(code).all() and cells.str.match(code).all():
            spelt = cells.str.replace(code, spelling, regex=True)
            if (dates_expected or code == YEAR_LAST or _leaps(cells)) and are_dates(spelt, share=1 - 1e-9):
                return spelt
    return cells


def _leaps(cells: pd.Series) -> bool:
    """As a number, a code leaps at the end of each year or month."""
    gaps = np.diff(np.sort(cells.str.replace(",", ".").astype(float)))
    return gaps.size > 0 and gaps.max() > 3 * gaps.min()


def _are_fiscal_years(cells: pd.Series) -> bool:
    """Such as 2010/11 and 2011/12."""
    if len(cells) < 2 or not cells[:10].str.fullmatch(r"\d{4}[-/]\d\d").all():
        return False
    start, end = (pd.to_numeric(part, errors="coerce") for part in (cells.str[:4], cells.str[5:]))
    return bool(((start + 1) % 100 == end).all())
