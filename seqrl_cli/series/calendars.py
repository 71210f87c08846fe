"""The regular grid that time stamps lie on, and how it goes on beyond them."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from seqrl_cli.tables.days import MOMENT

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 86_400 * SECOND
WEEK = 604_800 * SECOND
MONTH = 30.436875 * DAY
SPANS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": 60 * SECOND, "second": SECOND}


@dataclass(frozen=True)
class Calendar:
    """Position p is `origin + p × step`, if no step is skipped. Dates count their units from 1970."""

    unit: Literal["number", "microsecond", "month"] = "number"
    origin: float = 0
    step: float = 1
    open: list[int] = field(default_factory=list)
    """The steps that occur in the week from the origin on, if some never do."""
    days: list[int] = field(default_factory=lambda: [1])
    """The days of the month. Shorter months use their last, so 31 means month ends."""
    weekdays: bool = False
    """Whether that day moves to the month's nearest weekday, as in market data."""
    clock: int = 0
    """The time of day of months, in microseconds."""
    utc_offset: int | None = None
    """In seconds, if the data states one."""

    def __str__(self) -> str:
        if self.unit == "number":
            return f"{self.step:.10g}"
        if len(self.days) > 1:
            return "half a month"
        spans = SPANS if self.unit == "microsecond" else {}
        unit = next((name for name, span in spans.items() if self.step % span == 0), self.unit)
        count = self.step // spans.get(unit, 1)
        return f"{count} {unit}{'s' * (count != 1)}"

    @property
    def length(self) -> float:
        """Of a step: in microseconds, or in the numbers' own unit."""
        return self.step * MONTH / len(self.days) if self.unit == "month" else self.step

    @property
    def season(self) -> int:
        """The steps in the natural period: a day, a week or a year."""
        if self.open:
            days = self.stamps(np.arange(len(self.open))).view(np.int64) % WEEK // DAY
            _, steps_per_day = np.unique(days, return_counts=True)
            days_are_alike = (steps_per_day == steps_per_day[0]).all()
            if days_are_alike and steps_per_day[0] > 1:
                return int(steps_per_day[0])
            return len(self.open)
        if self.unit == "microsecond" and self.step >= DAY:
            return {DAY: 7, WEEK: 52, 2 * WEEK: 26, 4 * WEEK: 13}.get(int(self.step), 1)
        period = {"number": 0, "microsecond": DAY, "month": 12 * len(self.days)}[self.unit]
        return int(period // self.step) if period and period % self.step == 0 else 1

    def stamps(self, positions: np.ndarray) -> np.ndarray:
        """Numbers, or datetime64 in local time."""
        positions = np.asarray(positions, np.int64)
        if self.unit == "month":
            cycles, which = np.divmod(positions, len(self.days))
            return self._in_months(self.origin + cycles * self.step, np.array(self.days)[which])
        if self.open:
            weeks, which = np.divmod(positions, len(self.open))
            positions = weeks * (WEEK // self.step) + np.array(self.open)[which]
        ticks = self.origin + positions * self.step
        if self.unit == "microsecond":
            return ticks.astype(MOMENT)
        return ticks.round(9 - int(np.log10(self.step))) if ticks.dtype.kind == "f" else ticks

    def locate(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nearest position of each time, and how far beyond that the time is."""
        since_origin = (times - self.stamps(np.zeros(1))).astype(float)
        positions = np.rint(since_origin / self.length).astype(np.int64)
        if self.open:
            weeks, steps = np.divmod(positions, WEEK // int(self.step))
            positions = weeks * len(self.open) + np.searchsorted(self.open, steps)
        return positions, (times - self.stamps(positions)).astype(float)

    def through(self, time: np.ndarray) -> Calendar:
        """A calendar with this step, moved to pass through one time."""
        if self.unit == "number":
            return replace(self, origin=time.item())
        if self.unit == "microsecond":
            return replace(self, origin=int(time.astype(int)), open=[])
        month = int(time.astype("M8[M]").astype(int))  # Counted from January 1970.
        clock = int(time.astype(int) % DAY)
        return replace(self, origin=month, days=[time.item().day], weekdays=False, clock=clock)

    def _in_months(self, months: np.ndarray, days: np.ndarray) -> np.ndarray:
        first = months.astype("M8[M]").astype("M8[D]")
        last = (months + 1).astype("M8[M]").astype("M8[D]") - np.timedelta64(1, "D")
        dates = np.minimum(first + (days - 1).astype("m8[D]"), last)
        if self.weekdays:
            dates = np.busday_offset(dates, 0, "forward" if self.days == [1] else "backward")
        return dates + np.timedelta64(self.clock, "us")
