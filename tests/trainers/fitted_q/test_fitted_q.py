import gymnasium
import numpy as np
import pandas as pd
import pytest
from scipy.linalg import solve_discrete_are

import seqrl_cli
from seqrl_cli import InputError
from seqrl_cli.least_squares.bases import Domain
from seqrl_cli.runner.examples import FOLDER
from seqrl_cli.runner.plugins import build_trainer, load_settings
from seqrl_cli.trainers.fitted_q.actions import ContinuousActions
from seqrl_cli.trainers.fitted_q.methods import bellman_targets
from seqrl_cli.trainers.fitted_q.transitions import Transitions
from seqrl_cli.trainers.fitted_q.verdict import Watch, are_impossible

QUICK = {"eval.episodes": 2, "validation.episodes": 2}


@pytest.mark.parametrize(
    ("states", "actions", "radius"), [(1, 1, 1.5), (2, 1, 1.0), (3, 2, 0.8), (4, 2, 1.3), (4, 1, 1.1)]
)
def test_the_regulator_matches_the_riccati_solution(tmp_path, states, actions, radius):
    rng = np.random.default_rng(states)
    a, b = rng.normal(size=(states, states)), rng.normal(size=(states, actions))
    a *= radius / abs(np.linalg.eigvals(a)).max()
    q, r = np.diag(rng.uniform(0.5, 2, states)), np.diag(rng.uniform(0.1, 2, actions))
    run = seqrl_cli.train(
        FOLDER / "lqr.yaml", tmp_path, QUICK | {"env.kwargs": {"A": a, "B": b, "Q": q, "R": r}}
    )
    p = solve_discrete_are(0.95**0.5 * a, 0.95**0.5 * b, q, r)
    gain = np.linalg.solve(r + 0.95 * b.T @ p @ b, 0.95 * b.T @ p @ a)
    x = rng.uniform(-1, 1, (20, states))
    learnt = run.predict(x)
    assert run.record.stopped_by == "convergence"
    np.testing.assert_allclose(learnt.value, -((x @ p) * x).sum(axis=1), rtol=0.01)
    np.testing.assert_allclose(learnt.filter(like="action"), -x @ gain.T, rtol=0.01, atol=1e-3)
    explicit = pd.read_csv(tmp_path / "policy.csv").value.to_numpy().reshape(actions, -1)
    np.testing.assert_allclose(explicit[:, 1:], -gain, rtol=0.01, atol=1e-3)


def chain(states, rewarding):
    """Each action's transition matrix, and the rewards."""
    left, right = (np.eye(states)[np.clip(np.arange(states) + move, 0, states - 1)] for move in (-1, 1))
    return np.array([0.9 * left + 0.1 * right, 0.1 * left + 0.9 * right]), np.isin(
        np.arange(states) + 1, rewarding
    ) * 1.0


def value_of(moves, rewards, policy):
    return np.linalg.solve(np.eye(len(rewards)) - 0.9 * moves[policy, np.arange(len(rewards))], rewards)


@pytest.mark.parametrize(
    ("states", "rewarding", "overrides", "mistakes"),
    [
        (20, [1, 20], {}, 0),
        (20, [1, 20], {"model": {"kind": "spline", "degree": 1, "size": 20}, "train.method": "fqi"}, 0),
        (50, [10, 41], {"model": {"kind": "rbf", "size": 10, "width": 0.735}, "train.samples": 10_000}, 4),
    ],
)
def test_the_chain_walk_against_exact_policy_iteration(tmp_path, states, rewarding, overrides, mistakes):
    moves, rewards = chain(states, rewarding)
    best = np.zeros(states, int)
    for _ in range(states):
        best = (moves @ value_of(moves, rewards, best)).argmax(axis=0)
    settings = QUICK | overrides | {"env.kwargs": {"states": states, "rewarding": rewarding}}
    run = seqrl_cli.train(FOLDER / "chain-lspi.yaml", tmp_path, settings)
    policy = run.predict(np.arange(states) + 1, checkpoint="last").action.to_numpy()
    assert (policy != best).sum() <= mistakes
    assert run.config.train.method == "fqi" or run.record.step <= 10
    assert len(run.figures()) == 1


