"""A last row that adds up the others, under a label that the reader does not know, such as `All shops`."""

import numpy as np

from seqrl_cli.contract import log
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.tables.table import Table

FEWEST_PARTS = 4  # Fewer often add up to the next value by chance.
ROUNDING = 0.005  # Of a total, since its parts may have been rounded.


def without_total(table: Table, numbers: list[str]) -> Table:
    """Half of these columns must add up. The others may hold means, or nothing."""
    sums = [name for name in numbers if _ends_with_sum(table.frame[name].to_numpy())]
    if not sums or len(sums) < len(numbers) / 2:
        return table
    last = len(table.frame) - 1
    finding = f"the sum of the rows above in {', '.join(sums[:10])}"
    if not table.last_label:  # Numbers alone may add up by chance.
        log.warning(f"{table.where(last)}: this row is {finding}; if it is a total, remove it")
        return table
    log.warning(f"{table.where(last)}: left out {table.last_label[:60]!r}, which is {finding}")
    return table.rows(np.arange(len(table.frame)) < last)


def _ends_with_sum(values: Array) -> bool:
    parts, total = values[:-1], values[-1]
    with np.errstate(all="ignore"):  # Numbers that are too large are refused later.
        adds_up = abs(np.nansum(parts) - total) <= ROUNDING * abs(total)
    if not adds_up:
        return False
    sizes = abs(parts[abs(parts) > 0])  # Without zeros and blanks.
    if len(sizes) < FEWEST_PARTS:
        return False
    stands_out = abs(total) > sizes.max()
    is_doubling = np.isclose(abs(total), 2 * sizes[-1], rtol=ROUNDING, atol=0)  # 1, 2, 4, 8... adds up too.
    return bool(stands_out and not is_doubling)
