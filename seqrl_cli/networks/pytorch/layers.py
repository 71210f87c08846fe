"""Dense layers."""

from collections.abc import Sequence
from itertools import pairwise

from torch import nn

UNITS = {"relu": nn.ReLU, "tanh": nn.Tanh, "logistic": nn.Sigmoid}


def hidden_layers(sizes: Sequence[int], activation: str) -> list[nn.Module]:
    return [part for n, m in pairwise(sizes) for part in (nn.Linear(n, m), UNITS[activation]())]
