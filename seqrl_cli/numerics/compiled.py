"""How seqrl compiles its hot loops.

Numba's cache misses an edit to a callee in another file, so a kernel calls only its own file's.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import scipy.linalg.cython_blas  # noqa: F401  Loaded now, so that thread limits reach it.

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Sums may be reordered to use vector instructions. Unlike with fastmath=True, NaN stays NaN."""
    flags = {"reassoc", "contract", "arcp", "nsz"}
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=flags)(function))


def exact_kernel(function: F) -> F:
    """Every operation is rounded just as it is written."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
