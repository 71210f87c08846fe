"""Values that change with the step. Each keeps its last value beyond its length."""


def linear(step: int, start: float, end: float, length: int) -> float:
    return end if step >= length else start + (end - start) * step / length


def geometric(step: int, start: float, factor: float, length: int) -> float:
    """From `start` to `start * factor`, by the same ratio at every step."""
    return start * factor ** (1.0 if step >= length else step / length)
