"""Classes, by cross-entropy on a basis that the user names or that cross-validation picks."""

from collections.abc import Callable
from functools import partial

import numpy as np

from seqrl_cli.contract import Metrics, State
from seqrl_cli.least_squares.bases import Domain
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.least_squares.size_search import candidate_sizes
from seqrl_cli.trainers.fit.auto.candidates import (
    LINE,
    LOGISTIC,
    Blend,
    NamedBasis,
    Predictor,
    fit_on_features,
)
from seqrl_cli.trainers.fit.auto.choosing import choose
from seqrl_cli.trainers.fit.auto.contest import Contest, hold
from seqrl_cli.trainers.fit.dataset import Dataset
from seqrl_cli.trainers.fit.scores import class_scores, confusion
from seqrl_cli.trainers.fit.settings import FitSettings

PATIENCE = 3  # Sizes in a row that bring nothing.
WORTH_A_SIZE = 0.98  # The share of the lowest loss that a larger basis must get below.


def solve(settings: FitSettings, dataset: Dataset, rows: Samples) -> tuple[State, Metrics]:
    if settings.model.kind == "auto":
        choice = choose(rows, True, False, settings.seed)
        blend = choice.blend
        contest = choice.contest
        rows = choice.rows
    else:
        blend, contest = _named(settings.model.architecture(), rows, settings.seed)
    scored = rows[contest.scored]
    scores = class_scores(contest.blended, scored)
    state = {"blend": blend.state(), "domain": vars(Domain.around(rows.x))}
    state |= class_baselines(rows, settings.seed)
    state["cross_validation"] = {
        "losses": contest.losses,
        "shares": contest.shares,
        "scored": len(scored),
        "rows": len(rows),
        "scores": scores,
        "confusion": confusion(contest.blended, scored),
    }
    train = class_scores(blend.predict(rows.x), rows)
    return state, {
        "train/log_loss": train["log_loss"],
        "log_loss": scores["log_loss"],
        "accuracy": scores["accuracy"],
    }


def _on_basis(model: Architecture, seed: int) -> Callable[[Samples], Predictor]:
    ridge = model.ridge if isinstance(model.ridge, float | int) else None
    return partial(fit_on_features, partial(NamedBasis.of, model, seed), True, seed, ridge=ridge)


def _named(model: Architecture, rows: Samples, seed: int) -> tuple[Blend, Contest]:
    sizes = candidate_sizes(model, rows) if model.size_setting == "auto" else [model]
    lowest = np.inf
    stale = 0
    for sized in sizes:
        name = f"{sized.kind} of {sized.size_key} {sized.size_setting}"
        contest = hold({name: _on_basis(sized, seed)}, rows, True, seed)
        loss = contest.losses.get(name, 0.0)
        stale += 1
        if loss < WORTH_A_SIZE * lowest:
            best = (name, sized, contest)
            lowest = loss
            stale = 0
        if stale >= PATIENCE:
            break
    name, sized, contest = best
    return Blend({name: _on_basis(sized, seed)(rows)}, contest.shares), contest


def class_baselines(rows: Samples, seed: int) -> State:
    """Each class's share, and logistic regression with its cross-validated scores."""
    fit = _on_basis(LINE, seed)
    contest = hold({LOGISTIC: fit}, rows, True, seed)
    return {
        "class_shares": np.average(rows.y, axis=0, weights=rows.weights),
        "logistic": Blend({LOGISTIC: fit(rows)}, contest.shares).state(),
        "logistic_scores": class_scores(contest.blended, rows[contest.scored]),
    }
