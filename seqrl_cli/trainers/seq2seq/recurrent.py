"""The recurrent encoder-decoder (Sutskever et al. 2014), with attention as in Luong et al. (2015)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from seqrl_cli.networks.pytorch.dropout import Dropout
from seqrl_cli.networks.pytorch.recurrent import Recurrent
from seqrl_cli.trainers.seq2seq.encoder_decoder import EncoderDecoder, Source, embedding
from seqrl_cli.trainers.seq2seq.settings import Seq2seqNetwork
from seqrl_cli.trainers.seq2seq.tokens import PAD


class Memory(NamedTuple):
    """What attention reads, at each place in the source."""

    keys: Tensor  # (sentences, source, width)
    values: Tensor  # (sentences, source, 2 width)
    is_real: Tensor  # (sentences, source): False at padding


class RecurrentEncoderDecoder(EncoderDecoder):
    """With no attention there is no memory, and the decoder's first state must hold the whole source."""

    def __init__(self, model: Seq2seqNetwork, sources: int, targets: int) -> None:
        super().__init__()
        size = model.embedding
        width = model.hidden[-1]
        self.gain = size**0.5  # It gives each number of an embedding a size of about 1.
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

    def encode(self, source: Source) -> tuple[Memory | None, list[Tensor]]:
        is_real = source.tokens != PAD  # (sentences, source)
        x = self.dropout(self.source_embedding(source.tokens) * self.gain)  # (sentences, source, size)
        right, left = read_both_ways(self.rightwards, self.leftwards, x, is_real)

        # Each direction has read the whole sentence by its far end. Those two start the decoder.
        last = is_real.sum(dim=1) - 1  # (sentences,)
        sentences = torch.arange(len(x), device=x.device)
        summary = torch.cat([right[sentences, last], left[:, 0]], dim=1)  # (sentences, 2 width)
        bridged = torch.tanh(self.bridge(summary))  # (sentences, all the state widths)
        state = list(bridged.split(self.state_widths, dim=1))
        if self.keys is None:
            return None, state
        values = self.dropout(torch.cat([right, left], dim=2))  # (sentences, source, 2 width)
        return Memory(self.keys(values), values, is_real), state

    def decode(
        self, tokens: Tensor, memory: Memory | None, state: list[Tensor], maps: list[Tensor] | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        # Attention comes after the cells and does not feed them, so they run in one fused call.
        x = self.dropout(self.target_embedding(tokens) * self.gain)  # (rows, steps, size)
        h, state = carry_on(self.decoder, x, state)  # (rows, steps, width)
        if memory is not None:
            context = self.attend(h, memory, maps)  # (rows, steps, 2 width)
            h = torch.cat([h, context], dim=2)  # (rows, steps, 3 width)
        combined = torch.tanh(self.combine(self.dropout(h)))  # (rows, steps, size)
        return self.norm(combined), state

    def attend(self, h: Tensor, memory: Memory, maps: list[Tensor] | None) -> Tensor:
        """For each of the decoder's steps, a mean of the source's values, weighted by how well they suit."""
        rows, steps, width = h.shape
        # A beam's rows share one source, so they ask as if they were more steps of one row.
        queries = h.reshape(len(memory.keys), -1, width)  # (sentences, beam × steps, width)
        scores = self.score(queries, memory.keys)  # (sentences, beam × steps, source)
        scores = scores.masked_fill(~memory.is_real[:, None], -torch.inf)
        weights = torch.softmax(scores, dim=2)  # (sentences, beam × steps, source)
        if maps is not None:
            maps.append(weights)
        context = weights @ memory.values  # (sentences, beam × steps, 2 width)
        return context.view(rows, steps, -1)

    def score(self, queries: Tensor, keys: Tensor) -> Tensor:
        """Luong's "general" score, hᵀ W v. The keys are W v already."""
        return queries @ keys.mT  # (sentences, queries, source)


def state_widths(model: Seq2seqNetwork) -> list[int]:
    """An LSTM layer keeps two vectors, and the others one."""
    vectors = 2 if model.kind == "lstm" else 1
    return [width for width in model.hidden for _ in range(vectors)]


def read_both_ways(
    rightwards: Recurrent, leftwards: Recurrent, x: Tensor, is_real: Tensor
) -> tuple[Tensor, Tensor]:
    """At each place, what has been read from the start up to it, and from the end back to it."""
    length = x.shape[1]
    last = is_real.sum(dim=1, keepdim=True) - 1  # (sentences, 1)
    # Reversing each sentence within its own length keeps the padding last, where it does no harm.
    mirror = (last - torch.arange(length, device=x.device)) % length  # (sentences, source)
    right, _ = rightwards(x)  # (sentences, source, width)
    left, _ = leftwards(_reordered(x, mirror))  # (sentences, source, width), last token first
    return right, _reordered(left, mirror)


def _reordered(x: Tensor, order: Tensor) -> Tensor:
    return x.gather(1, order[..., None].expand_as(x))


def carry_on(cells: Recurrent, x: Tensor, state: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
    """Run the cells from a flat list of (rows, width) vectors, and return the same after."""
    vectors = [vector[None].contiguous() for vector in state]  # Torch wants (1, rows, width).
    is_lstm = len(vectors) > len(cells.layers)
    if is_lstm:  # Each of its layers takes and gives a pair, (hidden, cell).
        pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
        h, pairs = cells(x, pairs)
        vectors = [vector for pair in pairs for vector in pair]
    else:
        h, vectors = cells(x, vectors)
    return h, [vector[0] for vector in vectors]
