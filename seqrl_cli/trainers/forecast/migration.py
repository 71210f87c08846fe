"""Checkpoints of format 1."""

from seqrl_cli.contract import State
from seqrl_cli.data.series import Collection
from seqrl_cli.trainers.forecast.dataset import recipe_of, trained_on
from seqrl_cli.trainers.forecast.settings import ForecastSettings


def from_format_1(settings: ForecastSettings, state: State) -> State:
    """They knew a generated series by its bits."""
    model = dict(state["model"])
    fingerprint = model.pop("fingerprint")
    identity = fingerprint if settings.data.path else recipe_of(settings.data)
    tail = Collection.from_description(model["columns"], **model["tail"])
    model["trained_on"] = vars(trained_on(identity, tail, model["trained_with"]["data.holdout"]))
    return state | {"model": model}
