"""Scoring a model, and saying plainly when the result should not be trusted."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from seqrl_cli.contract import Evaluation, Model, Plugin, log
from seqrl_cli.runner.conformance import check_evaluation

ROUNDING = 1e-9  # A model that is its baseline in disguise differs from it by no more.


def score(model: Model, data: tuple[Any, ...], plugin: Plugin) -> Evaluation:
    """The model's own evaluation, with all that was warned of during it."""
    with withheld_warnings() as logged:
        evaluation = model.evaluate(*data)
    check_evaluation(evaluation)
    if evaluation.higher_is_better is None:
        evaluation = replace(evaluation, higher_is_better=plugin.higher_is_better)
    warnings = [*logged, *evaluation.warnings, *verdict(evaluation, plugin)]
    return replace(evaluation, warnings=list(dict.fromkeys(warnings)))


def verdict(evaluation: Evaluation, plugin: Plugin) -> list[str]:
    """A warning if the model is no better than the first baseline, which is the simplest.

    It holds no figures, so that a sweep can say it once for all its trials.
    """
    for baseline, rival in list(evaluation.baselines.items())[:1]:
        name, own = next(iter(evaluation.scores.items()))
        theirs = rival.get(name, math.nan)
        if math.isnan(own) and not math.isnan(theirs):
            return [f"{name} is undefined, so nothing shows that the model beats its baseline, `{baseline}`"]
        lead = own - theirs if evaluation.higher_is_better else theirs - own
        if lead <= ROUNDING * abs(theirs):
            return [
                f"the model does not beat its simplest baseline, `{baseline}`, on {name}; {plugin.advice}"
            ]
    return []


@contextmanager
def withheld_warnings() -> Iterator[list[str]]:
    """Collect the warnings that are logged, in place of showing them."""
    collected: list[str] = []

    def collect(record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        collected.append(record.getMessage())
        return False

    log.filters.insert(0, collect)  # Before those that copy messages into a run.
    try:
        yield collected
    finally:
        log.removeFilter(collect)
