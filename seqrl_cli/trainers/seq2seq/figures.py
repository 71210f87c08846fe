"""Pictures of a translator."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.plots.style import BLUE, RED, panels, styled
from seqrl_cli.trainers.seq2seq.scores import Scorer

MAX_PAIRS = 2000  # Enough for a smooth curve, and quick to translate.
MAX_GROUPS = 15
IDEAL_TOKENS = 12  # A sentence this long makes a clear attention map.
LEGIBLE_TOKENS = 40  # More labels would overlap.


@styled
def accuracy_by_length(lengths: Indices, references: Sequence[str], translations: Sequence[str]) -> Figure:
    edges = np.quantile(lengths, np.arange(1, MAX_GROUPS) / MAX_GROUPS)
    groups = np.searchsorted(edges, lengths)
    members = [np.flatnonzero(groups == group).tolist() for group in np.unique(groups)]
    scores = []
    for rows in members:
        scorer = Scorer([references[i] for i in rows])
        scores.append(scorer([translations[i] for i in rows]))
    middles = [lengths[rows].mean() for rows in members]
    figure, (axes,) = panels()
    axes.plot(middles, [100 * s["exact_match"] for s in scores], ".-", color=BLUE, label="exact match")
    axes.plot(middles, [s["chrf"] for s in scores], ".--", color=RED, label="chrF")
    axes.set(xlabel="source length, in tokens", ylabel="score on test pairs", ylim=(0, 103))
    axes.locator_params(axis="x", integer=True)
    axes.yaxis.set_major_formatter(PercentFormatter())
    axes.legend()
    return figure


@styled
def attention_maps(examples: list[tuple[Array, list[str], list[str]]]) -> Figure:
    """Each is the weights as (written, source), with the pieces of both."""
    figure, grid = panels(len(examples))
    figure.set_figheight(4.6 * math.ceil(len(examples) / 2))  # Inches, for each row of two.
    most = LEGIBLE_TOKENS
    for axes, (weights, across, down) in zip(grid, examples, strict=True):
        image = axes.imshow(weights[:most, :most], cmap="Blues", vmin=0, vmax=1, aspect="auto")
        axes.set_xticks(range(len(across[:most])), across[:most], rotation=90)
        axes.set_yticks(range(len(down[:most])), down[:most])
        axes.set(xlabel="source", ylabel="translation")
        axes.grid(False)
    figure.colorbar(image, ax=grid, label="attention weight", shrink=0.5)
    return figure
