"""What the recurrent model and the transformer have in common."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

Tensors = list[Tensor]


class EncoderDecoder(nn.Module, ABC):
    target_embedding: nn.Embedding
    """Its vectors are the output layer too: a token's logit is its product with the decoder's output."""

    @abstractmethod
    def encode(self, source: Tensor) -> tuple[Tensors, Tensors]:
        """The memory that the decoder reads, and its first state. Each tensor has a row a sentence."""

    @abstractmethod
    def decode(
        self, tokens: Tensor, memory: Tensors, state: Tensors, maps: Tensors | None = None
    ) -> tuple[Tensor, Tensors]:
        """The outputs for (rows, steps) of tokens that follow `state`, and the state after them.

        In beam search there are several rows for each sentence of the memory. Attention weights, as
        (sentences, steps, source), are added to `maps`.
        """

    def logits(self, outputs: Tensor) -> Tensor:
        return nn.functional.linear(outputs, self.target_embedding.weight)


def embedding(tokens: int, width: int) -> nn.Embedding:
    """Vectors of about unit length. Scale them by √width where they are an input."""
    table = nn.Embedding(tokens, width)
    nn.init.normal_(table.weight, std=width**-0.5)
    return table
