"""Searching in rounds, and stopping poor candidates early (successive halving; Li et al. 2020).

A candidate runs on all the seeds, up to a rung: a ninth of its budget, then a third, then all of it.
After each round, the best third on each rung move up to the next. Every decision rests on validation
rows that the trials have stored, so repeating the command takes the same path, and skips what is done.
"""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

from seqrl_cli.config.document import Node
from seqrl_cli.contract import InputError, RunFailed
from seqrl_cli.store.directory import RunDirectory
from seqrl_cli.store.sweep import SweepDirectory
from seqrl_cli.sweeps import proposals
from seqrl_cli.sweeps.axes import MAX_TRIALS
from seqrl_cli.sweeps.running import Goals, Place, Report, workers
from seqrl_cli.sweeps.trials import Plan, Trials, freeze
from seqrl_cli.sweeps.worker import mark_as_pruned

ROUND = 4  # Candidates. It is fixed, so that the number of jobs cannot change the search.
KEPT_ONE_IN = 3
RUNGS = (1 / 9, 1 / 3, 1.0)


class CalledOff(Exception):
    """A signal or --fail-fast has ended the search."""


@dataclass(eq=False)
class Candidate:
    trials: Trials
    losses: list[float] = field(default_factory=list)
    """On each rung that it has reached: its seeds' mean validation score, with low as good."""


class Search:
    def __init__(self, plan: Plan, sweep: SweepDirectory, import_hashes: dict[str, str], prune: bool) -> None:
        self.plan = plan
        self.sweep = sweep
        self.import_hashes = import_hashes
        self.rungs = RUNGS if prune else RUNGS[-1:]
        self.candidates: list[Candidate] = []
        self.train: Callable[[Goals], bool]
        seeds = plan.axes.get("seed", [None])
        if not isinstance(seeds, list):
            raise InputError("a search runs every candidate on the same seeds; list them, as in seed=0..2")
        self.seeds: list[Node | None] = list(seeds)

    @property
    def trials(self) -> Trials:
        return {number: run for candidate in self.candidates for number, run in candidate.trials.items()}

    def run(self, method: str, place: Place, report: Report) -> bool:
        """Return whether it reached its end."""
        propose, count = (
            (proposals.Tpe(self.plan), self.plan.samples)
            if method == "tpe"
            else proposals.in_order(self.plan)
        )
        if count * len(self.seeds) > MAX_TRIALS:
            raise InputError(
                f"this search has {count * len(self.seeds):,} trials, and the limit is {MAX_TRIALS:,}"
            )

        def show(done: int, total: int, words: str) -> None:
            report(sum(bool(candidate.losses) for candidate in self.candidates), count, words)

        with ExitStack() as stack:
            try:
                while len(self.candidates) < count:
                    points = propose(self._ranks(), min(ROUND, count - len(self.candidates)))
                    fresh = [self._frozen(point) for point in points]
                    if not self.candidates:
                        threads = next(iter(fresh[0].trials.values())).record().settings["threads"]
                        run = stack.enter_context(
                            workers(self.sweep, place, threads, ROUND * len(self.seeds))
                        )
                        self.train = lambda goals, run=run: run(goals, show)  # type: ignore[misc]
                    self.candidates += fresh
                    self._climb(fresh)
                    self._promote(at_least=0)
                self._promote(at_least=1)  # However few there are, one is trained to the end.
            except CalledOff:
                return False
        return True

    def _frozen(self, point: proposals.Point) -> Candidate:
        points = [point | {"seed": seed} if seed else point for seed in self.seeds]
        return Candidate(freeze(list(map(self.plan.settings_at, points)), self.sweep, self.import_hashes))

    def _promote(self, at_least: int) -> None:
        for rung in range(len(self.rungs) - 1):
            arrived = [candidate for candidate in self.candidates if len(candidate.losses) > rung]
            arrived.sort(key=lambda candidate: candidate.losses[rung])
            best = arrived[: max(len(arrived) // KEPT_ONE_IN, at_least)]
            self._climb(
                [each for each in best if len(each.losses) == rung + 1 and each.losses[rung] < math.inf]
            )

    def _climb(self, candidates: list[Candidate]) -> None:
        """Train each up to its next rung, and score it there."""
        goals: Goals = {}
        for candidate in candidates:
            share = self.rungs[len(candidate.losses)]
            goals |= {trial: _step_at(trial, share) for trial in candidate.trials.values()}
        waiting = {trial: goal for trial, goal in goals.items() if not _has_reached(trial, goal)}
        if waiting and not self.train(waiting):
            raise CalledOff
        for candidate in candidates:
            losses = [_loss(trial, goals[trial]) for trial in candidate.trials.values()]
            candidate.losses.append(sum(losses) / len(losses))

    def _ranks(self) -> list[float]:
        """A higher rung beats any score on a lower one, since scores on different rungs do not compare."""
        merits = [(-len(candidate.losses), candidate.losses[-1]) for candidate in self.candidates]
        order = sorted(merits)
        return [float(order.index(merit)) for merit in merits]


def _step_at(trial: RunDirectory, share: float) -> int | None:
    """The nearest validation to that share of the budget; or None for all of it."""
    settings = trial.record().settings
    budget, every = settings["train.steps"], settings["validation.every"]
    step = max(round(share * budget / every), 1) * every
    return step if share < 1 and step < budget else None


def _has_reached(trial: RunDirectory, goal: int | None) -> bool:
    record = trial.live_record()
    if record.status == "finished" or goal is None or record.step < goal:
        return record.status == "finished"
    if record.status == "interrupted" and not record.pruned:  # It was killed before it could say so.
        mark_as_pruned(trial)
    return True


def _loss(trial: RunDirectory, goal: int | None) -> float:
    """The best validation score up to that step. A trial that failed on the way has the worst there is."""
    record = trial.record()
    if not _has_reached(trial, goal):
        if record.status == "failed":
            return math.inf
        raise RunFailed(f"{trial.path} was stopped on its way; repeat the command to go on with the search")
    if record.validation_higher_is_better is None:
        raise InputError(f"{trial.path} has no validation score to be judged by; give it a validation set")
    sign = -1 if record.validation_higher_is_better else 1
    losses = [math.inf]
    for row in trial.metrics():
        score = next((value for name, value in row.items() if name.startswith("validation/")), None)
        if score is not None and row["step"] <= (goal or math.inf):
            losses.append(sign * score)
    return min(losses)
