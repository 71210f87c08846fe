"""Every group's final score, with its seeds and its interval."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from seqrl_cli.plots.style import BLUE, DASHES, GREY, panels, styled

MAX_GROUPS = 40  # More would not fit on a page.


@styled
def final_scores(rows: Sequence[Mapping[str, Any]]) -> Figure:
    """The rows are those of a comparison, and have one kind of score."""
    figure, (axes,) = panels()
    if len(rows) > MAX_GROUPS:
        axes.set_title(f"the first {MAX_GROUPS} of {len(rows):,} groups, in order of validation")
        rows = rows[:MAX_GROUPS]
    figure.set_figheight(1.6 + 0.4 * len(rows))  # Inches: the axis and the legend, and each group's line.
    for place, row in enumerate(rows):
        hidden = "_" if place else ""  # From the legend.
        seeds = row["scores"]
        axes.plot(
            seeds, [place] * len(seeds), "o", color=GREY, alpha=0.4, markersize=4, label=f"{hidden}a seed"
        )
        axes.plot([row["ci_low"], row["ci_high"]], [place] * 2, color=BLUE, label=f"{hidden}95% interval")
        axes.plot(row["mean"], place, "D", color=BLUE, label=f"{hidden}mean")
    if len({row["task"] for row in rows}) == 1:
        low, high = axes.get_xlim()
        middle = (low + high) / 2
        for dash, (name, value) in zip(DASHES, rows[0]["baselines"].items(), strict=False):
            if abs(value - middle) < 3 * (high - low):  # A far one would squash the rest.
                axes.axvline(value, color=GREY, linestyle=dash, linewidth=1, label=f" {name}")
    labels = [textwrap.fill(row["group"], width=40, max_lines=2) for row in rows]
    axes.set_yticks(range(len(rows)), labels)
    axes.set_ylim(len(rows) - 0.5, -0.5)  # The first group is at the top.
    score = rows[0]["score"].replace("_", " ")
    axes.set_xlabel(f"test {score}, best checkpoint")
    figure.legend(loc="outside lower center", ncols=3)
    return figure
