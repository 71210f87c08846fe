"""The user's own formula."""

from dataclasses import replace

import numpy as np

from seqrl_cli.contract import InputError, Metrics, State, log, suggestion
from seqrl_cli.least_squares.bases import Domain
from seqrl_cli.least_squares.formulas import fitting
from seqrl_cli.least_squares.formulas.fitting import FormulaFit
from seqrl_cli.least_squares.formulas.parsing import parse
from seqrl_cli.least_squares.formulas.problem import Formula, Problem
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.least_squares.robust import reweight
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.trainers.fit.dataset import Dataset
from seqrl_cli.trainers.fit.settings import FitSettings
from seqrl_cli.trainers.fit.solvers.common import finished, with_plain_errors

MAX_PARAMETERS = 50
SEARCHING_PASSES = 3  # Outliers may lead the first search to the wrong minimum.


def checked_formula(settings: FitSettings, dataset: Dataset, rows: Samples) -> Formula:
    model = settings.model
    for column in dataset.rows.columns if dataset.rows else ():
        if column.kind == "category":
            raise InputError(f"model.formula: {column.name} holds text; give it as columns of 0 and 1")
    formula = Formula(parse(str(model.formula)), dataset.input_names)
    parameters = formula.parameters
    if len(dataset.y_names) > 1:
        raise InputError("model.formula fits one output; name one in data.y")
    if dataset.y_names[0] in parameters:
        raise InputError(
            f"model.formula uses the output, {dataset.y_names[0]}; give that parameter another name"
        )
    if not set(formula.inputs) & set(formula.expression.names()):
        raise InputError(
            f"model.formula uses none of the inputs ({', '.join(formula.inputs)}); check its names"
        )
    if not 0 < len(parameters) <= min(len(rows), MAX_PARAMETERS):
        raise InputError(
            f"model.formula has {len(parameters)} parameters ({', '.join(parameters[:12])}); it needs one "
            f"or more, up to {MAX_PARAMETERS}, and no more than the {len(rows):,} rows"
        )
    for key in "start", "bounds":
        for name in getattr(model, key):
            if name not in parameters:
                raise InputError(
                    f"model.{key}: {name} is no parameter of the formula; {suggestion(name, parameters)}"
                )
    return formula


def solve(settings: FitSettings, dataset: Dataset, rows: Samples) -> tuple[State, Metrics]:
    model = settings.model
    problem = fitting.problem_of(checked_formula(settings, dataset, rows), rows, model.bounds)
    if settings.train.loss == "huber":
        fit = _fit_robustly(problem, settings)
    else:
        values = fitting.solve(problem, model.start, settings.seed)
        fit = fitting.summarise(problem, str(model.formula), values)
    _warn(fit, problem)
    state, metrics = finished(settings, rows, "formula", fit)
    return state | {"domain": vars(Domain.around(rows.x))}, metrics


def _fit_robustly(problem: Problem, settings: FitSettings) -> FormulaFit:
    text = str(settings.model.formula)
    rows = problem.samples

    def searched(some: Samples) -> Array:
        return fitting.solve(replace(problem, samples=some), settings.model.start, settings.seed)

    def values_at(some: Samples, parameters: Array) -> Array:
        fitted, _ = problem.formula.evaluate(some.x, parameters[None])  # (1, rows)
        return fitted.T

    factors = reweight(rows, lambda some: values_at(some, searched(some)), SEARCHING_PASSES)
    start = searched(rows.reweighted(factors))

    def polished(some: Samples) -> Array:
        return fitting.polish(replace(problem, samples=some), start)

    def refit(some: Samples) -> FormulaFit:
        factors = reweight(some, lambda again: values_at(again, polished(again)))
        some = some.reweighted(factors)
        return fitting.summarise(replace(problem, samples=some), text, polished(some))

    return with_plain_errors(refit(rows), rows, refit, settings.seed)


def _warn(fit: FormulaFit, problem: Problem) -> None:
    if names := fit.undetermined():
        log.warning(
            f"the data cannot determine {', '.join(names)}: other values fit as well; write a value "
            "in the formula for one of them, or measure over a wider range"
        )
    # The search stops just short of a limit: by far less than a standard error, or by rounding.
    nearness = 1e-4 * np.nan_to_num(fit.standard_errors()) + 1e-9 * abs(fit.values)
    is_held = np.minimum(fit.values - problem.low, problem.high - fit.values) <= nearness
    if is_held.any():
        held = ", ".join(np.array(fit.formula.parameters)[is_held])
        log.warning(f"{held} ended on a limit of model.bounds, so the standard errors are only rough")
