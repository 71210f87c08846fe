"""Independent random streams, so that one use of chance never shifts another."""

import numpy as np


def stream(seed: int, purpose: str, *counters: int) -> np.random.Generator:
    return np.random.default_rng([seed, int.from_bytes(purpose.encode()), *counters])
