"""Teacher forcing: predict each target token from the source and the true tokens before it."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from seqrl_cli.contract import InputError, Metrics, State, Validation, log
from seqrl_cli.networks.pytorch.devices import low_precision, seeded
from seqrl_cli.networks.pytorch.learner import Learner
from seqrl_cli.networks.pytorch.weights import to_arrays
from seqrl_cli.numerics import schedules
from seqrl_cli.numerics.arrays import Indices
from seqrl_cli.numerics.averages import Averages
from seqrl_cli.numerics.machine import usable_cores
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.numerics.trained_on import TrainedOn
from seqrl_cli.trainers.seq2seq import tokens
from seqrl_cli.trainers.seq2seq.corpus import Pairs, Sentences, batches, source_keys
from seqrl_cli.trainers.seq2seq.loss import SmoothedCrossEntropy
from seqrl_cli.trainers.seq2seq.model import Translator
from seqrl_cli.trainers.seq2seq.scores import Scorer
from seqrl_cli.trainers.seq2seq.settings import Seq2seqSettings
from seqrl_cli.trainers.seq2seq.tokens import PAD, START


class Seq2seqTrainer:
    def __init__(self, settings: Seq2seqSettings, pairs: Pairs) -> None:
        corpus = pairs.corpus()
        sources, targets = zip(*corpus.train, strict=True)
        self.settings = settings = _resolved(settings, sources, targets)
        data, train = settings.data, settings.train
        self.about: State = {
            "source": tokens.learn(str(data.source_tokens), sources, data.vocabulary),
            "target": tokens.learn(str(data.target_tokens), targets, data.vocabulary),
            "trained_on": vars(TrainedOn(pairs.identity, np.unique(source_keys(sources)))),
            "split": {"holdout": data.holdout, "seed": data.seed},
        }
        self.translator = translator = Translator(settings, self.about)
        self.device = translator.device
        self.sources = translator.encode(sources)
        self.targets = Sentences(translator.target.encode(targets))
        self.usable = self._short_enough()
        source_lengths = self.sources.lengths[self.usable]
        target_lengths = self.targets.lengths[self.usable]
        self.about["target_lengths"] = [
            int(target_lengths.max()),
            float(target_lengths.sum() / source_lengths.sum()),
        ]
        self.batch_tokens = float(target_lengths.mean()) * min(train.batch_size, len(self.usable))

        valid_sources, references = zip(*corpus.valid, strict=True)
        self.valid, self.scorer = translator.encode(valid_sources), Scorer(references)
        network = translator.network.train()
        self.learner = Learner(
            network, train.optimizer, train.clip, train.weight_decay, train.average, beta2=0.98
        )
        translator.network = self.learner.averaged
        self.averages, self.step = Averages(), 0
        self.batches = self._batches()

    def advance(self, until: int) -> None:
        train, device = self.settings.train, self.translator.device
        length, peak = train.lr_steps or 1, train.lr or 0
        while self.step < until:
            chosen = next(self.batches)
            source, target = (
                torch.from_numpy(s.padded(chosen)).to(device) for s in (self.sources, self.targets)
            )
            with seeded(int(stream(self.settings.seed, "dropout", self.step).integers(2**63)), device):
                loss, count = self._loss(source, target)
            # Dividing by the usual count, not this batch's, makes every token weigh the same.
            lr = schedules.one_cycle(self.step, peak, length, (train.warmup or 1) / length)
            self.learner.descend(loss / self.batch_tokens, lr)
            self.averages.add("train/loss", loss.item() / count, count)
            self.step += 1
        self.learner.require_finite()

    def _loss(self, source: Tensor, target: Tensor) -> tuple[Tensor, int]:
        network, real = self.learner.network, target != PAD
        previous = torch.cat([torch.full_like(target[:, :1], START), target[:, :-1]], 1)
        with low_precision(source.device, training=True):
            outputs, _ = network.decode(previous, *network.encode(source))
            logits = network.logits(outputs[real])  # The largest product, so padding is left out.
        return SmoothedCrossEntropy.apply(logits, target[real], self.settings.train.label_smoothing), len(
            logits
        )

    def _batches(self) -> Iterator[Indices]:
        source, target = self.sources.lengths, self.targets.lengths
        lengths = np.maximum(source, target) * 2**16 + np.minimum(source, target)
        return batches(self.usable, lengths, self.settings.train.batch_size, self.settings.seed, self.step)

    def _short_enough(self) -> Indices:
        limit = self.settings.data.max_length
        fits = np.maximum(self.sources.lengths, self.targets.lengths) <= limit + 1
        if not fits.any():
            raise InputError(f"data.max_length: every training pair has over {limit} tokens; raise it")
        if not fits.all():
            log.warning(
                f"left out {(~fits).sum():,} training pairs with over {limit} tokens (data.max_length)"
            )
        return np.flatnonzero(fits)

    def metrics(self) -> Metrics:
        return self.averages.pop()

    def validate(self) -> Validation:
        results, _ = self.translator.translate(self.valid, beam=1)
        scores = self.scorer([self.translator.target.decode(result) for result in results])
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
        self.averages, self.step = Averages(state["averages"]), self.learner.updates
        self.batches = self._batches()


def _resolved(
    settings: Seq2seqSettings, sources: tuple[str, ...], targets: tuple[str, ...]
) -> Seq2seqSettings:
    is_transformer, data = settings.model.kind == "transformer", settings.data
    epoch = -(-len(sources) // settings.train.batch_size)
    usual = max(10 * epoch, min(4000, 60 * epoch), 300) if data.train else 1500
    steps = settings.train.steps or round(usual, -2)
    return settings.fill(
        {
            "threads": min(usable_cores(), 8),
            "data.source_tokens": data.source_tokens or tokens.suitable_tokens(sources),
            "data.target_tokens": data.target_tokens or tokens.suitable_tokens(targets),
            "model.hidden": [256] * (3 if is_transformer else 1),
            "model.dropout": (0.15 if is_transformer else 0.3) if data.train else 0.0,
            "train.steps": steps,
            "train.lr": 1.5e-3 if is_transformer else 3e-3,
            "train.lr_steps": steps,
            "train.warmup": max(1, (settings.train.lr_steps or steps) // 10),
            "validation.every": max(1, steps // 10),
        }
    )
