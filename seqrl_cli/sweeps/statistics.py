"""What the seeds of each group say, and how sure one can be."""

import json
import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from seqrl_cli.contract import InputError
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.store.directory import Record
from seqrl_cli.sweeps.groups import Group, world_of

RESAMPLES = 10_000
BATCHES = 20  # All the resamples of thousands of seeds would not fit in memory at once.


class Rival(NamedTuple):
    merits: Array
    """The main scores, with their sign turned if that makes higher better."""
    row: dict[str, Any]


def interquartile_mean(scores: Array) -> float:
    """The mean without the best and the worst quarter, which one lucky seed cannot move."""
    cut = len(scores) // 4
    return float(np.sort(scores)[cut : len(scores) - cut].mean())


def bootstrap_interval(scores: Array) -> tuple[float, float]:
    """Where the mean falls in 95% of resamples. One score says nothing about that."""
    if len(scores) < 2:
        return math.nan, math.nan
    rng = np.random.default_rng(0)
    scores = np.sort(scores)  # So that the order of the runs cannot change the interval.
    means = []
    for _ in range(BATCHES):
        picks = rng.integers(len(scores), size=(RESAMPLES // BATCHES, len(scores)))
        means.append(scores[picks].mean(axis=1))
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)


def chance_of_beating(scores: Array, rival: Array) -> float:
    """The share of pairs of runs in which the first scores higher; a tie counts as half."""
    ordered = np.sort(rival)
    wins = np.searchsorted(ordered, scores, "left").sum()
    ties = np.searchsorted(ordered, scores, "right").sum() - wins
    pairs = len(scores) * len(rival)
    return float((wins + ties / 2) / pairs)


def main_scores(group: Group) -> Array:
    return _defined([next(iter(record.scores.values())) for record in group.finished])


def validation_scores(group: Group) -> Array:
    return _defined([next(iter(record.validation.values()), None) for record in group.finished])


def by_validation(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Best first within each task, then the unscored. Sorting by the test would invite tuning on it."""
    tasks = list(dict.fromkeys(row["task"] for row in rows))

    def place(row: dict[str, Any]) -> tuple[int, bool, float]:
        if math.isnan(row["validation"]):
            return len(tasks), False, 0.0
        return tasks.index(row["task"]), *_standing(row)

    return sorted(rows, key=place)


def _standing(row: dict[str, Any]) -> tuple[bool, float]:
    """Low is good. A mean that leaves out failed seeds flatters its group, so that goes behind the others."""
    sign = -1 if row["validation_higher_is_better"] else 1
    return row["failed"] > 0, sign * row["validation"]


def winner(rows: list[dict[str, Any]]) -> dict[str, Any] | None:
    """The best group on validation, if all were validated on one task and by one measure."""
    validated = [row for row in rows if not math.isnan(row["validation"])]
    tasks = {row["task"] for row in rows if row["task"] is not None}
    measures = {row["validation_score"] for row in validated}
    if len(tasks) > 1 or len(measures) != 1:
        return None
    return min(validated, key=_standing)


def difference_interval(scores: Array, reference: Array) -> tuple[float, float]:
    """Welch's 95% interval for the difference of two means. It needs two scores on each side."""
    from scipy.special import stdtrit

    if min(len(scores), len(reference)) < 2:
        return math.nan, math.nan
    counts = np.array([len(scores), len(reference)])
    variances = np.array([scores.var(ddof=1), reference.var(ddof=1)]) / counts  # Of each mean.
    variance = variances.sum()  # Of their difference.
    freedom = 1.0  # If no score varies, the margin is 0 whatever this is.
    if variance > 0:
        shares = variances / variance
        freedom = 1 / np.sum(shares**2 / (counts - 1))  # Welch and Satterthwaite's formula.
    margin = stdtrit(freedom, 0.975) * np.sqrt(variance)
    difference = scores.mean() - reference.mean()
    return float(difference - margin), float(difference + margin)


def set_against(rows: list[dict[str, Any]], label: str) -> None:
    """Add each group's difference from the one with this label, or with this in its label alone."""
    reference = _row_called(label, rows)
    reference_scores = np.array(reference["scores"])
    for row in rows:
        difference = low = high = math.nan
        is_rival = row is not reference and row["task"] == reference["task"]
        if is_rival and row["scores"] and reference["scores"]:
            difference = row["mean"] - reference["mean"]
            low, high = difference_interval(np.array(row["scores"]), reference_scores)
        row.update(
            against=reference["group"], difference=difference, difference_low=low, difference_high=high
        )


def _row_called(label: str, rows: list[dict[str, Any]]) -> dict[str, Any]:
    exact = [row for row in rows if row["group"] == label]
    as_a_word = [row for row in rows if label in row["group"].split()]
    as_a_part = [row for row in rows if label in row["group"]]
    found = exact or as_a_word or as_a_part
    if len(found) != 1:
        choices = [repr(row["group"]) for row in found or rows]
        shown = ", ".join(choices[:20])
        raise InputError(f"--against: {len(found)} groups match {label!r}; choose one of {shown}")
    return found[0]


def compare(groups: list[Group]) -> list[dict[str, Any]]:
    """A row for each group, in their order. Only groups on the same task are set against each other."""
    rows = [_summary(group) for group in groups]
    tasks = defaultdict(list)
    for group, row in zip(groups, rows, strict=True):
        if len(scores := main_scores(group)):
            first = group.finished[0]
            merits = scores if first.higher_is_better else -scores
            tasks[_task(first)].append(Rival(merits, row))
    for number, rivals in enumerate(tasks.values()):
        for rival in rivals:
            rival.row["task"] = number
        if len(rivals) > 1:
            _set_against_each_other(rivals)
            _name_the_best(rivals)
    return rows


def _set_against_each_other(rivals: list[Rival]) -> None:
    leader, runner_up = sorted(rivals, key=lambda rival: -rival.merits.mean())[:2]
    for rival in rivals:
        best_other = runner_up if rival is leader else leader
        rival.row["p_beats_best_other"] = chance_of_beating(rival.merits, best_other.merits)


def _name_the_best(rivals: list[Rival]) -> None:
    """Choosing by the test score would make the winner's test score too good."""
    validated = [rival.row for rival in rivals if not math.isnan(rival.row["validation"])]
    have_tests = all(row["has_test"] for row in validated)
    best = winner(validated)
    if best and have_tests:
        best["best_on_validation"] = True


def _mean_baselines(finished: list[Record], score: str) -> dict[str, float]:
    means = {}
    for baseline in finished[0].baselines:
        values = [record.baselines.get(baseline, {}).get(score) for record in finished]
        means[baseline] = _mean(_defined(values))
    return means


def _summary(group: Group) -> dict[str, Any]:
    scores = main_scores(group)
    finished = group.finished
    statuses = [record.status for record in group.runs.values()]
    pruned = sum(record.pruned for record in group.runs.values())
    name = next(iter(finished[0].scores)) if finished else None
    baselines = {} if name is None else _mean_baselines(finished, name)
    low, high = bootstrap_interval(scores)
    warnings = [warning for record in group.runs.values() for warning in record.warnings]
    return {
        "group": group.label,
        "settings": group.settings,
        "score": name,
        "count": len(statuses),
        "failed": statuses.count("failed") + len(finished) - len(scores),
        "unfinished": len(statuses) - statuses.count("failed") - len(finished) - pruned,
        "pruned": pruned,
        "warned": sum(bool(record.warnings) for record in group.runs.values()),
        "mean": _mean(scores),
        "iqm": interquartile_mean(scores) if len(scores) else math.nan,
        "ci_low": low,
        "ci_high": high,
        "p_beats_best_other": math.nan,
        "validation": _mean(validation_scores(group)) if not pruned else math.nan,
        "validation_score": next(iter(finished[0].validation), None) if finished else None,
        "validation_higher_is_better": bool(finished and finished[0].validation_higher_is_better),
        "task": None,
        "best_on_validation": False,
        "has_test": group.first.settings.get("data.holdout") != 0,
        "baselines": baselines,
        "warnings": list(dict.fromkeys(warnings)),
        "scores": scores.tolist(),
        "runs": [str(directory.path) for directory in group.runs],
    }


def _task(record: Record) -> str:
    """The first baseline needs no training, so it has the same score on the same test."""
    name = next(iter(record.scores))
    baseline = next(iter(record.baselines.values()), {}).get(name)
    return json.dumps([name, f"{baseline or 0:.9g}", world_of(record)])


def _defined(values: list[float | None]) -> Array:
    return np.array([value for value in values if value is not None], float)


def _mean(values: Array) -> float:
    return float(values.mean()) if len(values) else math.nan