def test_lstd_values_the_stochastic_policy_of_a_log(here):
    """A log in exact proportions, of a policy that goes right three times in four."""
    rows = [
        (state, action, state == 3, min(max(state + move, 1), 3), "FALSE")
        for state in (1, 2, 3)
        for action in (0, 1, 1, 1)
        for move in [2 * action - 1] * 9 + [1 - 2 * action]
    ]
    log = pd.DataFrame(rows, columns=["obs_0", "action", "reward", "next_obs_0", "terminated"]).astype(
        {"reward": int}
    )
    log.to_csv("log.csv", index=False)
    settings = QUICK | {
        "env.kwargs": {"states": 3},
        "data.path": "log.csv",
        "model.degree": 2,
        "train.method": "lstd",
    }
    learnt = seqrl_cli.train(FOLDER / "chain-lspi.yaml", "run", settings).predict([1, 2, 3])
    moves, rewards = chain(3, [3])
    values = np.linalg.solve(np.eye(3) - 0.9 * (moves[0] + 3 * moves[1]) / 4, rewards)
    np.testing.assert_allclose(learnt.value, values)
    np.testing.assert_allclose(learnt[["q_0", "q_1"]].T, rewards + 0.9 * moves @ values)

    for change, message in [
        ({"action": 7}, "line 2: the action is not in"),
        ({"action": 1}, "never has the action 0"),
        ({"next_obs_0": 0}, "line 2: next_obs_0 should be a whole number from 1 to 3"),
        ({"obs_1": 0}, "has obs_1"),
    ]:
        log.assign(**change).to_csv("log.csv", index=False)
        with pytest.raises(InputError, match=message):
            seqrl_cli.check(FOLDER / "chain-lspi.yaml", settings | {"train.method": "fqi"})


@pytest.mark.parametrize(("count", "degree"), [(1, 2), (1, 4), (2, 2)])
def test_the_best_continuous_action_beats_a_fine_grid(count, degree):
    low, high = np.full(count, -1.0), np.full(count, 3.0)
    actions = ContinuousActions(Domain(low, high), low, high, degree)
    c = np.random.default_rng(0).normal(size=(200, actions.size))
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 3, 201)] * count), -1).reshape(-1, count)
    best, values = actions.best(c)
    assert ((best >= -1) & (best <= 3)).all()
    np.testing.assert_allclose(values, (c * actions(best)).sum(axis=1))
    assert np.quantile((c @ actions(grid).T).max(axis=1) - values, 0.98) < 1e-3


def test_divergence_is_reported_and_the_run_keeps_its_best(tmp_path):
    """No action reaches this unstable state, so its cost has no bound."""
    settings = QUICK | {"env.kwargs": {"A": 1.5, "B": 0}, "policy": None}
    run = seqrl_cli.train(FOLDER / "lqr.yaml", tmp_path, settings)
    assert (run.record.status, run.record.stopped_by) == ("finished", "divergence")


def test_targets_worked_by_hand():
    samples = Transitions(None, None, np.array([1.0, 2, 0]), None, np.array([True, False, True]), None)
    assert bellman_targets(samples, np.array([3.0, 3, 99]), 0.5).tolist() == [2.5, 2, 2]


def test_a_policy_that_returns_is_oscillation_and_one_that_stays_is_convergence():
    def verdicts(*policies):
        watch = Watch(bound=10)
        return [watch.verdict(np.ones(1), 1.0, 1e-6, np.array([p])) for p in policies]

    assert verdicts(0, 1, 0) == [None, None, "oscillation"]
    assert verdicts(0, 1, 1) == [None, None, "convergence"]


@pytest.mark.parametrize("env", ["MountainCar-v0", "MountainCarContinuous-v0"])
@pytest.mark.parametrize("kind", ["rbf", "spline"])
def test_lspi_solves_the_textbook_system_as_its_policy_changes(env, kind):
    train = {"method": "lspi", "samples": 400, "gamma": 0.9}
    model = {"kind": kind, "size": 4, "ridge": 0.1}
    trainer, _ = build_trainer(
        load_settings({"trainer": "fitted-q", "env.id": env, "model": model, "train": train})
    )
    trainer.advance(1)
    q, samples, methods = trainer.q, trainer.samples, trainer.methods

    def rows(states, actions):
        phi = q.basis(states) @ np.eye(q.basis.size)
        return np.array([np.kron(*pair) for pair in zip(phi, q.actions(actions), strict=True)])

    phi, actions = rows(samples.states, samples.actions), samples.actions.copy()
    for changed in 400, 30, 5:
        actions[:changed] = np.roll(samples.actions, changed)[:changed]
        methods.lspi(actions, None)
        following = 0.9 * samples.continues[:, None] * rows(samples.next_states, actions)
        system = phi.T @ (phi - following) + 0.1 * methods.equations.penalty
        assert q.weights.ravel() == pytest.approx(np.linalg.solve(system, phi.T @ samples.rewards), abs=1e-7)


