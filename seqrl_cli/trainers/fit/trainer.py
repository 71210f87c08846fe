"""A linear model is solved in one step. A perceptron descends the gradient."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from seqrl_cli.contract import Diverged, InputError, Metrics, State, Trainer, Validation, log
from seqrl_cli.least_squares.bases import Domain, make_basis
from seqrl_cli.least_squares.linear import LinearFit
from seqrl_cli.least_squares.size_search import candidate_sizes, fit_best_size
from seqrl_cli.networks.optimiser import Optimiser
from seqrl_cli.networks.perceptron import Batch, Perceptron, batches, scales_of
from seqrl_cli.numerics import schedules
from seqrl_cli.numerics.averages import Averages
from seqrl_cli.trainers.fit.dataset import Dataset
from seqrl_cli.trainers.fit.scores import describe, mean_squared_errors, root_mean
from seqrl_cli.trainers.fit.settings import FitSettings
from seqrl_cli.trainers.fit.splits import repeats_are_natural, split, with_copies_grouped

VALIDATION_SHARE, MAX_VALIDATION_ROWS = 0.1, 20_000


def fit_trainer(settings: FitSettings, dataset: Dataset) -> Trainer:
    model = settings.model
    model.warn_of_unused_keys()
    settings = settings.fill({"data.x": dataset.input_names, "data.y": dataset.y_names})
    if settings.data.copies_together is None:
        settings = settings.fill({"data.copies_together": not repeats_are_natural(dataset.samples)})
    if settings.data.copies_together:
        dataset = replace(dataset, samples=with_copies_grouped(dataset.samples))
    if model.kind != "mlp":
        defaults = {"data.holdout": 0.0, "train.steps": 1, f"model.{model.size_key}": "auto"}
        return LinearTrainer(settings.fill(defaults), dataset)
    steps = settings.train.steps or 10_000
    defaults = {"data.holdout": 0.2, "train.steps": steps, "train.lr_steps": steps}
    if model.features:
        defaults[f"model.{model.size_key}"] = {"random-features": 64, "polynomial": 3}.get(model.features, 8)
    return PerceptronTrainer(settings.fill(defaults), dataset)


class LinearTrainer:
    def __init__(self, settings: FitSettings, dataset: Dataset) -> None:
        self.settings, self.dataset, model = settings, dataset, settings.model
        self.rows, _ = split(dataset.samples, settings.data.holdout or 0, settings.data.seed, "test")
        searches = getattr(model, model.size_key) == "auto"
        smallest = next(candidate_sizes(model, self.rows)) if searches else model
        make_basis(smallest, Domain.around(self.rows.x))  # Refuses one that is too large.
        self.step = 0
        self.saved: State = {}

    def advance(self, until: int) -> str:
        fit, search = fit_best_size(self.settings.model, self.rows, self.settings.seed)
        if fit.dependent:
            log.warning("%s", dependence(fit, self.dataset.x_names))
        about = describe(self.dataset, self.rows, self.settings.data)
        self.saved, self.step = {"model": about | {"fit": fit.state(), "search": search}}, 1
        return "the exact solution"

    def metrics(self) -> Metrics:
        return {"train/rmse": root_mean(self.saved["model"]["fit"]["train_mse"])}

    def validate(self) -> Validation:
        error = root_mean(self.saved["model"]["fit"]["left_out_mse"])
        return Validation({"rmse": error}, higher_is_better=False)

    def state(self) -> State:
        return self.saved

    def restore(self, state: State) -> None:
        self.saved, self.step = state, int("model" in state)


def dependence(fit: LinearFit, names: list[str]) -> str:
    terms = fit.basis.terms(names)
    listed = ", ".join(terms[k] for k in fit.dependent[:12])
    more = f" and {len(fit.dependent) - 12} more" * (len(fit.dependent) > 12)
    remedy = "a cross-validated ridge settles them" if fit.model.ridge else "they are left out, as 0"
    return f"rank-deficient: on these rows, some terms depend on earlier ones ({listed}{more}); {remedy}"


class PerceptronTrainer:
    def __init__(self, settings: FitSettings, dataset: Dataset) -> None:
        self.settings, data, train = settings, settings.data, settings.train
        known, _ = split(dataset.samples, data.holdout or 0, data.seed, "test")
        if len(known) < 2:
            raise InputError("data: an mlp needs at least 2 rows besides those held out")
        count = min(max(1, round(VALIDATION_SHARE * len(known))), MAX_VALIDATION_ROWS)
        self.rows, self.validation_rows = split(known, count, data.seed, "validation")
        self.about = describe(dataset, known, data) | {"validation_rows": count}
        self.batch_size = min(train.batch_size, len(self.rows))
        scales = scales_of(self.rows.x, self.rows.y)
        self.perceptron = Perceptron(settings.model, scales, settings.seed, self.batch_size)
        self.optimiser = Optimiser(train.optimizer, self.perceptron.network.weights, train.clip)
        self.decay = np.float32(float(settings.model.ridge or 0) / len(self.rows))
        self.dataset, self.averages, self.step = dataset, Averages(), 0
        self.batches = self._batches()

    def advance(self, until: int) -> None:
        train, weights = self.settings.train, self.perceptron.network.weights
        with np.errstate(all="ignore"):  # An overflow is reported below, by its step.
            while self.step < until:
                loss, gradient = self.perceptron.gradient(*next(self.batches))
                if not math.isfinite(loss):
                    raise Diverged(self.step + 1)
                if self.decay:
                    gradient += self.decay * weights
                self.optimiser.step(gradient, schedules.one_cycle(self.step, train.lr, train.lr_steps or 1))
                self.averages.add("train/loss", loss)
                self.step += 1
        if not np.isfinite(weights).all():
            raise Diverged(self.step)

    def _batches(self) -> Iterator[Batch]:
        return batches(self.perceptron, self.rows, self.batch_size, self.settings.seed, self.step)

    def metrics(self) -> Metrics:
        return self.averages.pop()

    def validate(self) -> Validation:
        errors = mean_squared_errors(self.perceptron.predict, self.validation_rows)
        return Validation({"rmse": root_mean(errors)}, higher_is_better=False)

    def state(self) -> State:
        return {
            "model": self.about | self.perceptron.state(),
            "optimiser": self.optimiser.state(),
            "averages": self.averages.totals,
            "step": self.step,
        }

    def restore(self, state: State) -> None:
        self.perceptron.network.weights[:] = state["model"]["weights"]
        self.optimiser.restore(state["optimiser"])
        self.averages, self.step = Averages(state["averages"]), state["step"]
        self.batches = self._batches()
