"""Dates that pass for numbers, such as 202352 or 2015.3, spelt out."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from seqrl_cli.tables.dates import are_dates

YEAR = r"((?:19|20)\d\d)"
YEAR_LAST = rf"^(\d\d?)(\d\d){YEAR}$"
MONTH_FIRST = rf"^(\d\d?)\.{YEAR}$"
CODES: dict[str, str | Callable[[re.Match], str]] = {
    YEAR_LAST: r"\1-\2-\3",
    MONTH_FIRST: r"\2-\1",
    rf"^{YEAR}[.,]?([1-4])$": r"\1Q\2",
    rf"^{YEAR}[.,](0\d|1\d?)$": lambda found: f"{found[1]}-{found[2]:0<2}",  # .10 gets saved as .1
    rf"^{YEAR}[.,](\d\d?)$": r"\1-\2",
    rf"^{YEAR}(0\d|1[0-2])$": r"\1-\2",
    rf"^{YEAR}[.,]?(\d\d)$": r"\1W\2",
    r"^(\d\d)(\d\d)(\d\d)$": r"\1-\2-\3",
}
NAMED_UNITS = {"week(?!ly)|wk": "W", "quarter(?!ly)|qtr": "Q"}


def bare_years(cells: pd.Series) -> pd.Series:
    """Labels that differ only in a year, such as FY2023 or 2019 [YR2019], as that year."""
    if cells.dtype.kind == "M" or not cells[:10].str.contains("[A-Za-z]").all():
        return cells
    labels = cells.str.replace(r"^FY ?([5-9]\d)$", r"FY19\1", regex=True)
    labels = labels.str.replace(r"^FY ?(\d\d)$", r"FY20\1", regex=True)
    wordings = labels.str.replace(YEAR, "", regex=True)
    if wordings.nunique() != 1 or wordings.str.contains(r"\d").any() or are_dates(cells):
        return cells
    years = labels.str.extract(YEAR)[0]
    return cells if years.hasnans else years


def spelt_out(cells: pd.Series, dates_expected: bool, name: str = "") -> pd.Series:
    """These distinct times as dates, if they are a code for dates; or else as they are.

    Only the column's name tells whether 202301 is a month, a week or a quarter.
    """
    if cells.dtype.kind == "M":
        return cells
    if _are_fiscal_years(cells):
        return cells.str[:4] + "-01"
    for words, unit in NAMED_UNITS.items():
        if re.search(words, name.lower()) and cells.str.fullmatch(rf"{YEAR}[-./]?\d\d?").all():
            return cells.str.replace(rf"^{YEAR}[-./]?0?", rf"\1{unit}", regex=True)
    for code, spelling in CODES.items():
        if cells[:10].str.match(code).all() and cells.str.match(code).all():
            spelt = cells.str.replace(code, spelling, regex=True)
            is_code = dates_expected or code in (YEAR_LAST, MONTH_FIRST) or _leaps(cells)
            if is_code and are_dates(spelt, share=1 - 1e-9):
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
