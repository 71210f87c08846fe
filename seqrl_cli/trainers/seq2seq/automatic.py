"""The settings that come from the training pairs."""

import math
from collections.abc import Sequence

from seqrl_cli.numerics.machine import usable_cores
from seqrl_cli.tables.pairs import Pair
from seqrl_cli.trainers.seq2seq.copying import is_respelling, shares_words, shows_copying
from seqrl_cli.trainers.seq2seq.settings import Seq2seqSettings
from seqrl_cli.trainers.seq2seq.tokens import suitable_tokens

RECURRENT = {"model.hidden": [256], "model.embedding": 128, "model.dropout": 0.3, "train.lr": 3e-3}
TRANSFORMER = {"model.hidden": [256] * 3, "model.embedding": 128, "model.dropout": 0.15, "train.lr": 1.5e-3}
POINTER = {"model.hidden": [128], "model.embedding": 64, "model.dropout": 0.15, "train.lr": 6e-3}


def resolve(settings: Seq2seqSettings, pairs: Sequence[Pair]) -> Seq2seqSettings:
    model = settings.model
    may_point = model.kind is None and model.attention
    settings = settings.fill({"model.kind": "lstm", "model.pointer": may_point and shows_copying(pairs)})
    model = settings.model
    preset = TRANSFORMER if model.kind == "transformer" else POINTER if model.pointer else RECURRENT
    if settings.data.train is None:  # A task has as many pairs as it takes.
        preset = preset | {"model.dropout": 0.0}
    source_tokens, target_tokens = _tokens(settings, pairs)
    steps = settings.train.steps or _steps(settings, len(pairs))
    return settings.fill(
        preset
        | {
            "threads": min(usable_cores(), 8),
            "data.source_tokens": source_tokens,
            "data.target_tokens": target_tokens,
            "train.steps": steps,
            "train.lr_steps": steps,
            "train.warmup": max(1, (settings.train.lr_steps or steps) // 10),
            "validation.every": max(1, steps // 10),
        }
    )


def _tokens(settings: Seq2seqSettings, pairs: Sequence[Pair]) -> tuple[str, str]:
    """What is copied must be cut alike on both sides. Characters can spell any name, in any case."""
    data = settings.data
    source, target = (suitable_tokens(texts) for texts in zip(*pairs, strict=True))
    if not settings.model.pointer:
        return ("char", "char") if source == target == "word" and is_respelling(pairs) else (source, target)
    fitting = sum(max(map(len, pair)) <= data.max_length for pair in pairs)
    shared = "char" if fitting >= 0.98 * len(pairs) else "subword"
    if source == target == "word" and shares_words(pairs):
        shared = "word"
    shared = data.source_tokens or data.target_tokens or shared
    return shared, shared


def _steps(settings: Seq2seqSettings, pair_count: int) -> int:
    if settings.data.train is None:
        return 1500
    epoch = math.ceil(pair_count / settings.train.batch_size)
    for_a_small_corpus = 1500 if settings.model.pointer else 4000
    return round(max(10 * epoch, min(for_a_small_corpus, 60 * epoch), 300), -2)
