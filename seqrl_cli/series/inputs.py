"""The columns that help to forecast: numbers as they are, and a category as a column of 0 and 1 a level."""

import numpy as np

from seqrl_cli.contract import InputError
from seqrl_cli.tables.encoding import Column
from seqrl_cli.tables.table import Table

MOST_LEVELS = 200


def read_inputs(table: Table, names: list[str], is_training: bool) -> tuple[list[list[str]], np.ndarray]:
    """The terms, as in a Collection, and their values as (rows, terms)."""
    terms = []
    blocks = [np.empty((len(table.frame), 0))]
    for name in names:
        if table.frame[name].dtype.kind == "f":
            table.require_range(name)
            if is_training:
                _refuse_blanks_for_none(table, name)
            terms.append([name])
            blocks.append(table.matrix([name]))
            continue
        column = Column.of(table, name, is_category=True)
        if len(column.levels) > MOST_LEVELS:
            raise InputError(
                f"{table.name}: the input {name} has {len(column.levels):,} different texts, and the "
                f"limit is {MOST_LEVELS}; group them, or leave it out"
            )
        if is_training and len(column.levels) == 1:
            _refuse_blanks_for_none(table, name)
        places = column.values(table)[:, None]
        terms.extend([name, level] for level in column.levels)
        blocks.append(np.where(np.isnan(places), np.nan, places == np.arange(len(column.levels))))
    return terms, np.hstack(blocks)


def _refuse_blanks_for_none(table: Table, name: str) -> None:
    column = table.frame[name]
    if column.nunique() == 1 and column.isna().mean() > 0.1:
        raise InputError(
            f"{table.where(column.isna().argmax())}: {name} is blank, which means unknown, and is "
            f"otherwise always {str(column.dropna().iloc[0]).removesuffix('.0')}; "
            "if a blank means none, write 0"
        )
