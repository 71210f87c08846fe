"""Which series each row belongs to."""

import numpy as np
import pandas as pd

from seqrl_cli.contract import log
from seqrl_cli.tables.columns import loosely
from seqrl_cli.tables.table import Table


def number_series(table: Table, names: list[str], times: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's series, counted from 0 in the order of their ids; and those, as (series, columns)."""
    series = np.zeros(len(table.frame), np.int64)
    labels = np.empty((1, 0), object)
    for name in names:
        codes, texts = pd.factorize(table.frame[name].astype("str"), sort=True)
        series, pairs = pd.factorize(series * len(texts) + codes, sort=True)
        labels = np.column_stack([labels[pairs // len(texts)], texts[pairs % len(texts)]])
    return (series, labels) if times is None else _respellings_joined(series, labels, times, table.name)


def _respellings_joined(
    series: np.ndarray, labels: np.ndarray, times: np.ndarray, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """`coast` and `COAST` are one series, under the commoner spelling, unless they share a time."""
    groups, _ = pd.factorize(pd.Series([tuple(map(loosely, label)) for label in labels]))
    if groups.max() + 1 == len(labels):
        return series, labels
    clashes = pd.DataFrame({"group": groups[series], "time": times}).duplicated()
    stays_apart = np.isin(groups, groups[series[clashes]])
    commonest = pd.Series(np.bincount(series)).groupby(groups).transform("idxmax").to_numpy()
    own = np.arange(len(labels))
    joined = np.where(stays_apart, own, commonest)
    respelt = np.flatnonzero(joined != own)
    if count := len(respelt):
        example = respelt[0]
        was = " / ".join(labels[example])
        now = " / ".join(labels[joined[example]])
        log.warning(
            f"{name}: took {was!r} for {now!r}; ids that differ only in spelling, and were joined: {count}"
        )
    kept, numbers = np.unique(joined, return_inverse=True)
    return numbers[series], labels[kept]
