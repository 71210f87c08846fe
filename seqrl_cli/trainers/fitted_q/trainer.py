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
from seqrl_cli.trainers.fitted_q.automatic import resolved
from seqrl_cli.trainers.fitted_q.estimates import HeldOut
from seqrl_cli.trainers.fitted_q.judges import ByEstimate, ByPlay
from seqrl_cli.trainers.fitted_q.logs import Log
from seqrl_cli.trainers.fitted_q.methods import (
    LinearMethods,
    NeuralMethods,
    bellman_targets,
    value_ceiling,
    value_range,
)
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


class FittedQTrainer:
    # These exist from the first iteration on.
    samples: Transitions
    q: QFunction
    next_actions: Array
    next_values: Array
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
        self.step, self.change = 0, np.nan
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
        for place in np.setdiff1d(range(len(self.task.choices)), self.logged.actions)[:1]:
            raise InputError(
                f"{self.settings.data.path} never has the action {self.task.choices[place]} in the rows "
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
            if round_number >= train.rounds or verdict == DIVERGED:
                self.verdict = verdict
        reason = ""
        if self.verdict == CONVERGED:
            self.verdict, reason = self._checked_convergence()
        if self.verdict not in (None, CONVERGED):
            log.warning(f"{self.verdict} at iteration {self.step}{reason}; the best policy so far is kept")
        elif self.step == train.steps and not self.verdict:
            log.info(f"not converged at the cap of {train.steps} iterations; the best policy so far is kept")
            if unplayed := max(train.rounds - (train.steps - 1) // train.round_every, 0):
                log.warning(f"{unplayed} of train.rounds did not fit; lower train.round_every")
        return self.verdict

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
        train, q, values = self.train, self.q, self.next_values
        kept, actions, method = q.weights.copy(), self.next_actions, train.method
        with np.errstate(all="ignore"):  # An overflow is reported, as divergence.
            self._improve(method, actions, values)
            if method == "lspi" and self._is_too_good():
                # That policy's cost has no bound, so it has no value to solve for. This step needs none.
                self._improve(method := "fqi", actions, values)
            self.change = float(abs(self.next_values - values).max())
            policy = self.next_actions if method == "lspi" else None
            verdict = self.watch.verdict(self.next_values, self.change, train.tolerance, policy)
        if verdict == DIVERGED:
            q.weights[:], q.value_weights, self.next_actions, self.next_values = kept, None, actions, values
        return CONVERGED if method == "lstd" and verdict != DIVERGED else verdict

    def _improve(self, method: str, actions: Array, values: Array) -> None:
        getattr(self.methods, method)(actions, values)
        if abs(self.q.weights).max() < 1e30:
            self._look_ahead(self.methods.coefficients(at_next_states=True))
        else:
            self.next_values = np.full_like(values, np.inf)

    def _look_ahead(self, c: Array) -> None:
        """Find the best allowed action in each next state, and its value."""
        if (barred := self.samples.next_barred).any():
            c = np.where(barred, -np.inf, c)
        self.next_actions, self.next_values = self.q.actions.best(c)

    def _is_too_good(self) -> bool:
        """Whether the values pass what the rewards allow, by more than approximation could explain."""
        excess = self.next_values.max() - value_ceiling(self.samples, self.train.gamma)
        return bool(excess >= 0.5 * abs(self.next_values).max())

    def _begin_round(self, number: int) -> None:
        """New samples may reach further, so the basis is rebuilt. The old Q gives the first targets."""
        train = self.train
        fresh = self.logged if self.logged and not number else self._gather(number)
        self.samples = self.samples + fresh if number else fresh
        count = len(self.samples)
        if number:
            self._look_ahead(self.q.coefficients(self.samples.next_states))
        else:  # The first policy is that of Q = 0.
            first = self.samples.next_barred.argmin(axis=1)[:, None] if self.task.choices else fresh.actions
            self.next_actions, self.next_values = first, np.zeros(count)
        if not (number and self.q.perceptron):  # A perceptron keeps its scales, and so its weights.
            self.q = QFunction(self.settings, frame_for(self.samples, self.task, train.gamma))
        self.watch = Watch(
            float(abs(self.samples.rewards).max()) / max(1 - train.gamma, 1e-4) + self.q.frame["value_scale"]
        )
        self._prepare()

    def _prepare(self) -> None:
        kind = NeuralMethods if self.q.perceptron else LinearMethods
        self.methods = kind(self.q, self.samples, self.settings)

    def _gather(self, number: int) -> Transitions:
        train, seed = self.train, self.settings.seed
        explorer = Explorer(train.max_hold, stream(seed, "exploration", number))

        def policy(episode: View) -> Any:
            action = explorer.random_action(episode, train.epsilon if number else 1.0)
            return self.q.greedy(episode) if action is None else action

        count = max(1, train.samples // (train.rounds + (self.logged is None)))
        return gather(
            self.episode, policy, count, first_seed(seed, "train") + number * count, train.episode_steps
        )

    def metrics(self) -> Metrics:
        return {"train/bellman_residual": self._residual(), "train/value_change": self.change}

    def _residual(self) -> float:
        q = np.einsum("ij,ij->i", self.methods.coefficients(at_next_states=False), self.methods.psi)
        residuals = q - bellman_targets(self.samples, self.next_values, self.train.gamma)
        return float(np.sqrt(np.mean(residuals**2)))

    def validate(self) -> Validation:
        scores = self.judge.scores(self.q)
        score = next(iter(scores.values()))
        # An earlier policy may be ahead by luck, or because returns are not discounted, but its
        # values are not yet right.
        is_exact = self._residual() < EXACT * self.next_values.std()
        if is_exact and self.verdict in (None, CONVERGED) and not self._values_are_impossible():
            return Validation(scores, True, margin=np.inf)
        return Validation(scores, True, margin=0.02 * abs(score) if self.verdict == CONVERGED else 0.0)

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
        self.next_actions, self.next_values = state["next"]["actions"], state["next"]["values"]
        self.watch, self.step = Watch(**state["watch"]), state["step"]
        self._prepare()
        self.methods.restore(state["methods"])
