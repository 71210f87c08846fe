"""Observations from a table, for `predict` or as a log."""

from typing import Any

import numpy as np

from seqrl_cli.contract import InputError
from seqrl_cli.control.spaces import Columns
from seqrl_cli.numerics.arrays import Array, Mask
from seqrl_cli.tables.reading import read_table
from seqrl_cli.tables.table import Table


def read_observations(source: Any, columns: Columns) -> tuple[Table, Array]:
    names = [f"obs_{i}" for i in range(len(columns))]
    table = read_table(source, names, others="keep")
    return table, observations_in(table, names, columns)


def observations_in(table: Table, names: list[str], columns: Columns) -> Array:
    observations = table.matrix(names)
    outside = (observations % 1 != 0) | (observations < columns.low) | (observations > columns.high)
    for row, i in np.argwhere(np.isnan(observations) | outside & (columns.categories > 0))[:1]:
        whole = f"a whole number from {columns.low[i]:g} to {columns.high[i]:g}"
        raise InputError(
            f"{table.where(row)}: {names[i]} should be {whole if columns.categories[i] else 'a number'}"
        )
    return observations


def allowed_actions(table: Table, actions: int) -> Mask:
    """From the columns mask_0, mask_1 and so on, if there are any."""
    names = [f"mask_{action}" for action in range(actions)]
    if names[0] not in table.frame:
        return np.ones((1, actions), bool)
    if names[-1] not in table.frame:
        raise InputError(
            f"{table.name}: give mask_0 to {names[-1]}, a column for each action or combination of actions"
        )
    return read_table(table.frame, names).matrix(names) != 0
