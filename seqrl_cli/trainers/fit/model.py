"""A fitted function: score it, apply it to a table, and draw it."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from seqrl_cli.contract import Evaluation, InputError, State, log
from seqrl_cli.least_squares.bases import Domain
from seqrl_cli.least_squares.linear import LinearFit, Samples
from seqrl_cli.networks.perceptron import Perceptron
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.numerics.trained_on import TrainedOn, keys_of_rows, repeats_opening
from seqrl_cli.trainers.fit.dataset import Dataset, dataset_of
from seqrl_cli.trainers.fit.scores import mean_squared_errors, scores
from seqrl_cli.trainers.fit.settings import FitSettings
from seqrl_cli.trainers.fit.splits import repeated_share, repeats_are_natural, split, with_copies_grouped

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from seqrl_cli.tables.encoding import Column

NATURAL_REPEATS = (
    "The columns have so few values that identical rows count as separate observations. "
    "If they are copies, train with data.copies_together=true."
)
SEPARATED_COPIES = (
    "some rows are copies, and were not held out together, so the scores are optimistic; "
    "train with data.copies_together=true"
)


def fit_model(settings: FitSettings, state: State) -> "Fitted":
    return (PerceptronModel if settings.model.kind == "mlp" else LinearModel)(settings, state)


class Fitted(ABC):
    domain: Domain

    def __init__(self, settings: FitSettings, state: State) -> None:
        self.settings, self.state = settings, state
        self.x_names, self.y_names = state["x_names"], state["y_names"]
        self.trained_on = TrainedOn(**state["trained_on"])
        self.baselines = {name: LinearFit.from_state(fit) for name, fit in state["baselines"].items()}

    @abstractmethod
    def values(self, x: Array) -> Array: ...

    @abstractmethod
    def margins(self, x: Array) -> Array | None:
        """Half the width of the prediction interval, where there is one."""

    @abstractmethod
    def own_errors(self, known: Samples) -> tuple[Array, Array, str]:
        """Unseen and training errors, from the training rows alone; and what the first is."""

    def rows(self, dataset: Dataset) -> tuple[Samples, Samples]:
        """The rows that the model was fitted to, and those that it has not seen."""
        if dataset.rows and dataset.input_names == [column["name"] for column in self.state["columns"]]:
            dataset = dataset_of(replace(dataset.rows, columns=self._columns()))
        if (len(dataset.x_names), len(dataset.y_names)) != (len(self.x_names), len(self.y_names)):
            raise InputError(f"data: this model maps {self.x_names} to {self.y_names}; give as many columns")
        for names, own in (dataset.x_names, self.x_names), (dataset.y_names, self.y_names):
            if any(name in own and name != mine for name, mine in zip(names, own, strict=True)):
                raise InputError(f"data: this model takes the columns {own}; keep that order")
        if dataset.identity != self.trained_on.identity:
            return dataset.samples[:0], dataset.samples
        self._require_same_use(dataset)
        samples = with_copies_grouped(dataset.samples) if self.state["copies_together"] else dataset.samples
        return split(samples, self.state["holdout"], self.state["split_seed"], "test")

    def _columns(self) -> list["Column"]:
        from seqrl_cli.tables.encoding import Column

        return [Column(**column) for column in self.state["columns"]] or list(map(Column, self.x_names))

    def _require_same_use(self, dataset: Dataset) -> None:
        """On the training data these keys could change nothing, and must not seem to."""
        data, state = self.settings.data, self.state
        changed = {
            "holdout": data.holdout != state["holdout"],
            "copies_together": data.copies_together != state["copies_together"],
            "seed": data.seed != state["split_seed"],
            "weight": dataset.weights_fingerprint != state["weights_fingerprint"],
            "function": data.function != state["function"],
        }
        changed_keys = [key for key in changed if changed[key]]
        if changed_keys:
            raise InputError(
                f"data.{changed_keys[0]} cannot change for the rows that the model was trained on; "
                "train a new run, or name new rows in data.path"
            )

    def evaluate(self, dataset: Dataset) -> Evaluation:
        known, unseen = self.rows(dataset)
        own, train, method = self.own_errors(known)
        errors = {name: (fit.left_out_mse, fit.train_mse) for name, fit in self.baselines.items()}
        if len(unseen):
            own = mean_squared_errors(self.values, unseen)
            method = f"the error on {len(unseen):,} {'held-out' if len(known) else 'new'} rows"
            errors = {
                n: (mean_squared_errors(f.predict, unseen), f.train_mse) for n, f in self.baselines.items()
            }
        # Else it is rounding.
        variance = self.baselines["constant"].train_mse * self.state["varies"]
        baselines = {name: scores(*pair, variance, self.y_names) for name, pair in errors.items()}
        notes = [f"heldout_rmse is {method}."]
        warnings = []
        if not len(known):
            warnings = self._overlap_warnings(unseen)
        elif known.groups is not None:
            notes.append("Some rows are identical. Each was held out together with its copies.")
        elif repeats_are_natural(dataset.samples):
            notes.append(NATURAL_REPEATS)
        elif repeated_share(dataset.samples):
            warnings.append(SEPARATED_COPIES)
        return Evaluation(scores(own, train, variance, self.y_names), baselines, notes, warnings=warnings)

    def _overlap_warnings(self, new: Samples) -> list[str]:
        keys = keys_of_rows(new.x, new.y)
        opening = self.state["opening"]
        if opening is None:
            return self.trained_on.warnings(keys, "rows")
        if repeats_opening(keys, opening):
            return ["long stretches of these rows were trained on, so the scores are optimistic"]
        return []

    def predict(self, source: Any) -> "DataFrame":
        from seqrl_cli.tables.encoding import encode
        from seqrl_cli.tables.reading import read_table

        settings, mark = self.settings.data.for_new_file(), self.state["decimal"]
        columns = self._columns()
        numbers = [column.name for column in columns if column.kind == "number"]
        texts = [column.name for column in columns if column.kind != "number"]
        table = read_table(source, numbers, texts, settings, others="keep", usual_mark=mark)
        x = encode(columns, table)
        if (gaps := np.isnan(x).any(axis=1)).any():
            log.warning(
                "%s: rows that lack an input or have a new category, and get no prediction: %d",
                table.name,
                gaps.sum(),
            )
            x[gaps] = self.domain.centre
        if outside := ((x < self.domain.low) | (x > self.domain.high)).any(axis=1).sum():
            log.warning("%s: rows outside the range of the training data: %d", table.name, outside)
        with np.errstate(all="ignore"):
            values, margins = self.values(x), self.margins(x)
        values[gaps] = np.nan
        parts = (
            {"pred": values}
            if margins is None
            else {"pred": values, "lo": values - margins, "hi": values + margins}
        )
        added = {f"{y}_{part}": parts[part][:, i] for i, y in enumerate(self.y_names) for part in parts}
        return table.beside(added)

    def figures(self, dataset: Dataset) -> dict[str, "Figure"]:
        from seqrl_cli.trainers.fit.figures import fit_figure, residual_figure

        known, unseen = self.rows(dataset)
        return {"fit": fit_figure(self, known, unseen), "residuals": residual_figure(self, known, unseen)}


class LinearModel(Fitted):
    def __init__(self, settings: FitSettings, state: State) -> None:
        super().__init__(settings, state)
        self.fit = LinearFit.from_state(state["fit"])
        self.domain = self.fit.domain

    def values(self, x: Array) -> Array:
        return self.fit.predict(x)

    def margins(self, x: Array) -> Array:
        return self.fit.margins(x, self.settings.eval.level)

    def own_errors(self, known: Samples) -> tuple[Array, Array, str]:
        method = "the leave-one-out error"
        if self.fit.unscored:
            method += f", without the rows that alone decide an input's effect ({self.fit.unscored})"
        if np.isnan(self.fit.left_out_mse).any():
            method += ", which is undefined because one row alone decides a term; use fewer terms, or a ridge"
        elif self.state["search"] or self.fit.model.ridge != (self.settings.model.ridge or 0):
            method += ", a little optimistic since it also chose the model; data.holdout gives a clean test"
        return self.fit.left_out_mse, self.fit.train_mse, method

    def evaluate(self, dataset: Dataset) -> Evaluation:
        evaluation, model, size = super().evaluate(dataset), self.fit.model, self.fit.basis.size
        evaluation.notes.append(
            f"Basis: {model.kind}, {model.size_key} {getattr(model, model.size_key)}, "
            f"{size} term{'s' * (size > 1)}, ridge {model.ridge:.3g}."
        )
        if self.state["search"] and size == 1:
            evaluation.notes.append("No such basis beat a constant; try another model.kind, or a ridge.")
        if model.kind == "chebyshev":
            ranges = zip(self.x_names, self.domain.low.tolist(), self.domain.high.tolist(), strict=True)
            mapped = ", ".join(f"{name} from [{low}, {high}]" for name, low, high in ranges)
            evaluation.notes.append(f"Its terms map {mapped} to [-1, 1].")
        evaluation.artefacts["coefficients.csv"] = self.fit.table(self.x_names, self.y_names)
        return evaluation

    def figures(self, dataset: Dataset) -> dict[str, "Figure"]:
        from seqrl_cli.trainers.fit.figures import basis_figure, size_figure

        known, _ = self.rows(dataset)
        own = {"basis": basis_figure(self), "error-against-size": size_figure(self, known)}
        return super().figures(dataset) | own


class PerceptronModel(Fitted):
    def __init__(self, settings: FitSettings, state: State) -> None:
        super().__init__(settings, state)
        self.perceptron = Perceptron(settings.model, state["scales"], settings.seed)
        self.perceptron.network.weights[:] = state["weights"]
        self.domain = self.perceptron.domain

    def values(self, x: Array) -> Array:
        return self.perceptron.predict(x)

    def margins(self, x: Array) -> None:
        return None

    def own_errors(self, known: Samples) -> tuple[Array, Array, str]:
        if not len(known):
            return (unknown := np.full(len(self.y_names), np.nan)), unknown, ""
        train, validation = split(
            known, self.state["validation_rows"], self.state["split_seed"], "validation"
        )
        method = "the error on the validation rows, which also chose the checkpoint"
        return (mean_squared_errors(self.values, validation), mean_squared_errors(self.values, train), method)
