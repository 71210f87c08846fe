"""Checkpoints of format 1."""

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.series.calendars import DAY
from seqrl_cli.series.collection import Collection
from seqrl_cli.tables.settings import as_list
from seqrl_cli.trainers.forecast.backtest import averaged
from seqrl_cli.trainers.forecast.dataset import recipe_of, trained_on
from seqrl_cli.trainers.forecast.settings import ForecastSettings


def from_format_1(settings: ForecastSettings, state: State) -> State:
    """They knew a generated series by its bits."""
    model = dict(state["model"])
    fingerprint = model.pop("fingerprint")
    identity = fingerprint if settings.data.path else recipe_of(settings.data)
    model["columns"], model["tail"] = _columns_and_tail(model["columns"], model["tail"])
    tail = Collection.from_description(model["columns"], **model["tail"])
    model["trained_on"] = vars(trained_on(identity, tail, model["trained_with"]["data.holdout"]))
    model["trained_with"] = model["trained_with"] | {"data.holidays": None}
    model["statistics"] = model["statistics"] | {"is_static": np.zeros(len(tail.terms), bool)}
    report = model["validated"]["report"]
    model["validated"] = model["validated"] | {"report": report | {"scores": averaged(report["by_series"])}}
    return state | {"model": model}


def _columns_and_tail(columns: State, tail: State) -> tuple[State, State]:
    """They had one id column, one day of the month, and a unit of its own for business days."""
    columns, tail = dict(columns), dict(tail)
    calendar = dict(columns["calendar"])
    id_name = columns.pop("id_name")
    tail["keys"] = [[name] if id_name else [] for name in tail.pop("ids")]
    calendar["days"] = [calendar.pop("day")]
    if calendar["unit"] == "business day":
        first_five = np.busday_offset(np.datetime64("1970-01-01"), calendar["origin"] + np.arange(5))
        week = first_five.astype(np.int64)  # Days since 1970.
        origin = int(week[0]) * DAY + calendar["clock"]
        calendar |= {"unit": "microsecond", "origin": origin, "step": DAY, "open": (week - week[0]).tolist()}
    return columns | {"id_names": as_list(id_name), "calendar": calendar}, tail
