"""Training a perceptron by gradient descent."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from seqrl_cli.contract import Diverged, InputError, Metrics, State, Validation
from seqrl_cli.networks.optimiser import Optimiser
from seqrl_cli.networks.perceptron import Batch, Perceptron, batches, scales_of
from seqrl_cli.numerics import schedules
from seqrl_cli.numerics.averages import Averages
from seqrl_cli.numerics.trained_on import TrainedOn, ancestors_of, with_parent
from seqrl_cli.trainers.fit.dataset import Dataset, as_in_training, require_no_new_levels
from seqrl_cli.trainers.fit.holdout import encoded_from_training_rows, known_and_test, was_split_for
from seqrl_cli.trainers.fit.scores import (
    class_scores,
    describe,
    fit_baselines,
    mean_squared_errors,
    root_mean,
)
from seqrl_cli.trainers.fit.settings import FitSettings
from seqrl_cli.trainers.fit.splits import split

VALIDATION_SHARE = 0.1
MAX_VALIDATION_ROWS = 20_000


class PerceptronTrainer:
    def __init__(self, settings: FitSettings, dataset: Dataset) -> None:
        self.settings = settings
        self.dataset = dataset
        if settings.start_from is None:  # Otherwise the encoding will be the parent's.
            dataset = encoded_from_training_rows(dataset, settings)
        self._set_up(dataset, ancestors=[])

    def start_from(self, model: State) -> None:
        if not was_split_for(self.dataset, model):
            require_no_new_levels(self.dataset, model)
        dataset = as_in_training(self.dataset, model, self.settings)
        dataset = dataset.grouped(self.settings.data.copies_together)
        ancestors = {"ancestors": with_parent(model)}
        self._set_up(dataset, ancestors_of(ancestors), model)
        self.about |= ancestors

    def _set_up(self, dataset: Dataset, ancestors: list[TrainedOn], parent: State | None = None) -> None:
        settings = self.settings
        data = settings.data
        train = settings.train
        known, _ = known_and_test(dataset, data.holdout, data.seed, ancestors)
        if len(known) < 2:
            raise InputError("data: an mlp needs at least 2 rows besides those held out")
        count = min(max(1, round(VALIDATION_SHARE * len(known))), MAX_VALIDATION_ROWS)
        self.rows, self.validation_rows = split(known, count, data.seed, "validation", ancestors)
        self.about = describe(dataset, known, data) | {"validation_rows": count}
        if data.classes:
            from seqrl_cli.trainers.fit.solvers.classes import class_baselines

            self.about |= class_baselines(known, settings.seed)
        else:
            self.about["baselines"] = fit_baselines(known)
        self.batch_size = min(train.batch_size, len(self.rows))
        scales = scales_of(self.rows.x, self.rows.y)
        self.perceptron = self._inherited(parent, scales) if parent else self._perceptron(scales)
        self.optimiser = Optimiser(train.optimizer, self.perceptron.network.weights, train.clip)
        self.decay = np.float32(float(settings.model.ridge or 0) / len(self.rows))
        self.averages = Averages()
        self.step = 0
        self.batches = self._batches()

    def _perceptron(self, scales: State) -> Perceptron:
        settings = self.settings
        loss = "cross-entropy" if settings.data.classes else settings.train.loss
        return Perceptron(settings.model, scales, settings.seed, self.batch_size, loss)

    def _inherited(self, parent: State, own_scales: State) -> Perceptron:
        """The parent's weights. Inputs and outputs keep its scaling, unless they are in new units."""
        candidates = []
        for x_scales, y_scales in itertools.product([parent["scales"], own_scales], repeat=2):
            perceptron = self._perceptron(x_scales | {name: y_scales[name] for name in ("y_mean", "y_std")})
            perceptron.network.weights[:] = parent["weights"]
            candidates.append(perceptron)
        return min(candidates, key=lambda each: root_mean(mean_squared_errors(each.predict, self.rows)))

    def advance(self, until: int) -> None:
        train = self.settings.train
        weights = self.perceptron.network.weights
        with np.errstate(all="ignore"):  # An overflow is reported below, by its step.
            while self.step < until:
                loss, gradient = self.perceptron.gradient(*next(self.batches))
                if not math.isfinite(loss):
                    raise Diverged(self.step + 1)
                if self.decay:
                    gradient += self.decay * weights
                self.optimiser.step(gradient, schedules.one_cycle(self.step, train.lr, train.lr_steps))
                self.averages.add("train/loss", loss)
                self.step += 1
        if not np.isfinite(weights).all():
            raise Diverged(self.step)

    def _batches(self) -> Iterator[Batch]:
        return batches(self.perceptron, self.rows, self.batch_size, self.settings.seed, self.step)

    def metrics(self) -> Metrics:
        return self.averages.pop()

    def validate(self) -> Validation:
        rows = self.validation_rows
        if self.settings.data.classes:
            scores = class_scores(self.perceptron.predict(rows.x), rows)
            return Validation(
                {name: scores[name] for name in ("log_loss", "accuracy")}, higher_is_better=False
            )
        if self.settings.train.loss == "huber":  # An outlier must not pick the checkpoint.
            misses = abs(rows.y - self.perceptron.predict(rows.x))  # (rows, outputs)
            error = np.average(misses.mean(axis=1), weights=rows.weights)
            return Validation({"mae": float(error)}, higher_is_better=False)
        errors = mean_squared_errors(self.perceptron.predict, rows)
        return Validation({"rmse": root_mean(errors)}, higher_is_better=False)

    def state(self) -> State:
        return {
            "model": self.about | self.perceptron.state(),
            "optimiser": self.optimiser.state(),
            "averages": self.averages.totals,
            "step": self.step,
        }

    def restore(self, state: State) -> None:
        if self.about["first_split"] and not state["model"].get("first_split"):
            self._set_up(self.dataset, ancestors=[])  # An older checkpoint has the whole table's encoding.
        self.perceptron.network.weights[:] = state["model"]["weights"]
        self.optimiser.restore(state["optimiser"])
        self.averages = Averages(state["averages"])
        self.step = state["step"]
        self.batches = self._batches()
