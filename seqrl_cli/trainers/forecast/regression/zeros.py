"""When to forecast exactly zero, as for a slow seller, or on a day when the shop is closed."""

import numpy as np

from seqrl_cli.numerics.arrays import Array, Indices, Mask
from seqrl_cli.trainers.forecast.regression.decomposition import MOST_ZEROS, Series

BY_CHANCE = 0.01  # How often a run of zeros may be taken for a rule.
FEWEST_TURNS = 3  # Of a cycle. A date that was zero only twice may have been a Sunday both times.
RECENT = 100  # Values. They give the share of zeros to about 0.05, and forget a busier past.
SMALL_SALE = 0.25  # The quantile of the sales. The very smallest may be a stray fraction.
SHORTEST_STOP = 7  # Steps. Fewer zeros may be a break or an outage.
# A slow seller's latest pause is so many times the longest of so many others once in about 200 cases.
BEYOND_A_PAUSE, FEWEST_PAUSES = 2, 20


def always_zero(history: Array, kinds: Indices, fewest: int = 1) -> Mask:
    """For each kind of row: whether it has had only zeros, and too many to be chance."""
    seen = ~np.isnan(history)
    count = kinds.max() + 1
    met = kinds[: len(history)][seen]
    is_zero = history[seen] == 0
    occasions = np.bincount(met, minlength=count)
    zeros = np.bincount(met[is_zero], minlength=count)
    # The share of zeros on the other rows.
    usual = (is_zero.sum() - zeros + 1) / (len(met) - occasions + 1)
    chance = count * usual**occasions
    return (zeros == occasions) & (occasions >= fewest) & (chance < BY_CHANCE)


def closed_rows(series: Series) -> Mask:
    closed = np.zeros(len(series.values), bool)
    if not (series.history == 0).any():
        return closed
    switches = [column.astype(np.int64) for column in series.known.T if is_switch(column)]
    rules = [(switch, 1) for switch in switches]
    for cycle in series.cycles:
        rules.append((cycle.phases + 1, 1 if cycle.name == "holidays" else FEWEST_TURNS))
    for kinds, fewest in rules:
        open_history = np.where(closed[: series.past], np.nan, series.history)
        closed |= always_zero(open_history, kinds, fewest)[kinds]
    return closed


def is_switch(column: Array) -> bool:
    return bool(((column == 0) | (column == 1) | np.isnan(column)).all())


def negligible_size(history: Array) -> float:
    """Half of a slow seller's small sale: a forecast below that is nearer to no sale. 0 for other series."""
    first_sale = np.argmax(history != 0)  # Zeros before a launch say nothing of demand.
    recent = history[first_sale:][-RECENT:]
    sales = np.sort(recent[recent != 0])
    is_slow = np.mean(recent == 0) > MOST_ZEROS
    if not is_slow or not sales.size:
        return 0.0
    return float(sales[int(SMALL_SALE * len(sales))]) / 2


def has_stopped(values: Array, origins: Indices, season: int) -> Mask:
    """For each origin: whether it follows a season or more of zeros, far longer than any earlier pause."""
    seen = np.flatnonzero(~np.isnan(values))
    sales = np.flatnonzero(values[seen])  # Their places among the values seen.
    if len(sales) < FEWEST_PAUSES or len(sales) == len(seen):
        return np.zeros(len(origins), bool)
    pauses = np.diff(sales, prepend=-1) - 1  # (sales,): the zeros just before each.
    longest_pauses = np.maximum.accumulate(pauses)

    seen_before = np.searchsorted(seen, origins)  # (origins,)
    sales_before = np.searchsorted(sales, seen_before)
    last_sale = sales_before - 1
    zeros_since = seen_before - sales[last_sale] - 1
    is_long = zeros_since >= max(SHORTEST_STOP, season)
    is_unheard_of = zeros_since > BEYOND_A_PAUSE * longest_pauses[last_sale]
    return is_long & is_unheard_of & (sales_before >= FEWEST_PAUSES)
