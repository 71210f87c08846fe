"""What a model keeps of its data, and joining new input on to that."""

from dataclasses import replace

import numpy as np

from seqrl_cli.contract import InputError, State, log
from seqrl_cli.series.collection import Collection
from seqrl_cli.tables.columns import is_misplaced
from seqrl_cli.trainers.forecast.dataset import Dataset, trained_on
from seqrl_cli.trainers.forecast.excerpt import MOST_HISTORY
from seqrl_cli.trainers.forecast.settings import ForecastSettings
from seqrl_cli.trainers.forecast.windows import Panel, Windows

LONGEST_REACH = 1.5  # New values must start within this many lengths of a history, or it says little.
ROUNDING = 1e-3  # A value that was saved again with fewer digits still agrees to this share.


def describe(dataset: Dataset, settings: ForecastSettings) -> State:
    """Enough to know the data again, and to forecast on from its end."""
    panel = dataset.panel
    data = settings.data
    collection = panel.collection
    needed = max(settings.model.context, MOST_HISTORY if settings.model.has_regression else 0)
    step = panel.step_of_row  # (rows,)
    series = panel.series_of_row  # (rows,)

    # One of several targets may have been last seen before the context.
    steps_seen = np.where(np.isnan(panel.values), 0, step[:, None])  # (rows, targets)
    last_seen = np.maximum.reduceat(steps_seen, panel.offsets[:-1])  # (series, targets)
    spare = np.maximum(panel.lengths - needed, 0)  # (series,)
    dropped = np.minimum(spare, last_seen.min(axis=1))  # (series,)
    ends = panel.lengths + data.horizon  # Known inputs go on into the future.
    kept = (step >= dropped[series]) & (step < ends[series])  # (rows,)
    tail = {
        "keys": collection.keys,
        "offsets": np.append(0, np.cumsum(np.bincount(series[kept]))),
        "values": panel.values[kept],
        "known": collection.known[kept],
        "lengths": panel.lengths - dropped,
        "starts": collection.starts + dropped,
        "shifts": collection.shifts,
    }
    fixed = {"data.horizon": data.horizon, "data.season": data.season, "data.holidays": data.holidays}
    return {
        "columns": collection.description(),
        "tail": tail,
        "trained_on": vars(trained_on(dataset.identity, collection, data.holdout)),
        "trained_with": fixed | {"data.holdout": data.holdout},
    }


def like_training(new: Collection, old: Collection) -> Collection:
    """New data with its categories' levels in the order of training. Other columns or steps are refused."""
    _require_same_columns(new, old)
    _require_same_step(new, old)
    if new.terms == old.terms:
        return new
    terms: list[list[str]] = []  # Each is [name] for a number, or [name, level] for a category.
    blocks = []
    for new_name, old_name in zip(_inputs(new), _inputs(old), strict=True):
        levels = [term[1:] for term in old.terms if term[0] == old_name]
        terms.extend([new_name, *level] for level in levels)
        blocks.append(_in_levels(new, new_name, levels))
    return replace(new, terms=terms, known=np.hstack(blocks))


def _inputs(collection: Collection) -> list[str]:
    return collection.known_names + collection.past_names


def _require_same_columns(new: Collection, old: Collection) -> None:
    has_moved = is_misplaced(new.targets, old.targets) or is_misplaced(_inputs(new), _inputs(old))
    has_as_many = (
        len(new.targets) == len(old.targets)
        and len(new.known_names) == len(old.known_names)
        and len(new.past_names) == len(old.past_names)
    )
    if has_moved or not has_as_many:
        raise InputError(
            f"data: this model needs columns like {old.targets + _inputs(old)}, in that order; "
            "give data.target, data.known and data.past as in its training"
        )


def _require_same_step(new: Collection, old: Collection) -> None:
    is_dated = "number" not in (new.calendar.unit, old.calendar.unit)
    if is_dated and str(new.calendar) != str(old.calendar):
        raise InputError(
            f"{new.name} has a step of {new.calendar}, and the model one of {old.calendar}; "
            "give data at that frequency, or train on this data"
        )


