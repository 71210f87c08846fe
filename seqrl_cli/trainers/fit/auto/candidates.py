"""The kinds of model that compete, each behind one call: fit(rows) gives something that predicts.

To add a kind, name it and enter it in `candidates`. So that a stored run can load it, make it a dataclass of
arrays and numbers, and list it in WHOLE_MODELS; or in FEATURES, if it only shapes features for a ridge.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.least_squares.bases import Basis, Domain, make_basis, term_count
from seqrl_cli.least_squares.design import row_blocks
from seqrl_cli.least_squares.evidence import Weights, fit_classes, fit_values, softmax
from seqrl_cli.least_squares.linear import LinearFit, Samples, fit_linear
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.least_squares.size_search import fit_best_size, simplest_good
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.trainers.fit.auto.additive import Additive
from seqrl_cli.trainers.fit.auto.inputs import relative_weights
from seqrl_cli.trainers.fit.auto.kernel import Gaussians
from seqrl_cli.trainers.fit.auto.trees import Trees

POLYNOMIAL = "polynomial"
SPLINE = "spline"
RIDGE = "ridge"
LOGISTIC = "logistic regression"
ADDITIVE = "sum of splines"
KERNEL = "Gaussian kernel"
TREES = "boosted trees"
WHOLE_MODELS: dict[str, type] = {TREES: Trees}
FEATURES: dict[str, type] = {ADDITIVE: Additive, KERNEL: Gaussians}  # Any others are a NamedBasis.

FEWEST_FOR_CURVES = 8  # Rows, for a sum of splines or a kernel to compete.
FEWEST_FOR_SPLINE = 30
FEWEST_FOR_TREES = 60
FEWEST_RIDGE_INPUTS = 3  # With fewer, the polynomial is the only line.
LINE = Architecture(kind="polynomial", degree=1)
LOW_DEGREE = 3  # Higher powers are hard to read, and swing wildly beyond the data.
LOW_TERMS = 70  # The most that a polynomial may have, unless it is a line.
EXACT_DEGREE = 10  # Powers up to this are still used if they fit exactly.
EXACT = 1e-12  # The share of the variance that an exact fit may leave.
SHAPING_ROWS = 20_000  # Enough to place knots and choose widths.
MOST_INPUTS = 300  # With more, only a ridge and trees are quick enough.
MOST_VALUES = 10**7  # Of a matrix of features. Rows beyond that are left to the other kinds.


class Predictor(Protocol):
    def predict(self, x: Array) -> Array:
        """(rows, outputs), or each class's probability."""


@dataclass(frozen=True)
class NamedBasis:
    """A basis that a config can name, as dense features."""

    model: State
    domain: dict[str, Array]
    seed: int
    sizes: Array | float

    @classmethod
    def of(cls, model: Architecture, seed: int, samples: Samples, rng: np.random.Generator) -> NamedBasis:
        parts = model.model_dump(), vars(Domain.around(samples.x)), seed
        if model.kind not in ("polynomial", "chebyshev"):
            return cls(*parts, 1.0)
        deviations = cls(*parts, 1.0)(samples.x).std(axis=0)  # So that a ridge treats the terms alike.
        return cls(*parts, 1 / np.where(deviations > 1e-12, deviations, 1))

    @cached_property
    def basis(self) -> Basis:
        return make_basis(Architecture(**self.model), Domain(**self.domain), self.seed)

    def __call__(self, x: Array) -> Array:
        terms = self.basis(x)
        return (terms if isinstance(terms, np.ndarray) else terms.toarray()) * self.sizes


@dataclass(frozen=True)
class OnFeatures:
    """Linear weights on features that were shaped to the rows."""

    features: Any
    weights: Weights
    is_classes: bool

    def predict(self, x: Array) -> Array:
        blocks = row_blocks(len(x), 64)
        outputs = np.vstack([self.weights(self.features(x[rows])) for rows in blocks])
        return softmax(outputs) if self.is_classes else outputs


