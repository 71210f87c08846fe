"""What the validation span decides: the network's share of the forecast, and the width of the band."""

import math
from functools import cached_property

import numpy as np
from torch import nn

from seqrl_cli.contract import State
from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.trainers.forecast.backtest import Backtest
from seqrl_cli.trainers.forecast.bands import calibrate, needed_stretch, plain_band
from seqrl_cli.trainers.forecast.combination import Parts
from seqrl_cli.trainers.forecast.forecaster import Forecaster, Outputs
from seqrl_cli.trainers.forecast.windows import Panel, rolling_origins

MOST_WINDOWS = 1000  # More would only take time.
MOST_SERIES = 250  # Enough to choose two numbers by.
ORIGINS_IN_A_HORIZON = 8  # About the most for the regression, whose windows cost far more than the network's.

SHARES = np.linspace(0, 1, 21)  # Those that the network may get.
EXPECTED_SHARES = ((1, 0.05), (2, 0.2), (3, 0.4), (4, 0.68), (5, 0.73), (5.6, 0.97))  # By log10 of the data.
PRIOR_WEIGHT = 8  # The beta distribution's a + b: the larger, the closer it keeps to the expected share.
PRIOR_MARGIN = 0.02  # From shares of 0 and 1, at which that distribution may be infinite.
# One span of time may favour either part, however many errors it holds. So it is worth at most so many.
MOST_EVIDENCE = 20

MOST_UNVALIDATED = 0.5  # The share that a network which cannot be validated tends to, with more data.
SOME = 3000  # Observations, at which it gets half of that.
THETA_LEAN = 2  # The prior beside Theta is exp(-this × the network's share).
PLENTY = 20_000  # Observations, at which Theta keeps half of the share that validation gives it.

LEAST_STRETCH, MOST_STRETCH = 0.4, 2  # Of the band, that validation may ask for.
STRETCH_TRUST = 0.85  # The power of that stretch which endless errors would earn.
STRETCH_DOUBT = 150  # Independent errors that it takes to earn half of that power.


def network_share(network_errors: Array, rival_errors: Array, independent: float, prior: Array) -> float:
    """The mean of the SHARES, each weighted by its prior and by the likelihood of its errors."""
    mixtures = (share * network_errors + (1 - share) * rival_errors for share in SHARES)
    sizes = np.array([abs(errors).sum() for errors in mixtures]) + 1e-300  # (shares,)
    likelihoods = (sizes.min() / sizes) ** independent  # Of Laplace errors, each share at its best scale.
    return float(np.average(SHARES, weights=prior * likelihoods))


def expected_share(observations: int) -> float:
    """A network gains more from data than the regression does, and is useless with very little."""
    digits, shares = np.transpose(EXPECTED_SHARES)
    return float(np.interp(np.log10(max(observations, 1)), digits, shares))


def share_prior(observations: int) -> Array:
    """A beta distribution around the expected share."""
    mean = expected_share(observations)
    a = PRIOR_WEIGHT * mean
    b = PRIOR_WEIGHT * (1 - mean)
    shares = SHARES.clip(PRIOR_MARGIN, 1 - PRIOR_MARGIN)
    return shares ** (a - 1) * (1 - shares) ** (b - 1)


def first_mix(forecaster: Forecaster) -> State:
    """Before any validation, only the regression is known to be sound."""
    model, shape = forecaster.settings.model, forecaster.shape
    band = plain_band(shape.horizon, shape.targets, model.quantiles)
    return {"share": 0.0 if model.has_regression else 1.0, "band": band, "stretch": 1.0, "report": None}


