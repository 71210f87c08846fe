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
TASK_STEPS = 1500
EPOCHS = 10
# A small corpus needs more epochs than that: enough for these steps, but not so many that it overfits.
SMALL_CORPUS_STEPS = 4000
SMALL_CORPUS_POINTER_STEPS = 1500
MOST_EPOCHS = 60
FEWEST_STEPS = 300
NEARLY_ALL = 0.98  # Of the pairs. Characters are tokens only if so many then fit in data.max_length.


def resolve(settings: Seq2seqSettings, pairs: Sequence[Pair]) -> Seq2seqSettings:
    model = settings.model
    may_point = model.kind is None and model.attention
    settings = settings.fill({"model.kind": "lstm", "model.pointer": may_point and shows_copying(pairs)})
    model = settings.model
    preset = RECURRENT
    if model.kind == "transformer":
        preset = TRANSFORMER
    elif model.pointer:
        preset = POINTER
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
    are_words = source == target == "word"
    if not settings.model.pointer:
        return ("char", "char") if are_words and is_respelling(pairs) else (source, target)
    fitting = sum(max(map(len, pair)) <= data.max_length for pair in pairs)
    shared = "char" if fitting >= NEARLY_ALL * len(pairs) else "subword"
    if are_words and shares_words(pairs):
        shared = "word"
    shared = data.source_tokens or data.target_tokens or shared
    return shared, shared


def _steps(settings: Seq2seqSettings, pair_count: int) -> int:
    if settings.data.train is None:
        return TASK_STEPS
    epoch = math.ceil(pair_count / settings.train.batch_size)
    wanted = SMALL_CORPUS_POINTER_STEPS if settings.model.pointer else SMALL_CORPUS_STEPS
    for_a_small_corpus = min(wanted, MOST_EPOCHS * epoch)
    steps = max(EPOCHS * epoch, for_a_small_corpus, FEWEST_STEPS)
    return round(steps, -2)  # To the nearest hundred.
