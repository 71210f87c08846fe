"""Learning from a log alone."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import solve_discrete_lyapunov

import seqrl_cli
from seqrl_cli import InputError
from seqrl_cli.control.known_answers import Regulator
from seqrl_cli.runner.plugins import load_settings
from seqrl_cli.testing import TrainerContract
from seqrl_cli.trainers.fitted_q.logs import read_log

GAMMA = 0.9
CONFIG = {"trainer": "fitted-q", "data.path": "log.csv", "train.gamma": GAMMA}
# A machine's wear is 0 to 3. Action 0 runs it, and action 1 services it. State 4 is the end.
MOVES = np.array(
    [
        [[0.5, 0.5, 0, 0, 0], [0, 0.5, 0.5, 0, 0], [0, 0, 0.4, 0.4, 0.2], [0, 0, 0, 0.3, 0.7]],
        [[1, 0, 0, 0, 0]] * 4,
    ]
)
REWARDS = np.array([[3.0, 2.5, 0.5, 0], [-1, -1, -1, -1]])


def machine_log(episodes, seed=0):
    """Random play from state 0, cut off after 12 steps."""
    rng, rows = np.random.default_rng(seed), []
    for episode in range(episodes):
        state = 0
        for step in range(12):
            action = int(rng.random() < 0.3)
            after = rng.choice(5, p=MOVES[action, state])
            rows.append(
                (episode, state, action, REWARDS[action, state], min(after, 3), after == 4, step == 11)
            )
            if (state := after) == 4:
                break
    names = ["episode", "obs_0", "action", "reward", "next_obs_0", "terminated", "truncated"]
    return pd.DataFrame(rows, columns=names)


@pytest.mark.parametrize("overrides", [{}, {"train.method": "lspi"}])
def test_a_small_mdp_against_value_iteration(here, overrides):
    values, logged = np.zeros((2, 4))
    for _ in range(300):
        q = REWARDS + GAMMA * MOVES[..., :4] @ values
        values = q.max(axis=0)
        logged = np.array([0.7, 0.3]) @ (REWARDS + GAMMA * MOVES[..., :4] @ logged)
    machine_log(1500).drop(columns="episode").to_csv("log.csv", index=False)
    run = seqrl_cli.train(CONFIG, "run", overrides)
    evaluation, found = run.evaluate(), run.predict(np.arange(4))
    assert (run.record.stopped_by, evaluation.warnings) == ("convergence", [])
    assert found.action.tolist() == q.argmax(axis=0).tolist()
    assert [run.agent().act(state) for state in range(4)] == q.argmax(axis=0).tolist()
    assert evaluation.scores["estimated_value"] == pytest.approx(values[0], rel=0.03)
    assert evaluation.baselines["logged"]["estimated_value"] == pytest.approx(logged[0], rel=0.04)
    assert "estimates" in evaluation.notes[0]
    assert "300 test episodes" in evaluation.notes[0]


def test_the_regulator_against_its_exact_values(here):
    env, rng, rows = Regulator(A=0.9, B=0.5), np.random.default_rng(0), []
    for _ in range(100):
        env.x = np.ones(1)
        for _ in range(10):
            x, u = env.x[0], rng.normal()
            after, reward, *_ = env.step([u])
            rows.append((x, u, reward, after[0], False))
    names = ["obs_0", "action", "reward", "next_obs_0", "terminated"]
    pd.DataFrame(rows, columns=names).to_csv("log.csv", index=False)
    run = seqrl_cli.train(CONFIG, "run", {"model.kind": "polynomial", "policy": {"kind": "polynomial"}})
    gain = -run.agent().act([1.0])[0]
    cost = solve_discrete_lyapunov([[GAMMA**0.5 * (0.9 - 0.5 * gain)]], [[1 + gain**2]]).item()
    assert -cost == pytest.approx(env.solution(GAMMA)(np.ones((1, 1)))[0][0], rel=1e-3)
    assert list(run.record.scores.values()) == pytest.approx([-cost, -cost], rel=0.01)


def read(frame):
    frame.to_csv("log.csv", index=False)
    return read_log(load_settings(CONFIG))


def test_episodes_are_found_and_kept_whole(here):
    frame = machine_log(30)
    assert read(frame.drop(columns="episode")).episodes.tolist() == frame.episode.tolist()
    interleaved = frame.iloc[np.argsort(frame.groupby("episode").cumcount(), kind="stable")]
    training, validation = read(interleaved).split()
    parts = [set(interleaved.episode[rows]) for rows in (training, validation, ~training & ~validation)]
    assert [len(part) for part in parts] == [18, 6, 6]
    assert len(set.union(*parts)) == 30
    assert read(frame.assign(episode=0)).episodes.max() >= 49


def test_the_test_episodes_reach_neither_learning_nor_choosing(here):
    frame = machine_log(100)
    training, validation = read(frame).split()
    first = seqrl_cli.train(CONFIG, "first")
    longer = pd.concat([frame, machine_log(5, seed=1).eval("episode = episode + 100")])
    longer.to_csv("longer.csv", index=False)
    assert "25 test episodes" in first.evaluate({"data.path": "longer.csv"}).notes[0]
    read(frame.assign(reward=frame.reward + 5 * ~(training | validation)))
    second = seqrl_cli.train(CONFIG, "second")
    assert second.predict(np.arange(4)).equals(first.predict(np.arange(4)))
    assert second.record.scores["estimated_value"] > first.record.scores["estimated_value"] + 20


@pytest.mark.parametrize(
    ("change", "overrides", "message"),
    [
        (lambda log: log[:8], {}, "too few"),
        (lambda log: log.assign(action=1), {}, "only one action"),
        (lambda log: log.assign(action=2 * log.action), {}, "never has the action 1"),
        (lambda log: log.drop(columns="next_obs_0"), {}, "next_obs_0"),
        (lambda log: log, {"train.rounds": 1}, "needs an environment"),
        (lambda log: log, {"data.path": None}, "give env.id"),
    ],
)
def test_a_log_that_cannot_serve_is_refused(here, change, overrides, message):
    change(machine_log(20)).to_csv("log.csv", index=False)
    with pytest.raises(InputError, match=message):
        seqrl_cli.check(CONFIG, overrides)


class TestFittedQOnALog(TrainerContract):
    config = CONFIG | {"train.steps": 20}
    sample_input = [0, 3]

    @pytest.fixture(scope="class")
    @classmethod
    def unbroken(cls, tmp_path_factory):
        path = tmp_path_factory.mktemp("log") / "log.csv"
        machine_log(40).to_csv(path, index=False)
        cls.config = cls.config | {"data.path": str(path)}
        return cls().train(tmp_path_factory.mktemp("unbroken"))