class Validator:
    def __init__(self, forecaster: Forecaster, panel: Panel, ends: Indices) -> None:
        """`ends` are those of the validation spans."""
        self.forecaster = forecaster
        self.settings = forecaster.settings
        self.panel = panel
        self.ends = ends
        self.size = self.settings.validation.size

    @cached_property
    def later_half(self) -> Backtest:
        return self._backtest(int(self.ends.max()) // 2)

    @cached_property
    def backtest(self) -> Backtest:
        """With no validation span, bands come from training errors."""
        return self._backtest(self.size) if self.size else self.later_half

    @cached_property
    def parts(self) -> Parts:
        return Parts(self.forecaster, self.panel, self.backtest.windows)

    def _backtest(self, span: int) -> Backtest:
        data = self.settings.data
        stride = max(1, (span - data.horizon) * len(self.ends) // MOST_WINDOWS)
        every = 1
        if self.settings.model.has_regression:
            stride = max(stride, data.horizon // ORIGINS_IN_A_HORIZON)
            if data.holdout:  # With no test, these are the run's scores, so every series is needed.
                every = math.ceil(len(self.ends) / MOST_SERIES)
        windows = rolling_origins(self.ends, span, data.horizon, stride)
        sampled = windows[windows.of_every_nth_series(every)]
        return Backtest.of(self.panel, sampled, self.ends, span, data.horizon, data.main_season)

    def mix(self, network: nn.Module) -> State:
        """The share and the band for this network, and the validation scores with them."""
        model = self.settings.model
        if model.has_regression and not self.size:
            return self._unvalidated()
        outputs = self.parts.outputs(network)
        mix = self._with_regression(outputs) if model.has_regression else self._with_theta(network, outputs)
        forecast = self.parts.combined(outputs, mix)
        return mix | {"report": self.backtest.report(forecast, self.parts.alone(outputs, mix), self.settings)}

    def _unvalidated(self) -> State:
        observations = self._observations
        share = MOST_UNVALIDATED * observations / (observations + SOME)
        return first_mix(self.forecaster) | {"share": share}

    def _with_regression(self, outputs: Outputs) -> State:
        truth, levels = self.backtest.truth, self.settings.model.quantiles
        band = calibrate(outputs.network, outputs.scales, self.parts.as_left(truth), levels)
        mix: State = {"band": band, "stretch": 1.0}
        # Medians are not yet rounded to 0, which would hide how the parts differ.
        network = self.parts.mixture(outputs, mix | {"share": 1.0})
        regression = self.parts.mixture(outputs, mix | {"share": 0.0})
        mix["share"] = self._share(network.point, regression.point)

        forecast = self.parts.mixture(outputs, mix)
        needed = needed_stretch(forecast.point, forecast.quantiles, truth, levels)
        trust = STRETCH_TRUST * self._independent / (self._independent + STRETCH_DOUBT)
        stretch = np.clip(needed, LEAST_STRETCH, MOST_STRETCH) ** trust
        return mix | {"stretch": float(stretch)}

    def _share(self, network: Array, regression: Array) -> float:
        errors = np.array([self._errors(network), self._errors(regression)])  # (2, windows, horizon, targets)
        # Each series has one vote, however large its errors.
        series = self.backtest.windows.series
        by_window = abs(errors).sum(axis=(0, 2, 3))  # (windows,)
        totals = np.bincount(series, by_window)  # (series,)
        network_errors, regression_errors = errors / (totals[series, None, None] + 1e-300)
        evidence = self._independent * MOST_EVIDENCE / (self._independent + MOST_EVIDENCE)
        return network_share(network_errors, regression_errors, evidence, share_prior(self._observations))

    def _with_theta(self, network: nn.Module, outputs: Outputs) -> State:
        share = self._share_beside_theta(outputs) if self.settings.model.hedge and self.size else 1.0
        levels = self.settings.model.quantiles
        if share < 0.5:  # Theta is not trained, so its errors are honest on a much longer span.
            longer = self.forecaster.outputs(network, self.panel, self.later_half.windows)
            band = calibrate(longer.theta[..., None], longer.scales, self.later_half.truth, levels)
        else:
            band = calibrate(outputs.towards_theta(share), outputs.scales, self.backtest.truth, levels)
        return {"share": share, "band": band}

    def _share_beside_theta(self, outputs: Outputs) -> float:
        network_errors = self._errors(outputs.network[..., 0])
        theta_errors = self._errors(outputs.theta)
        prior = np.exp(-THETA_LEAN * SHARES)
        theta_share = 1 - network_share(network_errors, theta_errors, self._independent, prior)
        return 1 - theta_share * PLENTY / (PLENTY + self._observations)

    def _errors(self, point: Array) -> Array:
        return np.nan_to_num(self.backtest.scaled_errors(point))

    @property
    def _observations(self) -> int:
        """Values in the training spans."""
        steps = np.maximum(self.ends - self.size, 0)  # (series,)
        targets = self.panel.values.shape[1]
        return int(steps.sum()) * targets

    @property
    def _independent(self) -> float:
        """The errors of one forecast are alike, so they count for less than their number."""
        steps = self.size * self.backtest.series_count
        overlap = np.sqrt(self.settings.data.horizon) / 2  # So many steps are worth one error.
        return steps / overlap
