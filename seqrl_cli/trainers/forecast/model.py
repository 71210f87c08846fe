"""A trained forecaster: backtest it, forecast with it, and draw it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from seqrl_cli.contract import Evaluation, InputError, State, log
from seqrl_cli.networks.pytorch.weights import load_arrays
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.numerics.trained_on import TrainedOn, keys_of_texts
from seqrl_cli.series.collection import Collection
from seqrl_cli.series.reading import read_series
from seqrl_cli.tables.table import with_outputs
from seqrl_cli.trainers.forecast.backtest import Backtest, averaged
from seqrl_cli.trainers.forecast.bands import with_band
from seqrl_cli.trainers.forecast.dataset import Dataset, as_numbers, trained_on
from seqrl_cli.trainers.forecast.forecaster import Forecaster
from seqrl_cli.trainers.forecast.settings import ForecastSettings
from seqrl_cli.trainers.forecast.windows import Panel, Windows, rolling_origins

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def describe(dataset: Dataset, settings: ForecastSettings) -> State:
    """What a model keeps of its data: enough to know it again, and to forecast on from its end."""
    panel, data = dataset.panel, settings.data
    context, collection = settings.model.context or 1, panel.collection
    step, series = panel.step_of_row, panel.series_of_row
    # One of several targets may have been last seen before the context.
    latest = np.maximum.reduceat(np.where(np.isnan(panel.values), 0, step[:, None]), panel.offsets[:-1])
    dropped = np.minimum(np.maximum(panel.lengths - context, 0), latest.min(axis=1))
    kept = (step >= dropped[series]) & (step < panel.lengths[series] + data.horizon)
    tail = {
        "keys": collection.keys,
        "offsets": np.append(0, np.cumsum(np.bincount(series[kept]))),
        "values": panel.values[kept],
        "known": collection.known[kept],
        "lengths": panel.lengths - dropped,
        "starts": collection.starts + dropped,
        "shifts": collection.shifts,
    }
    trained_with = {"data.horizon": data.horizon, "data.season": data.season, "data.holdout": data.holdout}
    return {
        "columns": collection.description(),
        "tail": tail,
        "trained_on": vars(trained_on(dataset.identity, collection, data.holdout or 0)),
        "trained_with": trained_with,
    }


def _extent(panel: Panel) -> str:
    """How the table was read, so that a misreading shows."""
    collection, inside = panel.collection, panel.step_of_row < panel.lengths[panel.series_of_row]
    ends = np.array([collection.starts.min(), (collection.starts + panel.lengths).max() - 1])
    first, last = pd.Index(collection.calendar.stamps(ends)).astype(str)
    return (
        f"The data has {len(collection.ids):,} series, from {first} to {last} in steps of "
        f"{collection.calendar}, with {np.isnan(panel.values[inside]).mean():.0%} missing."
    )


class ForecastModel:
    def __init__(self, settings: ForecastSettings, state: State) -> None:
        self.settings, self.state = settings, state
        for key in "data.horizon", "data.season":
            if dict(settings.leaves())[key] != state["trained_with"][key]:
                raise InputError(f"{key} is part of the model, and cannot change; train a new run")
        self.forecaster = Forecaster(settings, state["statistics"])
        self.network = self.forecaster.new_network().eval()
        load_arrays(self.network, state["weights"])
        self.tail = Collection.from_description(state["columns"], **state["tail"])
        self.trained_on = TrainedOn(**state["trained_on"])

    def forecast(self, panel: Panel, windows: Windows) -> tuple[Array, Array]:
        forecasts, validated = self.forecaster.forecast(self.network, panel, windows), self.state["validated"]
        return with_band(forecasts, validated["share"], validated["band"])

    def backtest(self, dataset: Dataset) -> tuple[Panel, Backtest | None]:
        """The data, and the test on its final steps, unless the model was trained on all of it."""
        data, panel = self.settings.data, dataset.panel
        self._require_like_training(panel.collection)
        span, kept = data.holdout or data.horizon, self.state["trained_with"]["data.holdout"]
        if dataset.identity == self.trained_on.identity:
            if (data.holdout or 0) > kept:
                raise InputError(
                    f"data.holdout: the model was trained on all but the last {kept} steps of this "
                    "data; give no more than that, or train a new run"
                )
            span = min(span, kept)
        if not span:
            return panel, None
        windows = rolling_origins(
            panel.lengths, span, data.horizon, self.settings.eval.stride or data.horizon
        )
        if not len(windows):
            raise InputError(f"{panel.collection.name}: a backtest needs a series of over {span} steps")
        return panel, Backtest.of(panel, windows, panel.lengths, span, data.horizon, data.season or 1)

    def _require_like_training(self, new: Collection) -> None:
        old = self.tail
        for names, own in (new.targets, old.targets), (new.known_names, old.known_names):
            moved = any(a in own and a != b for a, b in zip(names, own, strict=False))
            if moved or len(names) != len(own):
                columns = old.targets + old.known_names
                raise InputError(f"data: this model needs columns like {columns}, in that order")
        is_dated = "number" not in (new.calendar.unit, old.calendar.unit)
        if is_dated and str(new.calendar) != str(old.calendar):
            raise InputError(
                f"{new.name} has a step of {new.calendar}, and the model one of {old.calendar}; "
                "give data at that frequency, or train on this data"
            )

    def _leaks(self, backtest: Backtest) -> list[str]:
        new, windows = backtest.panel.collection, backtest.windows
        if (new.calendar.unit == "number") != (self.tail.calendar.unit == "number"):
            return []
        keys = keys_of_texts(new.ids)[windows.series]
        origins = new.calendar.stamps(new.starts[windows.series] + windows.origins)
        return self.trained_on.warnings(keys, "test spans, judging by id and time,", as_numbers(origins))

    def report(self, backtest: Backtest | None) -> State:
        if backtest is None:
            return self.state["validated"]["report"]
        return backtest.report(*self.forecast(backtest.panel, backtest.windows))

    def evaluate(self, dataset: Dataset) -> Evaluation:
        panel, backtest = self.backtest(dataset)
        report, levels = self.report(backtest), self.settings.model.quantiles
        low, high = levels[0], levels[-1]
        by_series, collection = report["by_series"], panel.collection
        notes = [
            f"{'Test' if backtest else 'With data.holdout 0, these are validation'} scores, of "
            f"{report['forecasts']:,} forecast{'s' * (report['forecasts'] != 1)} with horizon "
            f"{self.settings.data.horizon} and season {self.settings.data.season}.",
            _extent(panel),
            f"The {low:g} to {high:g} band should have a coverage of {high - low:.2g}.",
        ]
        if self.settings.model.hedge:
            share = self.state["validated"]["share"]
            notes.append(f"The forecast is {share:.0%} the network's, and the rest the Theta method's.")
        unscored = np.isnan(by_series["mae"])
        if flat := (np.isnan(by_series["mase"]) & ~unscored).sum():
            notes.append(
                f"MASE is undefined for {flat} flat or exactly repeating series, which its mean leaves out."
            )
        if unscored.any():
            notes.append(f"{unscored.sum()} series are too short to score.")
        names = {
            "series": np.repeat(collection.ids, len(collection.targets)),
            "target": collection.targets * len(collection.ids),
        }
        table = names | {name: values.ravel() for name, values in by_series.items()}
        warnings = self._leaks(backtest) if backtest else []
        artefacts = {"series_scores.csv": table}
        return Evaluation(averaged(by_series), report["baselines"], notes, artefacts, warnings)

    def predict(self, source: Any) -> pd.DataFrame:
        panel = Panel(self.tail if source is None else self._read(source))
        collection, horizon = panel.collection, self.settings.data.horizon
        windows = Windows(np.arange(len(collection.ids)), panel.lengths)
        self._require_known_future(panel, windows)
        season, trained = self.settings.data.season or 1, self.tail.lengths.max()
        if panel.lengths.max() < min(season, trained):
            log.warning(f"{collection.name} has under a season of history; give all that you have")
        point, quantiles = self.forecast(panel, windows)
        if still := (np.ptp(quantiles, axis=(1, 3)) == 0).sum():
            log.warning("the band has no width for %d of the series, which show too little change", still)
        positions = (collection.starts + panel.lengths)[:, None] + np.arange(horizon)
        labels = collection.labels(windows.series.repeat(horizon), positions.ravel())
        columns = {}
        for i, target in enumerate(collection.targets):
            columns[target] = point[..., i].ravel()
            for k, level in enumerate(self.settings.model.quantiles):
                columns[f"{target}_q{level:g}"] = quantiles[..., i, k].ravel()
        return with_outputs(pd.DataFrame(labels), columns)

    def figures(self, dataset: Dataset) -> dict[str, "Figure"]:
        from seqrl_cli.trainers.forecast import figures

        panel, backtest = self.backtest(dataset)
        return {
            "forecast": figures.forecasts(self, panel, backtest),
            "error-by-step": figures.error_by_step(self.report(backtest)["by_step"]),
            "gradient-by-lag": figures.gradient_by_lag(self, panel),
        }

    def _read(self, source: Any) -> Collection:
        return read_series(source, self.settings.data, like=self.state["columns"])

    def _require_known_future(self, panel: Panel, windows: Windows) -> None:
        collection, horizon = panel.collection, self.settings.data.horizon
        gaps = np.isnan(panel.gather(collection.known, windows, np.arange(horizon))).sum(axis=2) > 0
        if not gaps.any():
            return
        which = f" of {collection.ids[gaps.any(axis=1).argmax()]!r}" * bool(collection.id_names)
        names = ", ".join(collection.known_names)
        problem = f"{collection.name}: the next {horizon} steps{which} lack {names}"
        if gaps.all():
            raise InputError(f"{problem}; give an input that ends with those rows, with a blank target")
        log.warning("%s in part; usual values stand in at %d steps in all", problem, gaps.sum())
