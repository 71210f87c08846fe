"""A basis that the user has named."""

from dataclasses import replace

from seqrl_cli.contract import Metrics, State, log
from seqrl_cli.least_squares.linear import LinearFit, Samples, fit_linear
from seqrl_cli.least_squares.robust import reweight
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.least_squares.size_search import fit_best_size
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.trainers.fit.dataset import Dataset
from seqrl_cli.trainers.fit.settings import FitSettings
from seqrl_cli.trainers.fit.solvers.common import finished, with_plain_errors

SIZING_PASSES = 3  # Few, since each is a whole search for a size.
MOST_NAMED = 12


def solve(settings: FitSettings, dataset: Dataset, rows: Samples) -> tuple[State, Metrics]:
    model = settings.model.architecture()
    fit_rows = _fit_robustly if settings.train.loss == "huber" else fit_best_size
    fit, search = fit_rows(model, rows, settings.seed)
    if fit.dependent:
        log.warning("%s", dependence(fit, dataset.x_names))
    state, metrics = finished(settings, rows, "fit", fit)
    return state | {"search": search}, metrics


def _fit_robustly(model: Architecture, rows: Samples, seed: int) -> tuple[LinearFit, State | None]:
    """Choose the size with the outliers weighted down, and then settle the weights at that size."""

    def values_at_best_size(some: Samples) -> Array:
        fit, _ = fit_best_size(model, some, seed)
        return fit.predict(some.x)

    factors = reweight(rows, values_at_best_size, SIZING_PASSES)
    sized, search = fit_best_size(model, rows.reweighted(factors), seed)

    def values_at_that_size(some: Samples) -> Array:
        return fit_linear(sized.model, some, seed, raw=False).predict(some.x)

    def refit(some: Samples) -> LinearFit:
        factors = reweight(some, values_at_that_size)
        return fit_linear(sized.model, some.reweighted(factors), seed)

    fit = replace(refit(rows), mean_weight=float(rows.weights_or_ones().mean()))
    return with_plain_errors(fit, rows, refit, seed), search


def dependence(fit: LinearFit, names: list[str]) -> str:
    terms = fit.basis.terms(names)
    listed = ", ".join(terms[k] for k in fit.dependent[:MOST_NAMED])
    unnamed = len(fit.dependent) - MOST_NAMED
    more = f" and {unnamed} more" if unnamed > 0 else ""
    remedy = "a cross-validated ridge settles them" if fit.model.ridge else "they are left out, as 0"
    return f"rank-deficient: on these rows, some terms depend on earlier ones ({listed}{more}); {remedy}"
