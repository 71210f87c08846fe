"""Environments as users write them."""

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

import seqrl_cli
from seqrl_cli.control.environments import make_env
from seqrl_cli.control.episodes import Episode
from seqrl_cli.control.evaluation import Trajectory, mean_summary
from seqrl_cli.control.maps import policy_figure
from seqrl_cli.control.settings import EnvSettings
from seqrl_cli.control.spaces import allowed_by, discrete_actions, has_channels_first, is_image
from seqrl_cli.control.task import Task
from seqrl_cli.rl.exploration import Explorer
from seqrl_cli.rl.validation import obtained_returns

SPACES = {
    "vector": spaces.Box(-1, 1, (2,)),
    "line": spaces.Box(0, 9, (1,)),
    "few": spaces.Discrete(3),
    "board": spaces.Box(0, 1, (8, 8, 12), np.uint8),
    "colour": spaces.Box(0, 255, (10, 12, 3), np.uint8),
    "nested": spaces.Dict(z=spaces.Discrete(2, start=4), a=spaces.Tuple([spaces.MultiBinary([2])])),
}
MASK = (np.array([0, 1], np.int8), np.array([1, 0, 1], np.int8))


class Odd(gymnasium.Env):
    action_space = spaces.MultiDiscrete([2, 3])

    def __init__(self, sees="vector", ends_at=None, stray=None, reward=None):
        self.reward = reward or np.ones(1)
        self.observation_space = SPACES[sees]
        self.ends_at, self.stray = ends_at, stray

    def reset(self, seed=None, options=None):
        self.observation_space.seed(seed)
        self.steps = 0
        return self.observation_space.sample(), {"action_mask": MASK}

    def step(self, action):
        assert action.tolist() in ([1, 0], [1, 2])
        self.steps += 1
        info = {"action_mask": MASK, "is_success": self.steps > 3}
        observation = self.stray or self.observation_space.sample()
        return observation, self.reward, False, self.steps == self.ends_at, info


gymnasium.register("Odd-v0", Odd)
gymnasium.register("LimitedOdd-v0", Odd, max_episode_steps=30)


def train(out, **overrides):
    config = {
        "trainer": "dqn",
        "env": {"id": "Odd-v0", "max_steps": 5},
        "model.hidden": [4],
        "train": {"steps": 40, "warmup": 10, "batch_size": 2},
        "validation.episodes": 1,
        "eval.episodes": 2,
    }
    return seqrl_cli.train(config, out, {key.replace("__", "."): value for key, value in overrides.items()})


def test_masks_by_dimension_array_rewards_and_success(tmp_path):
    run = train(tmp_path)
    assert run.record.scores == {"return_mean": 5, "return_std": 0, "success_rate": 1}
    assert run.metrics[-1]["train/length_mean"] == run.metrics[-1]["validation/length_mean"] == 5


@pytest.mark.parametrize(
    ("space", "mask"), [(Odd.action_space, MASK), (spaces.MultiBinary(3), np.array([0, 2, 1], np.int8))]
)
def test_a_mask_allows_what_gymnasium_samples(space, mask):
    choices = np.array(discrete_actions(space))
    space.seed(0)
    sampled = np.unique([space.sample(mask) for _ in range(50)], axis=0)
    assert choices[allowed_by(mask, space, len(choices))].tolist() == sampled.tolist()


@pytest.mark.parametrize(
    ("shape", "first"),
    [
        ((8, 8, 12), False),
        ((12, 8, 8), True),
        ((4, 84, 84), True),
        ((4, 60, 80, 3), False),
        ((3, 60, 80), True),
    ],
)
def test_channels_are_told_from_sides(shape, first):
    assert is_image(spaces.Box(0, 255, shape, np.uint8))
    assert has_channels_first(shape) == first


def test_stacked_colour_frames_get_a_convolution(tmp_path):
    wrappers = [{"ReshapeObservation": {"shape": [12, 10, 3]}}, {"FrameStackObservation": {"stack_size": 2}}]
    run = train(tmp_path, env__kwargs={"sees": "colour"}, env__wrappers=wrappers)
    assert run.model("best")[0].q.network.state()["convolutions.0.weight"].shape[1] == 2 * 3


@pytest.mark.parametrize("env", ["Odd-v0", "LimitedOdd-v0"])
@pytest.mark.parametrize("more", [[], ["TimeAwareObservation"]])
def test_max_steps_counts_the_agents_steps(env, more):
    wrappers = [{"MaxAndSkipObservation": {"skip": 3}}, *more]
    episode = Episode(make_env(EnvSettings(id=env, kwargs={"reward": 1}, max_steps=20, wrappers=wrappers)))
    episode.begin(0)
    while not episode.over:
        episode.step(3)
    assert episode.steps == 20


def test_an_environments_own_ending_is_not_blamed_on_max_steps(tmp_path):
    assert "cut off" not in str(train(tmp_path, env__kwargs={"ends_at": 3}).record.notes)


def test_an_observation_outside_a_discrete_space_is_refused(tmp_path):
    with pytest.raises(seqrl_cli.RunFailed, match=r"3 is not in Discrete\(3\)"):
        train(tmp_path, env__kwargs={"sees": "few", "stray": 3})


