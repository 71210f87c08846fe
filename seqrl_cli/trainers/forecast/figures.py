"""Pictures of a forecaster."""

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor, nn

from seqrl_cli.numerics.arrays import Array
from seqrl_cli.plots.style import BLUE, GREEN, GREY, RED, log_scale, panels, styled
from seqrl_cli.trainers.forecast.backtest import Backtest
from seqrl_cli.trainers.forecast.forecaster import Forecaster
from seqrl_cli.trainers.forecast.model import ForecastModel
from seqrl_cli.trainers.forecast.networks import Inputs
from seqrl_cli.trainers.forecast.windows import Panel, Sampler, Windows, rolling_origins

MAX_PANELS, MAX_ORIGINS = 6, 12


@styled
def forecasts(model: ForecastModel, panel: Panel, backtest: Backtest | None) -> Figure:
    """A spread of series, each with its last test forecasts, or with its future if there is no test."""
    collection, horizon = panel.collection, model.settings.data.horizon
    windows = Windows(np.arange(len(panel.lengths)), panel.lengths)
    if backtest:
        span = int((panel.lengths[backtest.windows.series] - backtest.windows.origins).max())
        windows = rolling_origins(panel.lengths, min(span, MAX_ORIGINS * horizon), horizon, horizon)
    pairs = [
        (series, target) for series in np.unique(windows.series) for target in range(len(collection.targets))
    ]
    shown = [pairs[i] for i in np.unique(np.linspace(0, len(pairs) - 1, MAX_PANELS).astype(int))]
    figure, grid = panels(len(shown))
    for axes, (series, target) in zip(grid, shown, strict=True):
        _draw_series(axes, model, panel, windows[windows.series == series], target)
        axes.set(xlabel=collection.time_name, ylabel=collection.targets[target], title=collection.ids[series])
    grid[0].legend()
    return figure


def _draw_series(axes: Axes, model: ForecastModel, panel: Panel, windows: Windows, target: int) -> None:
    collection, shape, series = panel.collection, model.forecaster.shape, windows.series[0]
    values = panel.values[panel.offsets[series] :][: panel.lengths[series], target]
    first = windows.origins[0]

    def times(steps: np.ndarray) -> np.ndarray:
        return collection.calendar.stamps(collection.starts[series] + steps)

    history = np.arange(
        max(0, first - max(min(shape.context, 5 * shape.horizon), 2 * shape.horizon, 70)), first
    )
    axes.plot(times(history), values[history], color=GREY, linewidth=1, label="history")
    if (truth := np.arange(first - 1, len(values))).size > 1:
        axes.plot(times(truth), values[truth], color="black", linewidth=1, label="truth")
    levels, marker = model.settings.model.quantiles, "." * (shape.horizon < 4)
    for k, (origin, point, band) in enumerate(
        zip(windows.origins, *model.forecast(panel, windows), strict=True)
    ):
        when, hidden = times(origin + np.arange(shape.horizon)), "_" * (k > 0)
        axes.plot(when, point[:, target], color=BLUE, marker=marker, label=f"{hidden}forecast")
        label = f"{hidden}{levels[0]:g} to {levels[-1]:g} band"
        axes.fill_between(when, band[:, target, 0], band[:, target, -1], color=BLUE, alpha=0.2, label=label)


@styled
def error_by_step(errors: dict[str, Array]) -> Figure:
    figure, (axes,) = panels()
    for (name, values), colour, dash in zip(
        errors.items(), (BLUE, RED, GREEN), ("-", "--", ":"), strict=True
    ):
        steps, marker = np.arange(1, len(values) + 1), "." * (len(values) < 30)
        axes.plot(steps, values, dash, color=colour, marker=marker, label=name.replace("_", " "))
    axes.set(xlabel="steps ahead", ylabel="mean absolute scaled error", ylim=(0, None))
    axes.locator_params(axis="x", integer=True)
    axes.legend()
    return figure


@styled
def gradient_by_lag(model: ForecastModel, panel: Panel) -> Figure:
    """How much the last forecast depends on what the network met so many steps before."""
    settings, forecaster, kind = model.settings, model.forecaster, model.settings.model.kind
    sampler = Sampler(
        panel.lengths, forecaster.shape.horizon, forecaster.shape.context, forecaster.shape.context
    )
    inputs = forecaster.scaled(panel, sampler.draw(64, np.random.default_rng(0))).inputs
    networks = {f"this {kind}, trained": model.network.members[0]}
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
    return np.array([g.flatten(1).cpu().double().norm(dim=1).mean().item() for g in reversed(gradients)])
