"""The regular grid that time stamps lie on, and how it goes on beyond them."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from seqrl_cli.data.dates import DAY, HOUR
from seqrl_cli.data.days import MOMENT

EPOCH = np.datetime64("1970-01-01")
SPANS = {"week": 7 * DAY, "day": DAY, "hour": HOUR, "minute": HOUR // 60, "second": 1_000_000}


@dataclass(frozen=True)
class Calendar:
    """Position p is the tick `origin + p * step`. Ticks of dates count units from 1970."""

    unit: Literal["number", "microsecond", "business day", "month"] = "number"
    origin: float = 0
    step: float = 1
    day: int = 1
    """The day of the month. Shorter months use their last, so 31 means month ends."""
    weekdays: bool = False
    """Whether that day moves to the month's nearest weekday, as in market data."""
    clock: int = 0
    """The time of day of months and business days, in microseconds."""
    utc_offset: int | None = None
    """In seconds, if the data states one."""

    def __str__(self) -> str:
        size, unit = self.step, str(self.unit)
        if unit == "microsecond":
            whole = ((size // span, name) for name, span in SPANS.items() if size % span == 0)
            size, unit = next(whole, (size, unit))
        return f"{size:.10g}" if unit == "number" else f"{size} {unit}{'s' * (size != 1)}"

    @property
    def season(self) -> int:
        """The steps in the natural period: a day, a week or a year."""
        if self.unit == "microsecond" and self.step >= DAY:
            return {DAY: 7, 7 * DAY: 52, 14 * DAY: 26, 28 * DAY: 13}.get(int(self.step), 1)
        period = {"number": 0, "microsecond": DAY, "business day": 5, "month": 12}[self.unit]
        return int(period // self.step) if period and period % self.step == 0 else 1

    def stamps(self, positions: np.ndarray) -> np.ndarray:
        """Numbers, or datetime64 in local time."""
        ticks = self.origin + np.asarray(positions, np.int64) * self.step
        if self.unit == "number":
            return ticks.round(9 - int(np.log10(self.step))) if ticks.dtype.kind == "f" else ticks
        if self.unit == "microsecond":
            return ticks.astype(MOMENT)
        days = self._days_in(ticks) if self.unit == "month" else np.busday_offset(EPOCH, ticks)
        return days + np.timedelta64(self.clock, "us")

    def locate(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nearest position of each time, and whether the time is off the grid."""
        positions = np.rint((_ticks(times, self.unit) - self.origin) / self.step).astype(np.int64)
        error = np.abs(self.stamps(positions) - times).astype(float)
        if isinstance(self.step, float):  # fractions are rounded when they are written
            return positions, error > self.step / 8
        if self.weekdays:  # a holiday may move the day further
            return positions, (error > 3 * DAY) | ~np.is_busday(times.astype("datetime64[D]"))
        return positions, error > 0

    def through(self, times: np.ndarray) -> "Calendar":
        """A calendar with this step, moved to pass through the first of these times."""
        moved = replace(self, origin=_ticks(times, self.unit)[0].item())
        if self.unit in ("number", "microsecond"):
            return moved
        first = times[0].item()
        return replace(moved, day=first.day, weekdays=False, clock=int(times[0].astype(int) % DAY))

    def _days_in(self, ticks: np.ndarray) -> np.ndarray:
        first, following = ((ticks + i).astype("datetime64[M]").astype("M8[D]") for i in (0, 1))
        days = np.minimum(first + np.timedelta64(self.day - 1), following - np.timedelta64(1))
        if self.weekdays:
            return np.busday_offset(days, 0, "forward" if self.day == 1 else "backward")
        return days


def infer_calendar(times: np.ndarray, earlier: np.ndarray, later: np.ndarray) -> Calendar:
    """The calendar that fits most of these sorted times.

    `earlier` and `later` index the pairs of times that are neighbours within a series.
    """
    candidates = [_fit(times, earlier, later, shape) for shape in _shapes(times, earlier, later)]
    return min(candidates, key=lambda calendar: calendar.locate(times)[1].sum())


def _shapes(times: np.ndarray, earlier: np.ndarray, later: np.ndarray) -> list[Calendar]:
    """The kinds of calendar that are worth trying, the likeliest first."""
    if times.dtype.kind != "M":
        return [Calendar()]
    ticks, days = times.view(np.int64), times.astype("datetime64[D]")
    gaps, clock = ticks[later] - ticks[earlier], _commonest(ticks % DAY)
    step, fixed = _usual_step(gaps) if gaps.size else DAY, Calendar("microsecond", step=DAY)
    if not gaps.size or np.median(gaps) >= 25 * DAY:
        day = _commonest((days - times.astype("datetime64[M]")).astype(np.int64)) + 1
        months = [Calendar("month", day=each, clock=clock) for each in (31, day, 30, 29)]
        markets = [replace(months[0], day=each, weekdays=True) for each in (1, 31)]
        return [*months, fixed, *markets] if gaps.size or day == 1 else [fixed]
    skips_weekends = np.is_busday(days).all() and not np.is_busday(np.arange(days[0], days[-1])).all()
    return [Calendar("business day", clock=clock) if step == DAY and skips_weekends else fixed]


def _fit(times: np.ndarray, earlier: np.ndarray, later: np.ndarray, shape: Calendar) -> Calendar:
    ticks = _ticks(times, shape.unit)
    gaps = ticks[later] - ticks[earlier]
    gaps = gaps[gaps > 0]
    if ticks.dtype.kind == "f":
        return replace(shape, origin=float(ticks[0]), step=_fractional_step(gaps))
    step = _usual_step(gaps) if gaps.size else int(shape.step)
    # Follow the majority, so that a stray first stamp is the one that gets the blame.
    on_grid = ticks % step == _commonest(ticks % step)
    return replace(shape, origin=int(ticks[on_grid.argmax()]), step=step)


def _ticks(times: np.ndarray, unit: str) -> np.ndarray:
    if unit == "business day":
        return np.busday_count(EPOCH, times.astype("datetime64[D]"))
    if unit == "number":
        return times
    return times.astype("datetime64[M]" if unit == "month" else MOMENT).view(np.int64)


def _usual_step(gaps: np.ndarray) -> int:
    """The shortest common gap. Rare gaps do not count, or one stray stamp would set the step."""
    sizes, counts = np.unique(gaps, return_counts=True)
    step, divisor = sizes[np.argmax(2 * counts > counts.max())], np.gcd.reduce(sizes)
    uneven = counts[sizes % step > 0].sum() > max(2, len(gaps) / 4)
    return int(divisor if uneven and step <= 4 * divisor else step)


def _fractional_step(gaps: np.ndarray) -> float:
    """The mean of the gaps that span one step, in which the rounding of the times cancels."""
    if not gaps.size:
        return 1.0
    multiples = gaps / np.quantile(gaps, 0.5, method="lower")
    whole = np.abs(multiples - np.rint(multiples)) < 0.25
    return float(gaps[whole].sum() / np.rint(multiples[whole]).sum())


def _commonest(values: np.ndarray) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])
