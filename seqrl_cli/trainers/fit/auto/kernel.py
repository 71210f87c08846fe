"""Gaussians centred on training rows, with a width for each input: a Gaussian process.

The widths are those under which some of the rows are likeliest (Rasmussen and Williams 2006, ch. 5).
An input with no effect gets a great width. Many rows share a few hundred centres (Nyström's method).
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.optimize import minimize

from seqrl_cli.least_squares.evidence import fit_values
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.trainers.fit.auto.inputs import Evened

TUNING_ROWS = 400  # Each step of tuning takes time in proportion to their cube.
TUNING_STEPS = 30
TUNING_TOLERANCE = 1e-4  # Tuning ends once a step lowers the cost by less than this share.
MOST_CENTRES = 700
COVERED = 1e-9  # A row is no centre if the others leave less than this of its variance.
LOWEST_EXPONENT = -60  # A Gaussian is as good as 0 there, and far smaller numbers slow arithmetic down.

USUAL_WIDTH = 1.2  # Times √inputs, which is how the distance between rows grows.
WIDTH_DOUBT = 2.0  # The prior deviation of a log width.
# The search is over logs. Variances are beside the Gaussians' own.
WIDTH_STARTS = (0, -1, -2)  # Beside the usual width. The search starts from the best of them.
LINE_START = -3.0  # For all the inputs together.
NOISE_START = -2.0
WIDTH_BOUNDS = (-4.0, 7.0)
LINE_BOUNDS = (-16.0, 4.0)
NOISE_BOUNDS = (-18.0, 6.0)
JITTER = 1e-10  # On the covariance's diagonal, so that rounding does not make it singular.
HOPELESS = 1e10  # The cost of a covariance that is singular all the same.

NARROWER = 1.4  # More rows can bear narrower Gaussians than the tuning rows did.
MOST_NARROWINGS = 4
NARROWING_ROWS = 6 * MOST_CENTRES  # These judge each narrowing.
ONE_PARAMETER = 2  # Its worth in evidence. A narrowing must gain as much.


@dataclass(frozen=True)
class Gaussians:
    evened: dict[str, Array]
    widths: Array
    """(inputs,), on the evened scale."""
    centres: Array
    """(centres, inputs), in widths."""
    whitening: Array
    """(centres, centres). After it, a plain ridge on the weights is the Gaussian process's prior."""
    line_size: float
    """The prior deviation of a straight line's slopes, beside the Gaussians' heights."""

    @classmethod
    def of(cls, samples: Samples, rng: np.random.Generator) -> Gaussians:
        evened = Evened.of(samples.x)
        some = samples[rng.permutation(len(samples))[:NARROWING_ROWS]]
        u = evened(some.x)  # (rows, inputs)
        widths, line_size = _tuned(u[:TUNING_ROWS], some[:TUNING_ROWS])
        best = cls._centred(evened, u, widths, line_size)
        if len(some) <= 2 * TUNING_ROWS:  # Tuning has seen at least half of the rows.
            return best
        weights = some.weights_or_ones()
        _, lowest = fit_values(best(some.x), some.y, weights)
        for _ in range(MOST_NARROWINGS):
            narrower = cls._centred(evened, u, best.widths / NARROWER, line_size)
            _, cost = fit_values(narrower(some.x), some.y, weights)
            if cost > lowest - ONE_PARAMETER:
                break
            best = narrower
            lowest = cost
        return best

    @classmethod
    def _centred(cls, evened: Evened, u: Array, widths: Array, line_size: float) -> Gaussians:
        """Each next centre is the row that the others cover worst (a pivoted Cholesky factorisation)."""
        rows = u[:MOST_CENTRES] / widths
        factor, order, rank, _ = lapack.dpstrf(gaussians(rows, rows), tol=COVERED, lower=True)
        chosen = order[:rank] - 1  # LAPACK counts from 1.
        whitening = solve_triangular(factor[:rank, :rank], np.eye(rank), lower=True).T
        return cls(vars(evened), widths, rows[chosen], whitening, line_size)

    def __call__(self, x: Array) -> Array:
        u = Evened(**self.evened)(x)  # (rows, inputs)
        bumps = gaussians(u / self.widths, self.centres) @ self.whitening  # (rows, centres)
        return np.hstack([bumps, self.line_size * u])


