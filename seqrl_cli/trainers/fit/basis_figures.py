"""Pictures of a linear model's basis."""

import numpy as np
from matplotlib.figure import Figure

from seqrl_cli.contract import State
from seqrl_cli.least_squares.linear import LinearFit, Samples
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.least_squares.size_search import search_sizes
from seqrl_cli.plots.style import BLUE, GREY, RED, log_scale, panels, styled
from seqrl_cli.trainers.fit.figures import along_first_input, thinned

MAX_CURVES = 64
MAX_SEARCH_ROWS = 20_000


@styled
def basis_figure(fit: LinearFit, x_names: list[str], y_names: list[str]) -> Figure:
    """The terms θₖ bₖ(x) of the first output, along the first input."""
    x = along_first_input(fit.domain)
    a = fit.basis(x)
    terms = (a if isinstance(a, np.ndarray) else a.toarray()) * fit.theta[:, 0]
    largest = np.argsort(-abs(terms).max(axis=0), kind="stable")[:MAX_CURVES]
    figure, (axes,) = panels()
    lines = axes.plot(x[:, 0], terms[:, np.sort(largest)], linewidth=0.9, alpha=0.7)
    share = f"the {len(largest)} largest" if len(largest) < fit.basis.size else "the"
    lines[0].set_label(f"{share} weighted basis functions")
    axes.plot(x[:, 0], terms.sum(axis=1), color="black", linewidth=2.2, label="the sum of all: the fit")
    form = "in Chebyshev form" if fit.model.kind == "polynomial" else "basis"
    rest = ", other inputs at mid-range" * (len(x_names) > 1)
    axes.set(xlabel=x_names[0], ylabel=y_names[0], title=f"{fit.model.kind} {form}{rest}")
    axes.legend()
    return figure


@styled
def size_figure(fit: LinearFit, search: State | None, model: Architecture, known: Samples) -> Figure:
    title = ""
    key = fit.model.size_key
    if search is None:
        rows = thinned(known, MAX_SEARCH_ROWS)
        search = search_sizes(model, rows, fit.seed, at_least=fit.basis.size)
        title = f"On {len(rows):,} of the {len(known):,} rows" * (len(rows) < len(known))
    figure, (axes,) = panels()
    for name, label, colour in (("train_mse", "training", BLUE), ("left_out_mse", "leave-one-out", RED)):
        axes.plot(search["sizes"], np.sqrt(search[name].mean(axis=1)), ".-", color=colour, label=label)
    axes.axvline(np.max(getattr(fit.model, key)), color=GREY, linestyle="--", label="this fit")
    axes.set(xlabel=f"model.{key}", ylabel="root mean squared error", title=title)
    axes.locator_params(axis="x", integer=True)
    if search["train_mse"].max() > 0:
        log_scale(axes)
        # One wild overfit must not flatten the rest.
        axes.set_ylim(top=min(axes.get_ylim()[1], 10 * np.sqrt(search["train_mse"].max())))
    axes.legend()
    return figure
