"""Gather transitions, iterate on them, and now and then gather more with what has been learnt."""

from typing import Any

import numpy as np

from seqrl_cli.contract import InputError, Metrics, RunFailed, State, Validation, log
from seqrl_cli.control.environments import automatic_limit, make_env
from seqrl_cli.control.episodes import Episode, first_seed
from seqrl_cli.control.view import View
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.rl.exploration import Explorer
from seqrl_cli.trainers.fitted_q.actions import q_values
from seqrl_cli.trainers.fitted_q.automatic import resolved
from seqrl_cli.trainers.fitted_q.estimates import HeldOut
from seqrl_cli.trainers.fitted_q.judges import ByEstimate, ByPlay
from seqrl_cli.trainers.fitted_q.logs import Log
from seqrl_cli.trainers.fitted_q.methods import LinearMethods, NeuralMethods, bellman_targets, value_range
from seqrl_cli.trainers.fitted_q.q_function import QFunction, frame_for
from seqrl_cli.trainers.fitted_q.settings import FittedQSettings
from seqrl_cli.trainers.fitted_q.transitions import Transitions, gather
from seqrl_cli.trainers.fitted_q.verdict import (
    CONVERGED,
    DIVERGED,
    WRONG,
    Watch,
    are_far_apart,
    are_impossible,
)

EXACT = 1e-4  # A Bellman residual this small beside the values marks the solution itself.
HUGE_WEIGHT = 1e30  # Beyond this, values would soon overflow a float32.
TOO_GOOD = 0.5  # Approximation cannot explain values that pass their ceiling by this share of their size.
CONVERGED_MARGIN = 0.02  # A converged policy is preferred to one that scored better by up to this share.


