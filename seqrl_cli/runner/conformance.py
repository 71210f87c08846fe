"""Telling a plug-in's author which part of the contract it breaks."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from seqrl_cli.config.settings import Settings
from seqrl_cli.contract import Evaluation, InputError, Validation

TRAINER_MEMBERS = "settings", "step", "advance", "metrics", "validate", "state", "restore"


def _broken(part: str, rule: str) -> InputError:
    return InputError(f"the plug-in breaks its contract: {part} {rule}; see docs/plugins.md")


def check_trainer(trainer: Any) -> None:
    _check_members(trainer, TRAINER_MEMBERS)
    name = type(trainer).__name__
    if not isinstance(trainer.settings, Settings):
        raise _broken(f"{name}.settings", "must be the settings that it was given, with any gaps filled")
    if not isinstance(trainer.settings.train.steps, int):
        raise _broken(f"{name}.settings", "must have a number in train.steps")
    if trainer.step != 0:
        raise _broken(f"{name}.step", "must start at 0")


def check_model(model: Any, method: str) -> None:
    """A model is asked for each method only when a command needs it."""
    _check_members(model, (method,))


def _check_members(thing: Any, members: tuple[str, ...]) -> None:
    # Looking at the class first leaves a property unrun.
    missing = [name for name in members if not (hasattr(type(thing), name) or hasattr(thing, name))]
    if missing:
        raise _broken(type(thing).__name__, f"has no {', '.join(missing)}")


def check_metrics(metrics: Any, part: str) -> None:
    if not isinstance(metrics, Mapping):
        raise _broken(part, f"must be a dictionary of numbers, not {type(metrics).__name__}")
    for name, value in metrics.items():
        if not (isinstance(name, str) and isinstance(value, numbers.Real | np.bool_)):
            raise _broken(part, f"must hold plain numbers by name, but {name!r} is a {type(value).__name__}")


def check_validation(validation: Any) -> None:
    if not isinstance(validation, Validation) or not validation.metrics:
        raise _broken("validate()", "must return None, or a Validation with at least one metric")
    check_metrics(validation.metrics, "validate()'s metrics")


def check_state(state: Any, has_learnt: bool) -> None:
    if not isinstance(state, dict) or (has_learnt and not isinstance(state.get("model"), dict)):
        raise _broken("state()", 'must return a dictionary, with another under "model"')
    _check_savable(state, "state()", takes_arrays=True)


def _check_savable(value: Any, place: str, takes_arrays: bool) -> None:
    if isinstance(value, dict):
        for key, item in value.items():
            if not (key is None or isinstance(key, str | int | float)):
                raise _broken(place, f"has the key {key!r}, but a checkpoint's keys are texts")
            _check_savable(item, f"{place}[{key!r}]", takes_arrays)
    elif isinstance(value, list | tuple):
        for item in value[:100]:  # A sample, since this runs at every checkpoint.
            _check_savable(item, f"an item of {place}", takes_arrays=False)
    elif isinstance(value, np.ndarray):
        if not takes_arrays or value.dtype.kind not in "biuf":
            raise _broken(place, "is an array, so it must hold numbers and stand directly in a dictionary")
    elif not (value is None or isinstance(value, str | int | float | np.generic)):
        raise _broken(place, f"is a {type(value).__name__}; a checkpoint holds NumPy arrays and plain data")


def check_evaluation(evaluation: Any) -> None:
    if not isinstance(evaluation, Evaluation) or not evaluation.scores:
        raise _broken("evaluate()", "must return an Evaluation with at least one score")
    check_metrics(evaluation.scores, "evaluate()'s scores")
    if not isinstance(evaluation.baselines, Mapping):
        raise _broken("evaluate()'s baselines", "must be a dictionary of scores for each baseline's name")
    for name, scores in evaluation.baselines.items():
        check_metrics(scores, f"evaluate()'s baseline {name!r}")


def check_predictions(predictions: Any) -> None:
    is_lines = isinstance(predictions, list) and all(isinstance(line, str) for line in predictions)
    if not (is_lines or hasattr(predictions, "columns")):
        raise _broken("predict()", "must return a DataFrame, or a list of texts")
