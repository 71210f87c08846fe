"""`start_from`: beginning with another run's model. The new run keeps a copy, and so needs it only once."""

from dataclasses import dataclass
from typing import Any

from seqrl_cli.config.settings import Settings
from seqrl_cli.contract import InputError, State, Trainer
from seqrl_cli.runner.migration import current_state
from seqrl_cli.runner.plugins import find_plugin
from seqrl_cli.runner.run import Run
from seqrl_cli.store.checkpoints import read_state
from seqrl_cli.store.directory import RunDirectory

MAY_DIFFER = ("model.dropout", "model.ridge")  # They shape training, and not the weights.


@dataclass(frozen=True)
class Parent:
    model: State
    about: dict[str, Any] | None = None
    """For the record, unless the run has that already."""


def with_parent(settings: Settings, directory: RunDirectory | None = None) -> tuple[Settings, Parent | None]:
    """The settings, with the parent's wherever they shape the model and were not given."""
    if settings.start_from is None:
        return settings, None
    if directory and directory.parent_model.is_file():
        return settings, Parent(read_state(directory.parent_model))
    try:
        return _from_run(settings, Run(settings.start_from))
    except InputError as error:
        raise InputError(f"start_from: {error}") from None


def _from_run(settings: Settings, run: Run) -> tuple[Settings, Parent]:
    record = run.record
    if record.trainer != settings.trainer:
        raise InputError(
            f"{run.path} is a run of {record.trainer}, not {settings.trainer}; name one like this"
        )
    own = dict(settings.leaves())
    prefixes = find_plugin(settings.trainer).inherited
    inherited = {}
    for key, theirs in run.config.leaves():
        if not key.startswith(prefixes) or own[key] == theirs:
            continue
        if not is_given(settings, key):
            inherited[key] = theirs
        elif key not in MAY_DIFFER:
            raise InputError(f"{key} is {theirs} in {run.path}, and {own[key]} here; they must be the same")
    model = current_state(run.config, run.directory.model_state("best"))["model"]
    about = {"path": str(run.path), "fingerprint": record.fingerprint, "step": record.best_step}
    return settings.replace(inherited), Parent(model, about | {"inherited": list(inherited)})


def is_given(settings: Settings, key: str) -> bool:
    *sections, name = key.split(".")
    section: Any = settings
    for each in sections:
        section = getattr(section, each)
    return name in section.model_fields_set and getattr(section, name) is not None


def hand_over(trainer: Trainer, parent: Parent | None) -> None:
    if parent is None:
        return
    if not hasattr(trainer, "start_from"):
        raise InputError(
            "start_from: this model is fitted afresh each time, so it has nothing to carry on; remove it"
        )
    try:
        trainer.start_from(parent.model)
    except InputError as error:
        raise InputError(f"start_from: {error}") from None
