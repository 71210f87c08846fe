"""Training, validation and test pairs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from seqrl_cli.contract import InputError, log
from seqrl_cli.numerics.arrays import Indices
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.numerics.trained_on import TrainedOn, identity_of_content, keys_of_texts, seen_by
from seqrl_cli.tables.pairs import Pair, read_pairs
from seqrl_cli.trainers.seq2seq.settings import Files, PairData, Seq2seqSettings
from seqrl_cli.trainers.seq2seq.tasks import generate

ENOUGH_TO_VALIDATE = 100  # Pairs. With fewer, the choice of a checkpoint is mostly luck.
HELD_SHARE = 0.05
MOST_HELD = 1000  # Sources. More would sharpen the scores little, and slow every validation.


@dataclass(frozen=True)
class Corpus:
    train: list[Pair]
    valid: list[Pair]
    test: list[Pair]


class Pairs:
    """The pairs that the settings name. Each set is read when it is first needed, and only then."""

    def __init__(self, settings: Seq2seqSettings) -> None:
        self.data = settings.data

    def _read(self, files: Files, needs_names: bool = False) -> list[Pair]:
        data = self.data
        names = [data.source, data.target] if data.source and data.target else []
        return read_pairs(files, data.encoding, names, data.header, needs_names)

    @cached_property
    def main(self) -> list[Pair]:
        return self._read(self.data.train, needs_names=True) if self.data.train else generate(self.data)

    @cached_property
    def valid(self) -> list[Pair]:
        return self._read(self.data.valid) if self.data.valid else []

    @cached_property
    def test(self) -> list[Pair]:
        return self._read(self.data.test) if self.data.test else []

    @cached_property
    def identity(self) -> str:
        return identity_of_content("\n".join(map("\t".join, self.main)).encode())

    def corpus(self) -> Corpus:
        """Validation chooses the checkpoint, so it should hold none of the test's sources."""
        parts = split(self.main, self.data)
        corpus = Corpus(parts.train, self.valid or parts.valid, self.test or parts.test)
        apart = _without_sources_of(corpus.test, corpus.valid)
        if len(apart) == len(corpus.valid):
            return corpus

        shared = f"{len(corpus.valid) - len(apart):,} validation pairs have a source of the test"
        is_enough = len(apart) >= min(ENOUGH_TO_VALIDATE, len(corpus.valid) / 2)
        if self.data.valid_apart and not is_enough:
            parts = split(self.main, self.data.replace({"valid": None}))
            apart = _without_sources_of(corpus.test, parts.valid)
        if not (self.data.valid_apart and apart):
            log.warning(f"{shared}, and help to choose the checkpoint, so the scores are optimistic")
            return corpus
        remedy = "they are left out" if is_enough else "validation is split from the training pairs"
        log.warning(f"{shared}, so {remedy}")
        return Corpus(parts.train, apart, corpus.test)


def _without_sources_of(test: list[Pair], pairs: list[Pair]) -> list[Pair]:
    tested = {_key(source) for source, _ in test}
    return [(source, target) for source, target in pairs if _key(source) not in tested]


def split(pairs: list[Pair], data: PairData) -> Corpus:
    """Split off whichever sets are not given. Equal sources stay together, or the test would leak."""
    sources = list(dict.fromkeys(_key(source) for source, _ in pairs))
    holdout = data.holdout or min(HELD_SHARE, MOST_HELD / len(sources))
    count = max(1, round(holdout * len(sources) if holdout < 1 else holdout))
    missing = [name for name in ("test", "valid") if getattr(data, name) is None]
    if count * len(missing) >= len(sources):
        raise InputError(
            f"data: {len(sources)} distinct sources are too few to keep {count} each for "
            f"{' and '.join(missing)}; add pairs, or lower data.holdout"
        )
    order = stream(data.seed, "split").permutation(len(sources))[: count * len(missing)]
    # The test takes the first `count`, so it is the same whether or not validation is split off too.
    held = {sources[index]: missing[rank // count] for rank, index in enumerate(order)}  # Each one's set.
    sets: dict[str, list[Pair]] = {"train": [], "valid": [], "test": []}
    for pair in pairs:
        source, _ = pair
        name = held.get(_key(source), "train")
        sets[name].append(pair)
    return Corpus(**sets)


def unseen_by(ancestors: list[TrainedOn], pairs: list[Pair]) -> list[Pair]:
    """Those whose sources no earlier model was trained on; or all of them, if that leaves none."""
    is_seen = seen_by(ancestors, source_keys(source for source, _ in pairs))
    return [pair for pair, seen in zip(pairs, is_seen, strict=True) if not seen] or pairs


def source_keys(sources: Iterable[str]) -> Indices:
    return keys_of_texts(map(_key, sources))


def _key(source: str) -> str:
    return " ".join(source.split())
