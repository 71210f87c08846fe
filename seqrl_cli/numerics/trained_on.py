"""Which data a model was trained on, so that no score passes off seen rows as unseen.

A data set is known by its identity, and a row by its key: a 64-bit hash.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqrl_cli.numerics.arrays import Array, Indices, Mask

MAX_KEYS = 2**16  # Half a megabyte in each checkpoint. Beyond it, a sample stands for the rest.
BLOCK_ROWS = 2**14
OPENING_ROWS, PASSAGES = 1024, 4


def identity_of_content(*parts: Array | bytes) -> str:
    """For data from a file. The same values have the same identity, however they were saved."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else np.ascontiguousarray(part).data)
    return digest.hexdigest()


def identity_of_recipe(recipe: Mapping[str, Any]) -> str:
    """For generated data, whose last bits differ from one processor to another."""
    return identity_of_content(json.dumps(recipe, sort_keys=True).encode())


def keys_of_rows(*tables: Array) -> Indices:
    """A key for each row of these float64 tables, taken side by side."""
    keys = np.zeros(len(tables[0]), np.int64)
    for table in tables:
        for column in table.T:
            bits = (column + 0.0).view(np.int64)  # Adding 0 turns -0 into 0.
            keys = (keys ^ bits) * 0x2545F4914F6CDD1D
            keys ^= keys >> 32  # Round numbers differ only in their high bits.
    return keys


def keys_of_texts(texts: Iterable[str]) -> Indices:
    digests = [hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts]
    return np.frombuffer(b"".join(digests), "<i8")


def sampled(keys: Indices, one_in: int) -> Indices:
    """The key itself decides whether it is in the sample, so its copies are in it too."""
    return keys[keys % one_in == 0]


def sampling_rate(count: int) -> int:
    return max(1, -(-count // MAX_KEYS))


def sampled_row_keys(*tables: Array) -> Indices:
    """Made a block at a time, so that a large table needs no more memory than a small one."""
    count = len(tables[0])
    kept = []
    for start in range(0, count, BLOCK_ROWS):
        block = [table[start : start + BLOCK_ROWS] for table in tables]
        kept.append(sampled(keys_of_rows(*block), sampling_rate(count)))
    return np.concatenate(kept)


def repeats_opening(keys: Indices, opening: Indices) -> bool:
    """Whether these rows hold much of another table's opening, in order.

    Where single rows match by chance, as throws of dice do, long passages still do not.
    """
    text = keys.tobytes()
    found = [passage.tobytes() in text for passage in np.array_split(opening, PASSAGES)]
    return sum(found) >= PASSAGES - 1  # An added line may break one.


@dataclass(frozen=True)
class TrainedOn:
    """What a model remembers of its training data. `vars` of it goes in a checkpoint."""

    identity: str
    keys: Indices
    """Distinct, and of one in `one_in` of the rows."""
    one_in: int = 1
    until: Array | None = None
    """For series: the time before which each key was trained on."""

    def count(self, keys: Indices, times: Array | None = None) -> int:
        """How many of these were trained on. From a sample, it is an estimate."""
        _, places, inverse = np.unique(keys, return_index=True, return_inverse=True)
        _, mine, theirs = np.intersect1d(self.keys, keys[places], assume_unique=True, return_indices=True)
        twins = np.full(len(places), -1)
        twins[theirs] = mine
        twins = twins[inverse]  # Each key's place in self.keys, or -1.
        is_seen = twins >= 0
        if self.until is not None and times is not None:
            is_seen &= times < self.until[twins]
        return min(len(keys), int(is_seen.sum()) * self.one_in)

    def warnings(self, keys: Indices, what: str, times: Array | None = None) -> list[str]:
        """For a test on these keys. `what` names them, such as "test rows"."""
        if not (count := self.count(keys, times)):
            return []
        about = "about " if self.one_in > 1 else ""
        return [f"{about}{count:,} of the {len(keys):,} {what} were trained on, so the scores are optimistic"]


def with_parent(parent: Mapping[str, Any]) -> dict[str, Any]:
    """The entry "ancestors" for a model that starts from this one. What they learnt, it has seen too."""
    earlier = parent.get("ancestors", {})
    return earlier | {str(len(earlier)): parent["trained_on"]}


def ancestors_of(model: Mapping[str, Any]) -> list[TrainedOn]:
    return [TrainedOn(**each) for each in model.get("ancestors", {}).values()]


def seen_by(ancestors: list[TrainedOn], keys: Indices) -> Mask:
    """Of a very large table, only the rows in its sample are found."""
    return np.isin(keys, np.concatenate([keys[:0], *(ancestor.keys for ancestor in ancestors)]))
