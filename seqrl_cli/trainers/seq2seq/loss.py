"""Cross-entropy with label smoothing (Szegedy et al. 2016)."""

from typing import Any

import torch
from torch import Tensor


class SmoothedCrossEntropy(torch.autograd.Function):
    """-Σ q log p over all rows, where q is 1 - ε on the target plus ε spread over every token.

    Its gradient is just p - q. Writing that out saves several passes over the largest tensor there is.
    """

    @staticmethod
    def forward(context: Any, logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        p, at = torch.softmax(logits, 1, dtype=logits.dtype), targets[:, None]
        surprise = -p.gather(1, at).float().clamp(min=1e-37).log()
        lead = logits.gather(1, at).float() - logits.sum(1, keepdim=True).float() / p.shape[1]
        context.parts = p, at, smoothing
        return (surprise + smoothing * lead).sum()

    @staticmethod
    def backward(context: Any, *scale: Tensor) -> tuple[Tensor, None, None]:
        p, at, smoothing = context.parts
        p.scatter_(1, at, p.gather(1, at) - (1 - smoothing))
        return p.sub_(smoothing / p.shape[1]).mul_(scale[0].item()), None, None
