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

    scores: Tensor  # The log-probability of the whole prefix, with its new token.
    parents: Tensor  # The place in the beam of the prefix that it extends.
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
    """`width` is how many prefixes each sentence has: one at first, and then up to `beam`."""
    memory, state = network.encode(source)
    ended: list[list[Hypothesis]] = [[] for _ in limits]
    sentences = torch.arange(len(limits), device=limits.device)  # Those still being searched.
    has_peaked = torch.zeros_like(sentences, dtype=torch.bool)
    prefixes = torch.full((len(limits), 1, 1), START, device=limits.device)  # (sentences, width, length)
    scores = torch.zeros(len(limits), 1, device=limits.device)  # (sentences, width)
    while len(sentences):
        _, width, length = prefixes.shape
        newest = prefixes[..., -1].view(-1, 1)  # (sentences × width, 1); the state has read the others
        outputs, state = network.decode(newest, memory, state)
        log_p = network.log_probabilities(outputs[:, 0])  # (sentences × width, tokens)
        log_p = log_p.unflatten(0, (-1, width))  # (sentences, width, tokens)
        extensions = _best_extensions(scores, log_p, beam)

        end_scores = scores + log_p[..., END]  # (sentences, width)
        at_limit = limits[sentences] < length  # (sentences,)
        ends = _ends(end_scores, extensions.scores, at_limit)  # (sentences, width)
        for i, k in ends.nonzero().tolist():
            mean_score = end_scores[i, k].item() / length  # A sum would favour short translations.
            tokens = prefixes[i, k, 1:].tolist()  # Without START.
            ended[sentences[i]].append(Hypothesis(mean_score, tokens))

        # Once ending beats every way to go on, longer hypotheses can only be less likely.
        has_peaked |= end_scores.amax(dim=1) >= extensions.scores[:, 0]
        counts = [len(ended[i]) for i in sentences.tolist()]
        has_enough = torch.tensor(counts, device=limits.device) >= wanted
        is_over = at_limit | (has_peaked & has_enough)
        alive = (~is_over).nonzero()[:, 0]  # (alive,)

        parents = extensions.parents[alive]  # (alive, beam)
        kept = prefixes[alive[:, None], parents]  # (alive, beam, length)
        added = extensions.tokens[alive, :, None]  # (alive, beam, 1)
        prefixes = torch.cat([kept, added], dim=2)
        parent_rows = alive[:, None] * width + parents  # (alive, beam)
        state = select_rows(state, parent_rows.flatten())
        if len(alive) < len(sentences):
            memory = select_rows(memory, alive)
        sentences = sentences[alive]
        has_peaked = has_peaked[alive]
        scores = extensions.scores[alive]
    return ended


def _ends(end_scores: Tensor, beam_scores: Tensor, at_limit: Tensor) -> Tensor:
    """Which prefixes end here: those whose end would have had a place in the beam, or all at the limit.

    A beam wider than the choice is filled up with impossible prefixes, at -inf. They count for nothing.
    """
    possible = beam_scores.masked_fill(beam_scores.isneginf(), torch.inf)  # (sentences, beam)
    worst = possible.amin(dim=1, keepdim=True)  # (sentences, 1)
    ends = (end_scores >= worst) | at_limit[:, None]  # (sentences, width)
    return ends & ~end_scores.isneginf()


def _best_extensions(scores: Tensor, log_p: Tensor, beam: int) -> Extensions:
    """No prefix can place more than `beam` tokens, so only its best are compared with the others'."""
    ordinary = log_p[..., FIRST_ORDINARY:]
    each = min(beam, ordinary.shape[2])
    token_scores, tokens = ordinary.topk(each)  # (sentences, width, each)
    candidates = (scores[..., None] + token_scores).flatten(1)  # (sentences, width × each)
    best_scores, chosen = candidates.topk(min(beam, candidates.shape[1]))
    best_tokens = tokens.flatten(1).gather(1, chosen) + FIRST_ORDINARY  # (sentences, beam)
    return Extensions(best_scores, parents=chosen // each, tokens=best_tokens)
