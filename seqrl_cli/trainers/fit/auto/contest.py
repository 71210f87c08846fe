"""Cross-validation: each kind of model predicts rows that it was neither fitted nor tuned on.

All of a kind's tuning happens inside each fold, so its error is what new rows will show. The simplest
kind wins if it is about as good as any. Otherwise the best does, or a blend if that is clearly better.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Array, Indices, Mask
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.trainers.fit.auto.candidates import Predictor, mixed
from seqrl_cli.trainers.fit.auto.inputs import relative_weights

FOLDS = 5
MORE_FOLDS = 10  # A small table cannot spare a fifth of its rows, and a tenth of a large one is plenty.
SMALL_TABLE = 100  # Rows.
ENOUGH_SCORED = 3000  # Rows. Further folds would only take time.
ENOUGH_TO_DROP = 100  # Rows scored, before any kind is judged hopeless.
HOPELESS = 1.6  # Times the lowest loss. Such a kind sits out the other folds.
AS_GOOD = 1.03  # Times the lowest loss.
MOST_EXCUSED = 20  # Rows' worth of loss that chance may explain. A few wild rows must not excuse a model.
WORTH_A_BLEND = 0.98  # Times the loss of the best kind alone.
LEAST_SHARE = 0.1  # In a blend, beside the largest.
ROUNDING = 1e-24  # A squared error, beside the outputs' size, that counts as none.


@dataclass(frozen=True)
class Contest:
    scored: Indices
    """The rows that were predicted."""
    predictions: dict[str, Array]
    """For those rows, by each kind that lasted."""
    losses: dict[str, float]
    """Each kind's, on the rows that it predicted."""
    shares: dict[str, float]

    @property
    def blended(self) -> Array:
        return mixed(self.predictions, self.shares)


def folds(samples: Samples, seed: int, is_classes: bool) -> Iterator[Mask]:
    """The rows held out in turn. Copies go together, and each class is spread over the folds."""
    rows = len(samples)
    groups = np.arange(rows) if samples.groups is None else samples.groups
    _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
    is_large = rows > FOLDS * ENOUGH_SCORED
    wanted = MORE_FOLDS if rows < SMALL_TABLE or is_large else FOLDS
    count = min(len(firsts), wanted)
    if count < 2:
        return
    order = stream(seed, "folds").permutation(len(firsts))
    if is_classes:
        classes = samples.y[firsts[order]].argmax(axis=1)  # (groups,)
        order = order[np.argsort(classes, kind="stable")]
    fold_of_group = np.argsort(order) % count  # They are dealt out in that order, like cards.
    fold_of_row = fold_of_group[groups]
    scored = 0
    for fold in range(count):
        if scored < ENOUGH_SCORED:
            yield fold_of_row == fold
            scored += (fold_of_row == fold).sum()


def row_losses(predicted: Array, rows: Samples, is_classes: bool, variances: Array) -> Array:
    """The cross-entropy, or the squared error with every output counting alike."""
    weights = relative_weights(rows)
    if is_classes:
        of_true_class = (predicted * rows.y).sum(axis=1)  # (rows,)
        return -weights * np.log(np.maximum(of_true_class, 1e-15))
    with np.errstate(all="ignore"):
        squares = (rows.y - predicted) ** 2 / variances  # (rows, outputs)
        return np.nan_to_num(weights * squares.mean(axis=1), nan=1e100, posinf=1e100)


def hold(
    kinds: Mapping[str, Callable[[Samples], Predictor]], samples: Samples, is_classes: bool, seed: int
) -> Contest:
    variances = samples.y.var(axis=0) + ROUNDING * (samples.y**2).mean(axis=0) + 1e-300
    scored = np.zeros(0, np.int64)
    predictions = dict.fromkeys(kinds, samples.y[:0])
    losses: dict[str, float] = {}
    simplest = next(iter(kinds))
    for held in folds(samples, seed, is_classes):
        scored = np.append(scored, np.flatnonzero(held))
        rest = samples[~held]
        for name in list(predictions):
            predicted = kinds[name](rest).predict(samples.x[held])
            predictions[name] = np.vstack([predictions[name], predicted])
            losses[name] = float(row_losses(predictions[name], samples[scored], is_classes, variances).mean())
        if len(scored) >= ENOUGH_TO_DROP:
            limit = HOPELESS * min(losses[name] for name in predictions)
            predictions = {
                name: p for name, p in predictions.items() if losses[name] <= limit or name == simplest
            }
    if not losses:
        return Contest(scored, predictions, losses, {simplest: 1.0})
    return Contest(scored, predictions, losses, _shares(predictions, samples[scored], is_classes, variances))


def _shares(
    predictions: dict[str, Array], rows: Samples, is_classes: bool, variances: Array
) -> dict[str, float]:
    by_row = {name: row_losses(p, rows, is_classes, variances) for name, p in predictions.items()}
    simplest = next(iter(by_row))
    best = min(by_row, key=lambda name: by_row[name].mean())
    shares = _blend(predictions, rows, variances)
    lowest = row_losses(mixed(predictions, shares), rows, is_classes, variances)  # (rows,)
    # The shares were chosen on these very rows, which flatters them.
    flattery = 1 + len(shares) / len(rows)
    if flattery * lowest.mean() > WORTH_A_BLEND * by_row[best].mean():
        shares = {best: 1.0}
        lowest = by_row[best]

    behind = by_row[simplest] - lowest
    standard_error = behind.std() / np.sqrt(len(behind))
    by_chance = min(standard_error, MOST_EXCUSED / len(behind) * lowest.mean())
    is_as_good = by_row[simplest].mean() <= AS_GOOD * lowest.mean() + by_chance + 1e4 * ROUNDING
    return {simplest: 1.0} if is_as_good else shares


def _blend(predictions: dict[str, Array], rows: Samples, variances: Array) -> dict[str, float]:
    """Shares that add up to 1 and give the least squared error. One too small to matter is dropped."""
    scale = np.sqrt(rows.weights_or_ones()[:, None] / variances)
    by_kind = [((rows.y - p) * scale).ravel() for p in predictions.values()]
    errors = np.column_stack(by_kind)  # (values, kinds)
    errors = np.nan_to_num(errors, nan=1e50).clip(-1e50, 1e50)
    errors = errors / (np.linalg.norm(errors, axis=0).min() + 1e-300)
    # Ask for errors of 0 and a sum of 1. The compromise has the best proportions, and is rescaled below.
    equations = np.vstack([errors.clip(-1e6, 1e6), np.ones(len(predictions))])  # (values + 1, kinds)
    targets = np.append(np.zeros(len(errors)), 1)
    shares, _ = nnls(equations, targets)
    shares = np.where(shares >= LEAST_SHARE * shares.max(), shares, 0)
    return {name: float(s / shares.sum()) for name, s in zip(predictions, shares, strict=True) if s}
