"""What every fitted model does: tell its own rows from new ones, and read inputs as training did."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from seqrl_cli.contract import Evaluation, InputError, State, log
from seqrl_cli.least_squares.bases import Domain
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.numerics.formatting import number
from seqrl_cli.numerics.trained_on import TrainedOn, ancestors_of, keys_of_rows, repeats_opening
from seqrl_cli.trainers.fit.dataset import Dataset, as_in_training, columns_of
from seqrl_cli.trainers.fit.holdout import known_and_test
from seqrl_cli.trainers.fit.settings import FitSettings
from seqrl_cli.trainers.fit.splits import repeated_share, repeats_are_natural, split

if TYPE_CHECKING:
    from pandas import DataFrame

    from seqrl_cli.tables.encoding import Column
    from seqrl_cli.tables.table import Table

NATURAL_REPEATS = (
    "The columns have so few values that identical rows count as separate observations. "
    "If they are copies, train with data.copies_together=true."
)
SEPARATED_COPIES = (
    "some rows are copies, and were not held out together, so the scores are optimistic; "
    "train with data.copies_together=true"
)


class Fitted(ABC):
    domain: Domain

    def __init__(self, settings: FitSettings, state: State) -> None:
        self.settings = settings
        self.state = state
        self.x_names: list[str] = state["x_names"]
        self.y_names: list[str] = state["y_names"]
        self.trained_on = TrainedOn(**state["trained_on"])
        self.ancestors = ancestors_of(state)

    @abstractmethod
    def values(self, x: Array) -> Array:
        """(rows, outputs), or each class's probability."""

    @abstractmethod
    def scored(self, known: Samples, unseen: Samples) -> Evaluation:
        """On the unseen rows; or if there are none, by what the known ones can tell."""

    @cached_property
    def columns(self) -> list[Column]:
        return columns_of(self.state)

    def rows(self, dataset: Dataset) -> tuple[Samples, Samples]:
        """The rows that the model was fitted to, and those that it has not seen."""
        dataset = as_in_training(dataset, self.state, self.settings)
        if dataset.identity != self.trained_on.identity:
            return dataset.samples[:0], dataset.samples
        self._require_same_use(dataset)
        dataset = dataset.grouped(self.state["copies_together"])
        dataset = replace(dataset, first_split=self.state.get("first_split"))
        return known_and_test(dataset, self.state["holdout"], self.state["split_seed"], self.ancestors)

    def validation_split(self, known: Samples) -> tuple[Samples, Samples]:
        """A perceptron's rows to descend on, and those that chose its checkpoint."""
        return split(
            known, self.state["validation_rows"], self.state["split_seed"], "validation", self.ancestors
        )

    def _require_same_use(self, dataset: Dataset) -> None:
        """On the training data these keys could change nothing, and must not seem to."""
        data = self.settings.data
        state = self.state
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
        evaluation = self.scored(known, unseen)
        for ancestor in self.ancestors:
            keys = keys_of_rows(unseen.x, unseen.y)
            evaluation.warnings.extend(
                ancestor.warnings(keys, "test rows, in the run that this one started from,")
            )
        if not len(known):
            evaluation.warnings.extend(self._overlap_warnings(unseen))
        elif known.groups is not None:
            evaluation.notes.append("Some rows are identical. Each was held out together with its copies.")
        elif repeats_are_natural(dataset.samples):
            evaluation.notes.append(NATURAL_REPEATS)
        elif repeated_share(dataset.samples):
            evaluation.warnings.append(SEPARATED_COPIES)
        return evaluation

    @staticmethod
    def name_of_unseen(known: Samples, unseen: Samples) -> str:
        return f"{len(unseen):,} {'held-out' if len(known) else 'new'} rows"

    def contest_notes(self, score: str) -> list[str]:
        contest = self.state["cross_validation"]
        if not contest or not contest["losses"]:
            return []
        shares = contest["shares"]
        if len(shares) > 1:
            chosen = " + ".join(f"{share:.0%} {name}" for name, share in shares.items())
        else:
            (chosen,) = shares
        tried = ", ".join(f"{name} {number(loss)}" for name, loss in contest["losses"].items())
        notes = [f"Model: {chosen}."]
        if len(contest["losses"]) > 1:
            notes.append(f"Cross-validated {score}: {tried}.")
        return notes

    def _overlap_warnings(self, new: Samples) -> list[str]:
        keys = keys_of_rows(new.x, new.y)
        opening = self.state["opening"]
        if opening is None:
            return self.trained_on.warnings(keys, "rows")
        if repeats_opening(keys, opening):
            return ["long stretches of these rows were trained on, so the scores are optimistic"]
        return []

    def read(self, source: Any, numbers: Sequence[str] = (), optional: Sequence[str] = ()) -> Table:
        """A table with these numbers, or else the inputs. Any optional columns are read as numbers too."""
        from seqrl_cli.tables.columns import Request, loosely
        from seqrl_cli.tables.reading import read_cells, with_types

        settings = self.settings.data.for_new_file()
        texts = [] if numbers else [column.name for column in self.columns if column.kind != "number"]
        numbers = numbers or [column.name for column in self.columns if column.kind == "number"]
        request = Request.of(numbers, texts, (), "keep")
        cells = read_cells(source, request, settings)
        if cells.short_row:
            raise cells.short_row
        spelt = {loosely(name): name for name in optional}
        cells.columns = {spelt.get(loosely(title), title): column for title, column in cells.columns.items()}
        request.kinds.update({name: "number" for name in optional if name in cells.columns})
        return with_types(cells, request, settings, self.state["decimal"])

    def inputs(self, table: Table) -> tuple[Array, np.ndarray]:
        """The encoded rows, and why any can get no prediction. Those are filled in, to be blanked later."""
        from seqrl_cli.tables.encoding import encode

        x = encode(self.columns, table)
        gaps = np.isnan(x).any(axis=1)
        reasons = np.full(len(x), "", object)
        if gaps.any():
            for column in reversed(self.columns):
                lacks = np.isnan(column.encoded(table)).any(axis=1)
                level = "weekday or hour" if column.cycles else "category"
                reasons[lacks] = f"{column.name} has a {level} that training never saw"
                reasons[lacks & column.is_blank(table)] = f"{column.name} is missing"
            x[gaps] = self.domain.centre
        self.warn_of_rows(table, x, reasons)
        return x, reasons

    def warn_of_rows(self, table: Table, x: Array, reasons: np.ndarray) -> None:
        """Of those that get no prediction, and those of the others that lie beyond the training data."""
        lacking = reasons != ""
        if lacking.any():
            first = lacking.argmax()
            log.warning(
                f"{table.where(first)}: {reasons[first]}; rows that get no prediction: {lacking.sum():,}"
            )
        is_beyond = (x < self.domain.low) | (x > self.domain.high)  # (rows, inputs)
        outside = is_beyond.any(axis=1) & ~lacking
        if outside.any():
            log.warning("%s: rows outside the range of the training data: %d", table.name, outside.sum())

    def beside(self, table: Table, outputs: dict[str, Any], reasons: np.ndarray) -> DataFrame:
        lacking = reasons != ""
        if lacking.any():
            outputs = {name: np.where(lacking, np.nan, values) for name, values in outputs.items()}
            if self.state["columns"]:
                outputs["reason"] = reasons
        return table.beside(outputs)
