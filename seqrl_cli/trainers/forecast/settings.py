from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from seqrl_cli.config.settings import (
    Activation,
    Auto,
    Count,
    CountOrZero,
    GradientSettings,
    NonNegative,
    Positive,
    Section,
    Seed,
    Settings,
    Share,
    ValidationSettings,
    Widths,
    section,
    setting,
)
from seqrl_cli.series.settings import SeriesSettings

Span = Annotated[int, Field(ge=1, le=100_000)]
Seasons = Annotated[list[Annotated[float, Field(ge=1, le=1e6)]], Field(min_length=1, max_length=8)]


def _distinct(levels: list[float]) -> list[float]:
    if len(set(levels)) < 2:
        raise ValueError("give at least two different levels, such as [0.1, 0.9]")
    return sorted(set(levels))


Levels = Annotated[
    list[Annotated[float, Field(gt=0, lt=1)]], Field(min_length=2, max_length=99), AfterValidator(_distinct)
]


class ForecastData(SeriesSettings):
    path: Path | None = setting(None, "A table of series. It takes the place of `generator`.")
    generator: Literal["sine", "sines", "mackey-glass", "lorenz"] | None = setting(
        None, "A series to generate."
    )
    horizon: Span = setting(..., "How many steps ahead to forecast.")
    season: Auto[Span | Seasons] = setting(
        None,
        "Steps in a cycle, or in each of several, such as [7, 365.25]. The first scales MASE. "
        "Default: from the calendar or the data.",
    )
    holidays: str | None = setting(None, "The country whose holidays matter, such as DE or US-CA.")
    holdout: Auto[CountOrZero] = setting(
        None, "Final steps of each series, kept for the test. Default: one horizon."
    )
    size: Annotated[int, Field(ge=2, le=10**7)] = setting(2000, "How many points to generate.")
    duration: Annotated[float, Field(gt=0, le=1e6)] | None = setting(
        None, "The time that they span. Default: 1 a step, or 0.02 for lorenz."
    )
    frequency: Positive | list[Positive] | None = setting(
        None, "Cycles per unit of time, of the sine or of each of the sines."
    )
    noise: NonNegative = setting(0.0, "The deviation of noise added to them.")
    seed: Seed = setting(0, "Seeds that noise.")

    @property
    def seasons(self) -> list[float]:
        return self.season if isinstance(self.season, list) else [self.season]

    @property
    def main_season(self) -> int:
        return round(self.seasons[0])

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if self.path is None and self.generator is None:
            raise ValueError("give data.path, a table, or data.generator, such as sine")
        return self


class ForecastNetwork(Section):
    kind: Literal["lstm", "gru", "rnn", "latent", "markov"] = setting("lstm", "The network.")
    head: Literal["direct", "recursive"] = setting(
        "direct", "Whether an rnn, gru or lstm gives the horizon at once, or feeds on its own output."
    )
    hidden: Widths = setting([64], "Layer widths. For markov, [] is the bare W tanh(x).")
    context: Auto[Span] = setting(
        None, "Past steps that a forecast sees. Default: from the horizon and season; 1 for markov."
    )
    patch: Auto[Span] = setting(
        None, "Steps that an rnn, gru or lstm reads at a time. Default: a season, if the data has 50."
    )
    scale: Auto[Literal["window", "global", "none"]] = setting(
        None,
        "Standardise each window by its own context, or all by the training data. Default: "
        "window, but global for markov and latent on a single series.",
    )
    members: Auto[Annotated[int, Field(ge=1, le=100)]] = setting(
        None, "Networks to average. Default: 3 with a direct head, and otherwise 1."
    )
    hedge: Auto[bool] = setting(
        None, "Mix in a classical forecast, as far as validation favours it. Default: with a direct head."
    )
    classical: Literal["regression", "theta"] = setting(
        "regression", "That forecast: a regression on the calendar and inputs, or the Theta method."
    )
    joint: bool = setting(False, "Let a direct head see all targets at once, rather than each alone.")
    activation: Activation = setting("tanh", "A markov network's units.")
    residual: bool = setting(True, "For markov: x' = x + f(x), rather than x' = f(x).")
    time: bool = setting(False, "For markov: f(x, t), rather than f(x).")
    dropout: Share = setting(0.1, "Dropout before a direct head.")
    quantiles: Levels = setting([0.1, 0.9], "The quantiles that come with each forecast.")

    @property
    def is_direct(self) -> bool:
        return self.head == "direct" and self.kind not in ("markov", "latent")

    @property
    def has_regression(self) -> bool:
        return self.hedge and self.classical == "regression"

    @property
    def has_theta(self) -> bool:
        return self.hedge and self.classical == "theta"

    @model_validator(mode="after")
    def _has_layers(self) -> Self:
        if self.kind == "latent" and len(self.hidden) != 1:
            raise ValueError("a latent model has one state; give model.hidden one width")
        if self.kind != "markov" and not self.hidden:
            raise ValueError(f"{self.kind} needs at least one width in model.hidden")
        return self


class ForecastTraining(GradientSettings):
    steps: Auto[Count] = setting(None, "Gradient steps. Default: up to 1,500, fewer for little data.")
    batch_size: Auto[Count] = setting(None, "Windows in each step. Default: up to 256.")
    loss: Literal["absolute", "squared"] = setting(
        "absolute", "`absolute` forecasts the median, and `squared` the mean."
    )
    lr: Auto[Positive] = setting(
        None, "The highest learning rate. Default: 8e-3, or a quarter with `start_from`."
    )
    schedule: Literal["one-cycle", "constant"] = setting("one-cycle", "How the rate changes.")
    lr_steps: Auto[Count] = setting(None, "The length of that cycle. Default: the budget.")
    weight_decay: NonNegative = setting(0.1, "Decoupled weight decay.")
    average: Share = setting(0.99, "The memory of the running average of the weights. 0: none.")
    refit_from: Auto[Count] = setting(
        None,
        "The step at which validation ends, and its span joins the training data. Default: "
        "three quarters of the budget, or never if a stopping rule is set.",
    )
    final_steps: Auto[CountOrZero] = setting(
        None, "Further steps that take in the test span, for `predict` alone. Default: a tenth of the budget."
    )


class ForecastValidation(ValidationSettings):
    size: Auto[CountOrZero] = setting(
        None, "Steps before the test span, to validate on. Default: a horizon; more for few series."
    )


class ForecastEval(Section):
    stride: Auto[Count] = setting(None, "Steps between the backtest's origins. Default: a horizon.")
    wql: bool = setting(True, "Score the quantiles too, by the weighted quantile loss.")
    series: list[str] = setting([], "The ids that `plot` draws. Default: a spread of them.")


class ForecastSettings(Settings):
    data: ForecastData
    model: ForecastNetwork = section(ForecastNetwork)
    train: ForecastTraining = section(ForecastTraining)
    validation: ForecastValidation = section(ForecastValidation)
    eval: ForecastEval = section(ForecastEval)