@pytest.mark.parametrize("sees", SPACES)
def test_the_agent_stacks_frames_and_acts_as_predict_does(tmp_path, sees):
    run = train(tmp_path, env__kwargs={"sees": sees}, env__frames=2)
    agent, env = run.agent(), Odd(sees)
    flat = Episode(env)._flatten
    for seed in range(2):
        agent.reset()
        observation = previous = env.reset(seed=seed)[0]
        for _ in range(3):
            row = run.predict([np.concatenate([flat(previous), flat(observation)])]).iloc[0]
            assert agent.act(observation).tolist() == [row.action_0, row.action_1]
            previous, observation = observation, env.observation_space.sample()
    assert agent.act(observation, {"action_mask": MASK}).tolist() in ([1, 0], [1, 2])
    with pytest.raises(seqrl_cli.InputError, match="one observation"):
        agent.act([1.0] * 7)


@pytest.mark.parametrize("space", SPACES.values())
def test_spaces_survive_a_checkpoint(space):
    task = Task(space, Odd.action_space, 3, "uint8")
    assert Task.from_state(task.state()) == task


def test_one_dimension_gets_a_policy_figure_that_names_the_environment(tmp_path):
    figure = train(tmp_path, env__kwargs={"sees": "line"}).figures()["value-and-policy"]
    assert figure.get_suptitle() == "Odd-v0"


def test_an_unreported_success_is_a_failure():
    summaries = [{"return_mean": 0.0}] * 3 + [{"return_mean": 4.0, "success_rate": 1.0}]
    assert mean_summary(summaries) == {"return_mean": 1, "success_rate": 0.25}


def test_a_time_limit_is_not_shown_as_overestimation():
    """A reward of 1 for ever is worth 5 at γ = 0.8, however soon the episode is cut."""
    played = Trajectory([np.zeros(1)] * 3, [1.0] * 3, np.zeros(1), False, {})
    assert obtained_returns(played, lambda states: np.full(len(states), 5.0), 0.8) == [5, 5, 5]


def test_the_explorer_knows_its_share_of_random_steps():
    explorer, episode = Explorer(100, np.random.default_rng(0)), Episode(gymnasium.make("CartPole-v1"))
    actions = [explorer.random_action(episode, 0.1) for _ in range(100_000)]
    assert explorer.random_share(0.1) == pytest.approx(1 - actions.count(None) / len(actions), abs=0.01)
    assert explorer.random_share(0.1) > 0.25


def test_an_emulator_is_seldom_seeded_and_still_resumes():
    class Emulated(gymnasium.Env):
        observation_space, action_space = SPACES["vector"], spaces.Discrete(2)
        ale, loads = object(), 0

        def reset(self, seed=None, options=None):
            super().reset(seed=seed)
            self.loads += seed is not None
            return self.step(0)[0], {}

        def step(self, action):
            return self.np_random.random(2), 1.0, self.np_random.random() < 0.2, False, {}

    episode = Episode(Emulated())
    episode.begin(0)
    for _ in range(200):
        episode.step(1)
        if episode.over:
            episode.begin_next()
    assert episode.env.loads == 1
    assert Episode(Emulated()).restore(episode.state())


@pytest.mark.parametrize("trainer", ["dqn", "ppo"])
def test_a_policy_trained_with_masks_warns_once_if_it_gets_none(tmp_path, caplog, trainer):
    config = {"trainer": trainer, "env": {"id": "Odd-v0", "max_steps": 5}, "train.steps": 40}
    run = seqrl_cli.train(config, tmp_path, {"validation.episodes": 1, "eval.episodes": 1})
    agent = run.agent()
    agent.act([0, 0], {"action_mask": MASK})
    run.predict(pd.DataFrame({"obs_0": [0], "obs_1": 0} | {f"mask_{i}": 1 for i in range(6)}))
    assert "action_mask" not in caplog.text
    agent.act([0, 0])
    agent.act([0, 0])
    run.predict([[0, 0], [1, 1]])
    assert caplog.text.count("act(observation, info)") == caplog.text.count("mask_0 to mask_5") == 1


@pytest.mark.parametrize("sees", ["line", "vector"])
def test_each_part_of_a_continuous_action_is_drawn(sees):
    env = Odd(sees)
    env.action_space = spaces.Box(0, 9, (2,))
    figure = policy_figure(
        Episode(env),
        np.zeros((1, *SPACES[sees].shape)),
        lambda rows: rows[:, 0],
        lambda rows: np.tile([3, 7], (len(rows), 1)),
    )
    assert {"greedy action_0", "greedy action_1"} <= {axes.get_ylabel() for axes in figure.axes}
    last = figure.axes[2]
    drawn = last.lines[0].get_ydata() if sees == "line" else last.collections[0].get_array()
    assert np.all(drawn == 7)


def test_equal_returns_no_rendering_and_other_spaces_are_reported_plainly(tmp_path, recwarn):
    run = train(tmp_path / "run", env__kwargs={"reward": 0.02}, eval__episodes=30)
    assert run.record.scores["return_std"] == 0
    with pytest.raises(seqrl_cli.InputError, match="needs rgb_array rendering"):
        run.record_video(tmp_path / "agent.gif")
    assert not [warning for warning in recwarn if "render_mode" in str(warning.message)]
    with pytest.raises(seqrl_cli.InputError, match=r"than Discrete\(3\).*it needs Box"):
        run.model("best", {"env.kwargs": {"sees": "few"}})[0].evaluate()
