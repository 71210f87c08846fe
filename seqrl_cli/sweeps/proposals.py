"""Where a search's candidates come from: the grid and its random draws, or Optuna's TPE sampler."""

import warnings
from collections.abc import Callable
from typing import Any

from seqrl_cli.config.document import Node
from seqrl_cli.contract import InputError
from seqrl_cli.sweeps import axes
from seqrl_cli.sweeps.trials import Plan

RANDOM_FIRST = 8  # Candidates, before there is anything to model.

Point = dict[str, Node]
Propose = Callable[[list[float], int], list[Point]]
"""Given the earlier candidates' ranks, where low is good, it gives up to so many more."""


def in_order(plan: Plan) -> tuple[Propose, int]:
    """And how many there are."""
    searched = {key: axis for key, axis in plan.axes.items() if key != "seed"}
    points = list(axes.combinations(searched, plan.samples, plan.whole_keys))

    def propose(ranks: list[float], count: int) -> list[Point]:
        start = len(ranks)
        return points[start : start + count]

    return propose, len(points)


class Tpe:
    """It draws where good candidates are dense and poor ones sparse (Bergstra et al. 2011).

    Each round's study is built afresh from the ranks, so the search needs no store of its own.
    """

    def __init__(self, plan: Plan) -> None:
        try:
            import optuna
        except ImportError:
            raise InputError("--search tpe needs Optuna; run `pip install optuna`") from None
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.plan = plan
        self.axes = {key: axis for key, axis in plan.axes.items() if key != "seed"}
        self.space = {key: _distribution(axis) for key, axis in self.axes.items()}
        if all(distribution.single() for distribution in self.space.values()):
            raise InputError("--search tpe needs something to search, such as 'train.lr=log(1e-4,1e-2)'")
        self.proposed: list[dict[str, Any]] = []

    def __call__(self, ranks: list[float], count: int) -> list[Point]:
        import optuna

        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            sampler = optuna.samplers.TPESampler(
                n_startup_trials=RANDOM_FIRST,
                seed=len(ranks),  # Each round draws anew, and draws the same when it is repeated.
                multivariate=True,  # Settings work together, as a step size does with a batch size.
                constant_liar=True,  # A draw with no score yet counts as poor, which spreads a round out.
            )
        study = optuna.create_study(sampler=sampler)
        for values, rank in zip(self.proposed, ranks, strict=True):
            study.add_trial(optuna.trial.create_trial(params=values, distributions=self.space, value=rank))
        fresh = [study.ask(self.space).params for _ in range(count)]
        self.proposed += fresh
        return [self._point(values) for values in fresh]

    def _point(self, values: dict[str, Any]) -> Point:
        return {key: self._node(key, value) for key, value in values.items()}

    def _node(self, key: str, value: Any) -> Node:
        axis = self.axes[key]
        if isinstance(axis, axes.Draw):
            return axis.node(value, key in self.plan.whole_keys)
        return _options(axis)[value]


def _distribution(axis: axes.Axis) -> Any:
    from optuna import distributions

    if isinstance(axis, axes.Draw):
        return distributions.FloatDistribution(axis.low, axis.high, log=axis.is_log)
    return distributions.CategoricalDistribution(range(len(_options(axis))))


def _options(axis: list[Node] | axes.Choice) -> list[Node]:
    return axis if isinstance(axis, list) else axis.options
