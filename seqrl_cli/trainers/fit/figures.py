"""Pictures of a fit."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.least_squares.size_search import search_sizes
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.plots.style import BLUE, GREY, RED, log_scale, panels, styled
from seqrl_cli.trainers.fit.model import Fitted, LinearModel

MAX_POINTS, MAX_OUTPUTS, MAX_CURVES, MAX_SEARCH_ROWS = 5000, 6, 64, 20_000


@styled
def fit_figure(model: Fitted, known: Samples, unseen: Samples) -> Figure:
    names, inputs = model.y_names[:MAX_OUTPUTS], len(model.x_names)
    figure, grid = panels(len(names), projection="3d" if inputs == 2 else None)
    for output, axes in enumerate(grid):
        for label, colour, rows in _groups(known, unseen):
            across = rows.x.T if inputs <= 2 else [model.values(rows.x)[:, output]]
            axes.plot(*across, rows.y[:, output], ".", color=colour, markersize=4, alpha=0.6, label=label)
        {1: _curve, 2: _surface}.get(inputs, _diagonal)(axes, model, output)
        axes.legend()
    return figure


def _curve(axes: Axes, model: Fitted, output: int) -> None:
    x = _along_first_input(model)
    y, margins = model.values(x)[:, output], model.margins(x)
    axes.plot(x[:, 0], y, color=BLUE, label="fit")
    axes.set(xlabel=model.x_names[0], ylabel=model.y_names[output])
    if margins is not None and np.isfinite(margins).all():
        label, half = f"{model.settings.eval.level:.0%} prediction interval", margins[:, output]
        axes.fill_between(x[:, 0], y - half, y + half, color=BLUE, alpha=0.15, linewidth=0, label=label)


def _surface(axes: Axes, model: Fitted, output: int) -> None:
    a, b = np.meshgrid(*np.linspace(model.domain.low, model.domain.high, 50).T)
    y = model.values(np.column_stack([a.ravel(), b.ravel()]))[:, output].reshape(a.shape)
    axes.plot_surface(a, b, y, cmap="viridis", alpha=0.8, linewidth=0)  # type: ignore[attr-defined]
    axes.set(xlabel=model.x_names[0], ylabel=model.x_names[1], zlabel=model.y_names[output])


def _diagonal(axes: Axes, model: Fitted, output: int) -> None:
    ends, name = axes.get_ylim(), model.y_names[output]
    axes.plot(ends, ends, color=BLUE, label="a perfect fit")
    axes.set(xlabel=f"predicted {name}", ylabel=f"observed {name}")


@styled
def residual_figure(model: Fitted, known: Samples, unseen: Samples) -> Figure:
    names, one_input = model.y_names[:MAX_OUTPUTS], len(model.x_names) == 1
    figure, grid = panels(len(names))
    for output, axes in enumerate(grid):
        for label, colour, rows in _groups(known, unseen):
            fitted = model.values(rows.x)[:, output]
            across = rows.x[:, 0] if one_input else fitted
            axes.plot(across, rows.y[:, output] - fitted, ".", color=colour, markersize=4, label=label)
        axes.axhline(0, color=BLUE)
        xlabel = model.x_names[0] if one_input else f"predicted {names[output]}"
        axes.set(xlabel=xlabel, ylabel=f"observed - predicted {names[output]}")
        axes.legend()
    return figure


@styled
def basis_figure(model: LinearModel) -> Figure:
    """The terms θₖ bₖ(x) of the first output, along the first input."""
    x, fit = _along_first_input(model), model.fit
    a = fit.basis(x)
    terms = (a if isinstance(a, np.ndarray) else a.toarray()) * fit.theta[:, 0]
    largest = np.argsort(-abs(terms).max(axis=0), kind="stable")[:MAX_CURVES]
    figure, (axes,) = panels()
    lines = axes.plot(x[:, 0], terms[:, np.sort(largest)], linewidth=0.9, alpha=0.7)
    share = f"the {len(largest)} largest" if len(largest) < fit.basis.size else "the"
    lines[0].set_label(f"{share} weighted basis functions")
    axes.plot(x[:, 0], terms.sum(axis=1), color="black", linewidth=2.2, label="the sum of all: the fit")
    form = "in Chebyshev form" if fit.model.kind == "polynomial" else "basis"
    rest = ", other inputs at mid-range" * (len(model.x_names) > 1)
    axes.set(xlabel=model.x_names[0], ylabel=model.y_names[0], title=f"{fit.model.kind} {form}{rest}")
    axes.legend()
    return figure


@styled
def size_figure(model: LinearModel, known: Samples) -> Figure:
    fit, search, title = model.fit, model.state["search"], ""
    key = fit.model.size_key
    if search is None:
        rows = _thinned(known, MAX_SEARCH_ROWS)
        search = search_sizes(model.settings.model, rows, fit.seed, at_least=fit.basis.size)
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


def _groups(known: Samples, unseen: Samples) -> list[tuple[str, str, Samples]]:
    groups = ("training rows", GREY, known), ("held-out rows", RED, unseen)
    return [
        (label + " (a sample)" * (len(rows) > MAX_POINTS), colour, _thinned(rows, MAX_POINTS))
        for label, colour, rows in groups
        if len(rows)
    ]


def _thinned(rows: Samples, most: int) -> Samples:
    return rows if len(rows) <= most else rows[np.random.default_rng(0).choice(len(rows), most, False)]


def _along_first_input(model: Fitted) -> Array:
    x = np.tile(model.domain.centre, (600, 1))
    x[:, 0] = np.linspace(model.domain.low[0], model.domain.high[0], len(x))
    return x
