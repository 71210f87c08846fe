"""Pictures of a forecaster."""

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor, nn

from seqrl_cli.contract import InputError, suggestion
from seqrl_cli.numerics.arrays import Array, Indices
from seqrl_cli.plots.style import BLUE, COLOURS, GREY, RED, log_scale, panels, styled
from seqrl_cli.series.collection import Collection
from seqrl_cli.trainers.forecast.backtest import Backtest
from seqrl_cli.trainers.forecast.combination import Forecast
from seqrl_cli.trainers.forecast.forecaster import Forecaster
from seqrl_cli.trainers.forecast.networks.ensemble import Ensemble
from seqrl_cli.trainers.forecast.networks.inputs import Inputs
from seqrl_cli.trainers.forecast.settings import ForecastSettings
from seqrl_cli.trainers.forecast.windows import Panel, Sampler, Windows, rolling_origins

USUAL_PANELS, MOST_PANELS, MOST_ORIGINS = 6, 24, 12
STRETCH_COLOURS = {"test forecast": BLUE, "future": RED}

Stretches = dict[str, tuple[Windows, Forecast]]


def chosen_series(collection: Collection, ids: list[str]) -> list[tuple[int, int]]:
    """The series and target of each panel. Without ids, a spread of them."""
    for name in ids:
        if name not in collection.ids:
            advice = suggestion(name, collection.ids[:1000]) if collection.id_names else "the data has no ids"
            raise InputError(f"--series: there is no series {name!r}; {advice[:200]}")
    numbers = [collection.ids.index(name) for name in ids] or range(len(collection.ids))
    pairs = [(series, target) for series in numbers for target in range(len(collection.targets))]
    places = np.linspace(0, len(pairs) - 1, MOST_PANELS if ids else USUAL_PANELS).round()
    return [pairs[i] for i in np.unique(places.astype(int))]


def last_test_windows(backtest: Backtest, numbers: Indices) -> Windows:
    """Forecasts that follow one another, without overlap."""
    lengths, horizon = backtest.panel.lengths, backtest.truth.shape[1]
    span = int((lengths[backtest.windows.series] - backtest.windows.origins).max())
    windows = rolling_origins(lengths, min(span, MOST_ORIGINS * horizon), horizon, horizon)
    return windows[np.isin(windows.series, numbers)]


@styled
def forecasts(
    panel: Panel, pairs: list[tuple[int, int]], stretches: Stretches, settings: ForecastSettings
) -> Figure:
    collection = panel.collection
    figure, grid = panels(len(pairs))
    for axes, (series, target) in zip(grid, pairs, strict=True):
        _draw_series(axes, panel, series, target, stretches, settings)
        axes.set(xlabel=collection.time_name, ylabel=collection.targets[target], title=collection.ids[series])
    grid[0].legend()
    return figure


def _draw_series(
    axes: Axes, panel: Panel, series: int, target: int, stretches: Stretches, settings: ForecastSettings
) -> None:
    collection = panel.collection
    horizon, levels = settings.data.horizon, settings.model.quantiles
    length = panel.lengths[series]
    values = panel.values[panel.offsets[series] :][:length, target]

    def times(steps: Indices) -> np.ndarray:
        return collection.calendar.stamps(collection.starts[series] + steps)

    origins = [windows.origins[windows.series == series] for windows, _ in stretches.values()]
    first = np.concatenate([*origins, [length]]).min()
    shown = max(min(settings.model.context, 4 * horizon), 2 * horizon, 70)
    history = np.arange(max(0, first - shown), first)
    axes.plot(times(history), values[history], color=GREY, linewidth=1, label="history")
    if first < length:
        tested = np.arange(first - 1, length)
        axes.plot(times(tested), values[tested], color="black", linewidth=1, label="truth")
    marker = "." if horizon < 4 else ""
    for name, (windows, forecast) in stretches.items():
        colour = STRETCH_COLOURS[name]
        label = f"{name}, {levels[0]:g} to {levels[-1]:g}"
        for k in np.flatnonzero(windows.series == series):
            when = times(windows.origins[k] + np.arange(horizon))
            band = forecast.quantiles[k, :, target]  # (horizon, levels)
            axes.plot(when, forecast.point[k, :, target], color=colour, marker=marker, label=label)
            axes.fill_between(when, band[:, 0], band[:, -1], color=colour, alpha=0.2)
            label = ""


@styled
def error_by_step(errors: dict[str, Array], title: str = "") -> Figure:
    figure, (axes,) = panels()
    dashes = ("-", "--", ":", "-.", "-.")
    for (name, values), colour, dash in zip(errors.items(), COLOURS, dashes, strict=False):
        steps = np.arange(1, len(values) + 1)
        marker = "." if len(values) < 30 else ""
        axes.plot(steps, values, dash, color=colour, marker=marker, label=name.replace("_", " "))
    axes.set(title=title, xlabel="steps ahead", ylabel="mean absolute scaled error", ylim=(0, None))
    axes.locator_params(axis="x", integer=True)
    axes.legend()
    return figure


@styled
def gradient_by_lag(forecaster: Forecaster, trained: Ensemble, panel: Panel) -> Figure:
    """How much the last forecast depends on what the network met so many steps before."""
    settings, shape = forecaster.settings, forecaster.shape
    kind = settings.model.kind
    sampler = Sampler(panel.lengths, shape.horizon, shape.context, shape.context)
    inputs = forecaster.scaled(panel, sampler.draw(64, np.random.default_rng(0))).inputs
    networks = {f"this {kind}, trained": trained.members[0]}
    reads_patches = kind not in ("markov", "latent")
    for rival in ("rnn", "lstm") if reads_patches else ():
        twin = Forecaster(settings.replace({"model.kind": rival}), forecaster.statistics)
        networks[f"{rival} before training"] = twin.new_network().eval().members[0]
    figure, (axes,) = panels()
    for (name, network), dash in zip(networks.items(), ("-", "--", ":"), strict=False):
        norms = gradient_norms(network, inputs)
        lags = np.arange(len(norms)) * (forecaster.shape.patch if reads_patches else 1)
        axes.plot(lags, np.maximum(norms, 1e-30), dash, marker="." * (len(lags) < 30), label=name)
    axes.set(xlabel="time lag, in steps", ylabel="norm of the gradient, through the recurrence")
    log_scale(axes)
    axes.legend()
    return figure


def gradient_norms(network: nn.Module, inputs: Inputs) -> Array:
    """The mean norm of ∂forecast/∂input at each of the network's steps, the latest first."""
    watched: list[Tensor] = []

    def watch(x: Tensor) -> Tensor:
        watched.append(x.requires_grad_())
        return x

    with torch.backends.cudnn.flags(enabled=False):  # cuDNN has no gradients outside training.
        gradients = torch.autograd.grad(network(inputs, watch)[:, -1, :, 0].sum(), watched)
    norms = []
    for gradient in reversed(gradients):
        by_window = gradient.flatten(1).cpu().double()  # (windows, inputs)
        norms.append(by_window.norm(dim=1).mean().item())
    return np.array(norms)
