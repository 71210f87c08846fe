"""Means of the values seen between two rows of metrics."""

from seqrl_cli.contract import Metrics


class Averages:
    def __init__(self, totals: dict[str, list[float]] | None = None) -> None:
        self.totals = totals or {}
        """Sum and weight by name. It is part of a trainer's state."""

    def add(self, name: str, value: float, weight: float = 1.0) -> None:
        total = self.totals.setdefault(name, [0.0, 0.0])
        total[0] += value * weight
        total[1] += weight

    def add_all(self, values: Metrics, prefix: str = "") -> None:
        for name, value in values.items():
            self.add(prefix + name, value)

    def pop(self) -> Metrics:
        totals, self.totals = self.totals, {}
        return {name: total / weight for name, (total, weight) in sorted(totals.items())}
