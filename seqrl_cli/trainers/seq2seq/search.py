"""Beam search, for a batch of sentences and any model. A beam of 1 is greedy search."""

import torch
from torch import Tensor

from seqrl_cli.networks.pytorch.devices import reproducible
from seqrl_cli.trainers.seq2seq.encoder_decoder import EncoderDecoder
from seqrl_cli.trainers.seq2seq.tokens import END, START


@torch.inference_mode()
def beam_search(network: EncoderDecoder, source: Tensor, limits: Tensor, beam: int) -> list[list[int]]:
    """For each sentence, the ended hypothesis with the best log-probability a token.

    A sentence's search is over once its likeliest candidate ends, or at its limit.
    """
    with reproducible(source.device):
        return _search(network, source, limits, beam)


def _search(network: EncoderDecoder, source: Tensor, limits: Tensor, beam: int) -> list[list[int]]:
    memory, state = network.encode(source)
    sentences = torch.arange(len(source), device=source.device)
    best: list[list[int]] = [[] for _ in source]
    best_scores = torch.full((len(source),), -torch.inf, device=source.device)
    hypotheses = source.new_full((len(source), 1), START)  # (sentences × width, length)
    scores = torch.zeros(len(source), 1, device=source.device)  # (sentences, width)
    while len(sentences):
        outputs, state = network.decode(hypotheses[:, -1:], memory, state)
        log_p = torch.log_softmax(network.logits(outputs[:, 0]), 1).view(*scores.shape, -1)
        length, width = hypotheses.shape[1], scores.shape[1]
        ending = scores + log_p[..., END]
        at_limit = limits[sentences] < length

        ordinary = log_p[..., END + 1 :]  # The special tokens come first, and are never written.
        steps, tokens = ordinary.topk(min(beam, ordinary.shape[2]))
        candidates = (scores[..., None] + steps).flatten(1)
        scores, chosen = candidates.topk(min(beam, candidates.shape[1]))

        ended, which = ending.max(1)  # An end counts only if it would have had a place in the beam.
        improves = ((ended >= scores[:, -1]) | at_limit) & (ended / length > best_scores[sentences])
        best_scores[sentences[improves]] = ended[improves] / length
        for i in improves.nonzero().flatten().tolist():
            best[int(sentences[i])] = hypotheses[i * width + which[i], 1:].tolist()

        alive = ((ended < scores[:, 0]) & ~at_limit).nonzero().flatten()
        parents = (alive[:, None] * width + chosen[alive] // steps.shape[2]).flatten()
        following = tokens.flatten(1).gather(1, chosen)[alive].view(-1, 1) + END + 1
        hypotheses = torch.cat([hypotheses[parents], following], 1)
        state = [part.index_select(0, parents) for part in state]
        if len(alive) < len(sentences):
            memory = [part.index_select(0, alive) for part in memory]
        sentences, scores = sentences[alive], scores[alive]
    return best
