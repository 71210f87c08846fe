"""The settings that every trainer has. A value of None means "work it out"."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Optional, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

MAX_COUNT = 10**12
Count = Annotated[int, Field(ge=1, le=MAX_COUNT)]
CountOrZero = Annotated[int, Field(ge=0, le=MAX_COUNT)]
Positive = Annotated[float, Field(gt=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[float, Field(ge=0, lt=1)]
NonNegative = Annotated[float, Field(ge=0, le=1e100)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Activation = Literal["relu", "tanh", "logistic"]
Widths = Annotated[list[Count], Field(max_length=100)]

# Auto[Count] may be left open in a config. It is filled in before training, so code sees a Count.
T = TypeVar("T")
if TYPE_CHECKING:
    Auto = Annotated[T, "worked out"]
else:
    Auto = Optional


def setting(default: Any, description: str) -> Any:
    """A key's default (`...` if it has none) and its help text."""
    return Field(default, description=description)


def section(kind: type[Section]) -> Any:
    return Field(default_factory=kind)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def leaves(self) -> Iterator[tuple[str, Any]]:
        """Every value, under its dotted key."""
        for name, value in self:
            if isinstance(value, Section):
                yield from ((f"{name}.{key}", leaf) for key, leaf in value.leaves())
            else:
                yield name, value

    def replace(self, values: Mapping[str, Any]) -> Self:
        """A copy with these dotted keys changed."""
        changes: dict[str, Any] = {}
        for key, value in values.items():
            name, _, rest = key.partition(".")
            current = changes.get(name, getattr(self, name))
            changes[name] = current.replace({rest: value}) if rest else value
        return self.model_copy(update=changes)

    def fill(self, automatic: Mapping[str, Any]) -> Self:
        """A copy with these dotted keys set, wherever the user left them open."""
        given = dict(self.leaves())
        return self.replace({key: value for key, value in automatic.items() if given[key] is None})


class TrainSettings(Section):
    steps: Auto[Count] = setting(1000, "The budget. `resume` can raise it.")
    log_every: Auto[Count] = setting(
        None, "Steps between rows of metrics.jsonl. Default: a hundredth of the budget."
    )
    checkpoint_seconds: Annotated[float, Field(ge=0)] = setting(
        10.0, "Longest wait between checkpoints, unless writing them would take over 5% of the time."
    )
    tensorboard: bool = setting(False, "Mirror the metrics in a TensorBoard log, inside the run.")


class GradientSettings(TrainSettings):
    optimizer: Literal["adam", "sgd"] = setting("adam", "The update rule of gradient descent.")
    clip: Positive | None = setting(1.0, "The longest gradient norm allowed. null: no clipping.")


class ValidationSettings(Section):
    every: Auto[Count] = setting(None, "Steps between validations. Default: a twentieth of the budget.")
    patience: Count | None = setting(None, "Stop after this many validations without a new best.")
    stop_at: float | None = setting(None, "Stop once the validation score is this good.")


class Settings(Section):
    """A whole config. Each trainer extends it with its own sections."""

    trainer: str = setting(..., "Which trainer to run.")
    seed: Seed = setting(0, "Seeds the weights and every random choice in training.")
    name: Annotated[str, Field(max_length=200)] | None = setting(
        None, "A label for plots and the run directory."
    )
    threads: Auto[Annotated[int, Field(ge=1, le=1024)]] = setting(
        None, "Threads for arithmetic. Results depend on it, so the resolved config fixes it."
    )
    device: Literal["auto", "cpu", "cuda", "mps"] = setting(
        "auto", "Where torch models run. `auto` takes a CUDA GPU if there is one."
    )
    start_from: Path | None = setting(None, "A run whose best model this one begins from.")
    train: TrainSettings = section(TrainSettings)
    validation: ValidationSettings = section(ValidationSettings)

    def as_a_candidate(self, varied: list[str]) -> Self:
        """These settings in a sweep over the keys `varied`. Choosing among models needs a clean test."""
        return self
