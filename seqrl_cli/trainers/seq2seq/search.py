"""Beam search, for a batch of sentences and any model. A beam of 1 is greedy search."""

from typing import NamedTuple

import torch
from torch import Tensor

from seqrl_cli.networks.pytorch.devices import reproducible
from seqrl_cli.trainers.seq2seq.encoder_decoder import EncoderDecoder, Source, select_rows
from seqrl_cli.trainers.seq2seq.tokens import END, START

FIRST_ORDINARY = END + 1  # The special tokens come first, and are never written.


class Hypothesis(NamedTuple):
    score: float
    """The mean log-probability of its tokens and its end."""
    tokens: list[int]


class Extensions(NamedTuple):
    """The likeliest ways to go on by one token, best first. Each is (sentences, beam)."""

    scores: Tensor
    parents: Tensor
    tokens: Tensor


@torch.inference_mode()
def beam_search(
    network: EncoderDecoder, source: Source, limits: Tensor, beam: int, wanted: int = 1
) -> list[list[Hypothesis]]:
    """For each sentence, the hypotheses that ended, best first.

    A sentence's search is over at its limit; or once its likeliest candidate has ended, and `wanted` have.
    """
    with reproducible(limits.device):
        ended = _search(network, source, limits, beam, wanted)
    return [sorted(hypotheses, key=lambda hypothesis: -hypothesis.score) for hypotheses in ended]


def _search(
    network: EncoderDecoder, source: Source, limits: Tensor, beam: int, wanted: int
) -> list[list[Hypothesis]]:
    memory, state = network.encode(source)
    ended: list[list[Hypothesis]] = [[] for _ in limits]
    sentences = torch.arange(len(limits), device=limits.device)  # Those still being searched.
    has_peaked = torch.zeros_like(sentences, dtype=torch.bool)
    prefixes = torch.full((len(limits), 1, 1), START, device=limits.device)  # (sentences, width, length)
    scores = torch.zeros(len(limits), 1, device=limits.device)  # (sentences, width)
    while len(sentences):
        _, width, length = prefixes.shape
        outputs, state = network.decode(prefixes[..., -1].view(-1, 1), memory, state)
        log_p = network.log_probabilities(outputs[:, 0]).unflatten(
            0, (-1, width)
        )  # (sentences, width, tokens)
        extensions = _best_extensions(scores, log_p, beam)

        # An end counts only if it would have had a place in the beam.
        end_scores = scores + log_p[..., END]  # (sentences, width)
        at_limit = limits[sentences] < length
        ends = (end_scores >= extensions.scores[:, -1:]) | at_limit[:, None]
        for i, k in ends.nonzero().tolist():
            ended[sentences[i]].append(
                Hypothesis(end_scores[i, k].item() / length, prefixes[i, k, 1:].tolist())
            )

        has_peaked |= end_scores.amax(dim=1) >= extensions.scores[:, 0]
        has_enough = torch.tensor([len(ended[i]) >= wanted for i in sentences.tolist()], device=limits.device)
        alive = (~at_limit & ~(has_peaked & has_enough)).nonzero()[:, 0]

        parents = extensions.parents[alive]  # (alive, beam)
        prefixes = torch.cat([prefixes[alive[:, None], parents], extensions.tokens[alive, :, None]], dim=2)
        state = select_rows(state, (alive[:, None] * width + parents).flatten())
        if len(alive) < len(sentences):
            memory = select_rows(memory, alive)
        sentences = sentences[alive]
        has_peaked = has_peaked[alive]
        scores = extensions.scores[alive]
    return ended


def _best_extensions(scores: Tensor, log_p: Tensor, beam: int) -> Extensions:
    """No prefix can place more than `beam` tokens, so only its best are compared with the others'."""
    ordinary = log_p[..., FIRST_ORDINARY:]
    each = min(beam, ordinary.shape[2])
    token_scores, tokens = ordinary.topk(each)  # (sentences, width, each)
    candidates = (scores[..., None] + token_scores).flatten(1)  # (sentences, width × each)
    best_scores, chosen = candidates.topk(min(beam, candidates.shape[1]))
    return Extensions(best_scores, chosen // each, tokens.flatten(1).gather(1, chosen) + FIRST_ORDINARY)
