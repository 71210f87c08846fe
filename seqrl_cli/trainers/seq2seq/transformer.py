"""The Transformer (Vaswani et al. 2017), with each layer's norm before it, which trains more steadily."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from seqrl_cli.networks.pytorch.dropout import Dropout
from seqrl_cli.trainers.seq2seq.encoder_decoder import EncoderDecoder, Source, embedding
from seqrl_cli.trainers.seq2seq.settings import Seq2seqNetwork
from seqrl_cli.trainers.seq2seq.tokens import PAD

SLOWEST_WAVE = 1e-4  # Radians a position. The fastest is 1.


class Attended(NamedTuple):
    """The tokens that a layer may look at. Both are (rows, heads, tokens, width / heads)."""

    keys: Tensor
    values: Tensor


class Memory(NamedTuple):
    padding: Tensor  # (sentences, 1, 1, source): -inf where there is no token
    layers: list[Attended]


class Transformer(EncoderDecoder):
    """The decoder's state is a cache: each layer's keys and values for the tokens so far."""

    def __init__(self, model: Seq2seqNetwork, sources: int, targets: int) -> None:
        super().__init__()
        self.width = width = model.hidden[0]
        self.heads = model.heads
        depth = len(model.hidden)
        self.source_embedding = embedding(sources, width)
        self.target_embedding = embedding(targets, width)
        self.encoder: Any = nn.ModuleList(Layer(model, width, reads_source=False) for _ in range(depth))
        self.decoder: Any = nn.ModuleList(Layer(model, width, reads_source=True) for _ in range(depth))
        self.encoder_norm = nn.LayerNorm(width)
        self.decoder_norm = nn.LayerNorm(width)
        self.to_memory = nn.Linear(width, 2 * width * depth)  # Keys and values for every layer at once.
        self.dropout = Dropout(model.dropout)

    def encode(self, source: Source) -> tuple[Memory, list[Attended]]:
        padding = barred(source.tokens[:, None, None] == PAD)  # (sentences, 1, 1, source)
        x = self.embed(self.source_embedding, source.tokens, first=0)  # (sentences, source, width)
        for layer in self.encoder:
            x, _ = layer.attend_to_own(x, padding, earlier=None)
            x = layer.feed_forward(x)
        projected = self.to_memory(self.encoder_norm(x))  # (sentences, source, 2 width × depth)
        parts = split_heads(projected, self.width, self.heads)  # Each layer's keys, and then its values.
        layers = [Attended(keys, values) for keys, values in zip(parts[::2], parts[1::2], strict=True)]
        return Memory(padding, layers), []

    def decode(
        self, tokens: Tensor, memory: Memory, state: list[Attended], maps: list[Tensor] | None = None
    ) -> tuple[Tensor, list[Attended]]:
        done = state[0].keys.shape[2] if state else 0  # Tokens in the cache.
        positions = torch.arange(done + tokens.shape[1], device=tokens.device)
        future = barred(positions > positions[done:, None])  # (steps, done + steps)
        x = self.embed(self.target_embedding, tokens, first=done)  # (rows, steps, width)
        cache = []
        for i, layer in enumerate(self.decoder):
            x, so_far = layer.attend_to_own(x, future, earlier=state[i] if state else None)
            x = layer.attend_to_source(x, memory.layers[i], memory.padding, maps)
            x = layer.feed_forward(x)
            cache.append(so_far)
        return self.decoder_norm(x), cache

    def embed(self, table: nn.Embedding, tokens: Tensor, first: int) -> Tensor:
        """Each token's vector, plus waves that tell its position."""
        positions = torch.arange(first, first + tokens.shape[1], device=tokens.device)  # (steps,)
        speeds = SLOWEST_WAVE ** torch.linspace(0, 1, self.width // 2, device=tokens.device)
        angles = positions[:, None] * speeds  # (steps, width / 2)
        waves = torch.cat([angles.sin(), angles.cos()], dim=1)  # (steps, width)
        return self.dropout(table(tokens) * self.width**0.5 + waves)


class Layer(nn.Module):
    """Each of its three steps adds something to x, which is (rows, steps, width)."""

    def __init__(self, model: Seq2seqNetwork, width: int, reads_source: bool) -> None:
        super().__init__()
        self.width = width
        self.heads = model.heads
        self.dropout = Dropout(model.dropout)
        self.to_own = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.from_own = nn.Linear(width, width)
        if reads_source:
            self.to_source = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
            self.from_source = nn.Linear(width, width)
        widen = nn.Linear(width, model.feedforward)
        narrow = nn.Linear(model.feedforward, width)
        self.feedforward = nn.Sequential(nn.LayerNorm(width), widen, nn.ReLU(), narrow)

    def attend_to_own(self, x: Tensor, mask: Tensor, earlier: Attended | None) -> tuple[Tensor, Attended]:
        queries, keys, values = split_heads(self.to_own(x), self.width, self.heads)
        if earlier:
            keys = torch.cat([earlier.keys, keys], dim=2)
            values = torch.cat([earlier.values, values], dim=2)
        so_far = Attended(keys, values)
        found = attend(queries, so_far, mask)  # (rows, steps, width)
        return x + self.dropout(self.from_own(found)), so_far

    def attend_to_source(
        self, x: Tensor, source: Attended, padding: Tensor, maps: list[Tensor] | None
    ) -> Tensor:
        # A beam's rows share one source, so they ask as if they were more steps of one row.
        by_sentence = self.to_source(x).view(len(source.keys), -1, self.width)
        (queries,) = split_heads(by_sentence, self.width, self.heads)
        found = attend(queries, source, padding, maps)  # (sentences, beam × steps, width)
        return x + self.dropout(self.from_source(found).view_as(x))

    def feed_forward(self, x: Tensor) -> Tensor:
        return x + self.dropout(self.feedforward(x))


def attend(queries: Tensor, attended: Attended, mask: Tensor, maps: list[Tensor] | None = None) -> Tensor:
    """softmax(Q Kᵀ / √d + mask) V for each head, with the heads joined again."""
    d = queries.shape[3]
    scores = queries @ attended.keys.mT  # (rows, heads, queries, keys)
    scaled = torch.add(mask, scores, alpha=d**-0.5)  # mask + scores / √d, in one pass
    weights = torch.softmax(scaled, dim=3)  # (rows, heads, queries, keys)
    if maps is not None:
        maps.append(weights.mean(dim=1))
    by_head = weights @ attended.values  # (rows, heads, queries, d)
    return by_head.transpose(1, 2).flatten(2)  # (rows, queries, width)


def split_heads(x: Tensor, width: int, heads: int) -> tuple[Tensor, ...]:
    """From (rows, steps, n × width) to n tensors of (rows, heads, steps, width / heads)."""
    parts = x.unflatten(2, (-1, heads, width // heads))  # (rows, steps, n, heads, d)
    return parts.permute(2, 0, 3, 1, 4).contiguous().unbind()


def barred(where: Tensor) -> Tensor:
    """Added to scores, it leaves those places no attention."""
    return torch.where(where, -torch.inf, 0.0)
