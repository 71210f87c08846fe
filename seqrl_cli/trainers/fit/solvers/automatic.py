"""`model.kind: auto` for numbers."""

from dataclasses import replace

import numpy as np

from seqrl_cli.contract import Metrics, State, log
from seqrl_cli.least_squares.bases import Domain
from seqrl_cli.least_squares.linear import LinearFit, Samples
from seqrl_cli.trainers.fit.auto.choosing import Choice, choose
from seqrl_cli.trainers.fit.dataset import Dataset
from seqrl_cli.trainers.fit.noise import curve_of_errors
from seqrl_cli.trainers.fit.scores import mean_squared_errors, root_mean
from seqrl_cli.trainers.fit.settings import FitSettings
from seqrl_cli.trainers.fit.solvers.common import finished, mean_squared_errors_of, surroundings

MOST_NAMED = 30


def solve(settings: FitSettings, dataset: Dataset, rows: Samples) -> tuple[State, Metrics]:
    choice = choose(rows, False, settings.train.loss == "huber", settings.seed)
    contest = choice.contest
    kept = choice.rows
    scored = kept[contest.scored]
    left_out = mean_squared_errors_of(contest.blended, scored)
    member, *others = choice.blend.members.values()
    if isinstance(member, LinearFit) and not others:
        state, metrics = finished(settings, kept, "fit", replace(member, left_out_mse=left_out))
        state["search"] = None
    else:
        train = mean_squared_errors(choice.blend.predict, kept)
        state = {"blend": choice.blend.state(), "domain": vars(Domain.around(kept.x))}
        state |= {"train_mse": train, "left_out_mse": left_out} | surroundings(kept, choice.blend.predict)
        metrics = {"train/rmse": root_mean(train), "rmse": root_mean(left_out)}
    if kept.weights is None:
        state["noise_curve"] = curve_of_errors(scored, contest.blended)

    unit = np.sqrt(kept.y.var(axis=0).mean())
    state["cross_validation"] = {
        "losses": {name: float(unit * np.sqrt(loss)) for name, loss in contest.losses.items()},
        "shares": contest.shares,
        "scored": len(scored),
        "rows": len(kept) + len(choice.outliers),
    }
    if len(choice.outliers):
        _name_outliers(choice, dataset, root_mean(left_out))
    return state, metrics


def _name_outliers(choice: Choice, dataset: Dataset, error: float) -> None:
    outliers = choice.outliers
    count = len(choice.outliers)
    their_weight = outliers.weights_or_ones().sum()
    share = their_weight / (their_weight + choice.rows.weights_or_ones().sum())
    own = mean_squared_errors(choice.blend.predict, outliers).mean()
    with_them = np.sqrt((1 - share) * error**2 + share * own)
    where = ""
    if dataset.rows and outliers.lines is not None:
        table = dataset.rows.table
        listed = ", ".join(map(str, outliers.lines[:MOST_NAMED])) + ", …" * (count > MOST_NAMED)
        where = f" ({table.name}, {table.unit} {listed})"
    log.warning(
        f"gross outliers have no weight in the fit or its scores: {count:,}{where}. With them, heldout_rmse "
        f"would be {with_them:.4g}; if they are real, set train.loss to squared"
    )
