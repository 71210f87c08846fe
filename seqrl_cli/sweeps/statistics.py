"""What the seeds of each group say, and how sure one can be."""

import json
import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from seqrl_cli.numerics.arrays import Array
from seqrl_cli.store.directory import Record
from seqrl_cli.sweeps.groups import Group, world_of

RESAMPLES = 10_000


class Rival(NamedTuple):
    merits: Array
    """The main scores, with their sign turned if that makes higher better."""
    row: dict[str, Any]
    record: Record


def interquartile_mean(scores: Array) -> float:
    """The mean without the best and the worst quarter, which one lucky seed cannot move."""
    cut = len(scores) // 4
    return float(np.sort(scores)[cut : len(scores) - cut].mean())


def bootstrap_interval(scores: Array) -> tuple[float, float]:
    """Where the mean falls in 95% of resamples. One score says nothing about that."""
    if len(scores) < 2:
        return math.nan, math.nan
    rng, scores = np.random.default_rng(0), np.sort(scores)
    means = [
        scores[rng.integers(len(scores), size=(RESAMPLES // 20, len(scores)))].mean(axis=1) for _ in range(20)
    ]
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)


def chance_of_beating(scores: Array, rival: Array) -> float:
    """The share of pairs of runs in which the first scores higher; a tie counts as half."""
    below, not_above = (np.searchsorted(np.sort(rival), scores, side) for side in ("left", "right"))
    return float((below + not_above).sum() / (2 * len(scores) * len(rival)))


def main_scores(group: Group) -> Array:
    return _defined([next(iter(record.scores.values())) for record in group.finished])


def compare(groups: list[Group]) -> list[dict[str, Any]]:
    """A row for each group. Only groups on the same task are set against each other."""
    rows = [_summary(group) for group in groups]
    tasks = defaultdict(list)
    for group, row in zip(groups, rows, strict=True):
        if len(scores := main_scores(group)):
            first = group.finished[0]
            merits = scores if first.higher_is_better else -scores
            tasks[_task(first)].append(Rival(merits, row, first))
    for rivals in tasks.values():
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
    validated = [rival for rival in rivals if not math.isnan(rival.row["validation"])]
    measures = {next(iter(rival.record.validation)) for rival in validated}
    if len(measures) == 1 and all(rival.row["has_test"] for rival in validated):
        pick = max if validated[0].record.validation_higher_is_better else min
        best = pick(validated, key=lambda rival: rival.row["validation"])
        best.row["best_on_validation"] = True


def _summary(group: Group) -> dict[str, Any]:
    scores, finished = main_scores(group), group.finished
    statuses = [record.status for record in group.runs.values()]
    validation = _defined([next(iter(record.validation.values()), None) for record in finished])
    name = next(iter(finished[0].scores)) if finished else None
    baselines = {
        rival: _mean(_defined([r.baselines.get(rival, {}).get(str(name)) for r in finished]))
        for rival in (finished[0].baselines if finished else ())
    }
    low, high = bootstrap_interval(scores)
    warnings = [warning for record in group.runs.values() for warning in record.warnings]
    return {
        "group": group.label,
        "settings": group.settings,
        "score": name,
        "count": len(statuses),
        "failed": statuses.count("failed") + len(finished) - len(scores),
        "unfinished": len(statuses) - statuses.count("failed") - len(finished),
        "warned": sum(bool(record.warnings) for record in group.runs.values()),
        "mean": _mean(scores),
        "iqm": interquartile_mean(scores) if len(scores) else math.nan,
        "ci_low": low,
        "ci_high": high,
        "p_beats_best_other": math.nan,
        "validation": _mean(validation),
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
