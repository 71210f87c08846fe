"""`model.degree: auto` and `model.size: auto`: grow the basis while leave-one-out error falls."""

from collections.abc import Iterator

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.least_squares.bases import term_count
from seqrl_cli.least_squares.cross_validation import overall
from seqrl_cli.least_squares.linear import LinearFit, Samples, fit_linear
from seqrl_cli.least_squares.settings import Architecture

MAX_TERMS = 1500  # Each size tried costs the cube of its terms.
MAX_POWER = 40  # The raw coefficients of higher powers are of no use to a reader.
PATIENCE = 4  # Sizes in a row that bring nothing.
# A fast wave looks like noise until the basis can follow it. So some sizes are always tried, and
# more, as far as the work allows, while most of y is unexplained.
ALWAYS_TRIED = 40
MOST_TRIED_IN_VAIN = 400
WORK = 1e9  # Rows × terms², for one fit.


def fit_best_size(model: Architecture, samples: Samples, seed: int) -> tuple[LinearFit, State | None]:
    """The fit, and the search that sized it if its size was `auto`."""
    if model.size_setting != "auto":
        return fit_linear(model, samples, seed), None
    search = search_sizes(model, samples, seed)
    size = search["sizes"][simplest_good(search, samples)]
    best = model.replace({model.size_key: size})
    return fit_linear(best, samples, seed), search


def candidate_sizes(model: Architecture, samples: Samples) -> Iterator[Architecture]:
    """Ever larger bases, while the rows can support them. There is always at least one."""
    size = _smallest_size(model)
    terms_per_row = model.tilings if model.kind == "tiles" else 1
    most = min(MAX_TERMS, len(samples) * terms_per_row - 1)
    steps = 2 if model.kind == "random-features" else 6  # It grows by a half, or by a sixth.
    while True:
        yield model.replace({model.size_key: size})
        size += max(1, size // steps)
        terms = term_count(model.replace({model.size_key: size}), samples.x.shape[1])
        if terms > most or (model.kind == "polynomial" and size > MAX_POWER):
            return


def _smallest_size(model: Architecture) -> int:
    if model.kind == "spline":
        return model.spline_degree + 1
    if model.size_key == "degree" and model.intercept:
        return 0  # The constant alone.
    return 1


def search_sizes(model: Architecture, samples: Samples, seed: int, at_least: int = 0) -> State:
    """The sizes tried, with each one's training and leave-one-out errors by output."""
    sizes = []
    train = []
    left_out = []
    affordable = min(MOST_TRIED_IN_VAIN, len(samples) / 3, np.sqrt(WORK / len(samples)))
    for candidate in candidate_sizes(model, samples):
        fit = fit_linear(candidate, samples, seed, raw=False)
        sizes.append(candidate.size_setting)
        train.append(fit.train_mse)
        left_out.append(fit.left_out_mse)
        search = {"sizes": sizes, "train_mse": np.array(train), "left_out_mse": np.array(left_out)}
        stale = len(sizes) - 1 - simplest_good(search, samples)
        lowest = overall(np.array(left_out).T).min()
        is_mostly_unexplained = lowest > 0.5 * overall(left_out[0])
        enough_terms = max(at_least, ALWAYS_TRIED, affordable if is_mostly_unexplained else 0)
        if stale >= PATIENCE and fit.basis.size >= enough_terms:
            break
    return search


def simplest_good(search: State, samples: Samples) -> int:
    """The first size whose error is the lowest, give or take the worth of a few parameters."""
    largest = np.maximum(samples.y.max(axis=0), -samples.y.min(axis=0))  # (outputs,)
    rounding = (1e-14 * largest) ** 2  # Errors below this are all as good as none.
    errors = overall((search["left_out_mse"] + rounding).T)  # (sizes,)
    allowance = min(4 / len(samples), 0.1)  # A needless parameter adds about 1 / rows to the error.
    is_good = errors <= errors.min() * (1 + allowance)
    return int(np.argmax(is_good))
