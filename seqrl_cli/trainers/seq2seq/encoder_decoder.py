"""What every translation network has in common."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


class Source(NamedTuple):
    tokens: Tensor  # (sentences, length), padded
    copies: Tensor | None = None  # (sentences, length, spellings): each token as the target would write it


class EncoderDecoder(nn.Module, ABC):
    """The memory and the state are tensors with rows first, lists or named tuples of them, or None."""

    target_embedding: nn.Embedding
    """Its vectors are the output layer too: a token's logit is its product with the decoder's output."""

    @abstractmethod
    def encode(self, source: Source) -> tuple[Any, Any]:
        """The memory that the decoder reads, and its first state. Each has a row for each sentence."""

    @abstractmethod
    def decode(
        self, tokens: Tensor, memory: Any, state: Any, maps: list[Tensor] | None = None
    ) -> tuple[Tensor, Any]:
        """The outputs for (rows, steps) of tokens that follow `state`, and the state after them.

        In beam search there are several rows for each sentence of the memory. Attention weights, as
        (sentences, steps, source), are added to `maps`.
        """

    def logits(self, outputs: Tensor) -> Tensor:
        return nn.functional.linear(outputs, self.target_embedding.weight)

    def log_probabilities(self, outputs: Tensor) -> Tensor:
        return torch.log_softmax(self.logits(outputs), dim=-1)


def embedding(tokens: int, width: int) -> nn.Embedding:
    """Vectors of about unit length. Scale them by √width where they are an input."""
    table = nn.Embedding(tokens, width)
    nn.init.normal_(table.weight, std=width**-0.5)
    return table


def select_rows(parts: Any, rows: Tensor) -> Any:
    """The same memory or state, for these rows."""
    if parts is None:
        return None
    if isinstance(parts, Tensor):
        return parts.index_select(0, rows)
    selected = [select_rows(part, rows) for part in parts]
    return selected if isinstance(parts, list) else type(parts)(*selected)
