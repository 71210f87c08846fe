"""The Transformer (Vaswani et al. 2017), with each layer's norm before it, which trains more steadily."""

import torch
from torch import Tensor, nn

from seqrl_cli.networks.pytorch.dropout import Dropout
from seqrl_cli.trainers.seq2seq.encoder_decoder import EncoderDecoder, Tensors, embedding
from seqrl_cli.trainers.seq2seq.settings import Seq2seqNetwork
from seqrl_cli.trainers.seq2seq.tokens import PAD


class Transformer(EncoderDecoder):
    def __init__(self, model: Seq2seqNetwork, sources: int, targets: int) -> None:
        super().__init__()
        widths = model.hidden or []
        self.width = width = widths[0]
        self.source_embedding = embedding(sources, width)
        self.target_embedding = embedding(targets, width)
        self.encoder = nn.ModuleList(Layer(model, width, reads_source=False) for _ in widths)
        self.decoder = nn.ModuleList(Layer(model, width, reads_source=True) for _ in widths)
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        # Keys and values for every layer.
        self.to_memory = nn.Linear(width, 2 * width * len(widths))
        self.heads, self.dropout = model.heads, Dropout(model.dropout or 0)

    def encode(self, source: Tensor) -> tuple[Tensors, Tensors]:
        padding = _barred(source[:, None, None] == PAD)  # (batch, 1, 1, source)
        x = self._embed(self.source_embedding, source, 0)
        for layer in self.encoder:
            x, _ = layer(x, padding)
        return [padding, *split_heads(self.to_memory(self.encoder_norm(x)), self.width, self.heads)], []

    def decode(
        self, tokens: Tensor, memory: Tensors, state: Tensors, maps: Tensors | None = None
    ) -> tuple[Tensor, Tensors]:
        """The state is each layer's keys and values for the tokens so far."""
        done, steps = state[0].shape[2] if state else 0, tokens.shape[1]
        future = _barred(
            torch.ones(steps, done + steps, dtype=torch.bool, device=tokens.device).triu(done + 1)
        )
        x, after = self._embed(self.target_embedding, tokens, done), []
        for i, layer in enumerate(self.decoder):
            source = *memory[2 * i + 1 : 2 * i + 3], memory[0]
            x, seen = layer(x, future, state[2 * i : 2 * i + 2], source, maps)
            after += seen
        return self.decoder_norm(x), after

    def _embed(self, table: nn.Embedding, tokens: Tensor, first: int) -> Tensor:
        positions = torch.arange(first, first + tokens.shape[1], device=tokens.device)[:, None]
        angles = positions * 1e-4 ** torch.linspace(0, 1, self.width // 2, device=tokens.device)
        return self.dropout(table(tokens) * self.width**0.5 + torch.cat([angles.sin(), angles.cos()], 1))


class Layer(nn.Module):
    def __init__(self, model: Seq2seqNetwork, width: int, reads_source: bool) -> None:
        super().__init__()
        self.width, self.heads, self.dropout = width, model.heads, Dropout(model.dropout or 0)
        self.to_own = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.from_own = nn.Linear(width, width)
        if reads_source:
            self.to_source = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
            self.from_source = nn.Linear(width, width)
        inner = nn.Linear(width, model.feedforward), nn.ReLU(), nn.Linear(model.feedforward, width)
        self.feedforward = nn.Sequential(nn.LayerNorm(width), *inner)

    def forward(
        self,
        x: Tensor,
        barred: Tensor,
        earlier: Tensors | None = None,
        source: tuple[Tensor, Tensor, Tensor] | None = None,
        maps: Tensors | None = None,
    ) -> tuple[Tensor, Tensors]:
        queries, keys, values = split_heads(self.to_own(x), self.width, self.heads)
        if earlier:
            keys, values = torch.cat([earlier[0], keys], 2), torch.cat([earlier[1], values], 2)
        x = x + self.dropout(self.from_own(attend(queries, keys, values, barred)))
        if source:
            by_sentence = self.to_source(x).view(len(source[0]), -1, self.width)
            (queries,) = split_heads(by_sentence, self.width, self.heads)
            x = x + self.dropout(self.from_source(attend(queries, *source, maps)).view_as(x))
        return x + self.dropout(self.feedforward(x)), [keys, values]


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, barred: Tensor, maps: Tensors | None = None
) -> Tensor:
    """softmax(Q Kᵀ / √d) V for each head, with the heads joined again."""
    scores = queries @ keys.mT  # (batch, heads, queries, keys)
    weights = torch.softmax(torch.add(barred, scores, alpha=keys.shape[3] ** -0.5), 3)
    if maps is not None:
        maps.append(weights.mean(1))
    return (weights @ values).transpose(1, 2).flatten(2)


def split_heads(x: Tensor, width: int, heads: int) -> tuple[Tensor, ...]:
    """From (batch, steps, n × width) to n tensors of (batch, heads, steps, width / heads)."""
    return x.unflatten(2, (-1, heads, width // heads)).permute(2, 0, 3, 1, 4).contiguous().unbind()


def _barred(mask: Tensor) -> Tensor:
    return torch.where(mask, -torch.inf, 0.0)
