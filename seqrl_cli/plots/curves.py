"""Learning curves. Metrics with the same name after the slash share a panel."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from seqrl_cli.contract import InputError, Metrics
from seqrl_cli.plots.style import COLOURS, DASHES, GREY, log_scale, panels, styled

MAX_POINTS = 2000
Line = tuple[NDArray[np.float64], NDArray[np.float64]]


@dataclass(frozen=True)
class Curves:
    """The metrics of one run, or of several seeds of one config."""

    label: str
    runs: list[list[Metrics]]
    baselines: Mapping[str, Mapping[str, float | None]]

    @cached_property
    def lines(self) -> dict[str, list[Line]]:
        """For each metric, the steps and values of every run that has it."""
        lines: dict[str, list[Line]] = {}
        for rows in self.runs:
            for name in dict.fromkeys(name for row in rows for name in row):
                if name != "step" and not name.startswith("time/"):
                    lines.setdefault(name, []).append(_line(rows, name))
        return {name: found for name, found in lines.items() if any(len(x) for x, _ in found)}

    def panels(self) -> dict[str, list[str]]:
        """The metrics of each panel, scores first. A lone point makes no curve."""
        names: dict[str, list[str]] = {}
        if any(len(rows) > 1 for rows in self.runs):
            for name in sorted(self.lines, key=lambda name: not name.startswith("validation/")):
                names.setdefault(name.rpartition("/")[2], []).append(name)
        return names


@styled
def learning_curves(groups: Sequence[Curves]) -> Figure:
    titles = list(dict.fromkeys(title for group in groups for title in group.panels()))
    if not titles:
        raise InputError("there are no learning curves to draw yet")
    figure, grid = panels(len(titles))
    for axes, title in zip(grid, titles, strict=True):
        if len(groups) == 1:
            _draw_one(axes, groups[0], title)
        else:
            _draw_several(axes, groups, title)
        axes.set(xlabel="step", ylabel=title.replace("_", " "))
        axes.locator_params(axis="x", nbins=6)
        low, high = axes.dataLim.intervaly
        if 0 < 30 * low < high and re.search("loss|error|mse|residual|change", title):
            log_scale(axes)
    if len(groups) == 1:
        figure.suptitle(groups[0].label)
    return figure


def _draw_one(axes: Axes, group: Curves, title: str) -> None:
    for colour, name in zip(COLOURS, group.panels()[title], strict=False):
        _draw(axes, group.lines[name], name.rpartition("/")[0] or name, colour)
    baselines = {name: scores.get(title) for name, scores in group.baselines.items()}
    for dash, (name, value) in zip(DASHES, baselines.items(), strict=False):
        if value is not None:
            axes.axhline(
                value, color=GREY, linestyle=dash, linewidth=1, label=f" {name}, on the test"
            )
    axes.legend()


def _draw_several(axes: Axes, groups: Sequence[Curves], title: str) -> None:
    for index, group in enumerate(groups):
        for name in group.panels().get(title, [])[:1]:
            style = ["-", *DASHES][index // len(COLOURS) % 4]
            _draw(axes, group.lines[name], group.label, COLOURS[index % len(COLOURS)], style)
            axes.set_title(name)
    axes.legend()


def _draw(axes: Axes, lines: list[Line], label: str, colour: str, style: str = "-") -> None:
    for steps, values in lines:
        # The space keeps a label that starts with an underscore in the legend.
        marker = "." if len(steps) <= 40 else ""
        axes.plot(steps, values, color=colour, linestyle=style, marker=marker, label=f" {label}")


def _line(rows: list[Metrics], name: str) -> Line:
    found = [row for row in rows if isinstance(row.get(name), int | float)]
    steps = np.array([row["step"] for row in found], float)
    values = np.array([row[name] for row in found], float)
    if len(found) <= MAX_POINTS:
        return steps, values
    starts = np.linspace(0, len(found), MAX_POINTS, endpoint=False).astype(int)
    counts = np.diff(starts, append=len(found))
    return np.add.reduceat(steps, starts) / counts, np.add.reduceat(values, starts) / counts
