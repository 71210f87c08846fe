"""From flat observations to a network's inputs: standardised numbers, and one-hot categories."""

import numpy as np

from seqrl_cli.control.task import Task
from seqrl_cli.numerics.arrays import Array, Floats, Indices
from seqrl_cli.numerics.compiled import kernel
from seqrl_cli.numerics.standardiser import new_moments, observe, standardise


class Encoder:
    def __init__(self, task: Task, standardises: bool) -> None:
        self.standardises = standardises
        self.categories = np.tile(task.columns.categories, task.frames)
        self.low = np.tile(task.columns.low, task.frames)
        self.has_categories = bool(self.categories.any())
        self.width = int(np.maximum(self.categories, 1).sum())
        self.moments = new_moments(len(self.categories) if standardises else 0)
        """The running mean and deviation. They are part of the model."""

    def observe(self, observation: Floats) -> None:
        """Note an observation met in training."""
        if self.standardises:
            observe(self.moments, observation)

    def __call__(self, observations: Array) -> Array:
        """From (batch, observation size) to (batch, width)."""
        scaled = standardise(self.moments, observations) if self.standardises else observations
        if self.has_categories:
            return _with_one_hot(scaled, observations, self.categories, self.low, self.width)
        return scaled


@kernel
def _with_one_hot(scaled: Floats, raw: Floats, categories: Indices, low: Array, width: int) -> Floats:
    inputs = np.zeros((len(raw), width), np.float32)
    for i in range(len(raw)):
        at = 0
        for j in range(len(categories)):
            if categories[j] == 0:
                inputs[i, at] = scaled[i, j]
            elif 0 <= raw[i, j] - low[j] < categories[j]:
                # Unit variance, like the others. So a rare state's own weights outpace the shared ones.
                inputs[i, at + int(raw[i, j] - low[j])] = np.sqrt(categories[j])
            at += max(categories[j], 1)
    return inputs
