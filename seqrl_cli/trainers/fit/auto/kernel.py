"""Gaussians centred on training rows, with a width for each input: a Gaussian process.

The widths are those under which some of the rows are likeliest (Rasmussen and Williams 2006, ch. 5).
An input with no effect gets a great width. Many rows share a few hundred centres (Nyström's method).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.optimize import minimize

from seqrl_cli.least_squares.evidence import fit_values
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.trainers.fit.auto.inputs import Evened

TUNING_ROWS = 400
TUNING_STEPS = 30
MOST_CENTRES = 700
WIDTH_DOUBT = 2.0  # The prior deviation of a log width.
NARROWER = 1.4  # More rows can bear narrower Gaussians than the tuning rows did.


@dataclass(frozen=True)
class Gaussians:
    evened: dict[str, Array]
    widths: Array
    centres: Array
    """(centres, inputs), in widths."""
    whitening: Array
    line_size: float

    @classmethod
    def of(cls, samples: Samples, rng: np.random.Generator) -> "Gaussians":
        evened = Evened.of(samples.x)
        some = samples[rng.permutation(len(samples))[: 6 * MOST_CENTRES]]
        u = evened(some.x)
        widths, line_size = _tuned(u[:TUNING_ROWS], some[:TUNING_ROWS])
        best = cls._centred(evened, u, widths, line_size)
        if len(some) <= 2 * TUNING_ROWS:
            return best
        weights = some.weights_or_ones()
        _, lowest = fit_values(best(some.x), some.y, weights)
        for _ in range(4):
            narrower = cls._centred(evened, u, best.widths / NARROWER, line_size)
            _, cost = fit_values(narrower(some.x), some.y, weights)
            if cost > lowest - 2:  # Less than one parameter's worth of evidence.
                break
            best = narrower
            lowest = cost
        return best

    @classmethod
    def _centred(cls, evened: Evened, u: Array, widths: Array, line_size: float) -> "Gaussians":
        """Each next centre is the row that the others cover worst (a pivoted Cholesky factorisation)."""
        rows = u[:MOST_CENTRES] / widths
        factor, order, rank, _ = lapack.dpstrf(gaussians(rows, rows), tol=1e-9, lower=True)
        whitening = solve_triangular(factor[:rank, :rank], np.eye(rank), lower=True).T
        return cls(vars(evened), widths, rows[order[:rank] - 1], whitening, line_size)

    def __call__(self, x: Array) -> Array:
        u = Evened(**self.evened)(x)  # (rows, inputs)
        bumps = gaussians(u / self.widths, self.centres) @ self.whitening  # (rows, centres)
        return np.hstack([bumps, self.line_size * u])


def gaussians(a: Array, b: Array) -> Array:
    """exp(-|a - b|² / 2), for every pair of rows."""
    exponents = a @ b.T
    exponents -= (a * a).sum(axis=1)[:, None] / 2
    exponents -= (b * b).sum(axis=1) / 2
    return np.exp(exponents.clip(-60, 0, out=exponents), out=exponents)


def _tuned(u: Array, samples: Samples) -> tuple[Array, float]:
    """The widths, and the size of a straight line's slopes beside the Gaussians' heights."""
    weights = samples.weights_or_ones()
    y = samples.y - samples.y.mean(axis=0)
    y = y / (y.std(axis=0) + 1e-300)
    inputs = u.shape[1]
    usual = np.log(1.2 * np.sqrt(inputs))
    arguments = u, y, weights.mean() / weights, usual
    # The search is over logs: of each width, then of the line's variance, then of the noise's.
    log_variances = [-3.0 - np.log(inputs), -2.0]
    starts = [np.append(np.full(inputs, usual + shift), log_variances) for shift in (0, -1, -2)]
    start = min(starts, key=lambda logs: _cost_and_gradient(logs, *arguments)[0])
    bounds = [(-4.0, 7.0)] * inputs + [(-16.0, 4.0), (-18.0, 6.0)]
    options = {"maxfun": TUNING_STEPS, "ftol": 1e-4}
    logs = minimize(_cost_and_gradient, start, arguments, "L-BFGS-B", True, bounds=bounds, options=options).x
    return np.exp(logs[:inputs]), float(np.exp(logs[inputs] / 2))


def _cost_and_gradient(logs: Array, u: Array, y: Array, noises: Array, usual: float) -> tuple[float, Array]:
    """-log likelihood by the logs of the widths, the line's variance and the noise's, at the best height."""
    rows, outputs = y.shape
    log_widths = logs[:-2]
    line_variance, noise = np.exp(logs[-2:])
    z = u / np.exp(log_widths)  # (rows, inputs)
    bumps = gaussians(z, z)  # (rows, rows)
    covariance = (line_variance * u) @ u.T
    covariance += bumps
    covariance[np.diag_indices(rows)] += noise * noises + 1e-10
    # It is symmetric, and its transpose has the layout that LAPACK can work on without a copy.
    factor, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    if failed:
        return 1e10, np.zeros_like(logs)
    half_log_determinant = np.log(factor.diagonal()).sum()
    lower, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    inverse = np.add(lower, lower.T, order="C")
    inverse[np.diag_indices(rows)] /= 2
    alpha = inverse @ y  # (rows, outputs)
    heights = (y * alpha).sum(axis=0) / rows + 1e-300
    cost = rows / 2 * np.log(heights).mean() + half_log_determinant

    # The gradient by the covariance is half of this, and the chain rule gives the others.
    surprise = inverse - np.dot(alpha / heights / outputs, alpha.T)  # (rows, rows)
    by_bump = surprise * bumps
    by_width = by_bump.sum(axis=1) @ z**2 - (z * (by_bump @ z)).sum(axis=0)  # (inputs,)
    by_line = line_variance * np.vdot(u, surprise @ u) / 2
    by_noise = noise * surprise.diagonal() @ noises / 2
    oddness = (log_widths - usual) / WIDTH_DOUBT
    gradient = np.append(by_width + oddness / WIDTH_DOUBT, [by_line, by_noise])
    return float(cost + oddness @ oddness / 2), gradient
