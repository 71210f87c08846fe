"""Sets of functions bₖ, for models that are linear in their parameters: f(x) = Σ θₖ bₖ(x).

To add one, subclass `Basis`; `Chebyshev` in smooth.py is the shortest example. Name it in `_KINDS` below
and in `BasisKind` in settings.py, and also in `SET_BY_DEGREE` there if `model.degree` is what sizes it.
"""

import math

import numpy as np

from seqrl_cli.contract import InputError
from seqrl_cli.least_squares.bases.basis import Basis, Domain, Matrix
from seqrl_cli.least_squares.bases.local import Splines, Tiles
from seqrl_cli.least_squares.bases.polynomial import Polynomial
from seqrl_cli.least_squares.bases.smooth import Chebyshev, Fourier, Gaussians, RandomFeatures
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.numerics.machine import require_memory

__all__ = ["Basis", "Domain", "Matrix", "make_basis", "term_count"]

MAX_TERMS = 20_000
FLOAT_BYTES = 8
MATRICES_HELD = 8  # About how many of terms × terms a fit needs at once.
_KINDS: dict[str | None, type[Basis]] = {
    "polynomial": Polynomial,
    "chebyshev": Chebyshev,
    "fourier": Fourier,
    "rbf": Gaussians,
    "spline": Splines,
    "tiles": Tiles,
    "random-features": RandomFeatures,
}


def term_count(model: Architecture, inputs: int) -> int:
    """How many functions the basis would have, without building it."""
    for key in ("size", "period"):
        given = getattr(model, key)
        if isinstance(given, list) and len(given) != inputs:
            raise InputError(f"model.{key} has {len(given)} values for {inputs} inputs")
    return _KINDS[model.basis_kind].count(model, inputs)


def make_basis(model: Architecture, domain: Domain, seed: int = 0) -> Basis:
    count = term_count(model, len(domain.low))
    way_out = f"lower model.{model.size_key}, or use random-features or an mlp for many inputs"
    matrix_bytes = FLOAT_BYTES * count**2
    if count > MAX_TERMS:
        if count < 1e12:
            shown = f"{count:,} terms, whose normal equations need {matrix_bytes / 1e9:,.1f} GB"
        else:
            shown = f"about 1e{int(math.log10(count))} terms"
        raise InputError(f"this basis has {shown}; the limit is {MAX_TERMS:,} terms, so {way_out}")
    if count == 0:
        raise InputError("model: degree 0 with no intercept leaves no terms; raise model.degree")
    require_memory(MATRICES_HELD * matrix_bytes, f"a basis of {count:,} terms", way_out)
    return _KINDS[model.basis_kind](model, domain, np.random.RandomState(seed % 2**32))
