"""Whether the pairs show copying; and more pairs that show it at greater lengths.

A network that has seen only four-digit numbers may conclude that numbers end after four digits.
So some pairs are repeated with a copied name or number made longer, on both sides alike.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from random import Random

from seqrl_cli.tables.pairs import Pair

SAMPLE = 2000
MOSTLY = 0.5
OPEN_SHARE = 0.02  # A word in fewer of the pairs than this is a name, or of some other open class.
NAME_SHARE, FEWEST_NAMES = 0.15, 15
RUN = re.compile(r"(\d+|[^\W\d_]+)")
CASES: tuple[Callable[[str], str], ...] = (str, str.upper, str.lower, str.title)
STRETCHED_SHARE = 0.6


def shows_copying(pairs: Sequence[Pair]) -> bool:
    """Most of the target, forwards or backwards, is in the source; or most of its names and numbers are."""
    folded = [(source.casefold(), target.casefold()) for source, target in _sample(pairs)]
    found = total = 0
    for source, target in folded:
        triples = [target[i : i + 3] for i in range(max(len(target) - 2, 1))]
        found += sum(triple in source or triple[::-1] in source for triple in triples)
        total += len(triples)
    if found > MOSTLY * total or shares_words(pairs):
        return True
    if copied_names(pairs):
        return True
    counts = Counter(run for _, target in folded for run in set(RUN.findall(target)))
    limit = max(2, OPEN_SHARE * len(folded))
    rare = [(run, source) for source, target in folded for run in RUN.findall(target) if counts[run] <= limit]
    return len(rare) > 0.1 * len(folded) and sum(run in source for run, source in rare) > MOSTLY * len(rare)


def copied_names(pairs: Sequence[Pair]) -> set[str]:
    """Words that are nearly always copied, if there are many. Even a short list of names stands for all."""
    pairs = _sample(pairs)
    seen: Counter[str] = Counter()
    copied: Counter[str] = Counter()
    for source, target in pairs:
        own = set(RUN.findall(target.casefold()))
        seen.update(own)
        copied.update(own & set(RUN.findall(source.casefold())))
    varying = {run for run, count in seen.items() if count < NAME_SHARE * len(pairs) and len(run) > 1}
    names = {run for run in varying if copied[run] >= 0.9 * seen[run]}
    are_common = sum(seen[run] for run in names) > sum(seen[run] for run in varying) / 4
    return names if len(names) >= FEWEST_NAMES and are_common else set()


def is_respelling(pairs: Sequence[Pair]) -> bool:
    """A few words, each about as long as its source, as in a change of script. Letters carry the rule."""
    close = []
    for source, target in _sample(pairs):
        before, after = source.split(), target.split()
        lengths = zip(map(len, before), map(len, after), strict=False)
        close.append(len(before) == len(after) <= 4 and all(b > 1 and abs(a - b) <= 1 for b, a in lengths))
    return sum(close) > 0.8 * len(close)


def shares_words(pairs: Sequence[Pair]) -> bool:
    """Whether nearly every word of a target is a whole word of its source."""
    found = [word in source.split() for source, target in _sample(pairs) for word in target.split()]
    return sum(found) > 0.9 * len(found)


def _sample(pairs: Sequence[Pair]) -> Sequence[Pair]:
    return pairs[:: -(-len(pairs) // SAMPLE)]


class Stretcher:
    def __init__(self, pairs: Sequence[Pair], seed: int) -> None:
        self.pairs = pairs
        self.rng = Random(seed)
        counts = Counter(run.casefold() for source, _ in pairs for run in set(RUN.findall(source)))
        limit = max(2, OPEN_SHARE * len(pairs))
        self.common = {run for run, count in counts.items() if count > limit and not run.isdigit()}
        self.common -= copied_names(pairs)
        self.patterns = {self._pattern(source) for source, _ in pairs}
        self.words: list[str] = []
        copied: Counter[int] = Counter()
        seen: Counter[int] = Counter()
        for source, target in _sample(pairs):
            for run in self._open_runs(source):
                is_copied = _place_in(RUN.split(target), run) is not None
                seen[_kind(run)] += 1
                copied[_kind(run)] += is_copied
                if is_copied and not run.isdigit():
                    self.words.append(run)
        # If the longest numbers get commas, or the like, then so would longer ones.
        self.stretches_numbers = copied[max(seen, default=0)] > 0.9 * seen[max(seen, default=0)]
        self.stretches_words = copied[0] > MOSTLY * seen[0]

    def more_pairs(self) -> list[Pair]:
        chosen = self.rng.choices(self.pairs, k=round(STRETCHED_SHARE * len(self.pairs)))
        return [pair for pair in map(self._stretched, chosen) if pair]

    def _open_runs(self, source: str) -> list[str]:
        return [run for run in RUN.findall(source) if run.casefold() not in self.common]

    def _pattern(self, source: str) -> str:
        """The source with each number as its length, and each open word as W."""

        def mark(run: re.Match[str]) -> str:
            return run[0] if run[0].casefold() in self.common else f"<{_kind(run[0]) or 'W'}>"

        return RUN.sub(mark, source)

    def _stretched(self, pair: Pair) -> Pair | None:
        source, target = RUN.split(pair[0]), RUN.split(pair[1])
        for run in self._open_runs(pair[0]):
            here, there = _place_in(source, run), _place_in(target, run)
            may_stretch = self.stretches_numbers if run.isdigit() else self.stretches_words
            if here is None or there is None or not may_stretch or self.rng.random() < 0.4:
                continue
            case = next((case for case in CASES if case(run) == target[there]), None)
            longer = self._longer(run)
            trial = "".join([*source[:here], longer, *source[here + 1 :]])
            # Where real pairs have such a source, they alone say what becomes of it.
            is_one_word = not run.isdigit() and " " not in longer
            if case and (is_one_word or self._pattern(trial) not in self.patterns):
                source[here], target[there] = longer, case(longer)
        stretched = "".join(source), "".join(target)
        return stretched if stretched != pair else None

    def _longer(self, run: str) -> str:
        """It keeps both ends, on which a rule such as 1st, 2nd may depend."""
        rng = self.rng
        if run.isdigit():
            return run[0] + "".join(rng.choices("0123456789", k=rng.randint(1, 9))) + run[-1]
        if rng.random() < 0.5 and len(run) > 1:
            letters = "".join(rng.choices(self.words, k=5))
            middle = "".join(rng.choices(letters, k=rng.randint(1, 12)))
            return run[0] + (middle.upper() if run.isupper() else middle.lower()) + run[-1]
        return " ".join([run, *rng.choices(self.words, k=rng.randint(1, 3))])


def _kind(run: str) -> int:
    """A number's length, or 0 for a word."""
    return len(run) if run.isdigit() else 0


def _place_in(parts: list[str], run: str) -> int | None:
    """Only if it occurs just once."""
    places = [i for i, part in enumerate(parts) if part.casefold() == run.casefold()]
    return places[0] if len(places) == 1 else None