def _in_levels(new: Collection, name: str, levels: list[list[str]]) -> np.ndarray:
    """One input's columns, as (rows, levels). A number has the one level []."""
    places = [i for i, term in enumerate(new.terms) if term[0] == name]
    own = [new.terms[i][1:] for i in places]
    block = new.known[:, places]  # (rows, own levels)
    is_number = own == [[]]
    was_number = levels == [[]]
    if is_number != was_number and not np.isnan(block).all():
        wanted = "numbers" if was_number else "categories"
        raise InputError(f"{new.name}: {name} should hold {wanted}, as it did in training")
    matches = np.zeros((len(own), len(levels)))
    for i, level in enumerate(own):
        matches[i] = [_folded(level) == _folded(trained) for trained in levels]
    unseen = [level[0] for level, row in zip(own, matches, strict=True) if level and not row.any()]
    if unseen:
        log.warning("%s: %s was never %s in training, so that has no effect", new.name, name, unseen[0])
    return block @ matches


def _folded(level: list[str]) -> list[str]:
    return [text.casefold() for text in level]


def with_earlier_history(new: Collection, old: Collection) -> Collection:
    """Put the stored history before each series that carries it on, so that a short input loses no cycle."""
    is_same_calendar = new.calendar.unit == old.calendar.unit and str(new.calendar) == str(old.calendar)
    has_times = new.calendar.unit != "number" or new.reading.get("time")
    if not (is_same_calendar and has_times):
        return new
    places = {name.casefold(): i for i, name in enumerate(old.ids)}
    starts, _ = old.calendar.locate(new.calendar.stamps(new.starts))
    stored = Panel(old)
    values = []
    known = []
    added = np.zeros(len(new.keys), np.int64)  # Steps put before each series.
    for i, name in enumerate(new.ids):
        rows = slice(new.offsets[i], new.offsets[i + 1])
        if name.casefold() in places:
            place = places[name.casefold()]
            added[i] = _steps_before(stored, place, starts[i], new.values[rows])
            whole_series = Windows(np.array([place]), np.array([0]))
            steps = np.arange(added[i])
            values.append(stored.gather(old.values, whole_series, steps)[0])
            known.append(stored.gather(old.known, whole_series, steps)[0])
        values.append(new.values[rows])
        known.append(new.known[rows])
    return replace(
        new,
        offsets=new.offsets + np.append(0, np.cumsum(added)),
        values=np.vstack(values),
        known=np.vstack(known),
        lengths=new.lengths + added,
        starts=new.starts - added,
    )


def require_history(new: Collection, old: Collection, fewest_steps: int) -> None:
    """Training reads only its own file, so the newest rows alone would make a run forget the past."""
    steps = np.median(new.lengths)
    joined_steps = np.median(with_earlier_history(new, old).lengths)
    if steps < min(fewest_steps, joined_steps / 2):
        raise InputError(
            f"{new.name} has only the last {steps:.0f} steps; train on the whole history with those added, "
            "or give this file to `seqrl predict` with the other run"
        )


def _steps_before(stored: Panel, place: int, start: int, values: np.ndarray) -> int:
    """How many stored steps to put first: 0, unless the new values follow on or mostly agree with them."""
    before = start - stored.collection.starts[place]
    length = stored.lengths[place]
    if not 0 < before <= LONGEST_REACH * length:
        return 0
    first_row = stored.offsets[place]
    history = stored.values[first_row : first_row + length]  # (steps, targets)
    old = history[before : before + len(values)]  # The steps that both have. There may be none.
    new = values[: len(old)]
    is_in_both = ~np.isnan(old + new)
    agrees = np.isclose(old, new, rtol=ROUNDING, atol=0)[is_in_both]
    return int(before) if agrees.sum() >= len(agrees) / 2 else 0
