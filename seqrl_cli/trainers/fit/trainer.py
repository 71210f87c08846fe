"""A perceptron descends the gradient. Every other model is solved in one step."""

from collections.abc import Callable
from pkgutil import resolve_name

from seqrl_cli.contract import InputError, Metrics, State, Trainer, Validation, log
from seqrl_cli.least_squares.bases import Domain, make_basis
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.least_squares.size_search import candidate_sizes
from seqrl_cli.trainers.fit.dataset import Dataset
from seqrl_cli.trainers.fit.holdout import encoded_from_training_rows, known_and_test
from seqrl_cli.trainers.fit.scores import describe
from seqrl_cli.trainers.fit.settings import FitSettings
from seqrl_cli.trainers.fit.splits import repeats_are_natural

# For a basis that feeds a perceptron, which cannot afford to search for a size.
USUAL_FEATURE_SIZE = 8
FEATURE_SIZES = {"random-features": 64, "polynomial": 3}

Solver = Callable[[FitSettings, Dataset, Samples], tuple[State, Metrics]]
"""Fits the rows, and gives the model's state and its row of metrics."""


def fit_trainer(settings: FitSettings, dataset: Dataset) -> Trainer:
    settings = _resolved(settings, dataset)
    if dataset.rows:
        dataset.rows.warn_of_doubtful_categories()
    dataset = dataset.grouped(settings.data.copies_together)
    if settings.model.kind == "mlp":
        from seqrl_cli.trainers.fit.descent import PerceptronTrainer

        return PerceptronTrainer(settings, dataset)
    return OneStepTrainer(settings, dataset)


def _resolved(settings: FitSettings, dataset: Dataset) -> FitSettings:
    kind = settings.model.chosen_kind
    classes = dataset.rows.classes if dataset.rows else None
    if settings.data.classes and classes is None:
        raise InputError("data.classes needs a table; give data.path")
    if classes and len(classes.levels) < 2:
        raise InputError(f"{classes.name} has only one class; add rows of another, or set data.y")
    if classes and (kind == "formula" or settings.train.loss == "huber" or settings.data.sigma):
        raise InputError(f"{classes.name} holds classes, so remove model.formula, train.loss and data.sigma")
    if settings.data.copies_together is None:
        settings = settings.fill({"data.copies_together": not repeats_are_natural(dataset.samples)})
    settings = settings.fill(
        {
            "data.x": dataset.input_names,
            "data.y": dataset.y_names,
            "data.classes": classes is not None,
            "data.holdout": 0.2 if kind == "mlp" else 0.0,
            "model.kind": kind,
            "train.loss": "huber" if kind == "auto" and not classes else "squared",
            "train.steps": 10_000 if kind == "mlp" else 1,
        }
    )
    model = settings.model
    if kind in ("auto", "formula"):
        for key in ("degree", "size", "ridge", "period", "features"):
            if getattr(model, key) is not None:
                log.warning(f"model.{key} is not used by {kind}; name a model.kind that has it")
        return settings
    model.warn_of_unused_keys()
    if kind != "mlp":
        return settings.fill({f"model.{model.size_key}": "auto"})
    if model.features:
        size = FEATURE_SIZES.get(model.features, USUAL_FEATURE_SIZE)
        settings = settings.fill({f"model.{model.size_key}": size})
    return settings.fill({"train.lr_steps": settings.train.steps})


class OneStepTrainer:
    def __init__(self, settings: FitSettings, dataset: Dataset) -> None:
        self.settings = settings
        self.dataset = encoded_from_training_rows(dataset, settings)
        self.rows, _ = known_and_test(self.dataset, settings.data.holdout, settings.data.seed)
        self.step = 0
        self.saved: State = {}
        self._check()

    def _check(self) -> None:
        model = self.settings.model
        if model.kind == "formula":
            from seqrl_cli.trainers.fit.solvers.formula import checked_formula

            checked_formula(self.settings, self.dataset, self.rows)
        elif model.kind != "auto":
            searches = model.size_setting == "auto"
            smallest = next(candidate_sizes(model, self.rows)) if searches else model
            make_basis(smallest, Domain.around(self.rows.x))  # Refuses one that is too large.

    def _solver(self) -> Solver:
        """Imported only now, since each needs libraries that the others do not."""
        if self.settings.data.classes:
            name = "classes"
        elif self.settings.model.kind == "auto":
            name = "automatic"
        elif self.settings.model.kind == "formula":
            name = "formula"
        else:
            name = "basis"
        return resolve_name(f"seqrl_cli.trainers.fit.solvers.{name}:solve")

    def advance(self, until: int) -> str:
        model, metrics = self._solver()(self.settings, self.dataset, self.rows)
        self.saved = {
            "model": describe(self.dataset, self.rows, self.settings.data) | model,
            "metrics": metrics,
        }
        self.step = 1
        return "cross-validation" if self.settings.model.kind == "auto" else "the exact solution"

    def metrics(self) -> Metrics:
        return {name: value for name, value in self.saved["metrics"].items() if name.startswith("train/")}

    def validate(self) -> Validation:
        scores = {name: value for name, value in self.saved["metrics"].items() if "/" not in name}
        return Validation(scores, higher_is_better=False)

    def state(self) -> State:
        return self.saved

    def restore(self, state: State) -> None:
        self.saved = state
        self.step = int("model" in state)
