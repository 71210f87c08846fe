"""A model of classes: its scores beside two baselines, and its probabilities."""

from typing import TYPE_CHECKING, Any

import numpy as np

from seqrl_cli.contract import Evaluation, InputError, State
from seqrl_cli.least_squares.bases import Domain
from seqrl_cli.least_squares.bases.polynomial import Polynomial, exact
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.trainers.fit.dataset import Dataset
from seqrl_cli.trainers.fit.model import Fitted
from seqrl_cli.trainers.fit.scores import class_scores, confusion
from seqrl_cli.trainers.fit.settings import FitSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Classifier(Fitted):
    def __init__(self, settings: FitSettings, state: State) -> None:
        from seqrl_cli.networks.perceptron import Perceptron
        from seqrl_cli.trainers.fit.auto.candidates import Blend

        super().__init__(settings, state)
        self.classes: list[str] = state["classes"]["levels"]
        self.logistic = Blend.from_state(state["logistic"])
        self.predictor: Any
        if settings.model.kind == "mlp":
            self.predictor = self.perceptron = Perceptron(
                settings.model, state["scales"], settings.seed, loss="cross-entropy"
            )
            self.perceptron.network.weights[:] = state["weights"]
            self.domain = self.perceptron.domain
        else:
            self.predictor = Blend.from_state(state["blend"])
            self.domain = Domain(**state["domain"])

    def values(self, x: Array) -> Array:
        return self.predictor.predict(x)

    def export(self) -> bytes:
        if self.settings.model.kind != "mlp":
            raise InputError("only a perceptron can be exported; use predict, or train with model.kind: mlp")
        from seqrl_cli.trainers.fit.export import perceptron_file

        return perceptron_file(self.perceptron, self.columns, self.classes)

    def _test_rows(self, known: Samples, unseen: Samples) -> tuple[Samples | None, str]:
        """The rows to score on, or None for cross-validation's; and what they are."""
        if len(unseen):
            return unseen, f"on {self.name_of_unseen(known, unseen)}"
        if self.state["cross_validation"]:
            return None, "cross-validated"
        _, validation = self.validation_split(known)
        return validation, "on the validation rows, which also chose the checkpoint"

    def scored(self, known: Samples, unseen: Samples) -> Evaluation:
        rows, method = self._test_rows(known, unseen)
        if rows is None:
            scores = self.state["cross_validation"]["scores"]
            logistic = self.state["logistic_scores"]
        else:
            scores = class_scores(self.values(rows.x), rows)
            logistic = class_scores(self.logistic.predict(rows.x), rows)
        rows = known if rows is None else rows
        commonest = class_scores(np.tile(self.state["class_shares"], (len(rows), 1)), rows)
        notes = [
            f"The scores are {method}, over {len(self.classes)} classes.",
            *self.contest_notes("log_loss"),
        ]
        warnings = []
        if strangers := int((rows.y.sum(axis=1) == 0).sum()):
            warnings.append(f"{strangers:,} rows have a class that training never saw, and count as misses")
        baselines = {"commonest": commonest, "logistic": logistic}
        return Evaluation(scores, baselines, notes, self._coefficients(), warnings, higher_is_better=True)

    def _coefficients(self) -> dict[str, dict[str, Any]]:
        """For a polynomial: each term's effect on a class's log odds against the first class."""
        members = list(getattr(self.predictor, "members", {}).values())
        features = getattr(members[0], "features", None) if len(members) == 1 else None
        basis = getattr(features, "basis", None)
        if features is None or not (isinstance(basis, Polynomial) and basis.intercept):
            return {}
        theta = members[0].weights.slopes * np.reshape(features.sizes, (-1, 1))  # (terms, classes)
        theta[0] += members[0].weights.offsets
        against_first = theta[:, 1:] - theta[:, :1]  # (terms, classes - 1)
        raw = basis.raw_coefficients(exact(against_first))
        terms = basis.terms(self.x_names)
        outputs = np.repeat(self.classes[1:], len(terms))
        return {"coefficients.csv": {"output": outputs, "term": terms * raw.shape[1], "value": raw.T.ravel()}}

    def predict(self, source: Any) -> DataFrame:
        table = self.read(source)
        x, reasons = self.inputs(table)
        p = self.values(x)  # (rows, classes)
        name = self.y_names[0]
        outputs = {f"{name}_pred": _as_written(self.classes)[p.argmax(axis=1)]}
        outputs |= {f"{name}_p_{level}": p[:, k] for k, level in enumerate(self.classes)}
        return self.beside(table, outputs, reasons)

    def figures(self, dataset: Dataset) -> dict[str, Figure]:
        from seqrl_cli.trainers.fit import class_figures
        from seqrl_cli.trainers.fit.figures import effect_figure

        known, unseen = self.rows(dataset)
        rows, method = self._test_rows(known, unseen)
        if rows is None:
            counts = self.state["cross_validation"]["confusion"]
        else:
            counts = confusion(self.values(rows.x), rows)
        labels = [f"P({level})" for level in self.classes]
        drawn = {
            "confusion": class_figures.confusion_figure(counts, self.classes, method),
            "effects": effect_figure(self.values, self.columns, known.x, labels),
        }
        if boundary := class_figures.boundary_figure(self.values, self.columns, known, self.classes):
            drawn["boundary"] = boundary
        return drawn


def _as_written(classes: list[str]) -> np.ndarray:
    """Classes that are whole numbers come back as numbers."""
    if all(map(_is_whole_number, classes)):
        return np.array([int(level) for level in classes])
    return np.array(classes, object)


def _is_whole_number(level: str) -> bool:
    """Not 007, which would lose its zeros."""
    return level.removeprefix("-").isdecimal() and level == str(int(level))
