"""From rows to the model that `auto` keeps: set outliers aside, hold the contest, and fit the winner."""

from dataclasses import dataclass

import numpy as np

from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Mask
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.trainers.fit.auto.candidates import POLYNOMIAL, Blend, candidates, fit_low_polynomial
from seqrl_cli.trainers.fit.auto.contest import Contest, hold
from seqrl_cli.trainers.fit.auto.outliers import gross_outliers, robust_values

MOST_ROWS = 200_000


@dataclass(frozen=True)
class Choice:
    blend: Blend
    contest: Contest
    rows: Samples
    """Those that it was fitted to."""
    outliers: Samples


def choose(samples: Samples, is_classes: bool, is_robust: bool, seed: int) -> Choice:
    if len(samples) > MOST_ROWS:
        samples = samples[np.sort(stream(seed, "rows").choice(len(samples), MOST_ROWS, replace=False))]
    if is_classes or not is_robust:
        return _without(samples, np.zeros(len(samples), bool), is_classes, seed)
    is_outlier = gross_outliers(samples, robust_values(samples, seed))
    choice = _without(samples, is_outlier, False, seed)

    # The winner follows the rows more closely. It may clear some suspects, and show up others.
    fitted = choice.blend.predict(samples.x)
    scored = np.flatnonzero(~is_outlier)[choice.contest.scored]
    fitted[scored] = choice.contest.blended  # These come from models that had not seen the row.
    second_opinion = gross_outliers(samples, fitted)
    if (second_opinion == is_outlier).all():
        return choice
    return _without(samples, second_opinion, False, seed)


def _without(samples: Samples, is_outlier: Mask, is_classes: bool, seed: int) -> Choice:
    rows = samples[~is_outlier]
    kinds = candidates(rows, is_classes, seed)
    contest = hold(kinds, rows, is_classes, seed)
    kinds[POLYNOMIAL] = lambda rows: fit_low_polynomial(rows, raw=True)
    members = {name: kinds[name](rows) for name in contest.shares}
    return Choice(Blend(members, contest.shares), contest, rows, samples[is_outlier])
