"""A value that was set aside as a glitch may be a yearly peak, or dip, such as Black Friday.

It stays out of the fit, and is added to the forecast on its anniversary. Seen in two years running,
it is expected again. Seen once, with no other year to tell by, it only widens the band.
"""

from dataclasses import dataclass

import numpy as np

from seqrl_cli.numerics.arrays import Array, Mask
from seqrl_cli.trainers.forecast.regression.cycles import YEAR, Cycle
from seqrl_cli.trainers.forecast.regression.decomposition import Decomposition, Series

SAME_WEEKDAY = (364, 371)  # Days between yearly events on one weekday: 52 weeks, and now and then 53.
SAME_DATE = (365, 366)
ALIKE = 3.0  # Two sights of one event differ in size by less than this factor. Two faults seldom do.
YEARLY_SEASONS = ("season of 4", "season of 12")  # Quarters and months, which have no dated cycle.


@dataclass(frozen=True)
class Peaks:
    """Each is (rows,), in the series' own units."""

    has_recurred: Mask
    """The past rows that proved to be no glitch."""
    expected: Array
    """What to add to the forecast."""
    possible: Array
    """How much further one side of the band must reach."""


def yearly_peaks(series: Series, clean: Series, part: Decomposition) -> Peaks:
    """`clean` is the series without its glitches, and `part` its decomposition on the plain scale."""
    rows = len(series.values)
    peaks = Peaks(np.zeros(rows, bool), np.zeros(rows), np.zeros(rows))
    glitch_rows = np.flatnonzero(np.isnan(clean.history) & ~np.isnan(series.history))
    year = _year(series.cycles)
    if not glitch_rows.size or not year:
        return peaks
    seen = np.flatnonzero(~np.isnan(clean.history))
    levels = np.interp(glitch_rows, seen, part.adjusted[seen])
    excesses = series.values[glitch_rows] - part.total_effect[glitch_rows] - levels
    heights = dict(zip(glitch_rows.tolist(), excesses, strict=True))

    for row, height in heights.items():
        days_apart = [
            days for days in SAME_DATE + SAME_WEEKDAY if _is_alike(heights, row, _steps(days, year))
        ]
        same_date = _same_date_next_year(series.cycles, row, year)
        same_weekday = row + _steps(SAME_WEEKDAY[0], year)
        if days_apart:
            earlier = row - _steps(days_apart[0], year)
            peaks.has_recurred[[earlier, row]] = True
            anniversary = same_date if days_apart[0] in SAME_DATE else same_weekday
            if anniversary < rows:
                peaks.expected[anniversary] = height
                peaks.possible[anniversary] = heights[earlier] - height
        elif row < seen[0] + year:  # The year before it is not in the history.
            anniversaries = [later for later in (same_date, same_weekday) if later < rows]
            peaks.possible[anniversaries] = height
    return peaks


def _year(cycles: list[Cycle]) -> float:
    """Its length in steps. 0 if it is unknown, or if steps are so short that a day's peak is no glitch."""
    for cycle in cycles:
        if cycle.name in ("year", *YEARLY_SEASONS) and cycle.period <= YEAR:
            return cycle.period
    return 0.0


def _steps(days: int, year: float) -> int:
    return round(days * year / YEAR)


def _is_alike(heights: dict[int, float], row: int, lag: int) -> bool:
    """Whether a glitch of the same sign, and of a like size, came `lag` rows before this one."""
    earlier = heights.get(row - lag)
    if not earlier:
        return False
    return 1 / ALIKE < heights[row] / earlier < ALIKE


def _same_date_next_year(cycles: list[Cycle], row: int, year: float) -> int:
    """By the dates where the series has them, since a leap day may come between."""
    for cycle in cycles:
        if cycle.name == "dates":
            is_next = (cycle.phases == cycle.phases[row]) & (cycle.turns == cycle.turns[row] + 1)
            return int(is_next.argmax()) if is_next.any() else len(is_next)
    return row + round(year)
