"""Values that the regression did not take at face value, and telling the user of them."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from seqrl_cli.contract import log
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.series.collection import Collection

MOST_NAMED = 8


@dataclass(frozen=True)
class Findings:
    glitches: dict[tuple[int, int, int], float] = field(default_factory=dict)
    """The value, by series, target and step."""
    clipped: list[tuple[int, int]] = field(default_factory=list)
    """The series and term of each input that went far outside its range."""
    stopped: list[tuple[int, int]] = field(default_factory=list)
    """Each series and target that ends in a long run of zeros."""

    def add_glitches(self, series: int, target: int, first: int, before: Array, after: Array) -> None:
        for row in np.flatnonzero(np.isnan(after) & ~np.isnan(before)):
            self.glitches[series, target, first + int(row)] = before[row]

    def warn(self, collection: Collection) -> None:
        if self.glitches:
            newest_first = sorted(self.glitches, key=lambda key: key[2] - collection.lengths[key[0]])[::-1]
            named = "; ".join(self._glitch(collection, key) for key in newest_first[:MOST_NAMED])
            others = len(newest_first) - MOST_NAMED
            more = f"; and {others:,} older ones" if others > 0 else ""
            log.warning("discounted as glitches, being far from all their neighbours: %s%s", named, more)
        if self.clipped:
            names = ", ".join(dict.fromkeys(collection.terms[term][0] for _, term in self.clipped))
            where = _of(collection, self.clipped[0][0])
            log.warning("%s%s is far outside the range seen before, so its effect is capped", names, where)
        if self.stopped:
            series, target = self.stopped[0]
            name = collection.targets[target] + _of(collection, series)
            others = len(set(self.stopped)) - 1
            more = f"; likewise {others:,} more" if others else ""
            log.warning("%s ends in a long run of zeros, and is forecast to stay at 0%s", name, more)

    def _glitch(self, collection: Collection, key: tuple[int, int, int]) -> str:
        series, target, step = key
        return f"{collection.targets[target]} {self.glitches[key]:.6g}{place_of(collection, series, step)}"


def place_of(collection: Collection, series: int, step: int | np.integer) -> str:
    stamps = collection.calendar.stamps(np.array([collection.starts[series] + step]))
    return f"{_of(collection, series)} at {pd.Index(stamps).astype(str)[0]}"


def _of(collection: Collection, series: int) -> str:
    return f" of {collection.ids[series]!r}" if collection.id_names else ""
