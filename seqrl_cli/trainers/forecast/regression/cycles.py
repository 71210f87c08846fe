"""Which rows of a series are alike: those at the same point of a cycle, or on the same holiday."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from seqrl_cli.contract import InputError
from seqrl_cli.numerics.arrays import Array, Indices, Mask
from seqrl_cli.series.calendars import DAY, WEEK, Calendar

YEAR = 365.25
MOST_PHASES = 2016  # A week of five-minute steps.
DAYS_BEFORE_MONTH = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30])
STEPS_IN_A_DAY = (24, 48, 96, 144, 288)


@dataclass(frozen=True)
class Cycle:
    """Rows of one phase share an effect. Each turn of the cycle gives new evidence of it."""

    name: str
    period: float
    """In steps."""
    phases: Indices
    """For each row; -1 where none applies."""
    turns: Indices
    is_sparse: bool = False
    """Whether few phases have an effect, as with dates. Otherwise neighbouring phases are alike."""

    def is_holiday(self) -> Mask:
        """For the holidays' cycle: the days themselves, as opposed to those beside them."""
        return (self.phases >= 0) & (self.phases % 3 == 0)


def cycles_of(
    calendar: Calendar, positions: Indices, seasons: list[float], country: str | None
) -> list[Cycle]:
    """The main season's comes first. One that the history does not bear out gets no effect later."""
    main = seasons[0]
    is_dated = calendar.unit != "number"
    is_daily_or_finer = calendar.unit == "microsecond" and calendar.step <= DAY
    periods = list(seasons)
    if is_daily_or_finer:
        periods.append(len(calendar.open) or WEEK / calendar.step)
    elif not is_dated and main in STEPS_IN_A_DAY:
        periods.append(7 * main)
    elif not is_dated and main == 7:
        periods.append(YEAR)
    if calendar.unit != "microsecond":
        return [_by_position(positions, period) for period in dict.fromkeys(periods)]

    # The year is not a whole number of days or weeks, so its phases come from the dates.
    week = len(calendar.open) or WEEK / calendar.step
    year = week * YEAR / 7
    periods = [period for period in dict.fromkeys(periods) if abs(period / year - 1) > 0.02]
    cycles = [_by_position(positions, period) for period in periods]
    days = calendar.stamps(positions).astype("M8[D]")
    years, months = days.astype("M8[Y]"), days.astype("M8[M]")
    month = (months - years).astype(np.int64)
    day_of_month = (days - months).astype(np.int64)
    if year >= 12:
        phase_count = min(round(year), 365)
        # Counted as in a common year, so that a leap day does not move the dates after it.
        day_of_year = np.minimum(DAYS_BEFORE_MONTH[month] + day_of_month, 364)
        phases = day_of_year * phase_count // 365
        cycles.append(Cycle("year", year, phases, years.astype(np.int64)))
    if is_daily_or_finer:
        dates = 31 * month + day_of_month
        if country:
            cycles.append(
                Cycle("holidays", year, holiday_numbers(days, country), years.astype(np.int64), True)
            )
        cycles.append(Cycle("dates", year, dates, years.astype(np.int64), True))
        cycles.append(Cycle("days of the month", year / 12, day_of_month, months.astype(np.int64), True))
    return cycles


def _by_position(positions: Indices, period: float) -> Cycle:
    turns, places = np.divmod(positions, period)
    phases = places * min(round(period), MOST_PHASES) // period
    return Cycle(f"season of {period:g}", period, phases.astype(np.int64), turns.astype(np.int64))


def holiday_numbers(days: Array, country: str) -> Indices:
    """A number for each holiday by name, another for the day before it and one for the day after."""
    distinct, places = np.unique(days, return_inverse=True)
    known = _holidays(country)
    names: dict[str, int] = {}
    numbers = np.full(len(distinct), -1)
    for i, day in enumerate(distinct):
        for nearness, shift in enumerate((0, 1, -1)):
            name = known.get((day + np.timedelta64(shift, "D")).item())
            if name:
                numbers[i] = 3 * names.setdefault(name, len(names)) + nearness
                break
    return numbers[places]


@cache
def _holidays(code: str) -> Any:
    import holidays

    country, _, region = code.upper().partition("-")
    try:
        return holidays.country_holidays(country, subdiv=region or None, language="en_US")
    except NotImplementedError:
        raise InputError(f"data.holidays: {code!r} is not known; give a code such as DE or US-CA") from None


def check_country(code: str, calendar: Calendar) -> None:
    _holidays(code)
    if calendar.unit != "microsecond" or calendar.step > DAY:
        raise InputError("data.holidays needs dates in steps of a day or less; remove it, or set data.time")
