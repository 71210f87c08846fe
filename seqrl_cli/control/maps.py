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
MOST_ACTION_PANELS = 5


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
        return value_and_policy(
            plane, values(plane.observations), actions(plane.observations), episode.choices
        )
    if episode.task.observation_size > 1:
        return None
    count = int(episode.columns.categories[0])
    states = np.linspace(*episode.columns.bounds(visited), count or 300)  # (points, 1)
    return along_a_line(states, {"learnt": (values(states), actions(states))}, episode)


def _by_label(values: Array, actions: Array) -> dict[str, Array]:
    """What each panel shows. The parts of an action are named as `predict` names them."""
    parts = actions.reshape(len(actions), -1).T  # (action size, points)
    if len(parts) == 1:
        return {"value": values, "greedy action": parts[0]}
    named = {f"greedy action_{i}": part for i, part in enumerate(parts[:MOST_ACTION_PANELS])}
    return {"value": values} | named


@styled
def along_a_line(states: Array, curves: dict[str, tuple[Array, Array]], episode: Episode) -> Figure:
    """Each curve's values and actions, over a state of one dimension."""
    shown = {label: _by_label(values, actions) for label, (values, actions) in curves.items()}
    names = list(next(iter(shown.values())))
    figure, grid = panels(len(names))
    x = states[:, 0]
    for (label, lines), colour, dash in zip(shown.items(), (BLUE, RED), ("-", "--"), strict=False):
        values, *parts = lines.values()
        grid[0].plot(x, values, dash, color=colour, label=label)
        for axes, part in zip(grid[1:], parts, strict=True):
            axes.step(x, part, dash, color=colour, label=label, where="mid")
    for axes, name in zip(grid, names, strict=True):
        axes.set(xlabel="obs_0", ylabel=name)
        axes.locator_params(axis="x", integer=bool(episode.columns.categories[0]))
        if len(curves) > 1:
            axes.legend()
    if 0 < len(episode.choices) <= MOST_NAMED_ACTIONS:
        labels = [str(choice) for choice in episode.choices]
        grid[1].set_yticks(range(len(labels)), labels)
    return figure


def plane_of(episode: Episode, visited: Any) -> Plane | None:
    """The whole space where it is bounded, and otherwise the part that was visited."""
    columns = episode.columns
    world = episode.env.unwrapped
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
    x, y = visited[:, shown].T
    across = np.linspace(x.min(), x.max(), RESOLUTION)
    up = np.linspace(y.min(), y.max(), RESOLUTION)
    observations = np.tile(np.median(visited, axis=0), (RESOLUTION**2, 1))
    observations[:, shown] = np.stack(np.meshgrid(across, up), 2).reshape(-1, 2)
    return Plane(across, up, observations, (f"obs_{shown[0]}", f"obs_{shown[1]}, others at their median"))


@styled
def value_and_policy(plane: Plane, values: Array, actions: Array, choices: list[Any] | None) -> Figure:
    """`actions` are places in `choices`; or with none, the values of a continuous action."""
    shown = _by_label(values, actions)
    figure, grid = panels(len(shown))
    style: dict[str, Any] = {"cmap": "cividis"}
    if choices and len(choices) <= MOST_NAMED_ACTIONS:
        count = len(choices)
        colours = (
            ListedColormap(COLOURS[:count])
            if count <= len(COLOURS)
            else colormaps["cividis"].resampled(count)
        )
        style = {"cmap": colours, "vmin": -0.5, "vmax": count - 0.5}
    for axes, (title, cells) in zip(grid, shown.items(), strict=True):
        own = {} if title == "value" else style
        mesh = axes.pcolormesh(
            plane.across, plane.up, cells.reshape(len(plane.up), -1), rasterized=True, **own
        )
        bar = figure.colorbar(mesh, label=title)
        if choices and "vmin" in own:
            labels = [str(choice) for choice in choices]
            bar.set_ticks(range(len(labels)), labels=labels)
        axes.set(xlabel=plane.labels[0], ylabel=plane.labels[1])
        axes.grid(False)
        if plane.labels[1] == "row":
            axes.invert_yaxis()
            axes.locator_params(integer=True)
    return figure
