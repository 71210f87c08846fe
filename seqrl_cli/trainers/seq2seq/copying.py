"""Whether the pairs show copying; and more pairs that show it at greater lengths.

A network that has seen only four-digit numbers may conclude that numbers end after four digits.
So some pairs are repeated with a copied name or number made longer, on both sides alike.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from random import Random

from seqrl_cli.tables.pairs import Pair

SAMPLE = 2000  # Enough pairs to measure a share to within a few per cent.
MOSTLY = 0.5
NEARLY_ALWAYS = 0.9  # It leaves room for mistakes in the data.
OPEN_SHARE = 0.02  # A word in fewer of the pairs than this is a name, or of some other open class.
NAME_SHARE = 0.15  # A word in more of the targets than this belongs to the sentence's frame.
FEWEST_NAMES = 15  # A shorter list, such as the months, is better learnt by heart.
RUN = re.compile(r"(\d+|[^\W\d_]+)")  # A run of digits, or of letters.
CASES: tuple[Callable[[str], str], ...] = (str, str.upper, str.lower, str.title)
WORD = 0  # The kind of a run of letters. That of a number is its length.
STRETCHED_SHARE = 0.6  # Tries at a longer pair, for each real one.
KEPT_SHARE = 0.4  # Of the runs that could be stretched, so that long and short ones appear together.


def shows_copying(pairs: Sequence[Pair]) -> bool:
    """Most of the target, forwards or backwards, is in the source; or most of its names and numbers are."""
    folded = [(source.casefold(), target.casefold()) for source, target in _sample(pairs)]
    if _shares_letters(folded) or shares_words(pairs) or copied_names(pairs):
        return True
    return _shares_rare_runs(folded)


def _shares_letters(pairs: Sequence[Pair]) -> bool:
    """Whether most of a target's triples of letters are in its source, forwards or backwards."""
    found = total = 0
    for source, target in pairs:
        starts = max(len(target) - 2, 1)  # A shorter target counts as one triple.
        for start in range(starts):
            triple = target[start : start + 3]
            found += triple in source or triple[::-1] in source
        total += starts
    return found > MOSTLY * total


def _shares_rare_runs(pairs: Sequence[Pair]) -> bool:
    """Whether the targets have a fair number of rare words and numbers, and most are in their sources."""
    counts = Counter(run for _, target in pairs for run in set(RUN.findall(target)))
    limit = _most_uses_of_a_rare_run(pairs)
    rare = copied = 0
    for source, target in pairs:
        for run in RUN.findall(target):
            if counts[run] <= limit:
                rare += 1
                copied += run in source
    are_many = rare > 0.1 * len(pairs)
    return are_many and copied > MOSTLY * rare


def _most_uses_of_a_rare_run(pairs: Sequence[Pair]) -> float:
    return max(2, OPEN_SHARE * len(pairs))


def copied_names(pairs: Sequence[Pair]) -> set[str]:
    """Words that are nearly always copied, if there are many. Even a short list of names stands for all."""
    pairs = _sample(pairs)
    seen: Counter[str] = Counter()
    copied: Counter[str] = Counter()
    for source, target in pairs:
        own = set(RUN.findall(target.casefold()))
        seen.update(own)
        copied.update(own & set(RUN.findall(source.casefold())))
    limit = NAME_SHARE * len(pairs)
    varying = {run for run in seen if seen[run] < limit and len(run) > 1}
    names = {run for run in varying if copied[run] >= NEARLY_ALWAYS * seen[run]}
    uses_of_names = sum(seen[run] for run in names)
    uses_of_varying = sum(seen[run] for run in varying)
    are_common = uses_of_names > uses_of_varying / 4
    return names if len(names) >= FEWEST_NAMES and are_common else set()


def is_respelling(pairs: Sequence[Pair]) -> bool:
    """A few words, each about as long as its source, as in a change of script. Letters carry the rule."""
    close = [_has_like_words(source, target) for source, target in _sample(pairs)]
    return sum(close) > 0.8 * len(close)


