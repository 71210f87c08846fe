"""Pictures of a translator."""

import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from seqrl_cli.plots.style import BLUE, RED, panels, styled
from seqrl_cli.tables.text import Pair
from seqrl_cli.trainers.seq2seq.encoder_decoder import Tensors
from seqrl_cli.trainers.seq2seq.model import Translator
from seqrl_cli.trainers.seq2seq.scores import Scorer
from seqrl_cli.trainers.seq2seq.tokens import END, START

MAX_GROUPS, LEGIBLE_TOKENS = 15, 20


@styled
def accuracy_by_length(translator: Translator, pairs: list[Pair]) -> Figure:
    sources, references = (np.array(side, object) for side in zip(*pairs, strict=True))
    sentences = translator.encode(sources.tolist())
    translations, lengths = np.array(translator.texts(sentences), object), sentences.lengths - 1
    groups = np.searchsorted(np.quantile(lengths, np.arange(1, MAX_GROUPS) / MAX_GROUPS), lengths)
    members = [groups == group for group in np.unique(groups)]
    scores = [Scorer(references[rows].tolist())(translations[rows].tolist()) for rows in members]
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
def attention_maps(translator: Translator, pairs: list[Pair]) -> Figure:
    """Where the decoder looked for each token that it wrote. For a transformer, its last layer."""
    sources = [source for source, _ in pairs]
    shown = np.argsort(abs(translator.encode(sources).lengths - LEGIBLE_TOKENS * 0.6), kind="stable")[:4]
    figure, grid = panels(len(shown))
    figure.set_figheight(4.6 * -(-len(shown) // 2))
    for axes, index in zip(grid, shown, strict=True):
        sentence = translator.encode([sources[index]])
        source, written = sentence.tokens.tolist(), translator.translate(sentence, 1)[0][0]
        weights = attention(translator, source, written)[: 2 * LEGIBLE_TOKENS, : 2 * LEGIBLE_TOKENS]
        image = axes.imshow(weights, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        across = [translator.source.pieces[token] for token in source][: weights.shape[1]]
        down = [translator.target.pieces[token] for token in [*written, END]][: len(weights)]
        axes.set_xticks(range(len(across)), across, rotation=90)
        axes.set_yticks(range(len(down)), down)
        axes.set(xlabel="source", ylabel="translation")
        axes.grid(False)
    figure.colorbar(image, ax=grid, label="attention weight", shrink=0.5)
    return figure


@torch.inference_mode()
def attention(translator: Translator, source: list[int], written: list[int]) -> np.ndarray:
    maps: Tensors = []
    read, previous = (torch.tensor([t], device=translator.device) for t in (source, [START, *written]))
    translator.network.decode(previous, *translator.network.encode(read), maps)
    return maps[-1][0].cpu().numpy()
