"""Stacks of tanh RNN, GRU or LSTM layers. Each layer runs over a whole sequence in one call."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

CELLS: dict[str, Any] = {"rnn": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}


class Recurrent(nn.Module):
    def __init__(self, kind: str, inputs: int, widths: Sequence[int], memory: int = 0) -> None:
        """With `memory`, gates start out remembering for up to that many steps."""
        super().__init__()
        pairs = pairwise([inputs, *widths])
        self.layers = nn.ModuleList(CELLS[kind](n, m, batch_first=True) for n, m in pairs)
        if memory > 1 and kind != "rnn":
            for layer in self.layers:
                _open_gates(layer, memory)

    def forward(self, x: Tensor, states: list[Any] | None = None) -> tuple[Tensor, list[Any]]:
        """From (batch, time, inputs) to (batch, time, width), and each layer's last state."""
        after = []
        for layer, state in zip(self.layers, states or [None] * len(self.layers), strict=True):
            x, state = layer(x, state)
            after.append(state)
        return x, after


@torch.no_grad()
def _open_gates(layer: Any, memory: int) -> None:
    """A forget gate with bias log T keeps its state for about T steps (Tallec and Ollivier 2018)."""
    width = layer.hidden_size  # An LSTM's forget gate and a GRU's update gate both come second.
    layer.bias_ih_l0[width : 2 * width] = torch.empty(width).uniform_(1, memory).log()