class FittedQTrainer:
    # These exist from the first iteration on.
    samples: Transitions
    q: QFunction
    next_actions: Array  # The greedy a' in each next state: (rows, action size)
    next_values: Array  # Q(s', a'): (rows,)
    watch: Watch

    def __init__(self, settings: FittedQSettings, logged: Log | None) -> None:
        self.judge: ByPlay | ByEstimate
        self.logged: Transitions | None = None
        self.receipt: State | None = None
        if settings.env.id:
            self._use_environment(settings, logged)
        elif logged:
            self._use_log_alone(settings, logged)
        self.train = self.settings.train
        self._require_every_action()
        self.step = 0
        self.change = np.nan  # The largest change in any next state's value, in the latest iteration.
        self.verdict: str | None = None

    def _use_environment(self, settings: FittedQSettings, logged: Log | None) -> None:
        self.episode = Episode(make_env(settings.env), dtype="float64")
        self.task = task = self.episode.task
        if not (task.choices or hasattr(task.action_space, "low")):
            raise InputError(f"env: fitted-q takes discrete or Box actions, not {task.action_space}")
        if logged:
            self.logged = logged.transitions(task)
        settings = settings.fill(automatic_limit(settings.env, self.episode.env))
        self.settings = resolved(settings, task, self.logged)
        self.judge = ByPlay(self.episode, self.settings)

    def _use_log_alone(self, settings: FittedQSettings, logged: Log) -> None:
        self.task = task = logged.task(settings.data.actions)
        transitions = logged.transitions(task)
        training, validation = logged.split()
        self.logged = transitions.only(training)
        self.receipt = logged.receipt(training | validation)
        self.settings = resolved(settings, task, self.logged)
        held_out = HeldOut(self.settings, task, transitions.only(validation), logged.episodes[validation])
        self.judge = ByEstimate(held_out)

    def _require_every_action(self) -> None:
        if not self.logged or self.train.rounds or self.train.method == "lstd":
            return
        way_out = (
            "set train.rounds to gather some" if self.settings.env.id else "set data.actions: continuous"
        )
        untried = np.setdiff1d(range(len(self.task.choices)), self.logged.actions)
        if untried.size:
            raise InputError(
                f"{self.settings.data.path} never has the action {self.task.choices[untried[0]]} in the rows "
                f"to learn from, so its value cannot be learnt; add rows with it, or {way_out}"
            )

    def advance(self, until: int) -> str | None:
        train = self.train
        while self.step < until and not self.verdict:
            round_number, within = divmod(self.step, train.round_every)
            if within == 0 and round_number <= train.rounds:
                self._begin_round(round_number)
            verdict = self._iterate()
            if verdict == DIVERGED and not self.step:
                raise RunFailed("the values are infinite from the first iteration on; lower train.gamma")
            self.step += 1
            is_last_round = round_number >= train.rounds  # Until then, new samples may change everything.
            if is_last_round or verdict == DIVERGED:
                self.verdict = verdict
        reason = ""
        if self.verdict == CONVERGED:
            self.verdict, reason = self._checked_convergence()
        self._report(reason)
        return self.verdict

    def _report(self, reason: str) -> None:
        train = self.train
        if self.verdict not in (None, CONVERGED):
            log.warning(f"{self.verdict} at iteration {self.step}{reason}; the best policy so far is kept")
        elif self.step == train.steps and not self.verdict:
            log.info(f"not converged at the cap of {train.steps} iterations; the best policy so far is kept")
            played = (train.steps - 1) // train.round_every
            if played < train.rounds:
                log.warning(f"{train.rounds - played} of train.rounds did not fit; lower train.round_every")

    def _checked_convergence(self) -> tuple[str, str]:
        """Values that have stopped changing may still be false. Gives the verdict, and its reason."""
        if self._values_are_impossible():
            return DIVERGED, ": the values settled beyond what the rewards could add up to"
        if self.train.method == "lstd":  # Its values are not those of the greedy policy.
            return CONVERGED, ""
        predicted, obtained = self.judge.predicted_and_obtained(self.q)
        if are_far_apart(predicted, obtained, self.next_values.std()):
            earns = "earns" if self.settings.env.id else "is estimated to earn"
            return (
                WRONG,
                f": they promise {predicted.mean():.4g}, and the policy {earns} {obtained.mean():.4g}",
            )
        return CONVERGED, ""

    def _values_are_impossible(self) -> bool:
        limits = value_range(self.samples, self.train.gamma)
        return are_impossible(self.next_values[self.samples.continues], *limits)

    def _iterate(self) -> str | None:
        """Improve Q once, and judge the change. An iteration that diverges is undone."""
        method = self.train.method
        old_weights = self.q.weights.copy()
        old_actions = self.next_actions
        old_values = self.next_values
        with np.errstate(all="ignore"):  # An overflow is reported, as divergence.
            self._improve(method, old_actions, old_values)
            if method == "lspi" and self._is_too_good():
                # That policy's cost has no bound, so it has no value to solve for. FQI's step needs none.
                method = "fqi"
                self._improve(method, old_actions, old_values)
            self.change = float(abs(self.next_values - old_values).max())
            policy = self.next_actions if method == "lspi" else None
            verdict = self.watch.verdict(self.next_values, self.change, self.train.tolerance, policy)
        if verdict == DIVERGED:
            self.q.weights[:] = old_weights
            self.q.value_weights = None
            self.next_actions = old_actions
            self.next_values = old_values
            return DIVERGED
        return CONVERGED if method == "lstd" else verdict  # LSTD is done in one step.

    def _improve(self, method: str, actions: Array, values: Array) -> None:
        """Refit Q from the next states' greedy actions and values, and then find those afresh."""
        update = getattr(self.methods, method)  # `fqi`, `lspi` or `lstd`, in methods.py.
        update(actions, values)
        if abs(self.q.weights).max() < HUGE_WEIGHT:
            self._look_ahead(self.methods.coefficients(at_next_states=True))
        else:
            self.next_values = np.full_like(values, np.inf)

    def _look_ahead(self, c: Array) -> None:
        """Find the best allowed action in each next state, and its value, given c(s')."""
        barred = self.samples.next_barred  # (rows, actions)
        if barred.any():
            c = np.where(barred, -np.inf, c)
        self.next_actions, self.next_values = self.q.actions.best(c)

    def _is_too_good(self) -> bool:
        """Whether the values pass what the rewards allow, by more than approximation could explain."""
        _, ceiling = value_range(self.samples, self.train.gamma)
        excess = self.next_values.max() - ceiling
        return bool(excess >= TOO_GOOD * abs(self.next_values).max())

    def _begin_round(self, number: int) -> None:
        """New samples may reach further, so the basis is rebuilt. The old Q gives the first targets."""
        gamma = self.train.gamma
        if number == 0:
            self.samples = self.logged or self._gather(number)
            self._look_ahead_from_zero()
        else:
            self.samples = self.samples + self._gather(number)
            self._look_ahead(self.q.coefficients(self.samples.next_states))
        if number == 0 or not self.q.perceptron:  # A perceptron keeps its scales, and so its weights.
            self.q = QFunction(self.settings, frame_for(self.samples, self.task, gamma))
        largest_reward = float(abs(self.samples.rewards).max())
        largest_return = largest_reward / max(1 - gamma, 1e-4)  # With γ = 1, over 10,000 steps.
        self.watch = Watch(bound=largest_return + self.q.frame["value_scale"])
        self._build_methods()

    def _look_ahead_from_zero(self) -> None:
        """While Q = 0, any allowed action is greedy."""
        self.next_values = np.zeros(len(self.samples))
        if self.task.choices:
            first_allowed = self.samples.next_barred.argmin(axis=1)  # (rows,)
            self.next_actions = first_allowed[:, None]
        else:
            self.next_actions = self.samples.actions

    def _build_methods(self) -> None:
        kind = NeuralMethods if self.q.perceptron else LinearMethods
        self.methods = kind(self.q, self.samples, self.settings)

    def _gather(self, number: int) -> Transitions:
        """One round's share of the samples. Round 0 plays at random, and the others are ε-greedy."""
        train = self.train
        explorer = Explorer(train.max_hold, stream(self.settings.seed, "exploration", number))
        epsilon = 1.0 if number == 0 else train.epsilon

        def policy(episode: View) -> Any:
            action = explorer.random_action(episode, epsilon)
            return self.q.greedy(episode) if action is None else action

        played_rounds = train.rounds + 1 if self.logged is None else train.rounds  # A log replaces round 0.
        count = max(1, train.samples // played_rounds)
        seed = first_seed(self.settings.seed, "train") + number * count
        return gather(self.episode, policy, count, seed, train.episode_steps)

    def metrics(self) -> Metrics:
        return {"train/bellman_residual": self._residual(), "train/value_change": self.change}

    def _residual(self) -> float:
        """The root mean square of Q(s, a) - y."""
        c = self.methods.coefficients(at_next_states=False)  # (rows, action terms)
        predicted = q_values(c, self.methods.psi)  # (rows,)
        residuals = predicted - bellman_targets(self.samples, self.next_values, self.train.gamma)
        return float(np.sqrt(np.mean(residuals**2)))

    def validate(self) -> Validation:
        scores = self.judge.scores(self.q)
        score = next(iter(scores.values()))
        # The margin is how far this policy may trail the best so far, and still replace it. An earlier one
        # may be ahead by luck, or because returns are not discounted, but its values are not yet right.
        is_exact = self._residual() < EXACT * self.next_values.std()
        if is_exact and self.verdict in (None, CONVERGED) and not self._values_are_impossible():
            margin = np.inf
        elif self.verdict == CONVERGED:
            margin = CONVERGED_MARGIN * abs(score)
        else:
            margin = 0.0
        return Validation(scores, higher_is_better=True, margin=margin)

    def state(self) -> State:
        if not self.step:
            return {}
        return {
            "model": self.q.state() | {"receipt": self.receipt},
            "samples": vars(self.samples),
            "next": {"actions": self.next_actions, "values": self.next_values},
            "methods": self.methods.state(),
            "watch": vars(self.watch),
            "step": self.step,
        }

    def restore(self, state: State) -> None:
        if not state:
            return
        self.q = QFunction.from_state(self.settings, state["model"])
        self.samples = Transitions(**state["samples"])
        self.next_actions = state["next"]["actions"]
        self.next_values = state["next"]["values"]
        self.watch = Watch(**state["watch"])
        self.step = state["step"]
        self._build_methods()
        self.methods.restore(state["methods"])
