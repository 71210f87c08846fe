"""Kinds of action, on one-step tasks whose best action is known."""

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

import seqrl_cli

QUICK = {"trainer": "fitted-q", "train.samples": 3000, "eval.episodes": 20, "validation.episodes": 2}


class Guess(gymnasium.Env):
    """Name the number shown."""

    observation_space = spaces.Box(0, 10, (1,))
    action_space = spaces.Box(0, 10, (1,), np.int64)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = self.np_random.integers(11, size=1).astype(np.float32)
        return self.shown, {}

    def step(self, action):
        return self.shown, -(float(action[0] - self.shown[0]) ** 2), True, False, {}


class Levers(gymnasium.Env):
    """Lever -1 pays 5, and lever 0 pays 2."""

    observation_space = spaces.Discrete(2)
    action_space = spaces.Discrete(2, start=-1)
    P = {state: {-1: [(1.0, 1, 5.0, True)], 0: [(1.0, 1, 2.0, True)]} for state in (0, 1)}

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        _, state, reward, ended = self.P[0][action][0]
        return state, reward, ended, False, {}


gymnasium.register("tests/Guess-v0", Guess)
gymnasium.register("tests/Levers-v0", Levers)


def test_whole_actions_are_rounded_in_play_and_in_predictions(tmp_path):
    run = seqrl_cli.train(QUICK | {"env.id": "tests/Guess-v0"}, tmp_path)
    assert run.record.scores["return_mean"] == 0
    assert run.predict(np.arange(11)).filter(like="action").squeeze().tolist() == list(range(11))


def test_a_table_whose_actions_start_below_zero_has_its_optimum(tmp_path):
    record = seqrl_cli.train(QUICK | {"env.id": "tests/Levers-v0"}, tmp_path).record
    assert record.scores["return_mean"] == record.baselines["optimal"]["return_mean"] == 5


def train_on_sales(pricing):
    """A price p earns p·exp(-p/m), which is most at p = m, where it is m/e."""
    rng = np.random.default_rng(0)
    markets = rng.uniform(10, 20, 3000)
    prices = pricing(markets, rng)
    revenues = prices * np.exp(-prices / markets)
    log = {"obs_0": markets, "action_0": prices, "reward": revenues, "next_obs_0": markets, "terminated": 1}
    pd.DataFrame(log).to_csv("log.csv", index=False)
    return seqrl_cli.train({"trainer": "fitted-q", "data.path": "log.csv"}, "run")


def test_a_reward_that_no_parabola_fits_is_maximised(here):
    run = train_on_sales(lambda markets, rng: rng.uniform(0, 150, len(markets)))
    markets = np.array([11.0, 15.0, 19.0])
    prices = run.predict(markets).filter(like="action").squeeze()
    np.testing.assert_allclose(prices * np.exp(-prices / markets), markets / np.e, rtol=0.03)
    assert run.record.scores["estimated_value"] == pytest.approx(15 / np.e, rel=0.05)
    assert run.record.warnings == []


def test_a_log_that_follows_one_rule_cannot_vouch_for_another(here):
    run = train_on_sales(lambda markets, rng: 2 * markets)
    assert any("cannot be trusted" in warning for warning in run.record.warnings)
