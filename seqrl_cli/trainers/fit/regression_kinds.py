"""The four kinds of model of numbers: a basis, a formula, a blend and a perceptron."""

from abc import abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from seqrl_cli.contract import Evaluation, InputError, State
from seqrl_cli.least_squares.bases import Domain
from seqrl_cli.least_squares.linear import LinearFit, Samples
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.trainers.fit.dataset import Dataset
from seqrl_cli.trainers.fit.equations import polynomial_equations, with_error
from seqrl_cli.trainers.fit.regression import Regression
from seqrl_cli.trainers.fit.scores import mean_squared_errors
from seqrl_cli.trainers.fit.settings import FitSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from seqrl_cli.least_squares.formulas.fitting import FormulaFit

MOST_TERMS_SHOWN = 16
CROSS_VALIDATED = "the cross-validated error"
CROSS_VALIDATED_TUNING = f"{CROSS_VALIDATED}, with all tuning done inside each fold"


class LeastSquaresModel(Regression):
    """A basis or a formula. Its fit knows the noise, and how uncertain each fitted value is."""

    def __init__(self, settings: FitSettings, state: State, fit: LinearFit | FormulaFit) -> None:
        super().__init__(settings, state)
        self.fit = fit
        self.noise = fit.noise
        self.freedom = fit.freedom

    def values(self, x: Array) -> Array:
        return self.fit.predict(x)

    def spreads(self, x: Array) -> Array:
        return self.fit.spreads(x)

    def own_errors(self, known: Samples) -> tuple[Array, Array, str]:
        if self.settings.model.kind == "auto":
            method = CROSS_VALIDATED_TUNING
        elif self.settings.train.loss == "huber":
            method = f"{CROSS_VALIDATED}, outliers included"
        else:
            method = self.leave_one_out_method()
        return self.fit.left_out_mse, self.fit.train_mse, method

    @abstractmethod
    def leave_one_out_method(self) -> str:
        """The name of its error, with any caveat."""


