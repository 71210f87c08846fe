"""Values and policies, beside the exact ones where those are known."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from seqrl_cli.control.episodes import Episode
from seqrl_cli.control.known_answers import Solution
from seqrl_cli.control.maps import Plane, plane_of, slice_through, value_and_policy
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.plots.style import BLUE, RED, panels, styled
from seqrl_cli.trainers.fitted_q.q_function import QFunction


def value_figures(q: QFunction, episode: Episode, exact: Solution | None) -> dict[str, Figure]:
    states = q.frame["states"]
    plane = plane_of(episode, states) or slice_through(episode, states)
    if plane is None:
        return {"value-and-policy": along_a_line(q, episode, exact)}
    values, actions = q.values(plane.observations), q.best(plane.observations)[0][:, 0]
    if is_grid := episode.columns.categories.all():  # A cell that ends an episode has no value to learn.
        sampled = {tuple(state) for state in states}
        values, actions = np.where(
            [tuple(cell) in sampled for cell in plane.observations], [values, actions], np.nan
        )
    figure = value_and_policy(plane, values, actions, episode.choices)
    if exact and is_grid:
        error = np.nanmax(abs(values - exact(plane.observations)[0]))
        figure.axes[0].set_title(f"at most {error:.2g} from the exact value")
    elif exact:
        _overlay(figure, plane, values, exact(plane.observations)[0])
    return {"value-and-policy": figure}


@styled
def _overlay(figure: Figure, plane: Plane, learnt: Array, exact: Array) -> None:
    """The same contours of both values. Where they coincide, the value is right."""
    axes, levels = figure.axes[0], np.unique(np.quantile(exact, [0.1, 0.3, 0.5, 0.7, 0.9]))
    for values, colour, dash, label in ((learnt, "black", "-", "learnt"), (exact, RED, "--", "exact")):
        axes.contour(
            plane.across, plane.up, values.reshape(len(plane.up), -1), levels, colors=colour, linestyles=dash
        )
        axes.plot([], [], dash, color=colour, label=label)
    axes.legend()


@styled
def along_a_line(q: QFunction, episode: Episode, exact: Solution | None) -> Figure:
    domain, count = q.frame["domain"], int(episode.columns.categories[0])
    x = np.linspace(domain["low"], domain["high"], count or 300)
    curves: list[Any] = [("learnt", BLUE, "-", q.values(x), q.best(x)[0])]
    if exact:
        curves.append(("optimal", RED, "--", *exact(x)))
    figure, grid = panels(2)
    for label, colour, dash, values, actions in curves:
        grid[0].plot(x[:, 0], values, dash, color=colour, label=label)
        grid[1].step(x[:, 0], actions.reshape(len(x), -1)[:, 0], dash, color=colour, label=label, where="mid")
    for axes, name in zip(grid, ("value", "greedy action"), strict=True):
        axes.set(xlabel="obs_0", ylabel=name)
        axes.locator_params(axis="x", integer=bool(count))
        axes.legend()
    grid[1].locator_params(axis="y", integer=bool(episode.choices))
    return figure
