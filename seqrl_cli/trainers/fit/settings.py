from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from seqrl_cli.config.settings import (
    Auto,
    Count,
    GradientSettings,
    NonNegative,
    Positive,
    Section,
    Seed,
    Settings,
    section,
    setting,
)
from seqrl_cli.least_squares.settings import Architecture, BasisKind
from seqrl_cli.tables.settings import Names, TableSettings

Bounded = Annotated[float, Field(ge=-1e50, le=1e50)]


def _in_order(limits: list[float | None]) -> list[float | None]:
    low, high = limits
    if low is not None and high is not None and low >= high:
        raise ValueError(
            "give [low, high], with low below high; to fix a parameter, write its value in the formula"
        )
    return limits


Limits = Annotated[list[Bounded | None], Field(min_length=2, max_length=2), AfterValidator(_in_order)]


class FitData(TableSettings):
    path: Path | None = setting(None, "A table of samples. It takes the place of `function`.")
    x: Names | None = setting(None, "The input columns. Default: all the others.")
    y: Names | None = setting(None, "The output columns. Default: the last one that is no id or free text.")
    weight: str | None = setting(None, "A column of row weights, such as 1 / variance.")
    sigma: str | None = setting(None, "A column of each row's standard deviation.")
    categories: Names | None = setting(
        None, "Input columns whose numbers are only codes, such as a postcode."
    )
    classes: Auto[bool] = setting(None, "Whether the output is a class. Default: if it is text.")
    function: Literal["sine", "runge", "step", "sinc", "spiral", "franke", "friedman"] | None = setting(
        None, "A test function to sample."
    )
    domain: Annotated[list[Bounded], Field(min_length=2, max_length=2)] | None = setting(
        None, "[low, high] for each input of the function. Default: its usual one."
    )
    size: Count = setting(200, "How many samples of the function to draw.")
    noise: NonNegative = setting(0.0, "The deviation of noise added to them.")
    holdout: Auto[Annotated[float, Field(ge=0)]] = setting(
        None,
        "Rows kept for the test: a share below 1, or a count. Default: 0.2 for an mlp, and in a "
        "sweep over models; otherwise none.",
    )
    copies_together: bool | None = setting(
        None,
        "Keep identical rows on one side of every split. Default: unless the columns have so few "
        "values that rows repeat by chance.",
    )
    seed: Seed = setting(0, "Seeds the samples and the split.")

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if self.path is None and self.function is None:
            raise ValueError("give data.path, a table, or data.function, such as sine")
        if self.domain and self.domain[0] >= self.domain[1]:
            raise ValueError("data.domain should be [low, high], with low below high")
        if self.weight and self.sigma:
            raise ValueError("give data.weight or data.sigma, not both")
        return self


class FitModel(Architecture):
    kind: Auto[Literal["auto", BasisKind, "mlp", "formula"]] = setting(  # type: ignore[assignment]
        None,
        "A basis, `mlp` for a perceptron, or `auto` for whatever cross-validates best. Default: `auto`, "
        "but `polynomial` if you size or shape the model.",
    )
    formula: Annotated[str, Field(min_length=1, max_length=2000)] | None = setting(
        None, "A model of your own, such as a*exp(-t/tau) + c. Names that are not columns are parameters."
    )
    start: dict[str, Bounded] = setting({}, "Guesses at some of its parameters, such as {tau: 2}.")
    bounds: dict[str, Limits] = setting({}, "Their limits, such as {tau: [0, 10]}. null: no limit.")

    @property
    def chosen_kind(self) -> str:
        if self.kind or self.formula:
            return self.kind or "formula"
        shaping = ("degree", "size", "product", "intercept", "ridge")
        fields = type(self).model_fields
        is_shaped = any(getattr(self, key) != fields[key].default for key in shaping)
        return "polynomial" if is_shaped else "auto"

    def architecture(self) -> Architecture:
        return Architecture(**self.model_dump(exclude={"formula", "start", "bounds"}))

    @model_validator(mode="after")
    def _has_one_model(self) -> Self:
        if (self.chosen_kind == "formula") != bool(self.formula):
            raise ValueError("model.formula takes the place of model.kind; give just one of them")
        if (self.start or self.bounds) and not self.formula:
            raise ValueError("model.start and model.bounds need a model.formula")
        return self


class FitTraining(GradientSettings):
    steps: Auto[Count] = setting(None, "Gradient steps of an mlp (default 10,000). Other fits take 1.")
    loss: Auto[Literal["squared", "huber"]] = setting(
        None, "With `huber`, outliers count for less. Default: `squared`, but `huber` for model.kind `auto`."
    )
    batch_size: Count = setting(128, "Rows in each gradient step.")
    lr: Positive = setting(0.01, "The highest learning rate.")
    lr_steps: Auto[Count] = setting(None, "Steps over which the rate rises and falls. Default: the budget.")


class FitEval(Section):
    level: Annotated[float, Field(gt=0, lt=1)] = setting(0.95, "The coverage of prediction intervals.")


class FitSettings(Settings):
    data: FitData
    model: FitModel = section(FitModel)
    train: FitTraining = section(FitTraining)
    eval: FitEval = section(FitEval)

    def as_a_candidate(self, varied: list[str]) -> Self:
        """Leave-one-out error cannot both choose the model and test it."""
        has_rivals = any(key.startswith(("model", "train", "data.x")) for key in varied)
        return self.fill({"data.holdout": 0.2}) if has_rivals else self
