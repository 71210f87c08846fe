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
STEPS = BACK + 1 + FORWARD  # Staying put is one of them.
MISMATCH = 0.01  # The weight left to a place that does not hold the token just written.
JUMP = 0.01  # What a jump gives each place. It is small, so that steps are tried first.
PLAINER = 0.9  # What any other way is worth, beside copying a token as it is.
CONTENT_LIMIT = 12.0  # On a content score, so that no place is ever ruled out for good.
TINY = 1e-30  # Keeps a logarithm or a quotient finite.


class Memory(NamedTuple):
    keys: Tensor  # (sentences, source, width)
    values: Tensor  # (sentences, source, 2 width)
    tokens: Tensor  # (sentences, source)
    copies: Tensor  # (sentences, source, spellings)


class State(NamedTuple):
    cells: list[Tensor]  # each (rows, width)
    pointer: Tensor  # (rows, source)


class PointingEncoderDecoder(EncoderDecoder):
    """Its outputs are log-probabilities already. Tokens beyond the vocabulary are the source's own."""

    def __init__(self, model: Seq2seqNetwork, sources: int, targets: int) -> None:
        super().__init__()
        size = model.embedding
        width = model.hidden[-1]
        self.gain = size**0.5
        self.state_widths = state_widths(model)
        self.source_embedding = embedding(sources, size)
        self.target_embedding = embedding(targets, size)
        self.rightwards = Recurrent(model.kind, size, model.hidden)
        self.leftwards = Recurrent(model.kind, size, model.hidden)
        self.decoder = Recurrent(model.kind, size, model.hidden)
        self.keys = nn.Linear(2 * width, width, bias=False)
        self.moves = nn.Linear(width, STEPS + 1)  # The last is the jump.
        self.combine = nn.Linear(3 * width, size)
        self.norm = nn.LayerNorm(size)
        self.ways = nn.Linear(size, 1 + len(SPELLINGS))  # Write, or copy in one of the spellings.
        self.dropout = Dropout(model.dropout)

    def encode(self, source: Source) -> tuple[Memory, State]:
        assert source.copies is not None
        # A mark before the first token lets a pointer that runs backwards find an end too.
        tokens = functional.pad(source.tokens, (1, 0), value=START)  # (sentences, source)
        copies = functional.pad(source.copies, (0, 0, 1, 0), value=END)  # (sentences, source, spellings)
        x = self.dropout(self.source_embedding(tokens) * self.gain)  # (sentences, source, size)
        right, left = read_both_ways(self.rightwards, self.leftwards, x, tokens != PAD)
        values = self.dropout(torch.cat([right, left], dim=2))  # (sentences, source, 2 width)
        # The decoder starts blank. Were it told the source's length, it would count, and miscount long ones.
        cells = [x.new_zeros(len(x), width) for width in self.state_widths]
        on_the_mark = (tokens == START).float()  # (sentences, source)
        return Memory(self.keys(values), values, tokens, copies), State(cells, on_the_mark)

    def decode(
        self, tokens: Tensor, memory: Memory, state: State, maps: list[Tensor] | None = None
    ) -> tuple[Tensor, State]:
        rows, steps = tokens.shape
        sentences, length = memory.tokens.shape
        vocabulary = self.target_embedding.num_embeddings
        beam = rows // sentences
        copies = memory.copies.repeat_interleave(beam, dim=0)  # (rows, source, spellings)
        source = memory.tokens.repeat_interleave(beam, dim=0)  # (rows, source)
        # The places from which each token could have been copied.
        matches = (copies[:, None] == tokens[..., None, None]).any(dim=3)  # (rows, steps, source)

        # Read. What the encoder could not read, the decoder does not read either.
        copied_unknown = (matches & (source[:, None] == UNKNOWN)).any(dim=2)  # (rows, steps)
        readable = tokens.masked_fill(copied_unknown | (tokens >= vocabulary), UNKNOWN)
        x = self.dropout(self.target_embedding(readable) * self.gain)  # (rows, steps, size)
        h, cells = carry_on(self.decoder, x, state.cells)  # (rows, steps, width)

        # Point: by what is at each place, and by how far it is from the last.
        queries = h.reshape(sentences, -1, h.shape[2])  # (sentences, beam × steps, width)
        scores = (queries @ memory.keys.mT).view(rows, steps, length)  # (rows, steps, source)
        limited = CONTENT_LIMIT * torch.tanh(scores.float() / CONTENT_LIMIT)
        content = limited.exp() * (source != PAD)[:, None]  # (rows, steps, source)
        moves = torch.softmax(self.moves(h).float(), dim=2)  # (rows, steps, moves)
        pointers = _moved(state.pointer, moves, content, matches)  # (rows, steps, source)
        if maps is not None:
            maps.append(pointers[..., 1:])  # Without the mark.

        # Write or copy.
        by_sentence = pointers.view(sentences, -1, length)  # (sentences, beam × steps, source)
        context = (by_sentence @ memory.values).view(rows, steps, -1)  # (rows, steps, 2 width)
        both = self.dropout(torch.cat([h, context], dim=2))  # (rows, steps, 3 width)
        output = self.norm(torch.tanh(self.combine(both)))  # (rows, steps, size)
        return self._write_or_copy(output, pointers, copies), State(cells, pointers[:, -1])

    def _write_or_copy(self, output: Tensor, pointers: Tensor, copies: Tensor) -> Tensor:
        """The logarithm of the formula at the top, as (rows, steps, vocabulary + extras)."""
        rows, steps, _ = output.shape
        vocabulary = self.target_embedding.num_embeddings
        ways = torch.softmax(self.ways(output).float(), dim=2)  # (rows, steps, 1 + spellings)
        if self.training:  # Where spellings cannot be told apart, as in all lower case, keep the source's.
            worths = ways.new_full((1 + len(SPELLINGS),), PLAINER)
            worths[1 + SPELLINGS.index(str)] = 1
            ways = ways * worths
        own_choice = torch.softmax(self.logits(output).float(), dim=2)  # (rows, steps, vocabulary)
        p_write = ways[..., :1]  # (rows, steps, 1)
        written = p_write * own_choice  # (rows, steps, vocabulary)
        p_spelling = ways[:, :, None, 1:]  # (rows, steps, 1, spellings)
        copied = pointers[..., None] * p_spelling  # (rows, steps, source, spellings)

        # Each way to copy adds its probability to the token that it would write.
        token_counts = (copies.amax(dim=(1, 2)) + 1).clamp(min=vocabulary)  # (rows,)
        p = functional.pad(written, (0, int(token_counts.max()) - vocabulary))  # (rows, steps, tokens)
        destinations = copies.view(rows, 1, -1).expand(-1, steps, -1)  # (rows, steps, source × spellings)
        p = p.scatter_add(2, destinations, copied.flatten(2))
        log_p = torch.log(p + TINY)
        if self.training:
            return log_p
        # A sentence with few extras must not search among those of the others in its batch.
        is_absent = torch.arange(p.shape[2], device=p.device) >= token_counts[:, None]  # (rows, tokens)
        return log_p.masked_fill(is_absent[:, None], -torch.inf)

    def log_probabilities(self, outputs: Tensor) -> Tensor:
        return outputs


def _moved(pointer: Tensor, moves: Tensor, content: Tensor, matches: Tensor) -> Tensor:
    """Where it points at each step, as (rows, steps, source)."""
    likelihoods = torch.where(matches, 1.0, MISMATCH)  # (rows, steps, source)
    pointers = []
    for move, fit, likelihood in zip(moves.unbind(1), content.unbind(1), likelihoods.unbind(1), strict=True):
        # Bayes' rule: it probably was at a place that holds the token just written.
        was_at = _shares(pointer * likelihood)  # (rows, source)
        # For each place, the places one move away: from FORWARD before it to BACK after it.
        origins = functional.pad(was_at, (FORWARD, BACK)).unfold(1, STEPS, 1)  # (rows, source, STEPS)
        by_step = (origins * move[:, None, :-1]).sum(dim=2)  # (rows, source)
        by_jump = move[:, -1:] * JUMP  # (rows, 1)
        pointer = _shares((by_step + by_jump) * fit)
        pointers.append(pointer)
    return torch.stack(pointers, dim=1)


def _shares(weights: Tensor) -> Tensor:
    return weights / (weights.sum(dim=1, keepdim=True) + TINY)
