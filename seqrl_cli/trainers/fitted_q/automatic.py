"""The values of the settings that a config leaves open."""

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.control.task import Task
from seqrl_cli.least_squares.bases import Domain, make_basis
from seqrl_cli.numerics.machine import require_memory
from seqrl_cli.trainers.fitted_q.settings import FittedQSettings, ValueArchitecture
from seqrl_cli.trainers.fitted_q.transitions import Transitions

USUAL_TERMS = 300  # The size of a basis: LSPI's work grows with the cube of this.
MOST_ALONG_AN_INPUT = 30  # Terms. Narrower ones would each have few samples to learn from.
MAX_TABLE = 500  # Up to this many numbered states get a term each.
STEPS = {"fqi": 400, "lspi": 20, "lstd": 1}
RIDGES = {"polynomial": 0.0, "chebyshev": 0.0, "mlp": 0.0, "spline": 0.1, "tiles": 0.1}
USUAL_RIDGE = 0.01


def resolved(settings: FittedQSettings, task: Task, logged: Transitions | None) -> FittedQSettings:
    model = settings.model
    train = settings.train
    inputs = len(task.columns)
    bytes_per_sample = 32 * inputs + 100  # Two copies of s and s', and room for the rest.
    require_memory(train.samples * bytes_per_sample, f"train.samples of {train.samples:,}", "lower it")
    model.warn_of_unused_keys()
    steps = train.steps or STEPS[train.method]
    automatic: State = {
        "train.steps": steps,
        "train.max_hold": 1 if train.method == "lstd" else 10,
        "train.log_every": max(1, min(steps // 100, 5)),
        "train.round_every": max(1, steps // (train.rounds + 1)),
        "validation.every": max(1, steps // 20),
        "validation.episodes": 20,
    }
    if settings.policy:
        automatic[f"policy.{settings.policy.size_key}"] = "auto"
    levels = task.columns.categories.tolist()
    if logged and not settings.env.id:  # No space says which columns are categories.
        levels = _levels(logged)
    settings = settings.fill(automatic | _model_keys(model, levels))
    if model.basis_kind:  # Refuse a basis that is too large before gathering anything.
        make_basis(settings.model, Domain(np.zeros(inputs), np.ones(inputs)))
    return settings


def with_linear_model(settings: FittedQSettings, task: Task, samples: Transitions) -> FittedQSettings:
    """The same settings, but with a basis in place of a perceptron."""
    if settings.model.kind != "mlp":
        return settings
    is_wide = 2 ** len(task.columns) > USUAL_TERMS  # No grid would be small enough.
    kind = "random-features" if is_wide else "rbf"
    model = ValueArchitecture.model_validate({"kind": kind, "action_degree": settings.model.action_degree})
    return settings.replace({"model": model}).fill(_model_keys(model, _levels(samples)))


def _levels(samples: Transitions) -> list[int]:
    """How many values each column of whole numbers spans; 0 for any other column."""
    states = np.concatenate([samples.states, samples.next_states])
    are_whole = (states % 1 == 0).all(axis=0)
    spans = np.ptp(states, axis=0) + 1
    return [int(span) for span in np.where(are_whole, spans, 0)]


def _model_keys(model: ValueArchitecture, levels: list[int]) -> State:
    keys: State = {"model.ridge": RIDGES.get(model.kind, USUAL_RIDGE)}
    if model.basis_kind:
        keys[f"model.{model.size_key}"] = _usual_size(model, levels)
    return keys


def _usual_size(model: ValueArchitecture, levels: list[int]) -> int | list[int]:
    if model.size_key == "degree":
        return 2
    if model.basis_kind == "random-features":
        return USUAL_TERMS
    is_spline = model.basis_kind == "spline"
    side = min(MOST_ALONG_AN_INPUT, round(USUAL_TERMS ** (1 / len(levels))))
    side = max(side, 4 if is_spline else 2)  # A cubic spline needs four terms.
    if len(levels) == 1 and levels[0] <= MAX_TABLE:  # Like numbers need not be like states.
        side = max(side, levels[0])
    if is_spline:
        return [side] * len(levels)
    # A column needs no more terms than it has values.
    return [min(side, count) if count else side for count in levels]