def fit_on_features(
    shape: Callable, is_classes: bool, seed: int, samples: Samples, ridge: float | None = None
) -> OnFeatures:
    rng = stream(seed, "features")
    if ridge is None:  # The evidence chooses it, and would take agreeing copies for a lack of noise.
        samples = samples.merged()
    features = shape(_at_most(samples, SHAPING_ROWS, rng), rng)
    width = features(samples.x[:1]).size
    rows = _at_most(samples, MOST_VALUES // width, rng)
    terms = features(rows.x)  # (rows, terms)
    if is_classes:
        weights = fit_classes(terms, rows.y, relative_weights(rows), ridge)
    else:
        weights, _ = fit_values(terms, rows.y, relative_weights(rows))
    return OnFeatures(features, weights, is_classes)


def _at_most(samples: Samples, count: int, rng: np.random.Generator) -> Samples:
    if len(samples) <= count:
        return samples
    return samples[rng.permutation(len(samples))[:count]]


def fit_low_polynomial(samples: Samples, raw: bool = False) -> LinearFit:
    """The lowest degree whose leave-one-out error is about the least. A high one must be exact."""
    rows, inputs = samples.x.shape
    line_terms = min(inputs + 1, rows)
    most_terms = max(min(LOW_TERMS, rows - 2), line_terms)  # A curve must leave two rows to spare.
    models = [Architecture(kind="polynomial", degree=degree) for degree in range(EXACT_DEGREE + 1)]
    models = [model for model in models if term_count(model, inputs) <= most_terms]
    fits = [fit_linear(model, samples, raw=False) for model in models[: LOW_DEGREE + 1]]
    if len(models) > len(fits):
        highest = fit_linear(models[-1], samples, raw=False)
        if (highest.train_mse < EXACT * fits[0].train_mse).all():
            fits += [fit_linear(model, samples, raw=False) for model in models[len(fits) :]]
    errors = np.array([fit.left_out_mse for fit in fits])  # (degrees, outputs)
    is_too_few_to_judge = rows == inputs + 1
    best = fits[-1 if is_too_few_to_judge else simplest_good({"left_out_mse": errors}, samples)]
    return fit_linear(best.model.replace({"ridge": None}), samples) if raw else best


def suits_a_polynomial(samples: Samples) -> bool:
    """It has no ridge, so it needs well more rows than inputs."""
    rows, inputs = samples.x.shape
    return inputs < min(rows / 2, MOST_INPUTS)


def fit_spline(samples: Samples) -> LinearFit:
    return fit_best_size(Architecture(kind="spline", size="auto"), samples, seed=0)[0]


def candidates(samples: Samples, is_classes: bool, seed: int) -> dict[str, Callable[[Samples], Predictor]]:
    """Those that suit a table of this shape. The simplest comes first."""
    rows, inputs = samples.x.shape
    line = partial(fit_on_features, partial(NamedBasis.of, LINE, seed), is_classes, seed)
    kinds: dict[str, Callable[[Samples], Predictor]] = {}
    if is_classes:
        kinds[LOGISTIC] = line
    elif inputs < FEWEST_RIDGE_INPUTS:
        kinds[POLYNOMIAL] = fit_low_polynomial
    else:
        if suits_a_polynomial(samples):
            kinds[POLYNOMIAL] = fit_low_polynomial
        kinds[RIDGE] = line
    if rows >= FEWEST_FOR_CURVES and inputs <= MOST_INPUTS:
        kinds[ADDITIVE] = partial(fit_on_features, Additive.of, is_classes, seed)
        kinds[KERNEL] = partial(fit_on_features, Gaussians.of, is_classes, seed)
    if rows >= FEWEST_FOR_SPLINE and inputs == 1 and not is_classes:
        kinds[SPLINE] = fit_spline
    if rows >= FEWEST_FOR_TREES:
        kinds[TREES] = lambda samples: Trees.of(samples, is_classes, stream(seed, "trees"))
    return kinds


def mixed(predictions: dict[str, Array], shares: dict[str, float]) -> Array:
    return np.sum([share * predictions[name] for name, share in shares.items()], axis=0)


@dataclass(frozen=True)
class Blend:
    """A weighted mean of models, by their kinds' names."""

    members: dict[str, Predictor]
    shares: dict[str, float]

    def predict(self, x: Array) -> Array:
        predictions = {name: member.predict(x) for name, member in self.members.items()}
        return mixed(predictions, self.shares)

    def state(self) -> State:
        return {
            "members": {name: _state_of(each) for name, each in self.members.items()},
            "shares": self.shares,
        }

    @classmethod
    def from_state(cls, state: State) -> Blend:
        members = {name: _restored(name, each) for name, each in state["members"].items()}
        return cls(members, state["shares"])


def _state_of(member: Any) -> State:
    if isinstance(member, LinearFit):
        return {"linear": member.state()}
    if not isinstance(member, OnFeatures):
        return vars(member)
    # A NamedBasis keeps its basis once it is made, and can make it again.
    features = {key: value for key, value in vars(member.features).items() if key != "basis"}
    return {"features": features, "weights": vars(member.weights), "is_classes": member.is_classes}


def _restored(name: str, state: State) -> Predictor:
    if "linear" in state:
        return LinearFit.from_state(state["linear"])
    if name in WHOLE_MODELS:
        return WHOLE_MODELS[name](**state)
    features = FEATURES.get(name, NamedBasis)(**state["features"])
    return OnFeatures(features, Weights(**state["weights"]), state["is_classes"])
