"""A trained translator: score it, translate with it, and draw it."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from seqrl_cli.contract import Evaluation, InputError, State, log
from seqrl_cli.networks.pytorch.devices import pick_device
from seqrl_cli.networks.pytorch.weights import build, load_arrays, require_room
from seqrl_cli.numerics.arrays import Indices
from seqrl_cli.numerics.trained_on import TrainedOn, ancestors_of
from seqrl_cli.tables.pairs import Pair
from seqrl_cli.trainers.seq2seq import unfamiliar
from seqrl_cli.trainers.seq2seq.corpus import Pairs, source_keys, split, unseen_by
from seqrl_cli.trainers.seq2seq.encoder_decoder import EncoderDecoder, Source
from seqrl_cli.trainers.seq2seq.inputs import read_sources
from seqrl_cli.trainers.seq2seq.pointer import PointingEncoderDecoder
from seqrl_cli.trainers.seq2seq.recurrent import RecurrentEncoderDecoder
from seqrl_cli.trainers.seq2seq.scores import Scorer
from seqrl_cli.trainers.seq2seq.search import Hypothesis, beam_search
from seqrl_cli.trainers.seq2seq.sentences import Sentences
from seqrl_cli.trainers.seq2seq.settings import MAX_TOKENS, Seq2seqSettings
from seqrl_cli.trainers.seq2seq.tokens import END, START, load_tokeniser, spelt
from seqrl_cli.trainers.seq2seq.transformer import Transformer

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

BATCH_TOKENS = 20_000  # Long lines go in smaller batches, so that their attention fits in memory.
SPARE_TOKENS = 5  # Beyond a translation's expected limit, since a very short one varies most.
EXAMPLES = 3  # In the test's notes.
EXAMPLE_CHARACTERS = 300
ATTENTION_MAPS = 4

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
        # A generous count of weights, so that a network too large for memory is refused before it is built.
        in_layers = sum(width * (24 * width + 4 * model.feedforward) for width in widths)
        require_room(in_layers + max(widths) * sum(sizes), 0)
        kind: Any = RecurrentEncoderDecoder
        if model.kind == "transformer":
            kind = Transformer
        elif model.pointer:
            kind = PointingEncoderDecoder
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
        limits = self._limits(lengths)
        order = np.argsort(-lengths, kind="stable")  # Like lengths go together, to save padding.
        is_translatable = (lengths > 1) & ~_is_huge(sentences)  # A blank line is its END alone.
        order = order[is_translatable[order]]
        found: Found = [[Hypothesis(0.0, [])] for _ in lengths]
        while len(order):
            longest = lengths[order[0]]
            affordable = max(1, BATCH_TOKENS // longest)
            size = min(self.settings.eval.batch_size, affordable)
            chosen = order[:size]
            order = order[size:]
            limit = torch.from_numpy(limits[chosen]).to(self.device)
            results = beam_search(self.network, self.batch(sentences, chosen), limit, beam, wanted)
            for index, hypotheses in zip(chosen, results, strict=True):
                found[index] = hypotheses or found[index]
        written = np.array([len(hypotheses[0].tokens) for hypotheses in found])
        return found, np.flatnonzero(written >= limits)

    def _limits(self, source_lengths: Indices) -> Indices:
        """The most tokens to write: a few more than the longest target in training, or twice the usual."""
        longest, ratio = self.state["target_lengths"]
        usual = ratio * source_lengths
        return np.maximum(longest, np.ceil(2 * usual)).astype(int) + SPARE_TOKENS

    def text(self, sentences: Sentences, index: int, hypothesis: Hypothesis) -> str:
        return self.target.decode(hypothesis.tokens, sentences.extras_of(index))

    def best_texts(self, sentences: Sentences, found: Found) -> list[str]:
        return [self.text(sentences, index, hypotheses[0]) for index, hypotheses in enumerate(found)]

    def texts(self, sentences: Sentences) -> list[str]:
        found, cut = self.translate(sentences, self.settings.eval.beam)
        _warn_of_cut(cut)
        return self.best_texts(sentences, found)

    def test_pairs(self, pairs: Pairs) -> list[Pair]:
        data = self.settings.data
        if pairs.test:
            return pairs.test
        if pairs.identity == self.trained_on.identity:
            as_in_training = split(pairs.main, data.replace(self.state["split"]))
            return unseen_by(ancestors_of(self.state), as_in_training.test)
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
        kinds = f"Tokens: {self.state['source']['kind']} to {self.state['target']['kind']}"
        notes.append(f"{kinds}, {'with a' if self.settings.model.pointer else 'with no'} pointer to copy by.")
        reasons = unfamiliar.find_reasons(sources, sentences, self.state)
        notes += unfamiliar.scored_apart(reasons, references, translations)
        if huge := _is_huge(sentences).sum():
            notes.append(f"{huge} sources have over {MAX_TOKENS:,} tokens, and count as wrong.")
        notes += _examples(sources, translations, references)
        keys = source_keys(sources)
        warnings = self.trained_on.warnings(keys, "test sources")
        for ancestor in ancestors_of(self.state):
            warnings += ancestor.warnings(keys, "test sources, in the run that this one started from,")
        table = {
            "source": sources,
            "reference": references,
            "translation": translations,
            "unlike_training": reasons,
        }
        return Evaluation(scores, {"copy": scorer(sources)}, notes, {"translations.csv": table}, warnings)

    def predict(self, source: Any) -> list[str] | DataFrame:
        texts, name, lines = read_sources(source, self.settings.data, self.state["familiar"]["characters"])
        sentences = self.encode(texts)
        huge = np.flatnonzero(_is_huge(sentences))
        if len(huge):
            raise InputError(
                f"{name}, line {lines[huge[0]]}: it has {sentences.lengths[huge[0]] - 1:,} tokens, and the "
                f"limit is {MAX_TOKENS:,}; split it into sentences"
            )
        reasons = unfamiliar.find_reasons(texts, sentences, self.state)
        unfamiliar.warn(reasons, name, lines)
        return self.texts(sentences) if self.settings.eval.nbest == 1 else self._n_best(sentences)

    def _n_best(self, sentences: Sentences) -> DataFrame:
        from pandas import DataFrame

        wanted = self.settings.eval.nbest
        beam = max(self.settings.eval.beam, wanted)
        found, cut = self.translate(sentences, beam, wanted)
        _warn_of_cut(cut)
        rows = []
        for index, hypotheses in enumerate(found):
            scores: dict[str, float] = {}  # Different subwords may spell the same text.
            for hypothesis in hypotheses:
                scores.setdefault(self.text(sentences, index, hypothesis), hypothesis.score)
            for rank, text in enumerate(list(scores)[:wanted], 1):
                rows.append((index + 1, rank, text, scores[text]))
        return DataFrame(rows, columns=["line", "rank", "text", "score"])

    def figures(self, given: Pairs) -> dict[str, Figure]:
        from seqrl_cli.trainers.seq2seq import figures

        pairs = self.test_pairs(given)
        stride = math.ceil(len(pairs) / figures.MAX_PAIRS)
        sources, references = zip(*pairs[::stride], strict=True)
        sentences = self.encode(sources)
        translations = self.texts(sentences)
        lengths = sentences.lengths - 1  # Without END.
        drawn = {"accuracy-by-length": figures.accuracy_by_length(lengths, references, translations)}
        if self.settings.model.attention:
            from_ideal = abs(sentences.lengths - figures.IDEAL_TOKENS)
            shown = np.argsort(from_ideal, kind="stable")[:ATTENTION_MAPS]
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
        memory, state = self.network.encode(self.batch(sentence, np.array([0])))
        self.network.decode(previous, memory, state, maps)
        weights = maps[-1][0]  # (written, source), of the last layer
        across = [*self.source.cut(text.strip()), self.source.pieces[END]]
        down = spelt([*written, END], self.target.pieces, sentence.extras_of(0))
        return weights.cpu().numpy(), across, down


def _is_huge(sentences: Sentences) -> np.ndarray:
    return sentences.lengths > MAX_TOKENS + 1  # A length counts END.


def _warn_of_cut(cut: Indices) -> None:
    if len(cut):
        log.warning(f"{len(cut):,} translations did not end by themselves, and were cut off")


def _examples(sources: Sequence[str], translations: Sequence[str], references: Sequence[str]) -> list[str]:
    notes = []
    for i in range(0, len(sources), math.ceil(len(sources) / EXAMPLES)):
        notes.append(f"source:    {sources[i][:EXAMPLE_CHARACTERS]}")
        notes.append(f"  model:   {translations[i][:EXAMPLE_CHARACTERS]}")
        notes.append(f"  correct: {references[i][:EXAMPLE_CHARACTERS]}")
    return notes
