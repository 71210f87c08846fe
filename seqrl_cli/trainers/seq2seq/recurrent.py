"""The recurrent encoder-decoder (Sutskever et al. 2014), with attention as in Luong et al. (2015)."""

import torch
from torch import Tensor, nn

from seqrl_cli.networks.pytorch.dropout import Dropout
from seqrl_cli.networks.pytorch.recurrent import Recurrent
from seqrl_cli.trainers.seq2seq.encoder_decoder import EncoderDecoder, Source, embedding
from seqrl_cli.trainers.seq2seq.settings import Seq2seqNetwork
from seqrl_cli.trainers.seq2seq.tokens import PAD


class RecurrentEncoderDecoder(EncoderDecoder):
    """The memory is the source's keys, values and real places; or, with no attention, nothing."""

    def __init__(self, model: Seq2seqNetwork, sources: int, targets: int) -> None:
        super().__init__()
        size = model.embedding
        width = model.hidden[-1]
        self.gain = size**0.5
        self.source_embedding = embedding(sources, size)
        self.target_embedding = embedding(targets, size)
        self.rightwards = Recurrent(model.kind, size, model.hidden)
        self.leftwards = Recurrent(model.kind, size, model.hidden)
        self.decoder = Recurrent(model.kind, size, model.hidden)
        self.state_widths = state_widths(model)
        self.bridge = nn.Linear(2 * width, sum(self.state_widths))
        self.keys = nn.Linear(2 * width, width, bias=False) if model.attention else None
        self.combine = nn.Linear(3 * width if model.attention else width, size)
        self.norm = nn.LayerNorm(size)
        self.dropout = Dropout(model.dropout)

    def encode(self, source: Source) -> tuple[list[Tensor], list[Tensor]]:
        is_real = source.tokens != PAD  # (sentences, source)
        x = self.dropout(self.source_embedding(source.tokens) * self.gain)  # (sentences, source, size)
        right, left = read_both_ways(self.rightwards, self.leftwards, x, is_real)
        last = is_real.sum(dim=1) - 1
        sentences = torch.arange(len(x), device=x.device)
        summary = torch.cat([right[sentences, last], left[:, 0]], dim=1)  # (sentences, 2 width)
        state = list(torch.tanh(self.bridge(summary)).split(self.state_widths, dim=1))
        if self.keys is None:
            return [], state
        values = self.dropout(torch.cat([right, left], dim=2))  # (sentences, source, 2 width)
        return [self.keys(values), values, is_real[:, None]], state

    def decode(
        self, tokens: Tensor, memory: list[Tensor], state: list[Tensor], maps: list[Tensor] | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        # Attention comes after the cells and does not feed them, so they run in one fused call.
        x = self.dropout(self.target_embedding(tokens) * self.gain)  # (rows, steps, size)
        h, state = carry_on(self.decoder, x, state)  # (rows, steps, width)
        if memory:
            keys, values, is_real = memory
            queries = h.reshape(len(keys), -1, h.shape[2])  # (sentences, beam × steps, width)
            scores = queries @ keys.mT  # (sentences, beam × steps, source)
            weights = torch.softmax(scores.masked_fill(~is_real, -torch.inf), dim=2)
            context = (weights @ values).view(*tokens.shape, -1)  # (rows, steps, 2 width)
            h = torch.cat([h, context], dim=2)
            if maps is not None:
                maps.append(weights)
        return self.norm(torch.tanh(self.combine(self.dropout(h)))), state


def state_widths(model: Seq2seqNetwork) -> list[int]:
    """An LSTM layer keeps two vectors, and the others one."""
    vectors = 2 if model.kind == "lstm" else 1
    return [width for width in model.hidden for _ in range(vectors)]


def read_both_ways(
    rightwards: Recurrent, leftwards: Recurrent, x: Tensor, is_real: Tensor
) -> tuple[Tensor, Tensor]:
    """At each place, what has been read from the start up to it, and from the end back to it."""
    length = x.shape[1]
    last = is_real.sum(dim=1, keepdim=True) - 1
    # Reversing each sentence within its own length keeps the padding last, where it does no harm.
    mirror = (last - torch.arange(length, device=x.device)) % length  # (sentences, source)
    right, _ = rightwards(x)
    left, _ = leftwards(_reordered(x, mirror))
    return right, _reordered(left, mirror)


def _reordered(x: Tensor, order: Tensor) -> Tensor:
    return x.gather(1, order[..., None].expand_as(x))


def carry_on(cells: Recurrent, x: Tensor, state: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
    """Run the cells from a flat list of (rows, width) vectors, and return the same after."""
    vectors = [vector[None].contiguous() for vector in state]
    if len(vectors) == len(cells.layers):
        h, after = cells(x, vectors)
        return h, [vector[0] for vector in after]
    h, pairs = cells(x, list(zip(vectors[::2], vectors[1::2], strict=True)))
    return h, [vector[0] for pair in pairs for vector in pair]
