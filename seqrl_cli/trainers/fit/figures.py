"""Pictures of a fit to numbers, and of what each input does."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seqrl_cli.least_squares.bases import Domain
from seqrl_cli.least_squares.linear import Samples
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.plots.style import BLUE, COLOURS, GREY, RED, panels, styled
from seqrl_cli.tables.encoding import Column

MAX_POINTS = 5000
MAX_ERROR_BARS = 300
MAX_OUTPUTS = 6
MAX_EFFECTS = 12
MAX_LEVELS = 15
EFFECT_ROWS = 60
EFFECT_POINTS = 40

Values = Callable[[Array], Array]


@dataclass(frozen=True)
class Subject:
    """What the pictures need of a model."""

    values: Values
    margins: Callable[[Array], Array | None]
    noise: Array | None
    domain: Domain
    columns: list[Column]
    y_names: list[str]
    equations: list[str]

    @property
    def x_names(self) -> list[str]:
        return [term for column in self.columns for term in column.terms]

    def deviations(self, rows: Samples, output: int) -> Array | None:
        """Each row's own, if the rows have weights."""
        if rows.weights is None or self.noise is None or not self.noise[output] > 0:
            return None
        return np.sqrt(self.noise[output] / rows.weights)


@styled
def fit_figure(subject: Subject, known: Samples, unseen: Samples, level: float) -> Figure:
    inputs = len(subject.x_names)
    is_surface = inputs == 2 and all(column.kind != "category" for column in subject.columns)
    figure, grid = panels(len(subject.y_names[:MAX_OUTPUTS]), projection="3d" if is_surface else None)
    for output, axes in enumerate(grid):
        for label, colour, rows in _groups(known, unseen):
            across = rows.x.T if inputs == 1 or is_surface else [subject.values(rows.x)[:, output]]
            axes.plot(*across, rows.y[:, output], ".", color=colour, markersize=4, alpha=0.6, label=label)
            deviations = subject.deviations(rows, output)
            if deviations is not None and not is_surface and len(rows) <= MAX_ERROR_BARS:
                axes.errorbar(
                    across[0], rows.y[:, output], deviations, fmt="none", color=colour, linewidth=0.8
                )
        if inputs == 1:
            _curve(axes, subject, output, level)
        elif is_surface:
            _surface(axes, subject, output)
        else:
            _diagonal(axes, subject, output)
        if subject.equations:
            axes.set_title(_wrapped(subject.equations[output]), fontsize=9)
        axes.legend()
    return figure


def _wrapped(equation: str) -> str:
    lines = equation.split(", with ")
    return "\n".join(textwrap.fill(line, 85, max_lines=3) for line in lines)


def _curve(axes: Axes, subject: Subject, output: int, level: float) -> None:
    x = along_first_input(subject.domain)
    y = subject.values(x)[:, output]
    axes.plot(x[:, 0], y, color=BLUE, label="fit")
    axes.set(xlabel=subject.x_names[0], ylabel=subject.y_names[output])
    margins = subject.margins(x)
    if margins is not None and np.isfinite(margins).all():
        half = margins[:, output]
        label = f"{level:.0%} prediction interval"
        axes.fill_between(x[:, 0], y - half, y + half, color=BLUE, alpha=0.15, linewidth=0, label=label)


def _surface(axes: Axes, subject: Subject, output: int) -> None:
    a, b = np.meshgrid(*np.linspace(subject.domain.low, subject.domain.high, 50).T)
    y = subject.values(np.column_stack([a.ravel(), b.ravel()]))[:, output].reshape(a.shape)
    axes.plot_surface(a, b, y, cmap="viridis", alpha=0.8, linewidth=0)  # type: ignore[attr-defined]
    axes.set(xlabel=subject.x_names[0], ylabel=subject.x_names[1], zlabel=subject.y_names[output])


def _diagonal(axes: Axes, subject: Subject, output: int) -> None:
    ends = axes.get_xlim()
    name = subject.y_names[output]
    axes.plot(ends, ends, color=BLUE, label="a perfect fit")
    axes.set(xlabel=f"predicted {name}", ylabel=f"observed {name}")


