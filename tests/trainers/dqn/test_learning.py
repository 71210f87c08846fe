import itertools
from unittest import mock

import gymnasium
import numpy as np
import pytest

import seqrl_cli
from seqrl_cli.runner.examples import FOLDER
from seqrl_cli.runner.plugins import build_trainer, load_settings


class Treadmill(gymnasium.Env):
    """A reward of 1 at every step, from one array that it keeps overwriting."""

    observation_space = gymnasium.spaces.Box(-1, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)
    calls = itertools.count()

    def __init__(self, terminates=False, repeatable=True):
        self.terminates, self.repeatable = terminates, repeatable
        self.array = np.zeros(1, np.float32)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.step(0)[0], {}

    def step(self, action):
        self.array[:] = self.np_random.random() if self.repeatable else np.sin(next(self.calls))
        return self.array, 1.0, self.terminates, False, {}


gymnasium.register("Treadmill-v0", Treadmill)
TREADMILL = {
    "trainer": "dqn",
    "env": {"id": "Treadmill-v0", "max_steps": 4},
    "model": {"hidden": [8]},
    "train": {"steps": 4000, "warmup": 50, "gamma": 0.8, "target_every": 50, "lr": 0.02},
    "validation": {"episodes": 1},
    "eval": {"episodes": 3},
}


@pytest.mark.parametrize(
    ("overrides", "value"),
    [
        ({}, 5),  # 1 / (1 - γ): a time limit is not the end of the world.
        ({"train.target_every": 0, "train.double": False, "train.n_step": 1}, 5),
        ({"train.target_every": 1, "train.tau": 0.05, "train.loss": "huber"}, 5),
        ({"env.kwargs.terminates": True}, 1),
    ],
)
def test_values_reach_their_closed_form(tmp_path, overrides, value):
    q = seqrl_cli.train(TREADMILL, tmp_path, overrides).predict([[0.2], [0.7]])
    np.testing.assert_allclose(q[["q_0", "q_1"]], value, rtol=0.02)


def test_stored_observations_are_copies():
    trainer, _ = build_trainer(load_settings(TREADMILL))
    trainer.advance(4)
    replay = trainer.replay.state()
    assert len(np.unique([*replay["observations"], *replay["next_observations"]])) == 5


def test_an_episode_with_no_time_limit_ends_at_the_stated_cap(tmp_path):
    run = seqrl_cli.train(TREADMILL, tmp_path, {"env.max_steps": None, "train.steps": 2})
    assert run.record.scores["return_mean"] == run.config.env.max_steps == 1000
    assert "cut off at env.max_steps" in run.record.notes[-1]


def test_an_environment_that_cannot_be_replayed_starts_a_new_episode(tmp_path):
    seqrl_cli.train(TREADMILL, tmp_path, {"env.kwargs.repeatable": False, "train.steps": 10})
    assert seqrl_cli.resume(tmp_path, {"train.steps": 20}).record.step == 20
    assert "a new episode starts here" in (tmp_path / "log.txt").read_text()


def test_exploration_never_rises_when_the_budget_does(tmp_path):
    seqrl_cli.train(TREADMILL, tmp_path, {"train.steps": 500})
    rows = seqrl_cli.resume(tmp_path, {"train.steps": 5000}).metrics
    epsilon = [row["train/epsilon"] for row in rows]
    assert epsilon == sorted(epsilon, reverse=True)
    assert rows[-1]["step"] == 5000


def test_the_cartpole_example_is_solved_and_gymnasium_agrees(tmp_path):
    run = seqrl_cli.train(FOLDER / "cartpole.yaml", tmp_path)
    assert run.record.scores["return_mean"] >= 475 > 30 > run.record.baselines["random"]["return_mean"]
    env, (model, _) = gymnasium.make("CartPole-v1"), run.model("last")
    observation, steps, over = env.reset(seed=7)[0], 0, False
    while not over:
        observation, _, *ended, _ = env.step(int(model.q(observation[None]).argmax()))
        steps, over = steps + 1, any(ended)
    assert run.evaluate({"eval.seed": 7, "eval.episodes": 1}, "last").scores["return_mean"] == steps


@pytest.mark.parametrize(("double", "target"), [(True, 1 + 0.5 * 4), (False, 1 + 0.5 * 10)])
def test_the_online_network_chooses_and_the_target_network_values(double, target, monkeypatch):
    train = {"train.double": double, "train.n_step": 1, "train.gamma": 0.5, "train.standardise_values": False}
    trainer, _ = build_trainer(load_settings(TREADMILL, train | {"model.dueling": False}))
    trainer.advance(20)
    for q, values in (trainer.online, [0, 7]), (trainer.target, [10, 4]):
        q.network.weights[:] = 0
        q.network.weights[-2:] = values  # The last layer's biases.
    loss = mock.Mock(return_value=0.0)
    monkeypatch.setattr("seqrl_cli.trainers.dqn.bellman.bellman_loss", loss)
    trainer._learn()
    assert set(loss.call_args.args[2].tolist()) == {target}


def test_a_very_short_run_keeps_what_it_learnt():
    train = {"steps": 90, "warmup": 10, "surprises": 0}
    trainer, _ = build_trainer(load_settings({"trainer": "dqn", "env.id": "CartPole-v1", "train": train}))
    trainer.advance(90)
    np.testing.assert_allclose(trainer.model.network.weights, trainer.online.network.weights, atol=1e-6)
