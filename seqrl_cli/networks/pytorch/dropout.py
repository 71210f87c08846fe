"""Dropout that is cheap on a CPU, where drawing a fresh mask costs more than the layer before it."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional

POOL = 2**22


class Dropout(nn.Module):
    """Each mask is a stretch of one long random mask, from a random place in it."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return x
        if not x.is_cpu or x.numel() > POOL // 2:
            return functional.dropout(x, self.rate)
        start = int(torch.randint(POOL - x.numel(), ()))
        return x * _long_mask(self.rate, x.dtype)[start : start + x.numel()].view(x.shape)


@cache
def _long_mask(rate: float, dtype: torch.dtype) -> Tensor:
    kept = torch.rand(POOL, generator=torch.Generator().manual_seed(0)) >= rate
    return (kept / (1 - rate)).to(dtype)
