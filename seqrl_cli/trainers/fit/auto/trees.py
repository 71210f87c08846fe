"""Boosted trees (Friedman 2001), for steps and for interactions that no smooth basis follows.

Each small tree takes one short Newton step on the loss that the earlier ones leave. Inputs are cut
into bins first, so that finding the best split is one pass over the rows.
"""

from dataclasses import dataclass

import numpy as np

from seqrl_cli.least_squares.evidence import softmax
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.numerics.compiled import kernel
from seqrl_cli.trainers.fit.auto.inputs import relative_weights

BINS = 255  # So that a bin's number fits in a byte.
EDGE_ROWS = 20_000  # Enough to place the bins.
RATE = 0.1  # The share of each Newton step that is taken.
MOST_TREES = 600
PATIENCE = 20  # Trees in a row that do not help the checking rows.
CHECKING_SHARE = 0.15  # Of the rows, which say when to stop.
MOST_REFITTED = 5000  # Rows. With more, learning the checking rows too would add little.
MORE_TREES = 1.1  # With every row to learn from, a few more trees pay.
ROW_SHARE = 0.7  # Each tree sees a different part of the rows, so their errors cancel more.
ROWS_IN_A_LEAF = 32  # This sets the depth, within the next two.
LEAST_DEPTH, MOST_DEPTH = 3, 7
FEWEST_IN_A_LEAF = 5
LEAF_RIDGE = 1.0  # Added to each leaf's curvature, so that a few rows take a shorter step.
NO_SPLIT = BINS  # No bin is above it, so every row goes left.
ROWS, CURVATURE, SLOPES = range(3)  # What a bin sums up. The slopes take a place for each output.


@dataclass(frozen=True)
class Trees:
    """Node n has the children 2n and 2n + 1, and the root is 1."""

    start: Array
    """(outputs,): the prediction before any tree."""
    inputs: Indices
    """(trees, nodes): the input that each node asks about."""
    limits: Array
    """(trees, nodes): above this, a row goes right."""
    leaves: Array
    """(trees, leaves, outputs)."""
    is_classes: bool

    @classmethod
    def of(cls, samples: Samples, is_classes: bool, rng: np.random.Generator) -> Trees:
        samples = samples.merged()  # Or checking rows would be copies of rows that were learnt.
        order = rng.permutation(len(samples))
        checked = int(CHECKING_SHARE * len(samples))
        trees = _boost(samples[order], checked, MOST_TREES, is_classes, rng)
        if len(samples) > MOST_REFITTED:
            return trees
        count = round(len(trees.leaves) * MORE_TREES)
        return _boost(samples, 0, count, is_classes, rng)

    def predict(self, x: Array) -> Array:
        outputs = self.start + _sum_of_leaves(np.ascontiguousarray(x), self.inputs, self.limits, self.leaves)
        return softmax(outputs) if self.is_classes else outputs


def _boost(
    samples: Samples, checked: int, most_trees: int, is_classes: bool, rng: np.random.Generator
) -> Trees:
    """The first `checked` rows are not learnt from. They only say how many trees to keep."""
    x = np.ascontiguousarray(samples.x)
    rows = len(samples)
    edges = np.array([_edges(column) for column in x.T])  # (inputs, BINS + 1)
    by_input = [np.searchsorted(own, column) for own, column in zip(edges, x.T, strict=True)]
    bins = np.column_stack(by_input).astype(np.uint8)  # (rows, inputs)
    weights = relative_weights(samples)[:, None]  # (rows, 1)
    mean = (weights * samples.y).mean(axis=0)  # (outputs,)
    unit = np.ones(len(mean)) if is_classes else samples.y.std(axis=0) + 1e-300
    y = samples.y / unit
    start = np.log(mean + 1e-6) if is_classes else mean / unit
    depth = int(np.clip(np.log2(rows / ROWS_IN_A_LEAF), LEAST_DEPTH, MOST_DEPTH))

    # For each input and bin. It serves every split, since clearing a new one would take most of the time.
    sums = np.zeros((x.shape[1], int(bins.max()) + 1, SLOPES + len(start)))
    outputs = np.tile(start, (rows, 1))  # (rows, outputs)
    grown: list[tuple[Indices, Array, Array]] = []
    lowest_loss = np.inf
    best_count = 0
    while len(grown) < most_trees:
        p = softmax(outputs) if is_classes else outputs
        slopes = weights * (y - p)  # (rows, outputs): minus the loss's gradient.
        bends = (p * (1 - p)).sum(axis=1) if is_classes else 1
        curvatures = weights[:, 0] * bends  # (rows,)
        if checked:
            misses = _misses(y[:checked], p[:checked], is_classes)
            loss = (weights[:checked] * misses).sum()
            if loss < lowest_loss:
                lowest_loss = loss
                best_count = len(grown)
            if len(grown) - best_count >= PATIENCE:
                break
        learnt = checked + np.flatnonzero(rng.random(rows - checked) < ROW_SHARE)
        inputs, cuts, leaves = _grow(bins, slopes, curvatures, learnt, depth, sums)
        limits = edges[inputs, cuts]
        outputs += _sum_of_leaves(x, inputs[None], limits[None], RATE * leaves[None])
        grown.append((inputs, limits, RATE * leaves))
    kept = max(best_count, 1) if checked else len(grown)
    inputs, limits, leaves = map(np.array, zip(*grown[:kept], strict=True))
    return Trees(start * unit, inputs, limits, leaves * unit, is_classes)


