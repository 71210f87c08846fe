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
STEPS_IN_A_DAY = (24, 48, 96, 144, 288)  # With no dates, a season of these is taken for a day.
ABOUT_A_YEAR = 0.02  # A period within this share of a year, such as 52 weeks, means the year.
FEWEST_STEPS_IN_A_YEAR = 12  # For the year to be a cycle of its own.
AROUND_A_HOLIDAY = (0, 1, -1)  # Days until it: the holiday itself, the day before, and the day after.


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
        return (self.phases >= 0) & (self.phases % len(AROUND_A_HOLIDAY) == 0)


def cycles_of(
    calendar: Calendar, positions: Indices, seasons: list[float], country: str | None
) -> list[Cycle]:
    """The main season's comes first. One that the history does not bear out gets no effect later."""
    periods = list(dict.fromkeys([*seasons, *_implied_periods(calendar, seasons[0])]))
    if calendar.unit != "microsecond":
        return [_by_position(positions, period) for period in periods]

    # The year is not a whole number of days or weeks, so its phases come from the dates.
    year = _steps_in_a_week(calendar) * YEAR / 7
    others = [period for period in periods if abs(period / year - 1) > ABOUT_A_YEAR]
    cycles = [_by_position(positions, period) for period in others]
    return cycles + _by_date(calendar, positions, year, country)


def _implied_periods(calendar: Calendar, main: float) -> list[float]:
    """The next longer cycle, which the user need not name."""
    if _is_daily_or_finer(calendar):
        return [_steps_in_a_week(calendar)]
    if calendar.unit != "number":
        return []
    if main in STEPS_IN_A_DAY:
        return [7 * main]
    return [YEAR] if main == 7 else []


def _is_daily_or_finer(calendar: Calendar) -> bool:
    return calendar.unit == "microsecond" and calendar.step <= DAY


def _steps_in_a_week(calendar: Calendar) -> float:
    return len(calendar.open) or WEEK / calendar.step


def _by_date(calendar: Calendar, positions: Indices, year: float, country: str | None) -> list[Cycle]:
    """`year` is its length in steps."""
    days = calendar.stamps(positions).astype("M8[D]")  # (rows,)
    months = days.astype("M8[M]")
    years = days.astype("M8[Y]")
    month_of_year = (months - years).astype(np.int64)  # From 0.
    day_of_month = (days - months).astype(np.int64)  # From 0.
    year_turns = years.astype(np.int64)
    month_turns = months.astype(np.int64)

    cycles = []
    if year >= FEWEST_STEPS_IN_A_YEAR:
        phase_count = min(round(year), 365)
        # Counted as in a common year, so that a leap day does not move the dates after it.
        day_of_year = np.minimum(DAYS_BEFORE_MONTH[month_of_year] + day_of_month, 364)
        phases = day_of_year * phase_count // 365
        cycles.append(Cycle("year", year, phases, year_turns))
    if _is_daily_or_finer(calendar):
        if country:
            cycles.append(Cycle("holidays", year, holiday_numbers(days, country), year_turns, is_sparse=True))
        dates = 31 * month_of_year + day_of_month
        cycles.append(Cycle("dates", year, dates, year_turns, is_sparse=True))
        cycles.append(Cycle("days of the month", year / 12, day_of_month, month_turns, is_sparse=True))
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
        for nearness, shift in enumerate(AROUND_A_HOLIDAY):
            name = known.get((day + np.timedelta64(shift, "D")).item())
            if name:
                holiday = names.setdefault(name, len(names))
                numbers[i] = len(AROUND_A_HOLIDAY) * holiday + nearness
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
    if not _is_daily_or_finer(calendar):
        raise InputError("data.holidays needs dates in steps of a day or less; remove it, or set data.time")