class LinearModel(LeastSquaresModel):
    fit: LinearFit

    def __init__(self, settings: FitSettings, state: State) -> None:
        super().__init__(settings, state, LinearFit.from_state(state["fit"]))
        self.domain = self.fit.domain

    def equations(self) -> list[str]:
        fit = self.fit
        most_terms = np.count_nonzero(fit.coefficients, axis=0).max()
        if fit.model.kind != "polynomial" or most_terms > MOST_TERMS_SHOWN:
            return []
        return polynomial_equations(fit, self.x_names, self.y_names)

    def leave_one_out_method(self) -> str:
        method = "the leave-one-out error"
        if self.fit.unscored:
            method += f", without the rows that alone decide an input's effect ({self.fit.unscored})"
        chose_ridge = self.fit.model.ridge != (self.settings.model.ridge or 0)
        if np.isnan(self.fit.left_out_mse).any():
            method += ", which is undefined because one row alone decides a term; use fewer terms, or a ridge"
        elif self.state["search"] or chose_ridge:
            method += ", a little optimistic since it also chose the model; data.holdout gives a clean test"
        return method

    def evaluate(self, dataset: Dataset) -> Evaluation:
        evaluation = super().evaluate(dataset)
        model = self.fit.model
        size = self.fit.basis.size
        evaluation.notes.append(
            f"Basis: {model.kind}, {model.size_key} {model.size_setting}, "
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

    def figures(self, dataset: Dataset) -> dict[str, Figure]:
        from seqrl_cli.trainers.fit.basis_figures import basis_figure, size_figure

        known, _ = self.rows(dataset)
        model = self.fit.model if self.settings.model.kind == "auto" else self.settings.model.architecture()
        return super().figures(dataset) | {
            "basis": basis_figure(self.fit, self.x_names, self.y_names),
            "error-against-size": size_figure(self.fit, self.state["search"], model, known),
        }


class FormulaModel(LeastSquaresModel):
    fit: FormulaFit

    def __init__(self, settings: FitSettings, state: State) -> None:
        from seqrl_cli.least_squares.formulas.fitting import FormulaFit

        super().__init__(settings, state, FormulaFit(**state["formula"]))
        self.domain = Domain(**state["domain"])

    def equations(self) -> list[str]:
        fit = self.fit
        names_its_output = "=" in fit.text or "~" in fit.text
        equation = fit.text if names_its_output else f"{self.y_names[0]} = {fit.text}"
        estimates = []
        for name, value, error in zip(fit.formula.parameters, fit.values, fit.standard_errors(), strict=True):
            estimates.append(f"{name} = {with_error(value, error)}")
        return [f"{equation}, with {', '.join(estimates)}"]

    def leave_one_out_method(self) -> str:
        return "the leave-one-out error, to first order"

    def evaluate(self, dataset: Dataset) -> Evaluation:
        from seqrl_cli.least_squares.formulas.fitting import limits_of

        evaluation = super().evaluate(dataset)
        fit = self.fit
        names = self.fit.formula.parameters
        margins = self.t_value() * fit.standard_errors()
        low, high = limits_of(names, self.settings.model.bounds)
        evaluation.artefacts["coefficients.csv"] = {
            "output": self.y_names * len(names),
            "term": names,
            "value": fit.values,
            "std_error": fit.standard_errors(),
            "lo": np.maximum(fit.values - margins, low),
            "hi": np.minimum(fit.values + margins, high),
        }
        correlations = dict(zip(names, fit.correlations(), strict=True))
        evaluation.artefacts["correlations.csv"] = {"term": names} | correlations
        return evaluation


class BlendModel(Regression):
    def __init__(self, settings: FitSettings, state: State) -> None:
        from seqrl_cli.trainers.fit.auto.candidates import Blend

        super().__init__(settings, state)
        self.blend = Blend.from_state(state["blend"])
        self.domain = Domain(**state["domain"])
        self.noise = state["left_out_mse"] * self.baselines["constant"].mean_weight
        self.freedom = state["cross_validation"]["scored"]

    def values(self, x: Array) -> Array:
        return self.blend.predict(x)

    def export(self) -> bytes:
        raise InputError("a blend cannot be exported; use predict, or train with model.kind: mlp")

    def spreads(self, x: Array) -> Array:
        """A whole range beyond the data, the model knows no more than a constant does."""
        farthest = abs(self.domain.mapped(x)).max(axis=0)  # (rows,). The data lie within ±1.
        beyond = np.maximum(farthest - 1, 0) / 2  # In ranges of the data.
        constant = self.baselines["constant"]
        unexplained = (self.state["left_out_mse"] / (constant.train_mse + 1e-300)).max()
        return beyond**2 / (unexplained * constant.mean_weight + 1e-300)

    def own_errors(self, known: Samples) -> tuple[Array, Array, str]:
        return self.state["left_out_mse"], self.state["train_mse"], CROSS_VALIDATED_TUNING


class PerceptronModel(Regression):
    def __init__(self, settings: FitSettings, state: State) -> None:
        from seqrl_cli.networks.perceptron import Perceptron

        super().__init__(settings, state)
        self.perceptron = Perceptron(settings.model, state["scales"], settings.seed)
        self.perceptron.network.weights[:] = state["weights"]
        self.domain = self.perceptron.domain

    def values(self, x: Array) -> Array:
        return self.perceptron.predict(x)

    def export(self) -> bytes:
        from seqrl_cli.trainers.fit.export import perceptron_file

        return perceptron_file(self.perceptron, self.columns, self.y_names)

    def own_errors(self, known: Samples) -> tuple[Array, Array, str]:
        if not len(known):
            unknown = np.full(len(self.y_names), np.nan)
            return unknown, unknown, ""
        train, validation = self.validation_split(known)
        method = "the error on the validation rows, which also chose the checkpoint"
        return mean_squared_errors(self.values, validation), mean_squared_errors(self.values, train), method
