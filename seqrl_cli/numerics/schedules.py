"""Values that change with the step. Each keeps its last value beyond its length."""

import math

FLOOR = 0.01  # The share of the peak that is left, so that a raised budget still learns.


def linear(step: int, start: float, end: float, length: int) -> float:
    return end if step >= length else start + (end - start) * step / length


def geometric(step: int, start: float, factor: float, length: int) -> float:
    """From `start` to `start * factor`, by the same ratio at every step."""
    return start * factor ** (1.0 if step >= length else step / length)


def one_cycle(step: int, peak: float, length: int, rise: float = 0.05) -> float:
    """Up in a line to `peak` over the share `rise` of the length, then down in half a cosine."""
    warmup = max(1.0, rise * length)
    if step + 1 < warmup:
        return peak * (step + 1) / warmup
    fallen = min(1.0, (step + 1 - warmup) / max(1.0, length - warmup))
    return peak * (FLOOR + (1 - FLOOR) * (1 + math.cos(math.pi * fallen)) / 2)
