"""A recurrent decoder that can copy: it points at the source, and writes what is there or a token of its own.

    p(token) = p(write) × p(token | state, context) + Σ p(spelling) × Σ pointer(places spelt as that token)

That is a pointer-generator (See et al. 2017). Its pointer moves by steps from where it last was, as a
Neural Turing Machine's head does (Graves et al. 2014). "One further on" means the same at any length.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqrl_cli.networks.pytorch.dropout import Dropout
from seqrl_cli.networks.pytorch.recurrent import Recurrent
from seqrl_cli.trainers.seq2seq.encoder_decoder import EncoderDecoder, Source, embedding
from seqrl_cli.trainers.seq2seq.recurrent import carry_on, read_both_ways, state_widths
from seqrl_cli.trainers.seq2seq.sentences import SPELLINGS
from seqrl_cli.trainers.seq2seq.settings import Seq2seqNetwork
from seqrl_cli.trainers.seq2seq.tokens import END, PAD, START, UNKNOWN

BACK, FORWARD = 2, 3  # The longest steps. Anything further is a jump, which only content guides.
MISMATCH = 0.01  # The weight left to a place that does not hold the token just written.
JUMP = 0.01  # What a jump gives each place. It is small, so that steps are tried first.
PLAINER = 0.9  # What any other way is worth, beside copying a token as it is.
CONTENT_LIMIT = 12.0  # On a content score, so that no place is ever ruled out for good.


class Memory(NamedTuple):
    keys: Tensor  # (sentences, source, width)
    values: Tensor  # (sentences, source, 2 width)
    tokens: Tensor  # (sentences, source)
    copies: Tensor  # (sentences, source, spellings)


class State(NamedTuple):
    cells: list[Tensor]
    pointer: Tensor  # (rows, source)


class PointingEncoderDecoder(EncoderDecoder):
    """Its outputs are log-probabilities already. Tokens beyond the vocabulary are the source's own."""

    def __init__(self, model: Seq2seqNetwork, sources: int, targets: int) -> None:
        super().__init__()
        size, width = model.embedding, model.hidden[-1]
        self.gain = size**0.5
        self.state_widths = state_widths(model)
        self.source_embedding = embedding(sources, size)
        self.target_embedding = embedding(targets, size)
        self.rightwards = Recurrent(model.kind, size, model.hidden)
        self.leftwards = Recurrent(model.kind, size, model.hidden)
        self.decoder = Recurrent(model.kind, size, model.hidden)
        self.keys = nn.Linear(2 * width, width, bias=False)
        self.moves = nn.Linear(width, BACK + FORWARD + 2)
        self.combine = nn.Linear(3 * width, size)
        self.norm = nn.LayerNorm(size)
        self.ways = nn.Linear(size, 1 + len(SPELLINGS))
        self.dropout = Dropout(model.dropout)

    def encode(self, source: Source) -> tuple[Memory, State]:
        assert source.copies is not None
        # A mark before the first token lets a pointer that runs backwards find an end too.
        tokens = functional.pad(source.tokens, (1, 0), value=START)
        copies = functional.pad(source.copies, (0, 0, 1, 0), value=END)
        x = self.dropout(self.source_embedding(tokens) * self.gain)  # (sentences, source, size)
        right, left = read_both_ways(self.rightwards, self.leftwards, x, tokens != PAD)
        values = self.dropout(torch.cat([right, left], dim=2))
        # The decoder starts blank. Were it told the source's length, it would count, and miscount long ones.
        cells = [x.new_zeros(len(x), width) for width in self.state_widths]
        return Memory(self.keys(values), values, tokens, copies), State(cells, (tokens == START).float())

    def decode(
        self, tokens: Tensor, memory: Memory, state: State, maps: list[Tensor] | None = None
    ) -> tuple[Tensor, State]:
        rows, steps = tokens.shape
        sentences, length = memory.tokens.shape
        vocabulary = self.target_embedding.num_embeddings
        copies = memory.copies.repeat_interleave(rows // sentences, dim=0)  # (rows, source, spellings)
        source = memory.tokens.repeat_interleave(rows // sentences, dim=0)  # (rows, source)
        matches = (copies[:, None] == tokens[..., None, None]).any(dim=3)  # (rows, steps, source)

        # What the encoder could not read, the decoder does not read either.
        is_unknown = (matches & (source[:, None] == UNKNOWN)).any(dim=2) | (tokens >= vocabulary)
        x = self.dropout(self.target_embedding(tokens.masked_fill(is_unknown, UNKNOWN)) * self.gain)
        h, cells = carry_on(self.decoder, x, state.cells)  # (rows, steps, width)

        scores = (h.reshape(sentences, -1, h.shape[2]) @ memory.keys.mT).view(rows, steps, length)
        content = (CONTENT_LIMIT * torch.tanh(scores.float() / CONTENT_LIMIT)).exp() * (source != PAD)[
            :, None
        ]
        moves = torch.softmax(self.moves(h).float(), dim=2)  # (rows, steps, moves)
        pointers = _moved(state.pointer, moves, content, matches)  # (rows, steps, source)
        if maps is not None:
            maps.append(pointers[..., 1:])

        context = (pointers.view(sentences, -1, length) @ memory.values).view(rows, steps, -1)
        output = self.norm(torch.tanh(self.combine(self.dropout(torch.cat([h, context], dim=2)))))
        ways = torch.softmax(self.ways(output).float(), dim=2)  # (rows, steps, 1 + spellings)
        if self.training:  # Where spellings cannot be told apart, as in all lower case, keep the source's.
            ways = ways * ways.new_tensor([PLAINER, 1, *[PLAINER] * (len(SPELLINGS) - 1)])
        written = ways[..., :1] * torch.softmax(
            self.logits(output).float(), dim=2
        )  # (rows, steps, vocabulary)
        copied = pointers[..., None] * ways[:, :, None, 1:]  # (rows, steps, source, spellings)
        p = functional.pad(written, (0, max(int(copies.max()) + 1 - vocabulary, 0)))
        p = p.scatter_add(2, copies.view(rows, 1, -1).expand(-1, steps, -1), copied.flatten(2))
        return torch.log(p + 1e-30), State(cells, pointers[:, -1])

    def log_probabilities(self, outputs: Tensor) -> Tensor:
        return outputs


def _moved(pointer: Tensor, moves: Tensor, content: Tensor, matches: Tensor) -> Tensor:
    """Where it points at each step. The last of the moves is the jump."""
    likelihoods = torch.where(matches, 1.0, MISMATCH)
    pointers = []
    for move, fit, likelihood in zip(moves.unbind(1), content.unbind(1), likelihoods.unbind(1), strict=True):
        was_at = _shares(pointer * likelihood)  # (rows, source)
        before = functional.pad(was_at, (FORWARD, BACK)).unfold(
            1, BACK + FORWARD + 1, 1
        )  # (rows, source, steps)
        reached = (before * move[:, None, :-1]).sum(dim=2) + move[:, -1:] * JUMP
        pointer = _shares(reached * fit)
        pointers.append(pointer)
    return torch.stack(pointers, dim=1)


def _shares(weights: Tensor) -> Tensor:
    return weights / (weights.sum(dim=1, keepdim=True) + 1e-30)