@pytest.mark.parametrize(
    ("a", "b", "overrides"),
    [
        ([[1, 0.01], [0, 1]], [[0], [0.01]], {"train.gamma": 0.99}),  # Short episodes favour a lazy policy.
        ([[1.2]], [[1]], {"train.method": "lspi"}),  # The first policy has no finite value.
    ],
)
def test_the_model_that_is_kept_is_the_solution(tmp_path, a, b, overrides):
    run = seqrl_cli.train(FOLDER / "lqr.yaml", tmp_path, QUICK | overrides | {"env.kwargs": {"A": a, "B": b}})
    root = run.config.train.gamma**0.5
    p = solve_discrete_are(root * np.array(a), root * np.array(b), np.eye(len(a)), 1)
    assert run.predict(np.eye(1, len(a))).value[0] == pytest.approx(-p[0, 0], rel=0.01)


class Trap(gymnasium.Env):
    """Action 1 ends it, for -1. Action 0 earns ½, but then only action 0 is allowed, for -5."""

    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.state = 0
        return 0, {}

    def step(self, action):
        if self.state or action:
            return self.state, -5 if self.state else -1, True, False, {}
        self.state = 1
        return 1, 0.5, False, False, {"action_mask": [1, 0]}


class Stock(gymnasium.Env):
    """It starts empty, and grows by thousands."""

    observation_space, action_space = gymnasium.spaces.Box(0, np.inf), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.stock = 0
        return [0], {}

    def step(self, action):
        self.stock += 1000 * action
        return [self.stock], -abs(self.stock - 3000), False, False, {}


gymnasium.register("Trap-v0", Trap)
gymnasium.register("Stock-v0", Stock, max_episode_steps=6)


@pytest.mark.parametrize("method", ["fqi", "lspi"])
def test_barred_actions_reach_neither_targets_nor_predictions(here, method):
    run = seqrl_cli.train({"trainer": "fitted-q", "env.id": "Trap-v0", "train.method": method}, None, QUICK)
    found = run.predict({"obs_0": [0, 1], "mask_0": [1, 1], "mask_1": [1, 0]})
    assert found.action.tolist() == [1, 0]
    assert found.q_0.tolist() == pytest.approx([0.5 - 0.98 * 5, -5], abs=0.01)


@pytest.mark.parametrize(("env", "best"), [("Stock-v0", -3000), ("CliffWalking-v1", -13)])
def test_defaults_solve_large_units_and_numbered_states(here, env, best):
    run = seqrl_cli.train({"trainer": "fitted-q", "env.id": env}, None, QUICK)
    assert run.record.scores["return_mean"] == best


class Aliased(gymnasium.Env):
    """Action 0 pays only on the first step, which the state does not show. Action 1 ends it."""

    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def __init__(self, unit):
        self.unit = unit

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        reward = 0 if action else 1 if self.steps == 1 else -1
        return 0, reward * self.unit, bool(action) or self.steps == 30, False, {"is_success": False}


gymnasium.register("Aliased-v0", Aliased)


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
def test_values_that_settle_far_from_the_returns_are_not_convergence(here, unit):
    config = {"trainer": "fitted-q", "env": {"id": "Aliased-v0", "kwargs": {"unit": unit}}}
    train = {"samples": 200, "episode_steps": 1, "gamma": 0.9}
    run = seqrl_cli.train(config | {"train": train}, None, QUICK)
    assert run.record.stopped_by == "wrong values"
    assert f"earns {unit * (1 - sum(0.9**t for t in range(1, 30))):.4g}" in run.record.warnings[0]
    last = {key.rpartition("/")[2]: value for row in run.metrics for key, value in row.items()}
    assert (last["length_mean"], last["success_rate"]) == (30, 0)


@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_values_held_only_by_the_ceiling_are_impossible(unit):
    assert are_impossible(unit * np.array([22.0, 3, 30]), -5 * unit, 5 * unit)
    assert not are_impossible(unit * np.array([5.2, 4, 5.1]), 0, 5 * unit)
