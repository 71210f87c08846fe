"""PPO learns small tasks whose answers are known, in any space and in any units."""

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

import seqrl_cli
from seqrl_cli.runner.plugins import build_trainer, load_settings

QUICK = {
    "trainer": "ppo",
    "model.hidden": [16],
    "train": {"steps": 6000, "gamma": 0.5, "lr": 0.01},
    "validation": {"every": 6000, "episodes": 1},
    "eval.episodes": 10,
}


class Aim(gymnasium.Env):
    """The best action is half of the observation, where both are on a scale of ±1."""

    def __init__(self, reward=1.0, wage=0.0, sight=1.0, origin=0.0, reach=1.0):
        self.reward, self.wage, self.sight, self.origin, self.reach = reward, wage, sight, origin, reach
        self.observation_space = spaces.Box(origin - sight, origin + sight, (1,))
        self.action_space = spaces.Box(0, 2 * reach, (1, 1))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.look(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        miss = action.item() / self.reach - 1 - self.target / 2
        return self.look(), self.reward * (self.wage - miss**2), False, False, {}

    def look(self):
        self.target = self.np_random.uniform(-1, 1)
        return np.array([self.origin + self.sight * self.target], np.float32)


class Copycat(gymnasium.Env):
    """Repeat the observation. With `masked`, that is barred, and the next action up pays."""

    def __init__(self, space, masked=False):
        self.observation_space, self.action_space, self.masked = SPACES[space](), SPACES[space](), masked

    def reset(self, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.look()

    def step(self, action):
        assert self.action_space.contains(action)
        assert not (self.masked and action == self.shown)
        reward = float(np.all(action == ((self.shown + 2) % 3 - 1 if self.masked else self.shown)))
        observation, info = self.look()
        return observation, reward, False, False, info

    def look(self):
        self.shown = self.observation_space.sample()
        return self.shown, {"action_mask": np.arange(-1, 2) != self.shown} if self.masked else {}


class Recall(gymnasium.Env):
    """The first observation says which action pays at the sixth step."""

    observation_space, action_space = spaces.Box(-1, 1, (1,)), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.steps = int(self.np_random.integers(2)), 0
        return np.array([2 * self.cue - 1], np.float32), {}

    def step(self, action):
        self.steps += 1
        is_last = self.steps == 6
        return np.zeros(1, np.float32), float(is_last and action == self.cue), is_last, False, {}


SPACES = {
    "discrete": lambda: spaces.Discrete(3, start=-1),
    "multi": lambda: spaces.MultiDiscrete([2, 3], start=[5, -2]),
    "binary": lambda: spaces.MultiBinary(2),
    "unbounded": lambda: spaces.Box(-np.inf, np.inf, (1,)),
}
for task in Aim, Copycat, Recall:
    gymnasium.register(f"Ppo{task.__name__}-v0", task, max_episode_steps=10)


@pytest.mark.parametrize("kind", ["dense", "gru"])
def test_units_that_are_powers_of_two_change_no_weight(kind):
    weights = []
    for units in {}, {"reward": 2.0**-20}, {"reward": 2.0**14, "sight": 2.0**-12, "reach": 2.0**10}:
        overrides = {"env.id": "PpoAim-v0", "env.kwargs": units, "model.kind": kind}
        trainer, _ = build_trainer(load_settings(QUICK, overrides))
        trainer.advance(2000)
        weights.append(trainer.networks.actor.state().tolist())
    assert trainer.optimisers["actor"].updates
    assert weights[0] == weights[1] == weights[2]


@pytest.mark.parametrize(
    "units", [{}, {"reward": 1e-5, "wage": 300, "sight": 70, "origin": 1e4, "reach": 0.003}]
)
def test_the_best_action_and_its_value_are_found_in_any_units(tmp_path, units):
    run, env = seqrl_cli.train(QUICK, tmp_path, {"env.id": "PpoAim-v0", "env.kwargs": units}), Aim(**units)
    table = run.predict([[env.origin + env.sight * target] for target in (-0.6, 0.6)])
    np.testing.assert_allclose(table.action_0 / env.reach - 1, [-0.3, 0.3], atol=0.07)
    np.testing.assert_allclose(table.value / env.reward, 2 * env.wage, atol=0.15)


@pytest.mark.parametrize(
    "kwargs",
    [{"space": "discrete"}, {"space": "multi"}, {"space": "binary"}, {"space": "discrete", "masked": True}],
)
def test_every_kind_of_discrete_action_is_learnt(tmp_path, kwargs):
    run = seqrl_cli.train(QUICK, tmp_path, {"env.id": "PpoCopycat-v0", "env.kwargs": kwargs})
    assert run.record.scores["return_mean"] == 10
    if "masked" in kwargs:
        table = run.predict(pd.DataFrame({"obs_0": [-1, -1], "mask_0": 0, "mask_1": [1, 0], "mask_2": 1}))
        assert table.action.tolist() == [0, 1]
        assert table.p_0.tolist() == [0, 0] and table.p_2[1] == 1


@pytest.mark.parametrize("kind", ["gru", "lstm"])
def test_a_cue_is_remembered_until_reset(tmp_path, kind):
    overrides = {"env.id": "PpoRecall-v0", "model.kind": kind, "train.gamma": 0.9}
    run = seqrl_cli.train(QUICK, tmp_path, overrides)
    assert run.record.scores["return_mean"] == 1
    cues = [-1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0]
    table = run.predict(pd.DataFrame({"obs_0": cues, "episode": np.repeat(["a", "b"], 6)}))
    assert table.action[[5, 11]].tolist() == [0, 1]
    assert table.value[6:].tolist() == run.predict([[cue] for cue in cues[6:]]).value.tolist()

    agent, other = run.agent(), run.agent()
    for episode in cues[:6], cues[6:], [0] * 6:
        agent.reset()
        actions = []
        for cue in episode:
            actions.append(agent.act(np.array([cue])))
            other.act(np.array([-1.0]))  # Each agent has its own memory.
        assert actions == run.predict([[cue] for cue in episode]).action.tolist()


def test_an_environment_that_does_not_repeat_itself_still_resumes(caplog):
    settings = load_settings(QUICK, {"env.id": "PpoAim-v0"})
    trainer, _ = build_trainer(settings)
    trainer.advance(603)
    changed, _ = build_trainer(settings.replace({"env.kwargs": {"wage": 1.0}}))
    changed.restore(trainer.state())
    changed.advance(1200)
    assert "did not repeat itself" in caplog.text
    assert changed.targets.rollouts == 2


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"env.id": "PpoCopycat-v0", "env.kwargs.space": "unbounded"}, "trainer: fitted-q"),
        ({"model.kind": "gru", "model.hidden": []}, "needs a width"),
        ({"train.window": 4}, "has no memory"),
        ({"model.kind": "gru", "train.rollout": 50, "train.window": 8}, "multiple of train.window"),
        ({"train.rollout": 10**12}, "lower train.rollout"),
    ],
)
def test_bad_settings_name_the_way_out(overrides, message):
    with pytest.raises(seqrl_cli.InputError, match=message):
        build_trainer(load_settings(QUICK, {"env.id": "CartPole-v1"} | overrides))


def test_a_budget_shorter_than_a_rollout_is_warned_of(tmp_path):
    run = seqrl_cli.train(QUICK, tmp_path, {"env.id": "CartPole-v1", "train.steps": 100})
    assert any("nothing was learnt" in warning for warning in run.record.warnings)
