"""Finding the calendar: the one to which the stamps round with the least change."""

from dataclasses import replace

import numpy as np

from seqrl_cli.series.calendars import DAY, HOUR, MONTH, SECOND, WEEK, Calendar

# Times are rounded to the grid from this many steps away: three days, in weekly data.
TOLERANCES = {"microsecond": 0.44, "month": 0.44, "number": 0.125}
ROUND_STEPS = [unit * count for unit in (1000, SECOND, 60 * SECOND) for count in (1, 2, 5, 10, 15, 20, 30)]
ROUND_STEPS += [SECOND // 20, SECOND // 10, SECOND // 2]
ROUND_STEPS += [HOUR * count for count in (1, 2, 3, 4, 6, 12, 24, 168)]
SHORTEST_MONTH = 25 * DAY  # Between last business days, around a holiday.
FEWEST_ABSENCES = 3
CHANCE = 0.001  # That gaps at random close any step of the week.


def infer_calendar(times: np.ndarray, earlier: np.ndarray, later: np.ndarray) -> Calendar:
    """`times` are sorted and distinct. `earlier` and `later` index neighbours within a series."""
    ticks = times.view(np.int64) if times.dtype.kind == "M" else times
    gaps = ticks[later] - ticks[earlier]
    if times.dtype.kind == "f":
        return Calendar(origin=float(ticks[0]), step=_mean_step(gaps))
    if times.dtype.kind != "M":
        return _aligned(Calendar(), ticks, _usual_step(gaps) if gaps.size else 1)

    def misfit(calendar: Calendar) -> tuple[int, float]:
        positions, errors = calendar.locate(times)
        clashes = (positions[earlier] == positions[later]).sum()
        return is_off(calendar, errors).sum() + clashes, abs(errors).sum()

    fixed = Calendar("microsecond")
    if not gaps.size:
        starts_month = times[0].item().day == 1
        return Calendar("month").through(times[0]) if starts_month else _aligned(fixed, ticks, DAY)
    usual = _usual_step(gaps)
    if usual < SHORTEST_MONTH and not (gaps % usual).any():
        return _aligned(fixed, ticks, usual)
    nearest = min(ROUND_STEPS, key=lambda step: abs(np.log(step / np.median(gaps))))
    agreed = [step for step in (usual, nearest) if _roughly_divides(step, gaps)]
    candidates = _monthly(times, gaps)
    candidates += [_aligned(fixed, ticks, step) for step in agreed if 5 * step > np.median(gaps)]
    best = min(candidates or [_aligned(fixed, ticks, usual)], key=misfit)
    # A logger that waits between readings keeps a step of its own, a little over the one it was set to.
    drifting = _aligned(fixed, ticks, round(_mean_step(gaps)))
    best_faults, _ = misfit(best)
    if best_faults and len(gaps) > 20:  # A few times would fit their own mean step by chance.
        drifting_faults, _ = misfit(drifting)
        if not drifting_faults:
            return drifting
    return best


def _roughly_divides(step: float, gaps: np.ndarray) -> bool:
    steps = gaps / step
    remainders = abs(steps - np.rint(steps))
    return bool(np.median(remainders) < 0.15)  # For gaps that have nothing to do with the step, it is 0.25.


def is_off(calendar: Calendar, errors: np.ndarray) -> np.ndarray:
    is_whole = calendar.unit == "number" and isinstance(calendar.step, int)
    return abs(errors) > (0 if is_whole else TOLERANCES[calendar.unit] * calendar.length)


def _monthly(times: np.ndarray, gaps: np.ndarray) -> list[Calendar]:
    months = times.astype("M8[M]")
    days = (times.astype("M8[D]") - months).astype(np.int64) + 1
    shape = Calendar("month", clock=_commonest(times.view(np.int64) % DAY))
    if np.median(gaps) >= SHORTEST_MONTH:
        step = _usual_step(np.maximum(np.rint(gaps / MONTH), 1).astype(np.int64))
        shapes = [replace(shape, days=[day]) for day in (31, _commonest(days), 30, 29)]
        shapes += [replace(shape, days=[day], weekdays=True) for day in (1, 31)]
        return [_aligned(each, months.view(np.int64), step) for each in shapes]
    # Twice a month: one day early in it, and one late.
    early = days[days < days.mean()]
    late = days[days > days.mean()]
    if np.median(gaps) < 12 * DAY or not early.size:
        return []
    origin = int(months[0].astype(int))
    return [replace(shape, origin=origin, days=[_commonest(early), day]) for day in (31, _commonest(late))]


def _aligned(shape: Calendar, ticks: np.ndarray, step: int) -> Calendar:
    """It follows the majority, so that a stray first stamp is the one that gets the blame."""
    phases = ticks % step
    phase = _commonest(phases)
    agreeing = (phases == phase).mean()
    if shape.unit == "microsecond" and agreeing < 1:
        # Where stamps jitter, the time aimed at was probably round.
        middle = np.angle(np.exp(2j * np.pi * phases / step).mean()) / (2 * np.pi)
        tenths = 10 * (middle if agreeing < 0.1 else phase / step)
        if agreeing < 0.1 or abs(tenths - round(tenths)) < 0.01:
            phase = round(tenths) * step // 10
    origin = phase + step * round((int(ticks[0]) - phase) / step)
    return replace(shape, origin=origin, step=step)


def _usual_step(gaps: np.ndarray) -> int:
    """The shortest common gap. Rare gaps do not count, or one stray stamp would set the step."""
    sizes, counts = np.unique(gaps, return_counts=True)
    step = sizes[np.argmax(2 * counts > counts.max())]
    divisor = np.gcd.reduce(sizes)
    is_uneven = counts[sizes % step > 0].sum() > max(2, len(gaps) / 4)
    return int(divisor if is_uneven and step <= 4 * divisor else step)


def _mean_step(gaps: np.ndarray) -> float:
    """The mean of the gaps that span one step, in which the rounding of the times cancels."""
    if not gaps.size:
        return 1.0
    multiples = gaps / np.quantile(gaps, 0.5, method="lower")
    whole = np.abs(multiples - np.rint(multiples)) < 0.25
    return float(gaps[whole].sum() / np.rint(multiples[whole]).sum())


def _commonest(values: np.ndarray) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def without_closed(calendar: Calendar, times: np.ndarray, only_weekends: bool) -> Calendar:
    """Skip the steps of the week that came round too often without a row for that to be chance."""
    step = int(calendar.step)
    if calendar.unit != "microsecond" or not 60 * SECOND <= step <= DAY or DAY % step:
        return calendar
    positions = np.unique(calendar.locate(times)[0])
    per_week = WEEK // step
    per_day = DAY // step
    slots = np.arange(per_week)
    # For each step of the week: how often it has a row, and how often it came round.
    seen = np.bincount(positions % per_week, minlength=per_week)
    passed = (positions[-1] - slots) // per_week - (positions[0] - 1 - slots) // per_week
    missed_share = 1 - seen.sum() / passed[seen > 0].sum()
    needed = max(FEWEST_ABSENCES, np.log(CHANCE / per_week) / np.log(missed_share + 1e-9))
    is_weekend = ~np.is_busday(calendar.stamps(slots).astype("M8[D]"))
    skips_weekends = passed[is_weekend].any() and not seen[is_weekend].any()
    closed = is_weekend & skips_weekends
    if only_weekends:
        closed &= step == DAY
    else:
        closed |= (seen == 0) & (passed >= needed)
        by_hour_seen, by_hour_passed = (each.reshape(7, per_day).sum(axis=0) for each in (seen, passed))
        closed |= np.tile((by_hour_seen == 0) & (by_hour_passed >= needed), 7)
    return replace(calendar, open=np.flatnonzero(~closed).tolist()) if closed.any() else calendar
