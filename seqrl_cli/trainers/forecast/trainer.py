"""Back-propagation through time, on windows drawn from every series.

Each series is cut by time into training, validation and test spans. The newest data matter most, so:

1. Up to `train.refit_from`, the network learns the training span, and is validated.
2. Then it refits: the validation span joins the training data. This is the network that is tested.
3. At the end, a copy learns the test span too. That copy serves `predict`, and is never scored.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from seqrl_cli.contract import Metrics, State, Validation
from seqrl_cli.networks.pytorch.devices import seeded
from seqrl_cli.networks.pytorch.learner import Learner
from seqrl_cli.networks.pytorch.weights import load_arrays, to_arrays
from seqrl_cli.numerics import schedules
from seqrl_cli.numerics.arrays import Indices
from seqrl_cli.numerics.averages import Averages
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.numerics.trained_on import with_parent
from seqrl_cli.series.collection import Collection
from seqrl_cli.trainers.forecast.automatic import resolve
from seqrl_cli.trainers.forecast.classical import Regression
from seqrl_cli.trainers.forecast.dataset import Dataset
from seqrl_cli.trainers.forecast.findings import Findings
from seqrl_cli.trainers.forecast.forecaster import Forecaster
from seqrl_cli.trainers.forecast.history import describe, like_training, require_history
from seqrl_cli.trainers.forecast.settings import ForecastSettings
from seqrl_cli.trainers.forecast.statistics import training_statistics
from seqrl_cli.trainers.forecast.validation import Validator, first_mix
from seqrl_cli.trainers.forecast.windows import Panel, Sampler

MAX_WEIGHT = 30.0  # So that a series that is nearly flat cannot drown the others.
FINAL_RATE = 0.25  # Of train.lr. The copy for `predict` only adjusts what has been learnt.


def pinball(errors: Tensor, levels: Tensor) -> Tensor:
    """The loss whose minimum is a quantile, for errors = truth - forecast. At ½ it is |error|."""
    return 2 * torch.maximum(levels * errors, (levels - 1) * errors)


class Span:
    """The data before `ends`, as the network learns it."""

    def __init__(self, forecaster: Forecaster, panel: Panel, ends: Indices) -> None:
        shape = forecaster.shape
        self.panel = panel
        self.findings = Findings()
        if forecaster.settings.model.has_regression:
            regression = Regression(forecaster.settings, forecaster.statistics)
            self.panel, self.findings = regression.leftovers(panel, ends)
        self.sampler = Sampler(ends, shape.horizon, shape.season, shape.context)


class ForecastTrainer:
    def __init__(self, settings: ForecastSettings, dataset: Dataset) -> None:
        self.dataset = dataset
        self.panel = panel = dataset.panel
        self.settings = settings = resolve(settings, panel)
        self.test_starts = np.maximum(panel.lengths - settings.data.holdout, 0)
        self.training_ends = np.maximum(self.test_starts - settings.validation.size, 0)
        self.forecaster = Forecaster(settings, training_statistics(panel, self.training_ends))
        self.device = self.forecaster.device
        self.validator = Validator(self.forecaster, panel, self.test_starts)
        self.about = describe(dataset, settings) | {"statistics": self.forecaster.statistics}
        self.learner = self._new_learner(self.forecaster.new_network())
        self.mix = first_mix(self.forecaster)
        self.refit_from = settings.train.refit_from if settings.validation.size else np.inf
        self.averages = Averages()
        self.step = 0

    def start_from(self, model: State) -> None:
        """Take the tested network, with its scaling. The newer one may have learnt what is now the test."""
        settings = self.settings
        parent = Collection.from_description(model["columns"], **model["tail"])
        self.panel = Panel(like_training(self.panel.collection, parent))
        one_test = settings.model.context + 2 * settings.data.horizon  # Steps, with a validation before it.
        require_history(self.panel.collection, parent, one_test)
        self.forecaster = Forecaster(settings, self.forecaster.statistics | model["statistics"])
        self.validator = Validator(self.forecaster, self.panel, self.test_starts)
        self.about = describe(replace(self.dataset, panel=self.panel), settings)
        self.about["statistics"] = self.forecaster.statistics
        self.about["ancestors"] = with_parent(model)
        network = self.forecaster.new_network()
        load_arrays(network, model["weights"])
        self.learner = self._new_learner(network)
        self.mix = model["validated"] | {"report": None}

    @cached_property
    def training_span(self) -> Span:
        return Span(self.forecaster, self.panel, self.training_ends)

    @cached_property
    def refit_span(self) -> Span:
        return Span(self.forecaster, self.panel, self.test_starts)

    @cached_property
    def naive_errors(self) -> np.ndarray:
        return self.training_span.panel.naive_errors(self.forecaster.shape.season, self.training_ends)

    @property
    def is_refitting(self) -> bool:
        return self.step > self.refit_from

    def advance(self, until: int) -> None:
        train = self.settings.train
        while self.step < until:
            span = self.training_span if self.step < self.refit_from else self.refit_span
            rate = train.lr
            if train.schedule == "one-cycle":
                rate = schedules.one_cycle(self.step, train.lr, train.lr_steps)
            loss = self._descend(self.learner, span, rate, stream(self.settings.seed, "windows", self.step))
            self.averages.add("train/loss", loss)
            self.step += 1
            if self.step == self.refit_from:  # The last time that the validation span is unseen.
                self.mix = self.validator.mix(self.learner.averaged)
        self.learner.require_finite()

    def _descend(self, learner: Learner, span: Span, rate: float, rng: np.random.Generator) -> float:
        with seeded(int(rng.integers(2**63)), self.device):
            loss = self._loss(learner.network, span, rng)
        learner.descend(loss, rate)
        return loss.item()

    def _loss(self, network: nn.Module, span: Span, rng: np.random.Generator) -> Tensor:
        forecaster, panel = self.forecaster, span.panel
        windows = span.sampler.draw(self.settings.train.batch_size, rng)
        scaled = forecaster.scaled(panel, windows)
        steps = np.arange(forecaster.shape.horizon)
        truth = panel.gather(panel.values, windows, steps, span.sampler.ends)  # (batch, horizon, targets)
        counted = ~np.isnan(truth) & (scaled.scale > 0)
        target = np.where(counted, truth - scaled.centre, 0) / np.where(counted, scaled.scale, 1)
        weights = counted * 1.0
        if self.settings.model.scale == "window":  # Errors count as they will in MASE.
            with np.errstate(all="ignore"):
                ratio = scaled.scale / self.naive_errors[windows.series, None]
            weights *= np.minimum(np.nan_to_num(ratio, nan=1), MAX_WEIGHT)

        outputs = network(scaled.inputs)  # (members, batch, horizon, targets, outputs)
        errors = (forecaster.tensor(target)[..., None] - outputs) * forecaster.tensor(weights)[..., None]
        count = max(int(counted.sum()), 1) * len(outputs)
        if self.settings.train.loss == "squared":
            return errors.square().sum() / count
        levels = forecaster.tensor(np.array(forecaster.levels))
        losses = pinball(errors, levels).sum((0, 1, 2, 3))  # (outputs,)
        return (losses[0] + losses[1:].sum() / len(losses)) / count  # The median counts most.

    def _new_learner(self, network: nn.Module) -> Learner:
        train = self.settings.train
        return Learner(network, train.optimizer, train.clip, train.weight_decay, train.average)

    def metrics(self) -> Metrics:
        return self.averages.pop()

    def validate(self) -> Validation | None:
        if not self.settings.validation.size:
            return None
        self.mix = self.validator.mix(self.learner.averaged)
        scores = self.mix["report"]["scores"]
        main = "mase" if np.isfinite(scores["mase"]) else "mae"
        return Validation({main: scores[main], "coverage": scores["coverage"]}, higher_is_better=False)

    def finish(self, model: State) -> State:
        """Add a copy of the network that has learnt from all the data."""
        network = self.forecaster.new_network()
        load_arrays(network, model["weights"])
        if not (self.settings.validation.size or self.settings.start_from):
            model = model | {"validated": self.validator.mix(network.eval())}
        everything = Span(self.forecaster, self.panel, self.panel.lengths)
        everything.findings.warn(self.panel.collection)
        train = self.settings.train
        if not train.final_steps:
            return model
        learner = self._new_learner(network.train())
        for step in range(train.final_steps):
            rate = schedules.one_cycle(step, FINAL_RATE * train.lr, train.final_steps, rise=0.2)
            self._descend(learner, everything, rate, stream(self.settings.seed, "final windows", step))
        learner.require_finite()
        return model | {"newest": to_arrays(learner.averaged)}

    def state(self) -> State:
        model = self.about | {"weights": to_arrays(self.learner.averaged), "validated": self.mix}
        return {"model": model, "learner": self.learner.state(), "averages": self.averages.totals}

    def restore(self, state: State) -> None:
        model = state["model"]
        self.learner.restore(state["learner"], model["weights"])
        self.forecaster.statistics = self.about["statistics"] = model["statistics"]
        self.mix = model["validated"]
        self.averages = Averages(state["averages"])
        self.step = self.learner.updates
