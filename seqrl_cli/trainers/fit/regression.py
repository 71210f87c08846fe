"""A model of numbers: its scores, its predictions and their intervals."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from seqrl_cli.contract import Evaluation, InputError, State
from seqrl_cli.least_squares.linear import LinearFit, Samples
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.tables.settings import as_list
from seqrl_cli.trainers.fit.dataset import Dataset
from seqrl_cli.trainers.fit.model import Fitted
from seqrl_cli.trainers.fit.noise import KNOWN_NOISE_FREEDOM, row_variances
from seqrl_cli.trainers.fit.scores import mean_squared_errors, r_squared, scores, variances_of
from seqrl_cli.trainers.fit.settings import FitSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from seqrl_cli.tables.table import Table


class Regression(Fitted):
    noise: Array | None = None
    """Each output's variance, for a row of weight 1. With None, there are no intervals."""
    freedom: float = KNOWN_NOISE_FREEDOM

    def __init__(self, settings: FitSettings, state: State) -> None:
        super().__init__(settings, state)
        self.baselines = {name: LinearFit.from_state(fit) for name, fit in state["baselines"].items()}

    @abstractmethod
    def own_errors(self, known: Samples) -> tuple[Array, Array, str]:
        """Unseen and training errors, from the training rows alone; and what the first is."""

    def spreads(self, x: Array) -> Array:
        """The variance of each fitted value, over the noise's, if the noise does not count it already."""
        return np.zeros(len(x))

    def equations(self) -> list[str]:
        """One for each output, if they are short enough to read."""
        return []

    def t_value(self) -> float:
        """How many standard errors an interval reaches to each side, by Student's t."""
        from scipy.special import stdtrit

        return stdtrit(self.freedom, (1 + self.settings.eval.level) / 2)

    def margins(self, x: Array, weights: Array | None = None) -> Array | None:
        """Half the width of the interval for a new observation. A weight of NaN means a usual one."""
        if self.noise is None:
            return None
        variances = np.full(len(x), 1 / self.baselines["constant"].mean_weight)  # (rows,), over the noise's
        if self.state["noise_curve"]:
            variances = row_variances(self.state["noise_curve"], x, self.values(x))
        if weights is not None:
            variances = np.where(weights > 0, 1 / weights, variances)
        total = np.outer(self.spreads(x) + variances, self.noise)  # (rows, outputs)
        return self.t_value() * np.sqrt(total)

    def scored(self, known: Samples, unseen: Samples) -> Evaluation:
        # Each output's mean squared error, for each baseline and for the model.
        heldout = {name: fit.left_out_mse for name, fit in self.baselines.items()}
        train = {name: fit.train_mse for name, fit in self.baselines.items()}
        heldout["model"], train["model"], method = self.own_errors(known)
        if len(unseen):
            method = f"the error on {self.name_of_unseen(known, unseen)}"
            for name, fit in self.baselines.items():
                heldout[name] = mean_squared_errors(fit.predict, unseen)
            heldout["model"] = mean_squared_errors(self.values, unseen)

        r2_is_unseen = not len(known) or self.settings.model.kind == "auto"
        variances = self.baselines["constant"].train_mse * self.state["varies"]  # Else it is rounding.
        if r2_is_unseen and len(unseen):
            variances = variances_of(unseen)
        table = {}
        for name in heldout:
            r2 = r_squared(heldout[name] if r2_is_unseen else train[name], variances)
            table[name] = scores(heldout[name], train[name], r2, self.y_names)
        notes = [f"heldout_rmse is {method}. r2 is on {'the same' if r2_is_unseen else 'the training'} rows."]
        notes += self.contest_notes("rmse") + self.equations()
        return Evaluation(table.pop("model"), table, notes)

    def predict(self, source: Any) -> DataFrame:
        from seqrl_cli.tables.sources import rereadable

        source = rereadable(source)
        data = self.settings.data
        weight = as_list(data.weight or data.sigma) if self.state["noise_curve"] else []
        try:
            table = self.read(source(), optional=weight)
        except InputError as error:  # A table with y but no x is read backwards.
            if not self._can_invert or "there is no column" not in str(error):
                raise
            try:
                table = self.read(source(), self.y_names, weight)
            except InputError:
                raise error from None
            return self._inverse(table)
        x, reasons = self.inputs(table)
        with np.errstate(all="ignore"):
            values = self.values(x)
            margins = self.margins(x, self._weights(table))
        outputs = {}
        for i, name in enumerate(self.y_names):
            outputs[f"{name}_pred"] = values[:, i]
            if margins is not None:
                outputs[f"{name}_lo"] = values[:, i] - margins[:, i]
                outputs[f"{name}_hi"] = values[:, i] + margins[:, i]
        is_undefined = np.isnan(values).any(axis=1)
        reasons[is_undefined & (reasons == "")] = "the model is undefined here"
        return self.beside(table, outputs, reasons)

    def _weights(self, table: Table) -> Array | None:
        from seqrl_cli.trainers.fit.rows import row_weights

        name = self.settings.data.weight or self.settings.data.sigma
        is_given = self.state["noise_curve"] and name in table.frame
        return row_weights(table, self.settings.data) if is_given else None

    @property
    def _can_invert(self) -> bool:
        return len(self.x_names) == len(self.y_names) == 1 and self.columns[0].kind == "number"

    def _inverse(self, table: Table) -> DataFrame:
        from seqrl_cli.trainers.fit.inverse import invert

        y = table.matrix(self.y_names)[:, 0]
        with np.errstate(all="ignore"):
            found, reasons = invert(self.values, self.margins, self.domain, y, self._weights(table))
        self.warn_of_rows(table, found["pred"][:, None], reasons)
        return self.beside(table, {f"{self.x_names[0]}_{part}": found[part] for part in found}, reasons)

    def figures(self, dataset: Dataset) -> dict[str, Figure]:
        from seqrl_cli.trainers.fit import figures

        known, unseen = self.rows(dataset)
        subject = figures.Subject(
            self.values, self.margins, self.noise, self.domain, self.columns, self.y_names, self.equations()
        )
        drawn = {
            "fit": figures.fit_figure(subject, known, unseen, self.settings.eval.level),
            "residuals": figures.residual_figure(subject, known, unseen),
        }
        if len(self.columns) > 1:
            drawn["effects"] = figures.effect_figure(self.values, self.columns, known.x, self.y_names[:1])
        return drawn
