"""Many sentences' tokens, and batches of them."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from seqrl_cli.numerics.arrays import Indices
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.trainers.seq2seq.tokens import BYTE_PIECES, END, PAD, SPECIALS

SORTED_TOGETHER = 100  # Batches. More would save more padding, and make each batch less random.
SPELLINGS = (str, str.lower, str.upper, str.title)
"""The ways in which a token can be copied."""


class Sentences:
    """Each is ended by END, and all are in one flat array."""

    def __init__(self, sentences: Iterable[list[int]]) -> None:
        ended = itertools.chain.from_iterable([*sentence, END] for sentence in sentences)
        self.tokens = np.fromiter(ended, np.int32)
        ends = np.flatnonzero(self.tokens == END) + 1
        self.lengths = np.diff(ends, prepend=0)
        self.starts = ends - self.lengths
        self.copies: np.ndarray | None = None
        """(tokens, spellings): what copying each would write, as a target token."""
        self.extras: list[list[str]] = []
        """For each sentence, the pieces that it adds to the target's vocabulary."""

    def allow_copying(self, pieces: Iterable[list[str]], target_pieces: Sequence[str]) -> None:
        known = {piece: number for number, piece in enumerate(target_pieces) if number >= len(SPECIALS)}
        copies: list[int] = []
        for sentence in pieces:
            spelt = [spelling for piece in sentence for spelling in _spellings(piece)]
            extras = [piece for piece in dict.fromkeys(spelt) if piece not in known]
            own = {piece: number for number, piece in enumerate(extras, len(target_pieces))}
            for piece in spelt:
                copies.append(known[piece] if piece in known else own[piece])
            copies += [END] * len(SPELLINGS)  # Copying the source's end ends the translation.
            self.extras.append(extras)
        self.copies = np.array(copies, np.int32).reshape(-1, len(SPELLINGS))

    def extras_of(self, index: int) -> list[str]:
        return self.extras[index] if self.extras else []

    def padded(self, chosen: Indices) -> Indices:
        """(chosen, longest)."""
        return self._padded(self.tokens, chosen)

    def padded_copies(self, chosen: Indices) -> Indices | None:
        return None if self.copies is None else self._padded(self.copies, chosen)

    def _padded(self, by_token: np.ndarray, chosen: Indices) -> Indices:
        steps = np.arange(self.lengths[chosen].max())
        places = self.starts[chosen, None] + steps  # (chosen, longest)
        found = by_token.take(places, axis=0, mode="clip").astype(np.int64)
        found[steps >= self.lengths[chosen, None]] = PAD
        return found


def _spellings(piece: str) -> list[str]:
    if piece in BYTE_PIECES:  # It names a byte, and has no case to change.
        return [piece] * len(SPELLINGS)
    return [spell(piece) for spell in SPELLINGS]


def batches(usable: Indices, lengths: Indices, size: int, seed: int, first: int) -> Iterator[Indices]:
    """Shuffled epochs from batch number `first` on, with like lengths together to save padding."""
    per_epoch = math.ceil(len(usable) / size)
    for epoch in itertools.count(first // per_epoch):
        rng = stream(seed, "order", epoch)
        order = rng.permutation(usable)
        stretches = np.arange(len(order)) // (SORTED_TOGETHER * size)
        order = order[np.lexsort((lengths[order], stretches))]  # By stretch, and within it by length.
        done = max(0, first - epoch * per_epoch)
        for batch in rng.permutation(per_epoch)[done:]:
            yield order[batch * size : (batch + 1) * size]