def _has_like_words(source: str, target: str) -> bool:
    source_words = source.split()
    target_words = target.split()
    if len(source_words) != len(target_words) or len(source_words) > 4:
        return False
    for before, after in zip(source_words, target_words, strict=True):
        if len(before) == 1 or abs(len(after) - len(before)) > 1:
            return False
    return True


def shares_words(pairs: Sequence[Pair]) -> bool:
    """Whether nearly every word of a target is a whole word of its source."""
    found = [word in source.split() for source, target in _sample(pairs) for word in target.split()]
    return sum(found) > NEARLY_ALWAYS * len(found)


def _sample(pairs: Sequence[Pair]) -> Sequence[Pair]:
    stride = math.ceil(len(pairs) / SAMPLE)
    return pairs[::stride]


class Stretcher:
    """It makes open runs longer: numbers, and words that are not `common` parts of the sentence's frame."""

    def __init__(self, pairs: Sequence[Pair], seed: int) -> None:
        self.pairs = pairs
        self.rng = Random(seed)
        counts = Counter(run.casefold() for source, _ in pairs for run in set(RUN.findall(source)))
        limit = _most_uses_of_a_rare_run(pairs)
        self.common = {run for run, count in counts.items() if count > limit and not run.isdigit()}
        self.common -= copied_names(pairs)
        self.patterns = {self._pattern(source) for source, _ in pairs}
        self.words: list[str] = []  # Those that were copied, to build longer names from.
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
        longest = max(seen, default=WORD)
        self.stretches_numbers = copied[longest] > NEARLY_ALWAYS * seen[longest]
        self.stretches_words = copied[WORD] > MOSTLY * seen[WORD]

    def more_pairs(self) -> list[Pair]:
        chosen = self.rng.choices(self.pairs, k=round(STRETCHED_SHARE * len(self.pairs)))
        return [pair for pair in map(self._stretched, chosen) if pair]

    def _open_runs(self, source: str) -> list[str]:
        return [run for run in RUN.findall(source) if run.casefold() not in self.common]

    def _pattern(self, source: str) -> str:
        """The source with each number as its length, and each open word as W."""

        def mark(match: re.Match[str]) -> str:
            run = match[0]
            if run.casefold() in self.common:
                return run
            return f"<{len(run)}>" if run.isdigit() else "<W>"

        return RUN.sub(mark, source)

    def _stretched(self, pair: Pair) -> Pair | None:
        source = RUN.split(pair[0])  # The runs, and what lies between them.
        target = RUN.split(pair[1])
        for run in self._open_runs(pair[0]):
            here = _place_in(source, run)
            there = _place_in(target, run)
            may_stretch = self.stretches_numbers if run.isdigit() else self.stretches_words
            if here is None or there is None or not may_stretch:
                continue
            if self.rng.random() < KEPT_SHARE:
                continue
            case = next((case for case in CASES if case(run) == target[there]), None)
            longer = self._longer(run)
            trial = "".join([*source[:here], longer, *source[here + 1 :]])
            # Where real pairs have such a source, they alone say what becomes of it.
            is_one_word = not run.isdigit() and " " not in longer
            if case and (is_one_word or self._pattern(trial) not in self.patterns):
                source[here] = longer
                target[there] = case(longer)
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
            middle = middle.upper() if run.isupper() else middle.lower()
            return run[0] + middle + run[-1]
        return " ".join([run, *rng.choices(self.words, k=rng.randint(1, 3))])


def _kind(run: str) -> int:
    return len(run) if run.isdigit() else WORD


def _place_in(parts: list[str], run: str) -> int | None:
    """Only if it occurs just once."""
    places = [i for i, part in enumerate(parts) if part.casefold() == run.casefold()]
    return places[0] if len(places) == 1 else None
