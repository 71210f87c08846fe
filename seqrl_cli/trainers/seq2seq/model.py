"""A trained translator: score it, translate with it, and draw it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from seqrl_cli.contract import Evaluation, InputError, State, log
from seqrl_cli.networks.pytorch.devices import pick_device
from seqrl_cli.networks.pytorch.weights import build, load_arrays, require_room
from seqrl_cli.numerics.arrays import Indices
from seqrl_cli.numerics.formatting import number
from seqrl_cli.numerics.trained_on import TrainedOn
from seqrl_cli.tables.pairs import TABLE_ENDINGS, Pair, read_columns
from seqrl_cli.tables.text import read_lines
from seqrl_cli.trainers.seq2seq.corpus import Pairs, source_keys, split
from seqrl_cli.trainers.seq2seq.encoder_decoder import EncoderDecoder, Source
from seqrl_cli.trainers.seq2seq.pointer import PointingEncoderDecoder
from seqrl_cli.trainers.seq2seq.recurrent import RecurrentEncoderDecoder
from seqrl_cli.trainers.seq2seq.scores import Scorer
from seqrl_cli.trainers.seq2seq.search import Hypothesis, beam_search
from seqrl_cli.trainers.seq2seq.sentences import Sentences
from seqrl_cli.trainers.seq2seq.settings import MAX_TOKENS, Seq2seqSettings
from seqrl_cli.trainers.seq2seq.tokens import END, START, UNKNOWN, load_tokeniser, spelt
from seqrl_cli.trainers.seq2seq.transformer import Transformer

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

BATCH_TOKENS = 20_000  # Long lines go in smaller batches, so that their attention fits in memory.
MOST_NAMED = 20

Found = list[list[Hypothesis]]
"""Each sentence's translations, best first."""


