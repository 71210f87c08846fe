"""A basis that the user has named."""

from dataclasses import replace

from seqrl_cli.contract import Metrics, State, log
from seqrl_cli.least_squares.linear import LinearFit, Samples, fit_linear
from seqrl_cli.least_squares.robust import reweight
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.least_squares.size_search import fit_best_size
from seqrl_cli.trainers.fit.dataset import Dataset
from seqrl_cli.trainers.fit.settings import FitSettings
from seqrl_cli.trainers.fit.solvers.common import finished, with_plain_errors

SIZING_PASSES = 3


def solve(settings: FitSettings, dataset: Dataset, rows: Samples) -> tuple[State, Metrics]:
    model = settings.model.architecture()
    fit_rows = _fit_robustly if settings.train.loss == "huber" else fit_best_size
    fit, search = fit_rows(model, rows, settings.seed)
    if fit.dependent:
        log.warning("%s", dependence(fit, dataset.x_names))
    state, metrics = finished(settings, rows, "fit", fit)
    return state | {"search": search}, metrics


def _fit_robustly(model: Architecture, rows: Samples, seed: int) -> tuple[LinearFit, State | None]:
    factors = reweight(rows, lambda some: fit_best_size(model, some, seed)[0].predict(some.x), SIZING_PASSES)
    sized, search = fit_best_size(model, rows.reweighted(factors), seed)

    def refit(some: Samples) -> LinearFit:
        factors = reweight(
            some, lambda again: fit_linear(sized.model, again, seed, raw=False).predict(again.x)
        )
        return fit_linear(sized.model, some.reweighted(factors), seed)

    fit = replace(refit(rows), mean_weight=float(rows.weights_or_ones().mean()))
    return with_plain_errors(fit, rows, refit, seed), search


def dependence(fit: LinearFit, names: list[str]) -> str:
    terms = fit.basis.terms(names)
    listed = ", ".join(terms[k] for k in fit.dependent[:12])
    more = f" and {len(fit.dependent) - 12} more" * (len(fit.dependent) > 12)
    remedy = "a cross-validated ridge settles them" if fit.model.ridge else "they are left out, as 0"
    return f"rank-deficient: on these rows, some terms depend on earlier ones ({listed}{more}); {remedy}"
