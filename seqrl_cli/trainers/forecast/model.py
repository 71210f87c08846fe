"""A trained forecaster: backtest it, forecast with it, and draw it."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from seqrl_cli.contract import Evaluation, InputError, State, log
from seqrl_cli.networks.pytorch.weights import load_arrays
from seqrl_cli.numerics.trained_on import TrainedOn, ancestors_of, keys_of_texts
from seqrl_cli.series.collection import Collection
from seqrl_cli.series.reading import read_series
from seqrl_cli.trainers.forecast import tables
from seqrl_cli.trainers.forecast.backtest import Backtest
from seqrl_cli.trainers.forecast.combination import Forecast, Parts
from seqrl_cli.trainers.forecast.dataset import Dataset, as_numbers, without_wild_inputs
from seqrl_cli.trainers.forecast.forecaster import Forecaster
from seqrl_cli.trainers.forecast.history import like_training, with_earlier_history
from seqrl_cli.trainers.forecast.networks.ensemble import Ensemble
from seqrl_cli.trainers.forecast.settings import ForecastSettings
from seqrl_cli.trainers.forecast.windows import Panel, Windows, rolling_origins

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_DRAWN_SERIES = 250  # Enough to show how errors grow with the step.
UNTESTED = "the history is too short for a test, so this forecast could not be tested; its band is a guess"
CLEAR_LOSS = 1.2  # Times a baseline's error. A short test often shows a smaller loss by chance.
LOSES_TO_THE_SEASON = (
    "the model loses to `seasonal_naive` on mase; the history before the test may hold too few seasons "
    "to learn from, so see backtest.csv for where it missed"
)


class ForecastModel:
    def __init__(self, settings: ForecastSettings, state: State) -> None:
        self.settings = settings
        self.state = state
        given = dict(settings.leaves())
        for key in "data.horizon", "data.season", "data.holidays":
            if given[key] != state["trained_with"][key]:
                raise InputError(f"{key} is part of the model, and cannot change; train a new run")
        self.forecaster = Forecaster(settings, state["statistics"])
        self.mix = state["validated"]
        self.tested_network = self._network(state["weights"])
        self.tail = Collection.from_description(state["columns"], **state["tail"])
        self.trained_on = TrainedOn(**state["trained_on"])

    @cached_property
    def newest_network(self) -> Ensemble:
        """It has learnt the test span too, so it must never be scored."""
        return self._network(self.state["newest"]) if "newest" in self.state else self.tested_network

    def _network(self, weights: State) -> Ensemble:
        network = self.forecaster.new_network().eval()
        load_arrays(network, weights)
        return network

    def backtest(self, dataset: Dataset) -> tuple[Panel, Backtest | None]:
        """The data, and the test on its final steps, unless the model was trained on all of it."""
        data = self.settings.data
        panel = Panel(like_training(dataset.panel.collection, self.tail))
        span = data.holdout or data.horizon
        if dataset.identity == self.trained_on.identity:
            kept = self.state["trained_with"]["data.holdout"]
            if data.holdout > kept:
                raise InputError(
                    f"data.holdout: the model was trained on all but the last {kept} steps of this "
                    "data; give no more than that, or train a new run"
                )
            span = min(span, kept)
        elif self.settings.model.has_regression:
            panel = Panel(with_earlier_history(panel.collection, self.tail))
        if not span:
            return panel, None
        windows = rolling_origins(panel.lengths, span, data.horizon, self.settings.eval.stride)
        if not len(windows):
            raise InputError(f"{panel.collection.name}: a backtest needs a series of over {span} steps")
        return panel, Backtest.of(panel, windows, panel.lengths, span, data.horizon, data.main_season)

    def test(self, backtest: Backtest, warn: bool = False) -> tuple[Forecast, State]:
        """The tested model's forecasts, and their scores."""
        parts = Parts(self.forecaster, backtest.panel, backtest.windows)
        if warn and parts.classical:
            parts.classical.findings.warn(backtest.panel.collection)
        outputs = parts.outputs(self.tested_network)
        forecast = parts.combined(outputs, self.mix)
        return forecast, backtest.report(forecast, parts.alone(outputs, self.mix), self.settings)

    def evaluate(self, dataset: Dataset) -> Evaluation:
        panel, backtest = self.backtest(dataset)
        if backtest is None:
            return self._without_a_test(panel)
        forecast, report = self.test(backtest, warn=dataset.identity != self.trained_on.identity)
        artefacts = {
            "series_scores.csv": tables.series_scores(panel.collection, report),
            "origin_scores.csv": tables.origin_scores(backtest, forecast, self.settings),
            "backtest.csv": tables.backtest_rows(backtest, forecast, self.settings.model.quantiles),
        }
        notes = self._notes("Test scores", panel, report)
        if tables.every_nth_origin(backtest) > 1:
            notes.append(f"backtest.csv has one forecast in {tables.every_nth_origin(backtest)}.")
        warnings = self._leaks(backtest) + _seasonal_verdict(report)
        return Evaluation(report["scores"], report["baselines"], notes, artefacts, warnings)

    def _without_a_test(self, panel: Panel) -> Evaluation:
        report = self.mix["report"]
        if report is None:
            if self.settings.validation.size:
                raise InputError("with data.holdout 0, there are no scores before the first validation")
            undefined = {"mase": math.nan}
            return Evaluation(undefined, {"naive": undefined}, [_extent(panel)], warnings=[UNTESTED])
        notes = self._notes("With data.holdout 0, these are validation scores", panel, report)
        artefacts = {"series_scores.csv": tables.series_scores(panel.collection, report)}
        return Evaluation(report["scores"], report["baselines"], notes, artefacts, _seasonal_verdict(report))

    def _notes(self, title: str, panel: Panel, report: State) -> list[str]:
        data, model = self.settings.data, self.settings.model
        low, high = model.quantiles[0], model.quantiles[-1]
        count = report["forecasts"]
        forecasts = "1 forecast" if count == 1 else f"{count:,} forecasts"
        notes = [
            f"{title}, of {forecasts} with horizon {data.horizon} and season {data.main_season}.",
            _extent(panel),
            f"The {low:g} to {high:g} band should have a coverage of {high - low:.2g}.",
        ]
        if model.hedge:
            other = "regression" if model.has_regression else "Theta method"
            notes.append(
                f"The forecast is {self.mix['share']:.0%} the network's, and the rest the {other}'s."
            )
        unscored = np.isnan(report["by_series"]["mae"])
        flat = np.isnan(report["by_series"]["mase"]) & ~unscored
        if flat.any():
            which = f"{flat.sum()} flat or exactly repeating series"
            notes.append(f"MASE is undefined for {which}, which its mean leaves out.")
        if unscored.any():
            notes.append(f"{unscored.sum()} series are too short to score.")
        return notes

    def _leaks(self, backtest: Backtest) -> list[str]:
        new, windows = backtest.panel.collection, backtest.windows
        if (new.calendar.unit == "number") != (self.tail.calendar.unit == "number"):
            return []
        keys = keys_of_texts(new.ids)[windows.series]
        origins = new.calendar.stamps(new.starts[windows.series] + windows.origins)
        times = as_numbers(origins)
        warnings = self.trained_on.warnings(keys, "test spans, judging by id and time,", times)
        for ancestor in ancestors_of(self.state):
            warnings += ancestor.warnings(keys, "test spans, in the run that this one started from,", times)
        return warnings

    def predict(self, source: Any) -> pd.DataFrame:
        panel = Panel(self.tail if source is None else self._read(source))
        collection = panel.collection
        windows = panel.last_windows()
        self._require_known_future(panel, windows)
        if panel.lengths.max() < min(self.settings.data.main_season, self.tail.lengths.max()):
            log.warning(f"{collection.name} has under a season of history; give all that you have")
        if not (self.state["trained_with"]["data.holdout"] or self.settings.validation.size):
            log.warning(UNTESTED)
        ends = collection.starts + panel.lengths
        is_stale = ends + self.settings.data.horizon <= ends.max()
        if is_stale.any() and collection.calendar.unit != "number":
            first = collection.ids[is_stale.argmax()]
            log.warning(f"{is_stale.sum():,} series, such as {first!r}, end early; each goes on from its end")
        parts = Parts(self.forecaster, panel, windows)
        if parts.classical:
            parts.classical.findings.warn(collection)
        forecast = parts.combined(parts.outputs(self.newest_network), self.mix)
        still = np.ptp(forecast.quantiles, axis=(1, 3)) == 0
        if still.any():
            log.warning(
                "the band has no width for %d of the series, which show too little change", still.sum()
            )
        return tables.predictions(collection, windows, forecast, self.settings.model.quantiles)

    def figures(self, dataset: Dataset) -> dict[str, Figure]:
        from seqrl_cli.trainers.forecast import figures

        panel, backtest = self.backtest(dataset)
        pairs = figures.chosen_series(panel.collection, self.settings.eval.series)
        numbers = np.unique([series for series, _ in pairs])
        stretches = {}
        if backtest:
            windows = figures.last_test_windows(backtest, numbers)
            if len(windows):
                stretches["test forecast"] = windows, self._forecast(panel, windows, self.tested_network)
        windows = panel.last_windows()[numbers]
        windows = windows[np.flatnonzero(~self._lacks_inputs(panel, windows).all(axis=1))]
        if len(windows):
            stretches["future"] = windows, self._forecast(panel, windows, self.newest_network)
        drawn = {"forecast": figures.forecasts(panel, pairs, stretches, self.settings)}
        if backtest:
            sample = backtest.of_at_most(MOST_DRAWN_SERIES)
            _, report = self.test(sample)
            is_whole = sample.series_count == backtest.series_count
            title = "" if is_whole else f"on {sample.series_count:,} of the {backtest.series_count:,} series"
            drawn["error-by-step"] = figures.error_by_step(report["by_step"], title)
        elif self.mix["report"]:
            drawn["error-by-step"] = figures.error_by_step(self.mix["report"]["by_step"])
        return drawn | {
            "gradient-by-lag": figures.gradient_by_lag(self.forecaster, self.tested_network, panel)
        }

    def _forecast(self, panel: Panel, windows: Windows, network: Ensemble) -> Forecast:
        parts = Parts(self.forecaster, panel, windows)
        return parts.combined(parts.outputs(network), self.mix)

    def _read(self, source: Any) -> Collection:
        new = read_series(source, self.settings.data, like=self.tail.description())
        new = like_training(new, self.tail)
        if not self.settings.model.has_regression:
            return new
        return without_wild_inputs(with_earlier_history(new, self.tail))

    def _lacks_inputs(self, panel: Panel, windows: Windows) -> np.ndarray:
        """(windows, horizon)."""
        ahead = panel.gather(panel.collection.known, windows, np.arange(self.settings.data.horizon))
        return np.isnan(ahead[..., self._is_needed_ahead]).sum(axis=2) > 0

    @property
    def _is_needed_ahead(self) -> np.ndarray:
        return ~self.tail.is_past & ~self.forecaster.statistics["is_static"]

    def _require_known_future(self, panel: Panel, windows: Windows) -> None:
        collection = panel.collection
        gaps = self._lacks_inputs(panel, windows)
        if not gaps.any():
            return
        which = f" of {collection.ids[gaps.any(axis=1).argmax()]!r}" if collection.id_names else ""
        names = dict.fromkeys(collection.terms[i][0] for i in np.flatnonzero(self._is_needed_ahead))
        problem = f"{collection.name}: the next {gaps.shape[1]} steps{which} lack {', '.join(names)}"
        if gaps.all():
            raise InputError(f"{problem}; give an input that ends with those rows, with a blank target")
        log.warning("%s in part; usual values stand in at %d steps in all", problem, gaps.sum())


def _seasonal_verdict(report: State) -> list[str]:
    """A loss to `naive` is left out, since the runner warns of that."""
    own = report["scores"]["mase"]
    naive = report["baselines"]["naive"]["mase"]
    seasonal = report["baselines"]["seasonal_naive"]["mase"]
    return [LOSES_TO_THE_SEASON] if CLEAR_LOSS * seasonal < own < naive else []


def _extent(panel: Panel) -> str:
    """How the table was read, so that a misreading shows."""
    collection = panel.collection
    inside = panel.step_of_row < panel.lengths[panel.series_of_row]
    ends = np.array([collection.starts.min(), (collection.starts + panel.lengths).max() - 1])
    first, last = pd.Index(collection.calendar.stamps(ends)).astype(str)
    return (
        f"The data has {len(collection.ids):,} series, from {first} to {last} in steps of "
        f"{collection.calendar}, with {np.isnan(panel.values[inside]).mean():.0%} missing."
    )
