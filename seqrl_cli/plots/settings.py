"""Validation score against one swept setting. The test score would invite tuning on the test."""

import itertools
import json
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from seqrl_cli.numerics.arrays import Array
from seqrl_cli.plots.style import COLOURS, log_scale, panels, styled

Points = list[tuple[Any, Array]]
"""Each group's value of the setting, and the scores of its seeds."""


@styled
def score_against(key: str, score: str, tasks: dict[str, Points], unscored: int) -> Figure:
    """Each task, by its label, gets a line of its own."""
    values = [value for points in tasks.values() for value, _ in points]
    is_number = all(type(value) in (int, float) for value in values)
    figure, (axes,) = panels()
    for colour, (label, points) in zip(itertools.cycle(COLOURS), tasks.items()):
        by_value: dict[Any, list[float]] = {}
        for value, scores in sorted(points, key=lambda point: point[0]) if is_number else points:
            place = value if is_number or isinstance(value, str) else json.dumps(value)
            by_value.setdefault(place, []).extend(scores)
        places = [place for place, scores in by_value.items() for _ in scores]
        axes.plot(places, np.concatenate([*by_value.values()]), "o", color=colour, alpha=0.35, markersize=4)
        means = [_mean(scores) for scores in by_value.values()]
        axes.plot(list(by_value), means, "D-" if is_number else "D", color=colour, label=f" {label}")
    left_out = f"; {unscored:,} with no score are left out" * bool(unscored)
    axes.set(xlabel=key, ylabel=f"validation {score}", title=f"each run, and their mean{left_out}")
    if is_number and 0 < 10 * min(values) <= max(values):
        log_scale(axes, "x")
    if 0 < 30 * axes.dataLim.y0 < axes.dataLim.y1:
        log_scale(axes)
    axes.margins(x=0.05 if is_number else 0.3)
    if 1 < len(tasks) <= len(COLOURS):
        axes.legend()
    return figure


def _mean(scores: list[float]) -> float:
    return float(np.mean(scores)) if scores else np.nan