class Translator:
    def __init__(self, settings: Seq2seqSettings, state: State) -> None:
        """A state without weights gives an untrained network."""
        self.settings = settings
        self.state = state
        self.device = pick_device(settings.device)
        self.source = load_tokeniser(state["source"])
        self.target = load_tokeniser(state["target"])
        self.trained_on = TrainedOn(**state["trained_on"])
        self.network = self._new_network().eval()
        if "weights" in state:
            load_arrays(self.network, state["weights"])

    def _new_network(self) -> EncoderDecoder:
        model = self.settings.model
        sizes = len(self.source.pieces), len(self.target.pieces)
        widths = [*model.hidden, model.embedding]
        in_layers = sum(width * (24 * width + 4 * model.feedforward) for width in widths)
        require_room(in_layers + max(widths) * sum(sizes), 0)
        kind: Any = PointingEncoderDecoder if model.pointer else RecurrentEncoderDecoder
        if model.kind == "transformer":
            kind = Transformer
        return build(lambda: kind(model, *sizes), self.settings.seed, self.device)

    def encode(self, texts: Sequence[str]) -> Sentences:
        texts = [text.strip() for text in texts]
        sentences = Sentences(self.source.encode(texts))
        if self.settings.model.pointer:
            sentences.allow_copying(map(self.source.cut, texts), self.target.pieces)
        return sentences

    def batch(self, sentences: Sentences, chosen: Indices) -> Source:
        tokens = torch.from_numpy(sentences.padded(chosen)).to(self.device)
        copies = sentences.padded_copies(chosen)
        return Source(tokens, None if copies is None else torch.from_numpy(copies).to(self.device))

    def translate(self, sentences: Sentences, beam: int, wanted: int = 1) -> tuple[Found, Indices]:
        """The translations, and the sentences whose best ran to its limit. Blank or huge ones get none."""
        lengths = sentences.lengths
        longest, ratio = self.state["target_lengths"]
        limits = np.maximum(longest, np.ceil(2 * ratio * lengths)).astype(int) + 5
        order = np.argsort(-lengths, kind="stable")
        order = order[(lengths[order] > 1) & (lengths[order] <= MAX_TOKENS + 1)]
        found: Found = [[Hypothesis(0.0, [])] for _ in lengths]
        while len(order):
            size = max(1, min(self.settings.eval.batch_size, BATCH_TOKENS // lengths[order[0]]))
            chosen, order = order[:size], order[size:]
            limit = torch.from_numpy(limits[chosen]).to(self.device)
            results = beam_search(self.network, self.batch(sentences, chosen), limit, beam, wanted)
            for index, hypotheses in zip(chosen, results, strict=True):
                found[index] = hypotheses or found[index]
        return found, np.flatnonzero([len(each[0].tokens) for each in found] >= limits)

    def text(self, sentences: Sentences, index: int, hypothesis: Hypothesis) -> str:
        return self.target.decode(hypothesis.tokens, sentences.extras[index] if sentences.extras else ())

    def best_texts(self, sentences: Sentences, found: Found) -> list[str]:
        return [self.text(sentences, index, hypotheses[0]) for index, hypotheses in enumerate(found)]

    def texts(self, sentences: Sentences) -> list[str]:
        found, cut = self.translate(sentences, self.settings.eval.beam)
        if len(cut):
            log.warning(f"{len(cut):,} translations did not end by themselves, and were cut off")
        return self.best_texts(sentences, found)

    def strangeness(self, texts: Sequence[str], sentences: Sentences) -> list[str]:
        """How each text is unlike the training sources, or "" if it is like them."""
        familiar = self.state["familiar"]
        characters = set(familiar["characters"])
        reasons = []
        for text, start, length in zip(texts, sentences.starts, sentences.lengths, strict=True):
            if any(not (character in characters or character.isspace()) for character in text):
                reasons.append("unseen characters")
            elif (
                UNKNOWN in sentences.tokens[start : start + length] and self.state["source"]["kind"] == "word"
            ):
                reasons.append("unseen words")
            else:
                reasons.append("a greater length" if length > familiar["longest"] else "")
        return reasons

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
        sentences = self.encode(sources)
        translations = self.texts(sentences)
        scorer = Scorer(references)
        scores = scorer(translations)
        notes = [f"{len(sources):,} test pairs, beam {self.settings.eval.beam}.", *scorer.signatures()]
        reasons = self.strangeness(sources, sentences)
        for reason in sorted(set(reasons) - {""}):
            rows = [i for i, own in enumerate(reasons) if own == reason]
            apart = Scorer([references[i] for i in rows])([translations[i] for i in rows])
            figures = ", ".join(f"{name} {number(score)}" for name, score in apart.items())
            notes.append(f"Sources unlike the training ones, with {reason} ({len(rows):,}): {figures}.")
        warnings = self.trained_on.warnings(source_keys(sources), "test sources")
        if huge := (sentences.lengths > MAX_TOKENS + 1).sum():
            notes.append(f"{huge} sources have over {MAX_TOKENS:,} tokens, and count as wrong.")
        for i in range(0, len(sources), -(-len(sources) // 3)):
            notes += [
                f"source:    {sources[i][:300]}",
                f"  model:   {translations[i][:300]}",
                f"  correct: {references[i][:300]}",
            ]
        table = {
            "source": sources,
            "reference": references,
            "translation": translations,
            "unlike_training": reasons,
        }
        return Evaluation(scores, {"copy": scorer(sources)}, notes, {"translations.csv": table}, warnings)

    def predict(self, source: Any) -> "list[str] | DataFrame":
        lines, name, places = self._read(source)
        sentences = self.encode(lines)
        for index in np.flatnonzero(sentences.lengths > MAX_TOKENS + 1)[:1]:
            raise InputError(
                f"{name}, line {places[index]}: it has {sentences.lengths[index] - 1:,} tokens, and the "
                f"limit is {MAX_TOKENS:,}; split it into sentences"
            )
        reasons = self.strangeness(lines, sentences)
        for reason in sorted(set(reasons) - {""}):
            strange = [str(place) for place, own in zip(places, reasons, strict=True) if own == reason]
            more = f" and {len(strange) - MOST_NAMED:,} more" if len(strange) > MOST_NAMED else ""
            listed = ", ".join(strange[:MOST_NAMED]) + more
            log.warning(f"{name}, line {listed}: unlike the training data, with {reason}; check the output")
        return self.texts(sentences) if self.settings.eval.nbest == 1 else self._n_best(sentences)

    def _read(self, source: Any) -> tuple[list[str], str, Sequence[int]]:
        """The texts, a name for messages, and each text's line."""
        data = self.settings.data
        if isinstance(source, str) and not os.path.isfile(os.path.expanduser(source)):  # noqa: PTH111, PTH113
            source = [source]  # Unlike Path's, these two take any text, however long.
        is_file_of_rows = isinstance(source, str | Path) and Path(source).suffix.lower() in TABLE_ENDINGS
        if (
            hasattr(source, "columns")
            or isinstance(source, dict)
            or (is_file_of_rows and data.header is not False)
        ):
            columns, name, places = read_columns(source, [data.source] if data.source else [], data.encoding)
            return columns[0], name, places
        lines, name = read_lines(source, data.encoding)
        return lines, name, range(1, len(lines) + 1)

    def _n_best(self, sentences: Sentences) -> "DataFrame":
        from pandas import DataFrame

        wanted = self.settings.eval.nbest
        found, _ = self.translate(sentences, max(self.settings.eval.beam, wanted), wanted)
        rows = []
        for index, hypotheses in enumerate(found):
            scores: dict[str, float] = {}  # Different subwords may spell the same text.
            for hypothesis in hypotheses:
                scores.setdefault(self.text(sentences, index, hypothesis), hypothesis.score)
            rows += [(index + 1, rank, *each) for rank, each in enumerate(list(scores.items())[:wanted], 1)]
        return DataFrame(rows, columns=["line", "rank", "text", "score"])

    def figures(self, given: Pairs) -> dict[str, "Figure"]:
        from seqrl_cli.trainers.seq2seq import figures

        pairs = self.test_pairs(given)
        sources, references = zip(*pairs[:: -(-len(pairs) // figures.MAX_PAIRS)], strict=True)
        sentences = self.encode(sources)
        drawn = {
            "accuracy-by-length": figures.accuracy_by_length(
                sentences.lengths - 1, references, self.texts(sentences)
            )
        }
        if self.settings.model.attention:
            shown = np.argsort(abs(sentences.lengths - figures.LEGIBLE_TOKENS * 0.6), kind="stable")[:4]
            drawn["attention"] = figures.attention_maps([self._attention(sources[index]) for index in shown])
        return drawn

    @torch.inference_mode()
    def _attention(self, text: str) -> tuple[np.ndarray, list[str], list[str]]:
        """Where the decoder looked for each token that it wrote; the source's pieces; and its own."""
        sentence = self.encode([text])
        (hypotheses,), _ = self.translate(sentence, beam=1)
        written = hypotheses[0].tokens
        maps: list[torch.Tensor] = []
        previous = torch.tensor([[START, *written]], device=self.device)
        self.network.decode(previous, *self.network.encode(self.batch(sentence, np.array([0]))), maps)
        across = [*self.source.cut(text.strip()), self.source.pieces[END]]
        down = spelt([*written, END], self.target.pieces, sentence.extras[0] if sentence.extras else ())
        return maps[-1][0].cpu().numpy(), across, down
