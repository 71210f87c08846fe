"""Names for the kinds of array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""Of float64, unless its use says otherwise."""
Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]


def aligned_zeros(count: int) -> Floats:
    """Starting on a cache line is faster, and makes vector loops sum in the same order every run."""
    spare = np.zeros(count + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + count]
