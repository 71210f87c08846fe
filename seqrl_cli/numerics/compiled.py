"""How seqrl compiles its hot loops.

Numba's cache misses an edit to a callee in another file, so a kernel calls only its own file's.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
import scipy.linalg.cython_blas  # noqa: F401  Loaded now, so that thread limits reach it.
from numba.core.caching import FunctionCache


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Sums may be reordered to use vector instructions. Unlike with fastmath=True, NaN stays NaN."""
    flags = {"reassoc", "contract", "arcp", "nsz"}
    # A callee is optimised alone, and again within its caller, and the two may order a sum differently.
    # Unless it is inlined, a first run would call the one, and a run from the cache the other.
    return _compiled(function, fastmath=flags, forceinline=True)


def exact_kernel[F: Callable[..., Any]](function: F) -> F:
    """Every operation is rounded just as it is written."""
    return _compiled(function)


def _compiled[F: Callable[..., Any]](function: F, **options: Any) -> F:
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError, OSError):  # There may be no folder to keep a cache in.
        dispatcher._cache = _OptionalCache(function)  # What cache=True does, with our own class.
    return cast(F, dispatcher)


class _OptionalCache(FunctionCache):
    """A cache only saves time, so one that cannot be read or written must not stop a run."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            self._forget()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception:
            self._forget()  # The index is written first, and may now point to an older version's code.

    def _forget(self) -> None:
        with suppress(OSError):
            Path(self._cache_file._index_path).unlink()
