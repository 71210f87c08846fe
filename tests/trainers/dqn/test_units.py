"""The units and the origin of reward must not matter, and a rare cost must count in full."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

import seqrl_cli
from seqrl_cli.rl.value_scale import RewardStatistics, Scale
from seqrl_cli.runner.plugins import build_trainer, load_settings


class Insurance(gymnasium.Env):
    """A fire costs 500, with a chance of 0.04 × the risk shown. Cover costs 10, so it pays above 0.5."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, unit=1.0, wage=0.0):
        self.unit, self.wage = unit, wage

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.look(), {}

    def step(self, action):
        burns = self.np_random.random() < 0.04 * self.risk[0]
        cost = 10 if action else 500 * burns
        return self.look(), (self.wage - cost) * self.unit, False, False, {}

    def look(self):
        self.risk = self.np_random.random(1, np.float32)
        return self.risk


gymnasium.register("Insurance-v0", Insurance, max_episode_steps=50)
CONFIG = {
    "trainer": "dqn",
    "env.id": "Insurance-v0",
    "model.hidden": [16],
    "train": {"steps": 20_000, "gamma": 0.5},
    "validation": {"every": 20_000, "episodes": 1},
    "eval.episodes": 1,
}


@pytest.mark.parametrize("extra", [{}, {"train.priority": 0.6, "train.loss": "huber"}])
def test_rewards_times_a_power_of_two_give_the_same_actions(extra):
    actions = []
    for unit in 1.0, 2.0**-20, 2.0**14:
        trainer, _ = build_trainer(load_settings(CONFIG, extra | {"env.kwargs.unit": unit}))
        trainer.advance(3000)
        actions.append(trainer.replay.actions.tolist())
    assert trainer.optimiser.updates > 1000
    assert actions[0] == actions[1] == actions[2]


@pytest.mark.parametrize(("unit", "wage"), [(1e-4, 0), (1, 0), (1e4, 0), (1, 3000)])
def test_a_rare_large_cost_is_insured_against_in_any_units(tmp_path, unit, wage):
    run = seqrl_cli.train(CONFIG, tmp_path, {"env.kwargs": {"unit": unit, "wage": wage}})
    table = run.predict([[0.1], [0.9]])
    assert table.action.tolist() == [0, 1]
    # The best policy costs 7.5 a step, so Q(s, insure) = wage - 10 + γ (wage - 7.5) / (1 - γ).
    assert table.q_1[1] / unit == pytest.approx(2 * wage - 17.5, abs=2)


@given(st.lists(st.tuples(st.integers(-50, 50), st.booleans()), min_size=2), st.floats(0, 0.99))
def test_the_scale_is_that_of_a_constant_guess_and_its_errors(steps, gamma):
    statistics = RewardStatistics()
    for reward, terminated in steps:
        statistics.add(reward, terminated)
    centre, unit = statistics.scale(gamma)
    rewards, terminated = np.array(steps, float).T
    errors = rewards + gamma * centre * (1 - terminated) - centre
    assert errors.mean() == pytest.approx(0, abs=1e-6)
    assert unit == pytest.approx(errors.std(), abs=1e-3)


@pytest.mark.parametrize("dueling", [True, False])
def test_a_new_scale_leaves_every_value_as_it_was(dueling):
    trainer, _ = build_trainer(load_settings(CONFIG, {"model.dueling": dueling}))
    q, states = trainer.online, np.linspace(0, 1, 5, dtype=np.float32)[:, None]
    before = q.scale.to_user(q(states))
    q.rescale(Scale(centre=-7.0, unit=3.0))
    np.testing.assert_allclose(q.scale.to_user(q(states)), before, atol=1e-5)


def test_random_play_goes_on_until_a_reward_is_found():
    config = {"trainer": "dqn", "env.id": "MountainCar-v0", "train.surprises": 1}
    trainer, _ = build_trainer(load_settings(config))
    while not trainer.optimiser.updates:
        trainer.advance(trainer.step + 1)
    assert trainer.step > trainer.train.warmup
    assert trainer.rewards.endings == 1


@pytest.mark.parametrize("warmup", [0, 50])
def test_a_first_reward_that_comes_late_has_no_units_either(warmup):
    actions = []
    for unit in 1.0, 1024.0:
        overrides = {"env.id": "Lottery-v0", "env.kwargs.unit": unit, "train.warmup": warmup}
        trainer, _ = build_trainer(load_settings(CONFIG, overrides | {"train.steps": 400}))
        trainer.advance(1500)
        actions.append(trainer.replay.actions.tolist())
    assert actions[0] == actions[1]


class Lottery(Insurance):
    steps = 0

    def step(self, action):
        self.steps += 1
        return self.look(), self.unit * action * (self.steps > 310), False, False, {}


gymnasium.register("Lottery-v0", Lottery, max_episode_steps=50)
