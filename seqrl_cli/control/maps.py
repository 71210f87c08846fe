"""Pictures of a value and a policy: curves over one dimension, and maps over two."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from seqrl_cli.control.episodes import Episode
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.plots.style import BLUE, COLOURS, RED, panels, styled

RESOLUTION = 120
MOST_NAMED_ACTIONS = 12


@dataclass(frozen=True)
class Plane:
    across: Array
    up: Array
    observations: Array
    """One for each cell, row by row."""
    labels: tuple[str, str]


def policy_figure(
    episode: Episode, visited: Array, values: Callable[[Array], Array], actions: Callable[[Array], Array]
) -> Figure | None:
    """The picture that suits this state space, if there is one. `actions` gives what a policy does."""
    if plane := plane_of(episode, visited) or circle_of(visited):
        first_action = actions(plane.observations).reshape(len(plane.observations), -1)[:, 0]
        return value_and_policy(plane, values(plane.observations), first_action, episode.choices)
    if episode.task.observation_size > 1:
        return None
    count = int(episode.columns.categories[0])
    states = np.linspace(*episode.columns.bounds(visited), count or 300)  # (points, 1)
    return along_a_line(states, {"learnt": (values(states), actions(states))}, episode)


@styled
def along_a_line(states: Array, curves: dict[str, tuple[Array, Array]], episode: Episode) -> Figure:
    """Each curve's values and actions, over a state of one dimension."""
    figure, (value_axes, action_axes) = panels(2)
    x = states[:, 0]
    for (label, (values, actions)), colour, dash in zip(
        curves.items(), (BLUE, RED), ("-", "--"), strict=False
    ):
        first_action = actions.reshape(len(x), -1)[:, 0]
        value_axes.plot(x, values, dash, color=colour, label=label)
        action_axes.step(x, first_action, dash, color=colour, label=label, where="mid")
    for axes, name in (value_axes, "value"), (action_axes, "greedy action"):
        axes.set(xlabel="obs_0", ylabel=name)
        axes.locator_params(axis="x", integer=bool(episode.columns.categories[0]))
        if len(curves) > 1:
            axes.legend()
    if 0 < len(episode.choices) <= MOST_NAMED_ACTIONS:
        action_axes.set_yticks(range(len(episode.choices)), [str(choice) for choice in episode.choices])
    return figure


def plane_of(episode: Episode, visited: Any) -> Plane | None:
    """The whole space where it is bounded, and otherwise the part that was visited."""
    columns, world = episode.columns, episode.env.unwrapped
    if len(columns) == 2 and episode.frames == 1:
        low, high = columns.bounds(np.asarray(visited))
        counts = [min(count or RESOLUTION, 500) for count in columns.categories]
        across, up = (np.linspace(*ends) for ends in zip(low, high, counts, strict=True))
        return Plane(across, up, np.stack(np.meshgrid(across, up), 2).reshape(-1, 2), ("obs_0", "obs_1"))
    shape = np.shape(getattr(world, "desc", 0)) or np.ravel(getattr(world, "shape", ()))
    if len(shape) == 2 and episode.frames == 1 and columns.categories.tolist() == [np.prod(shape)]:
        states = columns.low + np.arange(np.prod(shape))[:, None]
        return Plane(np.arange(shape[1]), np.arange(shape[0]), states, ("column", "row"))
    return None


def circle_of(visited: Array) -> Plane | None:
    """The plane of an angle and its speed, where the state gives the angle's cosine and sine."""
    if visited.shape[1] != 3 or not np.allclose(np.hypot(visited[:, 0], visited[:, 1]), 1):
        return None
    across = np.linspace(-np.pi, np.pi, RESOLUTION)
    up = np.linspace(visited[:, 2].min(), visited[:, 2].max(), RESOLUTION)
    angles, speeds = (grid.ravel() for grid in np.meshgrid(across, up))
    circle = np.column_stack([np.cos(angles), np.sin(angles), speeds])
    return Plane(across, up, circle, ("the angle whose cosine and sine are obs_0 and obs_1", "obs_2"))


def slice_through(episode: Episode, visited: Array) -> Plane | None:
    """The plane of an angle and its speed, or else of the last two columns."""
    if len(episode.columns) < 3:
        return None
    if circle := circle_of(visited):
        return circle
    shown = [len(episode.columns) - 2, len(episode.columns) - 1]
    across, up = (np.linspace(visited[:, i].min(), visited[:, i].max(), RESOLUTION) for i in shown)
    observations = np.tile(np.median(visited, axis=0), (RESOLUTION**2, 1))
    observations[:, shown] = np.stack(np.meshgrid(across, up), 2).reshape(-1, 2)
    return Plane(across, up, observations, (f"obs_{shown[0]}", f"obs_{shown[1]}, others at their median"))


@styled
def value_and_policy(plane: Plane, values: Array, actions: Array, choices: list[Any] | None) -> Figure:
    """`actions` are places in `choices`; or with none, the values of a continuous action."""
    figure, grid = panels(2)
    style: dict[str, Any] = {"cmap": "cividis"}
    if choices and len(choices) <= MOST_NAMED_ACTIONS:
        count = len(choices)
        colours = (
            ListedColormap(COLOURS[:count])
            if count <= len(COLOURS)
            else colormaps["cividis"].resampled(count)
        )
        style = {"cmap": colours, "vmin": -0.5, "vmax": count - 0.5}
    for axes, cells, title, own in zip(
        grid, (values, actions), ("value", "greedy action"), ({}, style), strict=True
    ):
        mesh = axes.pcolormesh(
            plane.across, plane.up, cells.reshape(len(plane.up), -1), rasterized=True, **own
        )
        bar = figure.colorbar(mesh, label=title)
        if "vmin" in own:
            bar.set_ticks(range(len(choices or [])), labels=[str(choice) for choice in choices or []])
        axes.set(xlabel=plane.labels[0], ylabel=plane.labels[1])
        axes.grid(False)
        if plane.labels[1] == "row":
            axes.invert_yaxis()
            axes.locator_params(integer=True)
    return figure
