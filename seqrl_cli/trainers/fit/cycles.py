"""Whether a date's weekday or hour matters. No curve through the count of days could follow them."""

from dataclasses import replace

import numpy as np

from seqrl_cli.least_squares.linear import Samples, fit_linear
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.tables.encoding import CYCLE_DAYS, Column, encode
from seqrl_cli.tables.table import Table

LINE = Architecture(kind="chebyshev", degree=1)
TESTED_ROWS = 5000  # Enough to show a cycle that matters.
ROWS_PER_LEVEL = 2  # With fewer, leaving one out leaves nothing to learn the level from.
FEWEST_REPEATS = 2  # Of a cycle. With fewer, it cannot be told from a trend.
ROWS_PER_BEND = 10
MOST_BENDS = 50
WILD_SHARE = 0.01  # Of the outputs, at each end. They are clipped, since one wild row could hide a cycle.
LEAST_GAIN = 6  # Rows' worth of squared error. Chance saves that much in few tables.
ROUNDING = 1e-12  # A share of the variance that counts as none.


def with_cycles(columns: list[Column], table: Table, y: Array) -> list[Column]:
    """Each date gets the cycles that predict left-out rows better than the other inputs and a trend do."""
    is_tested = np.random.default_rng(0).permutation(len(y)) < TESTED_ROWS
    tested = table.rows(is_tested)
    y = y[is_tested]
    low, high = np.quantile(y, [WILD_SHARE, 1 - WILD_SHARE], axis=0, method="nearest")
    y = y.clip(low, high)
    x = encode(columns, tested)

    found = []
    for column in columns:
        cycles = CYCLE_DAYS if column.kind == "date" else {}
        helpful = [cycle for cycle in cycles if _helps(column, cycle, tested, x, y)]
        levels = {cycle: column.levels_in(cycle, table) for cycle in helpful}
        found.append(replace(column, cycles=levels))
    return found


def _helps(column: Column, cycle: str, table: Table, x: Array, y: Array) -> bool:
    levels = column.levels_in(cycle, table)
    days = column.values(table)
    is_known = ~np.isnan(days) & ~np.isnan(x).any(axis=1)
    rows = is_known.sum()
    if len(levels) < 2 or rows < ROWS_PER_LEVEL * len(levels):
        return False
    repeats = np.ptp(days[is_known]) / CYCLE_DAYS[cycle]
    if repeats < FEWEST_REPEATS:
        return False

    bends = int(min(repeats, rows / ROWS_PER_BEND, MOST_BENDS))  # More could follow the cycle itself.
    trend = _trend_terms(days[is_known], bends)  # (rows, terms)
    switches = column.switches(cycle, levels, table)[is_known]  # (rows, levels - 1)
    y = y[is_known]
    error_without = _left_out_error([x[is_known], trend], y)  # (outputs,)
    error_with = _left_out_error([x[is_known], trend, switches], y)  # (outputs,)
    gain = rows * (error_without - error_with)
    varies = np.ptp(y, axis=0) > 0
    by_chance = LEAST_GAIN * (error_without + ROUNDING * y.var(axis=0))
    return bool((varies & (gain > by_chance)).any())


def _trend_terms(days: Array, count: int) -> Array:
    """With the day itself, these terms add up to any cubic spline with this many knots."""
    t = (days - days.min()) / np.ptp(days)
    knots = np.quantile(t, np.linspace(0, 1, count + 2))[1:-1]
    return np.column_stack([t**2, t**3, abs(t[:, None] - knots) ** 3])


def _left_out_error(terms: list[Array], y: Array) -> Array:
    samples = Samples(np.hstack(terms), y)
    return fit_linear(LINE, samples, raw=False).left_out_mse
