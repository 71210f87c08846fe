"""Back-propagation through time, on windows drawn from every series.

Each series is cut by time into training, validation and test spans. From `train.refit_from` on,
training takes in the validation span too, because the newest data matter most.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from seqrl_cli.contract import Metrics, State, Validation
from seqrl_cli.networks.pytorch.devices import seeded
from seqrl_cli.networks.pytorch.learner import Learner
from seqrl_cli.networks.pytorch.weights import to_arrays
from seqrl_cli.numerics import schedules
from seqrl_cli.numerics.averages import Averages
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.trainers.forecast.automatic import resolve
from seqrl_cli.trainers.forecast.backtest import Backtest, averaged
from seqrl_cli.trainers.forecast.bands import calibrate, with_band
from seqrl_cli.trainers.forecast.dataset import Dataset
from seqrl_cli.trainers.forecast.forecaster import Forecaster, Forecasts, training_statistics
from seqrl_cli.trainers.forecast.hedge import network_share
from seqrl_cli.trainers.forecast.model import describe
from seqrl_cli.trainers.forecast.settings import ForecastSettings
from seqrl_cli.trainers.forecast.windows import Sampler, rolling_origins

MAX_WEIGHT = 30.0
MAX_VALIDATION_WINDOWS = 1000


def pinball(errors: Tensor, levels: Tensor) -> Tensor:
    """The loss whose minimum is a quantile, for errors = truth - forecast. At ½ it is |error|."""
    return 2 * torch.maximum(levels * errors, (levels - 1) * errors)


class ForecastTrainer:
    def __init__(self, settings: ForecastSettings, dataset: Dataset) -> None:
        self.panel = panel = dataset.panel
        self.settings = settings = resolve(settings, panel)
        data, train = settings.data, settings.train
        season, size = data.season or 1, settings.validation.size or 0
        ends = np.maximum(panel.lengths - (data.holdout or 0), 0)
        training_ends = np.maximum(ends - size, 0)
        self.forecaster = forecaster = Forecaster(settings, training_statistics(panel, training_ends))
        self.device = forecaster.device
        self.samplers = [
            Sampler(e, data.horizon, season, forecaster.shape.context) for e in (training_ends, ends)
        ]
        self.naive_errors = panel.naive_errors(season, training_ends)

        def backtest(span: int) -> Backtest:
            stride = max(1, (span - data.horizon) * len(ends) // MAX_VALIDATION_WINDOWS)
            windows = rolling_origins(ends, span, data.horizon, stride)
            return Backtest.of(panel, windows, ends, span, data.horizon, season)

        self.later_half = cache(lambda: backtest(int(ends.max()) // 2))
        # With no validation span, bands come from training errors.
        self.backtest = backtest(size) if size else self.later_half()
        self.about = describe(dataset, settings) | {"statistics": forecaster.statistics}
        self.learner = Learner(
            forecaster.new_network(), train.optimizer, train.clip, train.weight_decay, train.average
        )
        self.refit_from = (train.refit_from or 0) if size else np.inf
        self.averages, self.step = Averages(), 0
        self.validated: State = {"step": -1}

    def advance(self, until: int) -> None:
        train = self.settings.train
        while self.step < until:
            rng = stream(self.settings.seed, "windows", self.step)
            with seeded(int(rng.integers(2**63)), self.forecaster.device):
                loss = self._loss(self.samplers[self.step >= self.refit_from], rng)
            cycle = schedules.one_cycle(self.step, train.lr, train.lr_steps or 1)
            self.learner.descend(loss, train.lr if train.schedule == "constant" else cycle)
            self.averages.add("train/loss", loss.item())
            self.step += 1
            if self.step == self.refit_from:
                self._validated()
        self.learner.require_finite()

    def _loss(self, sampler: Sampler, rng: np.random.Generator) -> Tensor:
        forecaster, horizon = self.forecaster, self.settings.data.horizon
        windows = sampler.draw(self.settings.train.batch_size or 1, rng)
        scaled = forecaster.scaled(self.panel, windows)
        truth = self.panel.gather(self.panel.values, windows, np.arange(horizon), sampler.ends)
        counted = ~np.isnan(truth) & (scaled.scale > 0)
        target = np.where(counted, truth - scaled.centre, 0) / np.where(counted, scaled.scale, 1)
        weights = counted * 1.0
        if self.settings.model.scale == "window":  # Errors count as they will in MASE.
            with np.errstate(all="ignore"):
                ratio = scaled.scale / self.naive_errors[windows.series, None]
            weights *= np.minimum(np.nan_to_num(ratio, nan=1), MAX_WEIGHT)

        errors = forecaster.tensor(target)[..., None] - self.learner.network(scaled.inputs)
        errors = errors * forecaster.tensor(weights)[..., None]
        # Each member of the ensemble has its own errors.
        count = max(counted.sum(), 1) * len(errors)
        if self.settings.train.loss == "squared":
            return errors.square().sum() / count
        losses = pinball(errors, forecaster.tensor(np.array(forecaster.levels))).sum((0, 1, 2, 3))
        return (losses[0] + losses[1:].sum() / len(losses)) / count

    def metrics(self) -> Metrics:
        return self.averages.pop()

    def validate(self) -> Validation | None:
        if self.step > self.refit_from or not self.settings.validation.size:
            return None
        scores = averaged(self._validated()["report"]["by_series"])
        names = ["mase", "coverage"] if np.isfinite(scores["mase"]) else ["mae", "coverage"]
        return Validation({name: scores[name] for name in names}, higher_is_better=False)

    def _validated(self) -> State:
        """The hedge, the band and the validation scores, as they last stood before the refit."""
        if self.validated["step"] != self.step <= self.refit_from:
            backtest = self.backtest
            forecasts = self.forecaster.forecast(self.learner.averaged, self.panel, backtest.windows)
            share = self._network_share(forecasts)
            band = self._band(forecasts, share)
            report = backtest.report(*with_band(forecasts, share, band))
            self.validated = {"step": self.step, "share": share, "band": band, "report": report}
        return self.validated

    def _network_share(self, forecasts: Forecasts) -> float:
        backtest, size = self.backtest, self.settings.validation.size
        if not (self.settings.model.hedge and size):
            return 1.0
        network, theta = (np.nan_to_num(backtest.scaled_errors(forecasts.mixed(s)[..., 0])) for s in (1, 0))
        # The errors of one forecast are alike, so they count for less than their number.
        independent = 2 * size * len(np.unique(backtest.windows.series)) / np.sqrt(network.shape[1])
        observations = self.samplers[0].ends.sum() * network.shape[2]
        return network_share(network, theta, independent, observations)

    def _band(self, forecasts: Forecasts, share: float) -> State:
        truth, levels = self.backtest.truth, self.settings.model.quantiles
        if share < 0.5:  # Theta is not trained, so its errors are honest on a much longer span.
            forecasts = self.forecaster.forecast(self.learner.averaged, self.panel, self.later_half().windows)
            return calibrate(forecasts.theta[..., None], forecasts.scales, self.later_half().truth, levels)
        return calibrate(forecasts.mixed(share), forecasts.scales, truth, levels)

    def state(self) -> State:
        model = self.about | {"weights": to_arrays(self.learner.averaged), "validated": self._validated()}
        return {"model": model, "learner": self.learner.state(), "averages": self.averages.totals}

    def restore(self, state: State) -> None:
        self.learner.restore(state["learner"], state["model"]["weights"])
        self.validated, self.averages = state["model"]["validated"], Averages(state["averages"])
        self.step = self.learner.updates
