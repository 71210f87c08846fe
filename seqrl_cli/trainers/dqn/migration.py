"""Checkpoints of format 1."""

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.control.spaces import Columns
from seqrl_cli.control.task import flat_task
from seqrl_cli.rl.value_scale import RewardStatistics, Scale
from seqrl_cli.trainers.dqn.settings import DqnSettings


def from_format_1(settings: DqnSettings, state: State) -> State:
    """They kept flat columns in place of spaces, and learnt values in the user's units."""
    old = state["model"]["task"]
    task = flat_task(
        Columns(**old["columns"]), old["shape"], old["choices"], state["model"]["frames"], old["dtype"]
    )
    model = _q_function(settings, state["model"]) | {"task": task.state(), "knows_spaces": False}
    if "online" not in state:
        return {"model": model}
    network = state["network"]
    return state | {
        "model": model,
        "online": _q_function(settings, state["online"]),
        "target": network["target"],
        "optimiser": network.get("optimiser") or network["learner"],
        "explorer": state["explorer"] | {"counts": [0, 0]},
        "episode": state["episode"] | {"reports_success": False},
        "rewards": vars(RewardStatistics()),
        "waited": 0,
    }


def _q_function(settings: DqnSettings, old: State) -> State:
    standardises = settings.model.standardise and settings.model.kind == "dense"
    moments = old["moments"] if standardises else np.zeros((4, 0))
    return {"weights": old["weights"], "moments": moments, "scale": list(Scale())}
