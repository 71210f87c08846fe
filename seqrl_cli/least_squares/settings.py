"""The choice of a function approximator, for `fit` and for value functions."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from seqrl_cli.config.settings import Activation, Positive, Section, Widths, setting
from seqrl_cli.contract import log

BasisKind = Literal["polynomial", "chebyshev", "fourier", "rbf", "spline", "tiles", "random-features"]
Auto = Literal["auto"]
Size = Annotated[int, Field(ge=1, le=10**6)]
SET_BY_DEGREE = ("polynomial", "chebyshev", "fourier")
USUAL_SPLINE_DEGREE = 3  # The lowest whose curvature is continuous.


class Architecture(Section):
    kind: Literal[BasisKind, "mlp"] = setting("polynomial", "A basis, or `mlp` for a perceptron.")
    degree: Annotated[int, Field(ge=0, le=10**4)] | Auto | None = setting(
        None,
        "The highest power or harmonic; `auto` cross-validates. For a spline, the degree of its "
        "pieces (default 3).",
    )
    size: Size | list[Size] | Auto | None = setting(
        None,
        "Gaussians, splines or tiles along each input (one number, or one for each), or random "
        "features in all; `auto` cross-validates.",
    )
    product: Literal["total", "tensor"] = setting(
        "total", "With several inputs, whether `degree` limits a term's total or each of its factors."
    )
    intercept: bool = setting(True, "Include a constant term.")
    ridge: Annotated[float, Field(ge=0, le=1e100)] | Auto | None = setting(
        None,
        "The penalty on squared weights; `auto` cross-validates. Default: 0 where the fit is well posed.",
    )
    width: Annotated[float, Field(ge=1e-3, le=1e3)] = setting(
        1.0, "Scales the width of Gaussians, and of the kernel behind random features."
    )
    period: Positive | list[Positive] | None = setting(
        None, "The period of a Fourier basis, in each input's units. Default: twice its range."
    )
    tilings: Annotated[int, Field(ge=1, le=256)] = setting(8, "Overlapping grids of tiles.")
    hidden: Widths = setting([64, 64], "The widths of a perceptron's hidden layers.")
    activation: Activation = setting("tanh", "A perceptron's units.")
    features: BasisKind | None = setting(None, "A basis to feed a perceptron with, instead of the inputs.")

    @property
    def basis_kind(self) -> str | None:
        return self.features if self.kind == "mlp" else self.kind

    @property
    def size_key(self) -> str:
        """The setting that makes this basis larger."""
        return "degree" if self.basis_kind in SET_BY_DEGREE else "size"

    @property
    def size_setting(self) -> int | list[int] | str | None:
        """The value of that setting."""
        return getattr(self, self.size_key)

    @property
    def spline_degree(self) -> int:
        return self.degree if isinstance(self.degree, int) else USUAL_SPLINE_DEGREE

    def warn_of_unused_keys(self) -> None:
        """Not an error, since one config may serve a sweep over kinds."""
        kind = self.basis_kind
        is_unused = {
            "size": kind in (*SET_BY_DEGREE, None),
            "degree": kind not in (*SET_BY_DEGREE, "spline"),
            "period": kind != "fourier",
            "features": self.kind != "mlp",
        }
        sized_by = self.size_key if kind else "hidden"
        for key in is_unused:
            if is_unused[key] and getattr(self, key) is not None:
                log.warning(f"model.{key} is not used by {kind or self.kind}; see model.{sized_by}")

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        kind = self.basis_kind
        if not self.intercept and self.kind in ("spline", "tiles", "mlp"):
            raise ValueError(f"{self.kind} has no separate constant term; remove model.intercept")
        used = self.size_setting if kind else None
        if self.kind == "mlp" and "auto" in (used, self.ridge):
            raise ValueError("`auto` needs a linear model; give a number for an mlp")
        if kind == "spline" and self.degree not in (None, *range(8)):
            raise ValueError("a spline's model.degree is a number from 0 to 7; model.size sizes it")
        if kind == "polynomial" and isinstance(self.degree, int) and self.degree > 100:
            raise ValueError("raw powers go up to model.degree 100; use model.kind: chebyshev")
        if kind == "random-features" and isinstance(self.size, list):
            raise ValueError("model.size is one number for random-features")
        return self
