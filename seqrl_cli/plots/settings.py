"""Score against one swept setting."""

import json
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from seqrl_cli.numerics.arrays import Array
from seqrl_cli.plots.style import BLUE, GREY, log_scale, panels, styled


@styled
def score_against(key: str, score: str, groups: list[tuple[Any, Array]]) -> Figure:
    """`groups` has each group's value of the setting, and the scores of its seeds."""
    is_number = all(type(value) in (int, float) for value, _ in groups)
    by_value: dict[Any, list[float]] = {}
    for value, scores in sorted(groups, key=lambda group: group[0]) if is_number else groups:
        place = value if is_number or isinstance(value, str) else json.dumps(value)
        by_value.setdefault(place, []).extend(scores)
    by_value = {place: scores for place, scores in by_value.items() if scores}
    places = [p for p, scores in by_value.items() for _ in scores]
    every = np.concatenate([[], *by_value.values()])
    figure, (axes,) = panels()
    axes.plot(places, every, "o", color=GREY, alpha=0.45, markersize=4, label="each run")
    means = [np.mean(scores) for scores in by_value.values()]
    axes.plot(list(by_value), means, "D-" if is_number else "D", color=BLUE, label="mean")
    axes.set(xlabel=key, ylabel=f"test {score}")
    if is_number and places and 0 < 10 * min(places) <= max(places):
        log_scale(axes, "x")
    if every.size and 0 < 30 * every.min() < every.max():
        log_scale(axes)
    axes.margins(x=0.05 if is_number else 0.3)
    axes.legend()
    return figure
