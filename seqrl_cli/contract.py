"""What a trainer and a model are, and the errors that users see."""

import difflib
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

State = dict[str, Any]
"""Nested dictionaries of NumPy arrays and plain (JSON) data."""

Metrics = dict[str, float]

log = logging.getLogger("seqrl")
"""Messages for the user. They reach standard error and the run's log.txt."""


class SeqrlError(Exception):
    """A problem that is shown as one message, without a traceback."""

    exit_status = 1


class InputError(SeqrlError):
    """Bad usage, config or data. The message names the place and the way out."""

    exit_status = 2


class RunFailed(SeqrlError):
    """Training could not go on. What was saved before is kept."""


class Diverged(RunFailed):
    def __init__(self, step: int) -> None:
        super().__init__(
            f"the loss became NaN or infinite at step {step}; try a lower train.lr, or set train.clip"
        )


class Stopped(KeyboardInterrupt):
    """A signal asked training to stop, and it has. `except Exception` does not swallow it."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.exit_status = 128 + signal_number


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    names = list(known)
    nearest = difflib.get_close_matches(word.lower(), names, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(names)}"


@dataclass(frozen=True)
class Validation:
    metrics: Metrics
    """The first one picks the best checkpoint and feeds the stopping rules."""
    higher_is_better: bool
    margin: float = 0.0
    """How far this model may fall short of the best score, and still be preferred."""


@dataclass(frozen=True)
class Evaluation:
    scores: Metrics
    """The first one is the main score."""
    baselines: dict[str, Metrics]
    notes: list[str] = field(default_factory=list)
    """What a reader must know about these scores."""
    artefacts: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Tables to keep in the run, by file name, such as coefficients.csv; each is columns by name."""
    warnings: list[str] = field(default_factory=list)
    """Reasons not to trust these scores. The runner adds what was logged as a warning."""
    higher_is_better: bool | None = None
    """Of the main score, if this model's differs from its plug-in's."""


class Trainer(Protocol):
    """Learns from the data. Building one checks the data, and must not train.

    Three members are optional. `start_from(model)` takes over the state of another run's model, before
    any training or `restore`. While `is_refitting` is true, the trainer learns from its validation
    data too, so it is not validated, and its latest model is the best. `finish(model)` is given the
    best model's state when training is over, and returns the state to keep in its place.
    """

    @property
    def settings(self) -> Any:
        """The settings it was given, with every automatic (None) value filled in."""

    @property
    def step(self) -> int: ...

    def advance(self, until: int) -> str | None:
        """Train up to step `until`. To end the run sooner, return why, such as "convergence".

        Where one call ends and the next begins must never change the result.
        """

    def metrics(self) -> Metrics:
        """Summarise training since the previous call."""

    def validate(self) -> Validation | None:
        """Score the present model without affecting training. With None, best is last."""

    def state(self) -> State:
        """All that `restore` needs. The entry "model" is what the Model is built from."""

    def restore(self, state: State) -> None: ...


class Model(Protocol):
    """What was learnt. It is built from the settings and the "model" entry of a state."""

    def evaluate(self, *data: Any) -> Evaluation:
        """`data` is what `Plugin.read` gave. Without a `read`, there is no argument."""

    def predict(self, source: Any) -> "DataFrame | list[str]":
        """Apply the model to a path, an open binary file, data in memory, or None."""

    def figures(self, *data: Any) -> dict[str, "Figure"]: ...


@dataclass(frozen=True)
class Plugin:
    """A trainer's three parts. Give a class as "module:name" to import it only when needed."""

    settings: type[Any]
    trainer: Callable[..., Trainer] | str
    model: Callable[[Any, State], Any] | str
    higher_is_better: bool = False
    """Whether the main score is like a return, rather than like an error."""
    read: Callable[[Any], Any] | str | None = None
    """Loads the data, given the settings. The trainer and then the final test get that one copy."""
    advice: str = "try a larger train.steps"
    """The likeliest next step, for a model that does not beat its first baseline."""
    former_defaults: Mapping[str, Any] = field(default_factory=dict)
    """What keys were in runs of format 1, if they have been added or given new defaults since."""
    inherited: tuple[str, ...] = ("model.",)
    """The beginnings of the keys that shape a model, which `start_from` takes from the other run."""
    migrate: Callable[[Any, State], State] | str | None = None
    """Brings a state of format 1 up to date, given the run's settings. It may hold only "model"."""
