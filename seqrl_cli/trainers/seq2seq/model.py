"""A trained translator: score it, translate with it, and draw it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from seqrl_cli.contract import Evaluation, InputError, State, log
from seqrl_cli.networks.pytorch.devices import pick_device
from seqrl_cli.networks.pytorch.weights import build, load_arrays, require_room
from seqrl_cli.numerics.trained_on import TrainedOn
from seqrl_cli.tables.text import Pair, read_lines
from seqrl_cli.trainers.seq2seq.corpus import Pairs, Sentences, source_keys, split
from seqrl_cli.trainers.seq2seq.encoder_decoder import EncoderDecoder
from seqrl_cli.trainers.seq2seq.recurrent import RecurrentEncoderDecoder
from seqrl_cli.trainers.seq2seq.scores import Scorer
from seqrl_cli.trainers.seq2seq.search import beam_search
from seqrl_cli.trainers.seq2seq.settings import MAX_TOKENS, Seq2seqSettings
from seqrl_cli.trainers.seq2seq.tokens import load_tokeniser
from seqrl_cli.trainers.seq2seq.transformer import Transformer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BATCH_TOKENS = 20_000  # Long lines go in smaller batches, so that their attention fits in memory.


class Translator:
    def __init__(self, settings: Seq2seqSettings, state: State) -> None:
        """A state without weights gives an untrained network."""
        self.settings, self.state, self.device = settings, state, pick_device(settings.device)
        self.source, self.target = load_tokeniser(state["source"]), load_tokeniser(state["target"])
        self.trained_on = TrainedOn(**state["trained_on"])
        model, sizes = settings.model, (len(self.source.pieces), len(self.target.pieces))
        widths = [*(model.hidden or []), model.embedding]
        require_room(sum(w * (24 * w + 4 * model.feedforward) for w in widths) + max(widths) * sum(sizes), 0)
        kind = Transformer if model.kind == "transformer" else RecurrentEncoderDecoder
        self.network: EncoderDecoder = build(lambda: kind(model, *sizes), settings.seed, self.device).eval()
        if "weights" in state:
            load_arrays(self.network, state["weights"])

    def translate(self, sentences: Sentences, beam: int) -> tuple[list[list[int]], int]:
        """Each sentence's tokens, and how many ran to their limit. Blank or huge ones get none."""
        lengths, (longest, ratio) = sentences.lengths, self.state["target_lengths"]
        limits = np.maximum(longest, np.ceil(2 * ratio * lengths)).astype(int) + 5
        order = np.argsort(-lengths, kind="stable")
        order = order[(lengths[order] > 1) & (lengths[order] <= MAX_TOKENS + 1)]
        results: list[list[int]] = [[] for _ in lengths]
        while len(order):
            size = max(1, min(self.settings.eval.batch_size, BATCH_TOKENS // lengths[order[0]]))
            chosen, order = order[:size], order[size:]
            source, limit = (
                torch.from_numpy(a).to(self.device) for a in (sentences.padded(chosen), limits[chosen])
            )
            for index, tokens in zip(chosen, beam_search(self.network, source, limit, beam), strict=True):
                results[index] = tokens
        return results, sum(len(tokens) >= limit for tokens, limit in zip(results, limits, strict=True))

    def encode(self, texts: Sequence[str]) -> Sentences:
        return Sentences(self.source.encode([text.strip() for text in texts]))

    def texts(self, sentences: Sentences) -> list[str]:
        results, cut = self.translate(sentences, self.settings.eval.beam)
        if cut:
            log.warning(f"{cut:,} translations did not end by themselves, and were cut off")
        return [self.target.decode(tokens) for tokens in results]

    def test_pairs(self, pairs: Pairs) -> list[Pair]:
        data = self.settings.data
        if pairs.test:
            return pairs.test
        if pairs.identity == self.trained_on.identity:
            return split(pairs.main, data.replace(self.state["split"])).test
        if data.train is None:
            raise InputError("data: a task drawn anew may repeat training pairs; give data.test")
        return pairs.main

    def evaluate(self, pairs: Pairs) -> Evaluation:
        sources, references = zip(*self.test_pairs(pairs), strict=True)
        sentences, scorer = self.encode(sources), Scorer(references)
        translations = self.texts(sentences)
        scores, copying = scorer(translations), scorer(sources)
        notes = [f"{len(sources):,} test pairs, beam {self.settings.eval.beam}.", *scorer.signatures()]
        warnings = self.trained_on.warnings(source_keys(sources), "test sources")
        if huge := (sentences.lengths > MAX_TOKENS + 1).sum():
            notes.append(f"{huge} sources have over {MAX_TOKENS:,} tokens, and count as wrong.")
        for i in range(0, len(sources), -(-len(sources) // 3)):
            notes += [
                f"source:    {sources[i][:300]}",
                f"  model:   {translations[i][:300]}",
                f"  correct: {references[i][:300]}",
            ]
        table = {"source": sources, "reference": references, "translation": translations}
        return Evaluation(scores, {"copy": copying}, notes, {"translations.csv": table}, warnings)

    def predict(self, source: Any) -> list[str]:
        lines, name = read_lines(source, self.settings.data.encoding)
        sentences = self.encode(lines)
        for line in np.flatnonzero(sentences.lengths > MAX_TOKENS + 1)[:1]:
            raise InputError(
                f"{name}, line {line + 1}: it has {sentences.lengths[line] - 1:,} tokens, and the "
                f"limit is {MAX_TOKENS:,}; split it into sentences"
            )
        return self.texts(sentences)

    def figures(self, given: Pairs) -> dict[str, "Figure"]:
        from seqrl_cli.trainers.seq2seq.figures import accuracy_by_length, attention_maps

        pairs = self.test_pairs(given)
        pairs = pairs[:: -(-len(pairs) // 2000)]
        figures = {"accuracy-by-length": accuracy_by_length(self, pairs)}
        return figures | ({"attention": attention_maps(self, pairs)} if self.settings.model.attention else {})
