"""Cross-entropy with label smoothing (Szegedy et al. 2016)."""

from typing import Any

import torch
from torch import Tensor

SMALLEST = 1e-37  # About the least that float32 holds. It keeps the logarithm finite.


class SmoothedCrossEntropy(torch.autograd.Function):
    """-Σ q log p over all rows, where q is 1 - ε on the target plus ε spread over every token.

    Its gradient is just p - q. Writing that out saves several passes over the largest tensor there is.
    """

    @staticmethod
    def forward(context: Any, logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        p = torch.softmax(logits, 1, dtype=logits.dtype)  # (rows, tokens)
        at = targets[:, None]  # (rows, 1)
        surprise = -p.gather(1, at).float().clamp(min=SMALLEST).log()  # (rows, 1)
        # The mean of -log p over all tokens is the surprise, plus the target's lead over the mean logit.
        mean_logit = logits.sum(1, keepdim=True).float() / p.shape[1]  # (rows, 1)
        lead = logits.gather(1, at).float() - mean_logit
        context.parts = p, at, smoothing
        return (surprise + smoothing * lead).sum()

    @staticmethod
    def backward(context: Any, *scale: Tensor) -> tuple[Tensor, None, None]:
        p, at, smoothing = context.parts
        # p becomes p - q in place: first the target's part of q, then the part that is spread.
        p.scatter_(1, at, p.gather(1, at) - (1 - smoothing))
        p.sub_(smoothing / p.shape[1])
        return p.mul_(scale[0].item()), None, None
