"""Values and policies, beside the exact ones where those are known."""

from typing import Any

import gymnasium
import numpy as np
from matplotlib.figure import Figure

from seqrl_cli.control.episodes import Episode
from seqrl_cli.control.known_answers import Solution
from seqrl_cli.control.maps import Plane, along_a_line, plane_of, slice_through, value_and_policy
from seqrl_cli.control.task import Task
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.plots.style import RED, styled
from seqrl_cli.trainers.fitted_q.q_function import QFunction


class Unplayable(gymnasium.Env[Any, Any]):
    """Spaces alone, which is all that a picture needs."""

    def __init__(self, task: Task) -> None:
        self.observation_space = task.observation_space
        self.action_space = task.action_space


def value_figure(q: QFunction, episode: Episode, exact: Solution | None) -> Figure:
    states = q.frame["states"]
    plane = plane_of(episode, states) or slice_through(episode, states)
    if plane is None:
        return _curves(q, episode, exact)
    values = q.values(plane.observations)  # (cells,)
    actions = q.greedy_actions(plane.observations)[:, 0]  # (cells,)
    is_grid = episode.columns.categories.all()
    if is_grid:  # A cell that ends an episode has no value to learn.
        sampled = {tuple(state) for state in states}
        was_sampled = [tuple(cell) in sampled for cell in plane.observations]
        values, actions = np.where(was_sampled, [values, actions], np.nan)
    figure = value_and_policy(plane, values, actions, episode.choices)
    if exact and is_grid:
        error = np.nanmax(abs(values - exact(plane.observations)[0]))
        figure.axes[0].set_title(f"at most {error:.2g} from the exact value")
    elif exact:
        _overlay(figure, plane, values, exact(plane.observations)[0])
    return figure


@styled
def _overlay(figure: Figure, plane: Plane, learnt: Array, exact: Array) -> None:
    """The same contours of both values. Where they coincide, the value is right."""
    axes = figure.axes[0]
    levels = np.unique(np.quantile(exact, [0.1, 0.3, 0.5, 0.7, 0.9]))
    for values, colour, dash, label in ((learnt, "black", "-", "learnt"), (exact, RED, "--", "exact")):
        axes.contour(
            plane.across, plane.up, values.reshape(len(plane.up), -1), levels, colors=colour, linestyles=dash
        )
        axes.plot([], [], dash, color=colour, label=label)
    axes.legend()


def _curves(q: QFunction, episode: Episode, exact: Solution | None) -> Figure:
    domain = q.frame["domain"]
    sampled = q.frame["states"]
    count = int(episode.columns.categories[0])
    states = np.linspace(domain["low"], domain["high"], count or 300)  # (points, 1)
    if not count and (sampled % 1 == 0).all():  # Nothing lies between a log's numbered states.
        states = np.unique(sampled, axis=0)
    curves = {"learnt": (q.values(states), q.greedy_actions(states))}
    if exact:
        curves["optimal"] = exact(states)
    return along_a_line(states, curves, episode)
