"""Keeping the test rows out of the encoding: a category's levels, the classes, and what fills a blank.

The table has to be encoded before it is split, since copies are found by their numbers. So after the
split, it is encoded once more, from the training rows alone.
"""

from dataclasses import replace

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.trained_on import TrainedOn, identity_of_recipe
from seqrl_cli.trainers.fit.dataset import Dataset, dataset_of
from seqrl_cli.trainers.fit.settings import FitSettings
from seqrl_cli.trainers.fit.splits import split


def encoded_from_training_rows(dataset: Dataset, settings: FitSettings) -> Dataset:
    """A test row with a category that no training row has is dropped, as it would be from a new file."""
    data = settings.data
    if dataset.rows is None or not data.holdout:
        return dataset
    known, _ = split(dataset.samples, data.holdout, data.seed, "test")
    rows = dataset.rows.learnt_from(known.lines)
    if (rows.columns, rows.classes) == (dataset.rows.columns, dataset.rows.classes):
        return dataset

    encoded = dataset_of(rows, settings).grouped(data.copies_together)
    is_test = ~np.isin(encoded.samples.lines, known.lines)  # type: ignore[arg-type]
    return replace(encoded, first_split={"table": _fingerprint(dataset), "is_test": np.packbits(is_test)})


def known_and_test(
    dataset: Dataset, holdout: float, seed: int, ancestors: list[TrainedOn] | None = None
) -> tuple[Samples, Samples]:
    samples = dataset.samples
    if dataset.first_split is None:
        return split(samples, holdout, seed, "test", ancestors)
    is_test = np.unpackbits(dataset.first_split["is_test"], count=len(samples)).astype(bool)
    return samples[~is_test], samples[is_test]


def was_split_for(dataset: Dataset, model: State) -> bool:
    """Whether this is the model's own table, whose test rows may have levels that the model lacks."""
    first_split = model.get("first_split")
    return first_split is not None and first_split["table"] == _fingerprint(dataset)


def _fingerprint(dataset: Dataset) -> str:
    """The identity alone knows a level only by its place."""
    rows = dataset.rows
    columns = [*rows.columns, rows.classes] if rows else []
    levels = [column.levels for column in columns if column]
    return identity_of_recipe({"numbers": dataset.identity, "levels": levels})