def gaussians(a: Array, b: Array) -> Array:
    """exp(-|a - b|² / 2), for every pair of rows."""
    exponents = a @ b.T  # (rows of a, rows of b). It is large, so the rest is done in place.
    exponents -= (a * a).sum(axis=1)[:, None] / 2
    exponents -= (b * b).sum(axis=1) / 2
    exponents.clip(LOWEST_EXPONENT, 0, out=exponents)
    return np.exp(exponents, out=exponents)


def _tuned(u: Array, samples: Samples) -> tuple[Array, float]:
    """The widths, and the size of a straight line's slopes beside the Gaussians' heights."""
    weights = samples.weights_or_ones()
    y = samples.y - samples.y.mean(axis=0)
    y = y / (y.std(axis=0) + 1e-300)
    inputs = u.shape[1]
    usual = np.log(USUAL_WIDTH * np.sqrt(inputs))
    noises = weights.mean() / weights  # (rows,): each row's variance beside the usual.
    cost_and_gradient = partial(_cost_and_gradient, u=u, y=y, noises=noises, usual=usual)

    # The search is over logs: of each width, then of the line's variance, then of the noise's.
    log_variances = [LINE_START - np.log(inputs), NOISE_START]
    starts = [np.append(np.full(inputs, usual + shift), log_variances) for shift in WIDTH_STARTS]
    start = min(starts, key=lambda logs: cost_and_gradient(logs)[0])
    bounds = [WIDTH_BOUNDS] * inputs + [LINE_BOUNDS, NOISE_BOUNDS]
    options = {"maxfun": TUNING_STEPS, "ftol": TUNING_TOLERANCE}
    found = minimize(cost_and_gradient, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options)
    log_widths = found.x[:inputs]
    log_line_variance = found.x[inputs]
    return np.exp(log_widths), float(np.exp(log_line_variance / 2))


def _cost_and_gradient(logs: Array, u: Array, y: Array, noises: Array, usual: float) -> tuple[float, Array]:
    """-log likelihood by the logs of the widths, the line's variance and the noise's, at the best height."""
    rows, outputs = y.shape
    log_widths = logs[:-2]
    line_variance, noise = np.exp(logs[-2:])
    z = u / np.exp(log_widths)  # (rows, inputs)
    bumps = gaussians(z, z)  # (rows, rows)
    covariance = (line_variance * u) @ u.T
    covariance += bumps
    covariance[np.diag_indices(rows)] += noise * noises + JITTER
    # It is symmetric, and its transpose has the layout that LAPACK can work on without a copy.
    factor, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    if failed:
        return HOPELESS, np.zeros_like(logs)
    half_log_determinant = np.log(factor.diagonal()).sum()
    lower, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)  # The inverse's lower triangle.
    inverse = np.add(lower, lower.T, order="C")
    inverse[np.diag_indices(rows)] /= 2
    alpha = inverse @ y  # (rows, outputs)
    heights = (y * alpha).sum(axis=0) / rows + 1e-300  # (outputs,): the best factor on the covariance.
    cost = rows / 2 * np.log(heights).mean() + half_log_determinant

    # The gradient by the covariance is half of this, and the chain rule gives the others.
    surprise = inverse - np.dot(alpha / heights / outputs, alpha.T)  # (rows, rows)
    by_bump = surprise * bumps
    by_width = by_bump.sum(axis=1) @ z**2 - (z * (by_bump @ z)).sum(axis=0)  # (inputs,)
    by_line = line_variance * np.vdot(u, surprise @ u) / 2
    by_noise = noise * surprise.diagonal() @ noises / 2
    oddness = (log_widths - usual) / WIDTH_DOUBT  # (inputs,). The prior adds half its square to the cost.
    gradient = np.append(by_width + oddness / WIDTH_DOUBT, [by_line, by_noise])
    return float(cost + oddness @ oddness / 2), gradient
