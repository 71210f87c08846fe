"""The series to forecast, and what a model remembers of them."""

from dataclasses import dataclass, replace

import numpy as np

from seqrl_cli.contract import log
from seqrl_cli.numerics.trained_on import TrainedOn, identity_of_content, identity_of_recipe, keys_of_texts
from seqrl_cli.series.collection import Collection
from seqrl_cli.trainers.forecast.findings import MOST_NAMED, place_of
from seqrl_cli.trainers.forecast.generators import load_series
from seqrl_cli.trainers.forecast.regression.glitches import wild_values
from seqrl_cli.trainers.forecast.settings import ForecastData, ForecastSettings
from seqrl_cli.trainers.forecast.windows import Panel


@dataclass(frozen=True)
class Dataset:
    panel: Panel
    identity: str


def load_dataset(settings: ForecastSettings) -> Dataset:
    panel = Panel(load_series(settings.data))
    if settings.data.path is None:
        return Dataset(panel, recipe_of(settings.data))
    values, known = np.nan_to_num(panel.values), np.nan_to_num(panel.collection.known)
    identity = identity_of_content(values, panel.offsets, known)
    if settings.model.hedge is not False and settings.model.is_direct and settings.model.classical != "theta":
        panel = Panel(without_wild_inputs(panel.collection))
    return Dataset(panel, identity)


def without_wild_inputs(collection: Collection) -> Collection:
    """One slip in an input's past would set its whole effect, so it counts as missing."""
    known = collection.known.copy()
    named = []
    for series, (offset, length) in enumerate(zip(collection.offsets, collection.lengths, strict=False)):
        for term, column in enumerate(known[offset : offset + length].T):
            for step in np.flatnonzero(wild_values(column)):
                named.append(
                    f"{collection.terms[term][0]} {column[step]:.6g}{place_of(collection, series, step)}"
                )
                column[step] = np.nan
    if named:
        log.warning(
            "discounted as glitches, being far from their input's other values: %s",
            "; ".join(named[-MOST_NAMED:]),
        )
    return replace(collection, known=known)


def recipe_of(data: ForecastData) -> str:
    recipe = data.model_dump(include={"generator", "size", "duration", "frequency", "noise", "seed"})
    return identity_of_recipe(recipe)


def trained_on(identity: str, collection: Collection, holdout: int) -> TrainedOn:
    """Series are known by their ids, and were trained on up to their test spans."""
    ends = collection.calendar.stamps(collection.starts + collection.lengths - holdout)
    return TrainedOn(identity, keys_of_texts(collection.ids), until=as_numbers(ends))


def as_numbers(stamps: np.ndarray) -> np.ndarray:
    """A checkpoint holds no dates."""
    is_dated = stamps.dtype.kind == "M"
    return stamps.astype("datetime64[us]").astype(np.int64) if is_dated else stamps
