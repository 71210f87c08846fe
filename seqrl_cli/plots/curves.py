"""Learning curves. Metrics with the same name after the slash share a panel."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seqrl_cli.contract import InputError, Metrics
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.plots.style import COLOURS, DASHES, GREY, log_scale, panels, styled

MAX_POINTS = 2000  # More than a panel has pixels across.
MAX_PANELS = 12
LARGEST = 1e300  # Beyond it, working out an axis's limits overflows.
Line = tuple[Array, Array]


@dataclass(frozen=True)
class Curves:
    """The metrics of one run, or of several seeds of one config."""

    label: str
    runs: list[list[Metrics]]
    baselines: Mapping[str, Mapping[str, float | None]]
    only: Sequence[str] = ()
    """The metrics to draw, with or without the part before the slash. Default: all."""

    @cached_property
    def lines(self) -> dict[str, list[Line]]:
        """For each metric, the steps and values of every run that has it."""
        lines: dict[str, list[Line]] = {}
        for rows in self.runs:
            for name in dict.fromkeys(name for row in rows for name in row):
                is_named = name in self.only or name.rpartition("/")[2] in self.only
                if is_named or not (self.only or name == "step" or name.startswith("time/")):
                    lines.setdefault(name, []).append(_line(rows, name))
        return {name: found for name, found in lines.items() if _has_points(found)}

    def panels(self) -> dict[str, list[str]]:
        """The metrics of each panel, scores first. A lone point makes no curve."""
        names: dict[str, list[str]] = {}
        if any(len(rows) > 1 for rows in self.runs):
            for name in sorted(self.lines, key=lambda name: not name.startswith("validation/")):
                names.setdefault(name.rpartition("/")[2], []).append(name)
        return names


def _has_points(lines: list[Line]) -> bool:
    return any(len(steps) for steps, _ in lines)


def panel_titles(groups: Sequence[Curves]) -> list[str]:
    titles = list(dict.fromkeys(title for group in groups for title in group.panels()))
    if not titles:
        raise InputError("there are no learning curves to draw")
    return titles[:MAX_PANELS]


def panel_lines(groups: Sequence[Curves], title: str) -> list[tuple[str, list[Line]]]:
    """One group shows all its metrics of that name. Several show their first, one each."""
    lines = []
    if len(groups) == 1:
        for name in groups[0].panels()[title]:
            prefix = name.rpartition("/")[0]
            lines.append((prefix or name, groups[0].lines[name]))
        return lines
    for group in groups:
        names = group.panels().get(title)
        if names:
            lines.append((group.label, group.lines[names[0]]))
    return lines


def middle_and_band(runs: list[Line]) -> tuple[Array, Array, Array | None]:
    """The median of the seeds and their quartiles. A run that stopped early keeps its last value."""
    runs = [run for run in runs if len(run[0])]
    if len(runs) == 1:
        return *runs[0], None
    steps = np.unique(np.concatenate([steps for steps, _ in runs]))
    stride = math.ceil(len(steps) / MAX_POINTS)
    steps = steps[::stride]
    low, median, high = np.quantile([np.interp(steps, *run) for run in runs], [0.25, 0.5, 0.75], axis=0)
    return steps, median, np.array([low, high])


def wants_log_scale(title: str, low: float, high: float) -> bool:
    return bool(0 < 30 * low < high and re.search("loss|error|mse|residual|change", title))


@styled
def learning_curves(groups: Sequence[Curves]) -> Figure:
    titles = panel_titles(groups)
    figure, grid = panels(len(titles))
    for axes, title in zip(grid, titles, strict=True):
        for index, (label, runs) in enumerate(panel_lines(groups, title)):
            _draw(axes, runs, label, index)
        if len(groups) == 1:
            _draw_baselines(axes, groups[0], title)
            axes.legend()
            shown = title
        else:
            first_with_it = next(group for group in groups if title in group.panels())
            shown = first_with_it.panels()[title][0]
        axes.set(xlabel="step", ylabel=shown.replace("_", " ").replace("/", " "))
        axes.locator_params(axis="x", nbins=6, integer=True)
        if wants_log_scale(title, *axes.dataLim.intervaly):
            log_scale(axes)
    _name(figure, groups)
    return figure


def _name(figure: Figure, groups: Sequence[Curves]) -> None:
    seeds = "median and quartiles of the seeds" * any(len(group.runs) > 1 for group in groups)
    title = groups[0].label if len(groups) == 1 else ""
    figure.suptitle(": ".join(filter(None, [title, seeds])), fontsize=10)
    if len(groups) > 1:
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)


def _draw_baselines(axes: Axes, group: Curves, title: str) -> None:
    baselines = {name: scores.get(title) for name, scores in group.baselines.items()}
    for dash, (name, value) in zip(DASHES, baselines.items(), strict=False):
        if value is not None:
            axes.axhline(value, color=GREY, linestyle=dash, linewidth=1, label=f" {name}, final score")


def _draw(axes: Axes, runs: list[Line], label: str, index: int) -> None:
    steps, values, band = middle_and_band(runs)
    colour = COLOURS[index % len(COLOURS)]
    style = "-" if index < len(COLOURS) else "--"
    marker = "." if len(steps) <= 40 else ""  # More dots would run together.
    # The space keeps a label that starts with an underscore in the legend.
    axes.plot(steps, values, style, color=colour, marker=marker, label=f" {label}")
    if band is not None:
        axes.fill_between(steps, band[0], band[1], color=colour, alpha=0.2, linewidth=0)


def _line(rows: list[Metrics], name: str) -> Line:
    present = [row for row in rows if row.get(name) is not None]
    found = [row for row in present if abs(row[name]) < LARGEST]
    steps = np.array([row["step"] for row in found], float)
    values = np.array([row[name] for row in found], float)
    if len(found) <= MAX_POINTS:
        return steps, values
    starts = np.linspace(0, len(found), MAX_POINTS, endpoint=False).astype(int)
    counts = np.diff(starts, append=len(found))
    return np.add.reduceat(steps, starts) / counts, np.add.reduceat(values, starts) / counts
