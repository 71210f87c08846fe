"""Teacher forcing: predict each target token from the source and the true tokens before it."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seqrl_cli.contract import InputError, Metrics, State, Validation, log
from seqrl_cli.networks.pytorch.devices import low_precision, seeded
from seqrl_cli.networks.pytorch.learner import Learner
from seqrl_cli.networks.pytorch.weights import load_arrays, to_arrays
from seqrl_cli.numerics import schedules
from seqrl_cli.numerics.arrays import Indices
from seqrl_cli.numerics.averages import Averages
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.numerics.trained_on import TrainedOn, ancestors_of, with_parent
from seqrl_cli.tables.pairs import Pair
from seqrl_cli.trainers.seq2seq import tokens
from seqrl_cli.trainers.seq2seq.automatic import resolve
from seqrl_cli.trainers.seq2seq.copying import Stretcher
from seqrl_cli.trainers.seq2seq.corpus import Pairs, source_keys, unseen_by
from seqrl_cli.trainers.seq2seq.encoder_decoder import Source
from seqrl_cli.trainers.seq2seq.loss import SmoothedCrossEntropy
from seqrl_cli.trainers.seq2seq.model import Translator
from seqrl_cli.trainers.seq2seq.scores import Scorer
from seqrl_cli.trainers.seq2seq.sentences import Sentences, batches
from seqrl_cli.trainers.seq2seq.settings import Seq2seqSettings
from seqrl_cli.trainers.seq2seq.tokens import PAD, START, UNKNOWN

ADAM_BETA2 = 0.98  # As in Vaswani et al. (2017). The usual 0.999 adapts slowly for so short a run.
HIDING = 0.25  # The share of sentences in which a pointer has one kind of token hidden from it.


class Seq2seqTrainer:
    def __init__(self, settings: Seq2seqSettings, pairs: Pairs) -> None:
        self.corpus = corpus = pairs.corpus()
        self.settings = resolve(settings, corpus.train)
        self.averages = Averages()
        self.step = 0
        self._set_up(_describe(self.settings, corpus.train, pairs.identity), corpus.valid)

    def start_from(self, model: State) -> None:
        """Keep the other model's tokens, and add any that only the new pairs have."""
        about = self.about | {"ancestors": with_parent(model)}
        for side in ("source", "target"):
            about[side] = tokens.extended(model[side], about[side])
        valid = unseen_by(ancestors_of(about), self.corpus.valid)
        self._set_up(about, valid, model["weights"])
        familiar = about["familiar"]
        theirs = model["familiar"]
        familiar["characters"] = "".join(sorted({*familiar["characters"], *theirs["characters"]}))

    def _set_up(self, about: State, valid: list[Pair], weights: State | None = None) -> None:
        """`about` is all of the model's state but its weights: see `_describe`."""
        train = self.settings.train
        self.about = about
        self.translator = translator = Translator(self.settings, about)
        self.device = translator.device
        self._encode_training_pairs()
        valid_sources, references = zip(*valid, strict=True)
        self.valid = translator.encode(valid_sources)
        self.scorer = Scorer(references)

        network = translator.network.train()
        if weights:
            grown = to_arrays(network)
            for name, array in weights.items():
                grown[name][: len(array)] = array  # New tokens keep their fresh vectors.
            load_arrays(network, grown)
        self.learner = Learner(
            network, train.optimizer, train.clip, train.weight_decay, train.average, beta2=ADAM_BETA2
        )
        translator.network = self.learner.averaged
        self.batches = self._batches()

    def _encode_training_pairs(self) -> None:
        settings = self.settings
        translator = self.translator
        real = self.corpus.train
        stretched = Stretcher(real, settings.seed).more_pairs() if settings.model.pointer else []
        sources, targets = zip(*real, *stretched, strict=True)
        self.sources = translator.encode(sources)
        self.targets = Sentences(translator.target.encode(targets))
        self.usable = self._short_enough(len(real))
        source_lengths = self.sources.lengths[self.usable]
        target_lengths = self.targets.lengths[self.usable]
        length_ratio = float(target_lengths.sum() / source_lengths.sum())
        self.about["target_lengths"] = [int(target_lengths.max()), length_ratio]
        real_lengths = source_lengths[self.usable < len(real)]
        self.about["familiar"] |= {"shortest": int(real_lengths.min()), "longest": int(real_lengths.max())}
        batch_size = min(settings.train.batch_size, len(self.usable))
        self.batch_tokens = float(target_lengths.mean()) * batch_size  # The usual count in a batch.
        is_alphanumeric = [piece.isalnum() for piece in translator.source.pieces]
        self.may_hide = torch.tensor(is_alphanumeric, device=self.device)  # (source vocabulary,)

    def advance(self, until: int) -> None:
        train = self.settings.train
        while self.step < until:
            chosen = next(self.batches)
            source = self.translator.batch(self.sources, chosen)
            target = torch.from_numpy(self.targets.padded(chosen)).to(self.device)  # (batch, steps)
            # Each step has a seed of its own, so that a resumed run drops the same units.
            rng = stream(self.settings.seed, "dropout", self.step)
            with seeded(int(rng.integers(2**63)), self.device):
                loss = self._loss(source, target)
            lr = schedules.one_cycle(self.step, train.lr, train.lr_steps, train.warmup / train.lr_steps)
            # Dividing by the usual count, not this batch's, makes every token weigh the same.
            self.learner.descend(loss / self.batch_tokens, lr)
            count = int(self.targets.lengths[chosen].sum())
            self.averages.add("train/loss", loss.item() / count, count)
            self.step += 1
        self.learner.require_finite()

    def _loss(self, source: Source, target: Tensor) -> Tensor:
        """-Σ log p(token | the source and the true tokens before it)."""
        network = self.learner.network
        is_real = target != PAD  # (batch, steps)
        previous = functional.pad(target[:, :-1], (1, 0), value=START)  # (batch, steps)
        has_pointer = self.settings.model.pointer
        if has_pointer:
            source = self._partly_hidden(source)
        with low_precision(self.device, training=True):
            memory, state = network.encode(source)
            outputs, _ = network.decode(previous, memory, state)  # (batch, steps, width)
            if has_pointer:  # Its outputs are the log-probability of every token.
                log_p = outputs.gather(2, target[..., None])  # (batch, steps, 1)
                return -log_p[is_real].sum()
            # This is the largest product, so padding is left out.
            logits = network.logits(outputs[is_real])  # (real tokens, vocabulary)
        return SmoothedCrossEntropy.apply(logits, target[is_real], self.settings.train.label_smoothing)

    def _partly_hidden(self, source: Source) -> Source:
        """A token that it cannot read can only be copied. So it learns what to do with one never seen."""
        lengths = (source.tokens != PAD).sum(dim=1, keepdim=True)  # (batch, 1)
        places = (torch.rand(lengths.shape, device=self.device) * lengths).long()  # (batch, 1)
        picked = source.tokens.gather(1, places)  # (batch, 1)
        is_drawn = torch.rand(lengths.shape, device=self.device) < HIDING  # (batch, 1)
        hides = is_drawn & self.may_hide[picked]  # (batch, 1)
        is_hidden = hides & (source.tokens == picked)  # (batch, source): wherever that token occurs
        return source._replace(tokens=source.tokens.masked_fill(is_hidden, UNKNOWN))

    def _batches(self) -> Iterator[Indices]:
        source = self.sources.lengths
        target = self.targets.lengths
        longer = np.maximum(source, target)
        shorter = np.minimum(source, target)
        lengths = longer * (longer.max() + 1) + shorter  # This sorts by the one, and then by the other.
        return batches(self.usable, lengths, self.settings.train.batch_size, self.settings.seed, self.step)

    def _short_enough(self, real_count: int) -> Indices:
        limit = self.settings.data.max_length
        fits = np.maximum(self.sources.lengths, self.targets.lengths) <= limit + 1  # A length counts END.
        left_out = (~fits[:real_count]).sum()
        if left_out == real_count:
            raise InputError(f"data.max_length: every training pair has over {limit} tokens; raise it")
        if left_out:
            log.warning(f"left out {left_out:,} training pairs with over {limit} tokens (data.max_length)")
        return np.flatnonzero(fits)

    def metrics(self) -> Metrics:
        return self.averages.pop()

    def validate(self) -> Validation:
        found, _ = self.translator.translate(self.valid, beam=1)
        scores = self.scorer(self.translator.best_texts(self.valid, found))
        first = self.settings.validation.score
        return Validation({first: scores[first], **scores}, higher_is_better=True)

    def state(self) -> State:
        model = self.about | {"weights": to_arrays(self.learner.averaged)}
        return {"model": model, "learner": self.learner.state(), "averages": self.averages.totals}

    def restore(self, state: State) -> None:
        saved = [tokens.load_tokeniser(state["model"][side]).pieces for side in ("source", "target")]
        if saved != [self.translator.source.pieces, self.translator.target.pieces]:
            raise InputError("the tokens came out differently; continue with the versions in run.json")
        self.learner.restore(state["learner"], state["model"]["weights"])
        self.averages = Averages(state["averages"])
        self.step = self.learner.updates
        self.batches = self._batches()


def _describe(settings: Seq2seqSettings, pairs: list[Pair], identity: str) -> State:
    """The tokens, and what a model must remember of its training pairs."""
    data = settings.data
    sources, targets = zip(*pairs, strict=True)
    texts = {"source": sources, "target": targets}
    if settings.model.pointer and data.source_tokens == data.target_tokens == "subword":
        texts = dict.fromkeys(texts, sources + targets)  # A piece can be copied only if both sides have it.
    return {
        "source": tokens.learn(data.source_tokens, texts["source"], data.vocabulary, data.byte_fallback),
        "target": tokens.learn(data.target_tokens, texts["target"], data.vocabulary, data.byte_fallback),
        "trained_on": vars(TrainedOn(identity, np.unique(source_keys(sources)))),
        "split": {"holdout": data.holdout, "seed": data.seed},
        "familiar": {"characters": "".join(sorted(set().union(*sources)))},
    }
