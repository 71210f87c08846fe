from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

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
from seqrl_cli.least_squares.settings import Architecture
from seqrl_cli.tables.settings import Names, TableSettings

Bounded = Annotated[float, Field(ge=-1e50, le=1e50)]


class FitData(TableSettings):
    path: Path | None = setting(None, "A table of samples. It takes the place of `function`.")
    x: Names | None = setting(None, "The input columns. Default: all the others.")
    y: Names | None = setting(None, "The output columns. Default: the last one.")
    weight: str | None = setting(None, "A column of row weights, such as 1 / variance.")
    function: Literal["sine", "runge", "step", "sinc", "spiral", "franke", "friedman"] | None = setting(
        None, "A test function to sample."
    )
    domain: Annotated[list[Bounded], Field(min_length=2, max_length=2)] | None = setting(
        None, "[low, high] for each input of the function. Default: its usual one."
    )
    size: Count = setting(200, "How many samples of the function to draw.")
    noise: NonNegative = setting(0.0, "The deviation of noise added to them.")
    holdout: Annotated[float, Field(ge=0)] | None = setting(
        None,
        "Rows kept for the test: a share below 1, or a count. Default: none for a linear fit; "
        "0.2 for an mlp, and in a sweep over models.",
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
        return self


class FitTraining(GradientSettings):
    steps: Auto[Count] = setting(None, "Gradient steps of an mlp (default 10,000). A linear fit is 1.")
    batch_size: Count = setting(128, "Rows in each gradient step.")
    lr: Positive = setting(0.01, "The highest learning rate.")
    lr_steps: Count | None = setting(None, "Steps over which the rate rises and falls. Default: the budget.")


class FitEval(Section):
    level: Annotated[float, Field(gt=0, lt=1)] = setting(0.95, "The coverage of prediction intervals.")


class FitSettings(Settings):
    data: FitData
    model: Architecture = section(Architecture)
    train: FitTraining = section(FitTraining)
    eval: FitEval = section(FitEval)

    def as_a_candidate(self, varied: list[str]) -> Self:
        """Leave-one-out error cannot both choose the model and test it."""
        has_rivals = any(key.startswith(("model", "train", "data.x")) for key in varied)
        return self.fill({"data.holdout": 0.2}) if has_rivals else self