@styled
def residual_figure(subject: Subject, known: Samples, unseen: Samples) -> Figure:
    one_input = len(subject.x_names) == 1
    figure, grid = panels(len(subject.y_names[:MAX_OUTPUTS]))
    for output, axes in enumerate(grid):
        name = subject.y_names[output]
        ylabel = f"observed - predicted {name}"
        for label, colour, rows in _groups(known, unseen):
            fitted = subject.values(rows.x)[:, output]
            residuals = rows.y[:, output] - fitted
            deviations = subject.deviations(rows, output)
            if deviations is not None:
                residuals = residuals / deviations
                ylabel = f"residual of {name}, in its row's deviations"
            axes.plot(
                rows.x[:, 0] if one_input else fitted, residuals, ".", color=colour, markersize=4, label=label
            )
        axes.axhline(0, color=BLUE)
        axes.set(xlabel=subject.x_names[0] if one_input else f"predicted {name}", ylabel=ylabel)
        axes.legend()
    return figure


@dataclass(frozen=True)
class Effect:
    """The mean prediction as one input is set to each of some values (its partial dependence)."""

    column: Column
    first_term: int
    settings: Array
    means: Array
    """(settings, outputs)."""


def effects_of(values: Values, columns: list[Column], x: Array) -> list[Effect]:
    """The largest first."""
    rows = x[np.random.default_rng(0).permutation(len(x))[:EFFECT_ROWS]]
    effects = []
    first = 0
    for column in columns:
        if column.kind == "category":
            settings = np.arange(min(len(column.levels), MAX_LEVELS), dtype=float)
            terms = np.eye(len(settings), len(column.levels))[:, 1:]  # (settings, terms)
        else:
            settings = np.unique(np.quantile(x[:, first], np.linspace(0, 1, EFFECT_POINTS), method="nearest"))
            terms = settings[:, None]
        varied = np.tile(rows, (len(settings), 1, 1))  # (settings, rows, terms)
        varied[:, :, first : first + len(column.terms)] = 0
        varied[:, :, first : first + terms.shape[1]] = terms[:, None]
        predicted = values(varied.reshape(-1, x.shape[1])).reshape(len(settings), len(rows), -1)
        effects.append(Effect(column, first, settings, predicted.mean(axis=1)))
        first += len(column.terms)
    return sorted(effects, key=lambda effect: -effect.means.std(axis=0).sum())


@styled
def effect_figure(values: Values, columns: list[Column], x: Array, names: list[str]) -> Figure:
    effects = effects_of(values, columns, x)[:MAX_EFFECTS]
    figure, grid = panels(len(effects), columns=3 if len(effects) > 4 else 2)
    for axes, effect in zip(grid, effects, strict=True):
        column = effect.column
        style = "o" if column.kind == "category" else "-"
        for k, name in enumerate(names[: len(COLOURS)]):
            axes.plot(effect.settings, effect.means[:, k], style, label=name)
        if column.kind == "category":
            labels = [level[:20] for level in column.levels[:MAX_LEVELS]]
            axes.set_xticks(effect.settings, labels, rotation=30 if len(labels) > 4 else 0)
        axes.set_xlabel(column.name if column.kind == "category" else column.terms[0])
        axes.set_ylabel(f"mean predicted {names[0]}" if len(names) == 1 else "mean probability")
        if axes is not grid[0]:
            axes.sharey(grid[0])
    grid[0].autoscale()
    if len(names) > 1:
        grid[0].legend()
    return figure


def _groups(known: Samples, unseen: Samples) -> list[tuple[str, str, Samples]]:
    groups = []
    for label, colour, rows in ("training rows", GREY, known), ("held-out rows", RED, unseen):
        if len(rows):
            shown = f"{label} (a sample)" if len(rows) > MAX_POINTS else label
            groups.append((shown, colour, thinned(rows, MAX_POINTS)))
    return groups


def thinned(rows: Samples, most: int) -> Samples:
    if len(rows) <= most:
        return rows
    return rows[np.random.default_rng(0).choice(len(rows), most, replace=False)]


def along_first_input(domain: Domain) -> Array:
    x = np.tile(domain.centre, (600, 1))
    x[:, 0] = np.linspace(domain.low[0], domain.high[0], len(x))
    return x