def _misses(y: Array, predicted: Array, is_classes: bool) -> Array:
    """The cross-entropy or the squared error, as (rows, outputs)."""
    if is_classes:
        return -y * np.log(predicted + 1e-300)
    return (y - predicted) ** 2


def _edges(column: Array) -> Array:
    """Half-way between values, with about as many rows in each bin. The spare ones are infinite."""
    values = np.sort(column[:EDGE_ROWS])
    levels = np.unique(values)
    middles = levels[:-1] / 2 + levels[1:] / 2
    if len(middles) >= BINS:
        ranks = np.linspace(0, len(values) - 1, BINS + 1).astype(int)
        quantiles = values[ranks[1:-1]]  # (BINS - 1,)
        places = np.searchsorted(levels, quantiles).clip(0, len(middles) - 1)
        middles = middles[np.unique(places)]
    return np.append(middles, np.full(BINS + 1 - len(middles), np.inf))


@kernel
def _grow(
    bins: Array, slopes: Array, curvatures: Array, rows: Indices, depth: int, sums: Array
) -> tuple[Indices, Indices, Array]:
    """One tree: each node's input and highest left bin, and each leaf's Newton step."""
    inputs = np.zeros(2**depth, np.int64)
    cuts = np.full(2**depth, NO_SPLIT)
    leaves = np.zeros((2**depth, slopes.shape[1]))
    rows = rows.copy()
    bounds = np.zeros((2 ** (depth + 1), 2), np.int64)  # Each node's stretch of `rows`.
    bounds[1, 1] = len(rows)
    for node in range(1, 2**depth):
        first, end = bounds[node]
        if end - first >= 2 * FEWEST_IN_A_LEAF:
            total = _fill_bins(bins, slopes, curvatures, rows[first:end], sums)
            inputs[node], cuts[node] = _best_split(sums, total)
        middle = first  # The rows that go left are swapped to before it.
        for place in range(first, end):
            if bins[rows[place], inputs[node]] <= cuts[node]:
                rows[place], rows[middle] = rows[middle], rows[place]
                middle += 1
        bounds[2 * node] = first, middle
        bounds[2 * node + 1] = middle, end
    for leaf in range(2**depth):
        first, end = bounds[2**depth + leaf]
        curvature = LEAF_RIDGE
        for row in rows[first:end]:
            curvature += curvatures[row]
            for k in range(slopes.shape[1]):
                leaves[leaf, k] += slopes[row, k]
        for k in range(slopes.shape[1]):
            leaves[leaf, k] /= curvature
    return inputs, cuts, leaves


@kernel
def _fill_bins(bins: Array, slopes: Array, curvatures: Array, rows: Indices, sums: Array) -> Array:
    """Add each row to its bin of every input, and return the sums over all the rows."""
    total = np.zeros(sums.shape[2])
    amounts = np.ones(sums.shape[2])
    for row in rows:
        amounts[CURVATURE] = curvatures[row]
        for k in range(slopes.shape[1]):
            amounts[SLOPES + k] = slopes[row, k]
        for k in range(len(amounts)):
            total[k] += amounts[k]
        for i in range(bins.shape[1]):
            own = bins[row, i]
            for k in range(len(amounts)):
                sums[i, own, k] += amounts[k]
    return total


@kernel
def _best_split(sums: Array, total: Array) -> tuple[int, int]:
    """The input and the highest left bin that lower the loss most. It leaves the bins empty."""
    left = np.zeros(len(total))
    best_gain = _gain(left, total)  # That of no split.
    best_input = 0
    best_cut = NO_SPLIT
    for i in range(len(sums)):
        left[:] = 0
        for cut in range(sums.shape[1]):
            if not sums[i, cut, ROWS]:
                continue
            for k in range(len(left)):
                left[k] += sums[i, cut, k]
                sums[i, cut, k] = 0
            if FEWEST_IN_A_LEAF <= left[ROWS] <= total[ROWS] - FEWEST_IN_A_LEAF:
                gain = _gain(left, total)
                if gain > best_gain:
                    best_gain = gain
                    best_input = i
                    best_cut = cut
    return best_input, best_cut


@kernel
def _gain(left: Array, total: Array) -> float:
    """A Newton step on each side lowers the loss by that side's (Σ slope)² / Σ curvature."""
    left_squares = 0.0
    right_squares = 0.0
    for k in range(SLOPES, len(total)):
        left_squares += left[k] ** 2
        right_squares += (total[k] - left[k]) ** 2
    left_curvature = left[CURVATURE] + LEAF_RIDGE
    right_curvature = total[CURVATURE] - left[CURVATURE] + LEAF_RIDGE
    return left_squares / left_curvature + right_squares / right_curvature


@kernel
def _sum_of_leaves(x: Array, inputs: Indices, limits: Array, leaves: Array) -> Array:
    total = np.zeros((len(x), leaves.shape[2]))
    first_leaf = inputs.shape[1]
    for tree in range(len(leaves)):
        for row in range(len(x)):
            node = 1
            while node < first_leaf:
                node = 2 * node + (x[row, inputs[tree, node]] > limits[tree, node])
            for k in range(leaves.shape[2]):
                total[row, k] += leaves[tree, node - first_leaf, k]
    return total
