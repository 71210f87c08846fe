"""Checkpoints of format 1."""

import math

from seqrl_cli.contract import State
from seqrl_cli.numerics.trained_on import TrainedOn
from seqrl_cli.trainers.fit.dataset import recipe_of
from seqrl_cli.trainers.fit.settings import FitSettings


def from_format_1(settings: FitSettings, state: State) -> State:
    """They knew generated samples by their bits, and kept the keys of up to 1,000 rows."""
    model = dict(state["model"])
    fingerprint = model.pop("fingerprint")
    identity = fingerprint if settings.data.path else recipe_of(settings.data)
    rows = round(model["baselines"]["constant"]["freedom"]) + 1  # A constant is one parameter.
    trained_on = TrainedOn(identity, model.pop("row_hashes"), one_in=math.ceil(rows / 1000))
    model |= {"trained_on": vars(trained_on), "copies_together": False, "opening": None, "columns": []}
    model |= {"noise_curve": None, "classes": None, "cross_validation": None}
    return state | {"model": model}
