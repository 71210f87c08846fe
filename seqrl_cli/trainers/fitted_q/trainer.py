"""Gather transitions, iterate on them, and now and then gather more with what has been learnt."""

from typing import Any

import numpy as np

from seqrl_cli.contract import InputError, Metrics, RunFailed, State, Validation, log
from seqrl_cli.control.environments import automatic_limit, make_env
from seqrl_cli.control.episodes import Episode, first_seed
from seqrl_cli.control.evaluation import play
from seqrl_cli.control.view import View
from seqrl_cli.least_squares.bases import Domain, make_basis
from seqrl_cli.numerics.arrays import Array
from seqrl_cli.numerics.machine import require_memory
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.rl.exploration import Explorer
from seqrl_cli.trainers.fitted_q.methods import LinearMethods, NeuralMethods, bellman_targets, value_ceiling
from seqrl_cli.trainers.fitted_q.q_function import QFunction, frame_for
from seqrl_cli.trainers.fitted_q.settings import FittedQSettings
from seqrl_cli.trainers.fitted_q.transitions import Transitions, gather, read_transitions
from seqrl_cli.trainers.fitted_q.verdict import CONVERGED, DIVERGED, Watch

USUAL_TERMS, MAX_TABLE = 300, 500
EXACT = 1e-4  # A Bellman residual this small beside the values marks the solution itself.


class FittedQTrainer:
    # These exist from the first iteration on.
    samples: Transitions
    q: QFunction
    next_actions: Array
    next_values: Array
    watch: Watch

    def __init__(self, settings: FittedQSettings) -> None:
        self.episode = episode = Episode(make_env(settings.env), dtype="float64")
        self.settings = settings = _resolved(settings, episode)
        self.train = settings.train
        self.logged = read_transitions(settings.data, episode) if settings.data.path else None
        if self.logged and episode.choices and not self.train.rounds and self.train.method != "lstd":
            for place in np.setdiff1d(range(len(episode.choices)), self.logged.actions)[:1]:
                raise InputError(
                    f"{settings.data.path} never has the action {episode.choices[place]}, so its value "
                    "cannot be learnt; add rows with it, or set train.rounds to gather some"
                )
        self.step, self.change = 0, np.nan
        self.verdict: str | None = None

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
        if self.verdict not in (None, CONVERGED):
            log.warning(f"{self.verdict} at iteration {self.step}; the best policy so far is kept")
        elif self.step == train.steps and not self.verdict:
            log.info(f"not converged at the cap of {train.steps} iterations; the best policy so far is kept")
            if unplayed := max(train.rounds - (train.steps - 1) // train.round_every, 0):
                log.warning(f"{unplayed} of train.rounds did not fit; lower train.round_every")
        return self.verdict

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
            first = (
                self.samples.next_barred.argmin(axis=1)[:, None] if self.episode.choices else fresh.actions
            )
            self.next_actions, self.next_values = first, np.zeros(count)
        if not (number and self.q.perceptron):  # A perceptron keeps its scales, and so its weights.
            self.q = QFunction(self.settings, frame_for(self.samples, self.episode.task, train.gamma))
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
        seed = first_seed(self.settings.seed, "validation")
        count = self.settings.validation.episodes
        mean = float(
            np.mean([sum(played.rewards) for played in play(self.episode, self.q.greedy, seed, count)])
        )
        # An earlier policy may be ahead by luck, or because returns are not discounted, but its
        # values are not yet right.
        is_exact = self._residual() < EXACT * self.next_values.std()
        margin = np.inf if is_exact else 0.02 * abs(mean) * (self.verdict == CONVERGED)
        return Validation({"return_mean": mean}, True, margin)

    def state(self) -> State:
        if not self.step:
            return {}
        return {
            "model": self.q.state(),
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


def _resolved(settings: FittedQSettings, episode: Episode) -> FittedQSettings:
    model, train, inputs = settings.model, settings.train, episode.frame_size
    if not (episode.choices or hasattr(episode.env.action_space, "low")):
        raise InputError(f"env: fitted-q takes discrete or Box actions, not {episode.env.action_space}")
    require_memory(train.samples * (32 * inputs + 100), f"train.samples of {train.samples:,}", "lower it")
    model.warn_of_unused_keys()
    steps = train.steps or {"fqi": 400, "lspi": 20, "lstd": 1}[train.method]
    side = max(4 if model.basis_kind == "spline" else 2, min(30, round(USUAL_TERMS ** (1 / inputs))))
    if inputs == 1 and episode.columns.categories[0] <= MAX_TABLE:  # Like numbers need not be like states.
        side = max(side, int(episode.columns.categories[0]))
    sizes = [
        min(side, count or side) if model.basis_kind != "spline" else side
        for count in episode.columns.categories.tolist()
    ]
    automatic: State = {
        **automatic_limit(settings.env, episode.env),
        "model.ridge": 0.0
        if model.kind in ("polynomial", "chebyshev", "mlp")
        else 0.1
        if model.kind in ("spline", "tiles")
        else 0.01,
        "train.steps": steps,
        "train.max_hold": 1 if train.method == "lstd" else 10,
        "train.log_every": max(1, min(steps // 100, 5)),
        "train.round_every": max(1, steps // (train.rounds + 1)),
        "validation.every": max(1, steps // 20),
        "validation.episodes": 20,
    }
    if model.basis_kind:
        usual = (
            2
            if model.size_key == "degree"
            else USUAL_TERMS
            if model.basis_kind == "random-features"
            else sizes
        )
        automatic[f"model.{model.size_key}"] = usual
    if settings.policy:
        automatic[f"policy.{settings.policy.size_key}"] = "auto"
    settings = settings.fill(automatic)
    if model.basis_kind:  # Refuse a basis that is too large before gathering anything.
        make_basis(settings.model, Domain(np.zeros(inputs), np.ones(inputs)))
    return settings
