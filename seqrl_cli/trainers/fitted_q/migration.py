"""Checkpoints of format 1."""

from dataclasses import replace

import numpy as np
from gymnasium import spaces

from seqrl_cli.contract import State
from seqrl_cli.control.spaces import Columns
from seqrl_cli.control.task import flat_task
from seqrl_cli.trainers.fitted_q.settings import FittedQSettings


def from_format_1(settings: FittedQSettings, state: State) -> State:
    """They kept flat columns in place of spaces."""
    frame = dict(state["model"]["frame"])
    columns = Columns(**frame.pop("columns"))
    choices = frame.pop("choices")
    task = flat_task(columns, [], np.arange(1) if choices is None else choices, 1, "float64")
    if choices is None:
        actions = spaces.Box(frame.pop("action_low"), frame.pop("action_high"), dtype=np.float64)
        task = replace(task, action_space=actions)
    frame |= {"task": task.state(), "knows_spaces": False}
    return state | {"model": state["model"] | {"frame": frame, "receipt": None}}
