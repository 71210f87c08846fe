"""Searching in rounds, and stopping poor candidates early (successive halving; Li et al. 2020).

A candidate runs on all the seeds, up to a rung: a ninth of its budget, then a third, then all of it.
After each round, the best third on each rung move up to the next. Every decision rests on validation
rows that the trials have stored, so repeating the command takes the same path, and skips what is done.
"""

import math
from contextlib import ExitStack
from dataclasses import dataclass, field

from seqrl_cli.config.document import Node
from seqrl_cli.contract import InputError, RunFailed
from seqrl_cli.runner.provenance import data_files
from seqrl_cli.store.directory import RunDirectory
from seqrl_cli.store.sweep import SweepDirectory
from seqrl_cli.sweeps import proposals
from seqrl_cli.sweeps.axes import MAX_TRIALS, is_single
from seqrl_cli.sweeps.running import Goals, Place, Report, RunGoals, workers
from seqrl_cli.sweeps.trials import Plan, Trials, freeze
from seqrl_cli.sweeps.worker import mark_as_pruned

ROUND = 4  # Candidates. It is fixed, so that the number of jobs cannot change the search.
KEPT_ONE_IN = 3  # Li et al.'s default.
RUNGS = (1 / 9, 1 / 3, 1.0)  # Shares of the budget. A third as many train three times as long.
# With the data files, these say what is to be learnt.
TASK_KEYS = ("env.id", "data.function", "data.generator", "data.task", "data.y", "data.target")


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
        # These three are set by `run`.
        self.count: int
        self.report: Report
        self.run_goals: RunGoals
        seeds = plan.axes.get("seed", [None])
        if not isinstance(seeds, list):
            raise InputError("a search runs every candidate on the same seeds; list them, as in seed=0..2")
        self.seeds: list[Node | None] = list(seeds)

    @property
    def trials(self) -> Trials:
        return {number: run for candidate in self.candidates for number, run in candidate.trials.items()}

    def run(self, method: str, place: Place, report: Report) -> bool:
        """Return whether it reached its end."""
        propose, self.count = self._proposals(method)
        self.report = report
        with ExitStack() as stack:
            try:
                while len(self.candidates) < self.count:
                    remaining = self.count - len(self.candidates)
                    points = propose(self._ranks(), min(ROUND, remaining))
                    fresh = [self._frozen(point) for point in points]
                    if not self.candidates:  # The workers wait until a trial says how many threads it takes.
                        first_trial = next(iter(fresh[0].trials.values()))
                        threads = first_trial.record().settings["threads"]
                        pool = workers(self.sweep, place, threads, ROUND * len(self.seeds))
                        self.run_goals = stack.enter_context(pool)
                    self.candidates += fresh
                    self._climb(fresh)
                    self._promote(at_least=0)
                self._promote(at_least=1)  # However few there are, one is trained to the end.
            except CalledOff:
                return False
        return True

    def _proposals(self, method: str) -> tuple[proposals.Propose, int]:
        """Where the candidates come from, and how many there will be."""
        propose: proposals.Propose
        if method == "tpe":
            propose = proposals.Tpe(self.plan)
            count = self.plan.samples
        else:
            propose, count = proposals.in_order(self.plan)
        trial_count = count * len(self.seeds)
        if trial_count > MAX_TRIALS:
            raise InputError(f"this search has {trial_count:,} trials, and the limit is {MAX_TRIALS:,}")
        return propose, count

    def _show(self, steps_done: int, steps_in_all: int, words: str) -> None:
        """Progress is counted in candidates, since the steps still to come are not known."""
        scored = [candidate for candidate in self.candidates if candidate.losses]
        self.report(len(scored), self.count, words)

    def _frozen(self, point: proposals.Point) -> Candidate:
        points = [point | {"seed": seed} if seed else point for seed in self.seeds]
        planned = [self.plan.settings_at(each) for each in points]
        self._require_one_task([*TASK_KEYS, *data_files(planned[0])])
        return Candidate(freeze(planned, self.sweep, self.import_hashes))

    def _require_one_task(self, task_keys: list[str]) -> None:
        """Otherwise the search would find the easiest task, and not the best settings."""
        for key, axis in self.plan.axes.items():
            if key in task_keys and not is_single(axis):
                raise InputError(
                    f"a search ranks its candidates on one task, but {key} has several values; "
                    "run a search for each, with its own --out"
                )

    def _promote(self, at_least: int) -> None:
        for rung in range(len(self.rungs) - 1):
            arrived = [candidate for candidate in self.candidates if len(candidate.losses) > rung]
            arrived.sort(key=lambda candidate: candidate.losses[rung])
            places = max(len(arrived) // KEPT_ONE_IN, at_least)
            still_here = [each for each in arrived[:places] if len(each.losses) == rung + 1]
            self._climb([each for each in still_here if each.losses[rung] < math.inf])

    def _climb(self, candidates: list[Candidate]) -> None:
        """Train each up to its next rung, and score it there."""
        goals: Goals = {}
        for candidate in candidates:
            share = self.rungs[len(candidate.losses)]
            goals |= {trial: _step_at(trial, share) for trial in candidate.trials.values()}
        waiting = {trial: goal for trial, goal in goals.items() if not _has_reached(trial, goal)}
        if waiting and not self.run_goals(waiting, self._show):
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
    budget = settings["train.steps"]
    every = settings["validation.every"]
    validations = max(round(share * budget / every), 1)
    step = validations * every
    return step if share < 1 and step < budget else None


def _has_reached(trial: RunDirectory, goal: int | None) -> bool:
    record = trial.live_record()
    if record.status == "finished":
        return True
    if goal is None or record.step < goal:
        return False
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
    rows = trial.metrics()
    if not record.validation:
        names = {name for row in rows for name in row}
        if any(name.startswith("validation/") for name in names):
            return math.inf  # It was validated, and its score was never a number.
        raise InputError(f"{trial.path} has no validation score to be judged by; give it a validation set")

    deciding = next(iter(record.validation))
    column = deciding if "/" in deciding else f"validation/{deciding}"
    sign = -1 if record.validation_higher_is_better else 1
    if goal is not None:
        rows = [row for row in rows if row["step"] <= goal]
    scores = [row.get(column) for row in rows]
    losses = [sign * score for score in scores if score is not None]
    return min(losses, default=math.inf)
