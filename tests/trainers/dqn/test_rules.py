"""Each update rule on a table worked by hand. Decoy values make the wrong rule fail."""

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from seqrl_cli.control.episodes import Episode
from seqrl_cli.rl.exploration import Explorer
from seqrl_cli.rl.frames import FrameReplay
from seqrl_cli.rl.heads import dueling_gradient, dueling_q
from seqrl_cli.rl.priorities import Priorities, importance_weights
from seqrl_cli.rl.replay import GOES_ON, TERMINATED, TRUNCATED, Batch, Replay
from seqrl_cli.trainers.dqn.bellman import (
    barred_gradient,
    bellman_loss,
    expected_sarsa_targets,
    q_learning_targets,
)


def floats(*values):
    return np.array(values, np.float32)


def test_q_learning_takes_the_max_and_double_q_lets_the_online_network_choose():
    returns, discounts = floats(1, 2), floats(0.5, 0)
    target, online = floats([10, 20, 4], [99, 99, 99]), floats([0, 1, 7], [0, 0, 0])
    assert q_learning_targets(returns, discounts, target, target).tolist() == [11, 2]
    assert q_learning_targets(returns, discounts, online, target).tolist() == [3, 2]


@pytest.mark.parametrize(
    ("huber", "loss", "slopes"), [(False, 2.3125, [0.25, -1.5]), (True, 1.3125, [0.25, -0.5])]
)
def test_only_the_action_taken_has_an_error(huber, loss, slopes):
    q, gradient = floats([1.5, 99], [99, 2]), floats([7, 7], [7, 7])
    assert bellman_loss(q, np.array([0, 1]), floats(1, 5), floats(1, 1), huber, gradient) == loss
    assert gradient.tolist() == [[slopes[0], 0], [0, slopes[1]]]


def test_dueling_heads_centre_the_advantages():
    assert dueling_q(floats([10, 1, 2, 6])).tolist() == [[8, 9, 13]]
    heads = torch.zeros(1, 4, requires_grad=True)
    (heads[:, :1] + heads[:, 1:] - heads[:, 1:].mean()).backward(torch.tensor([[3.0, 0, 6]]))
    np.testing.assert_allclose(dueling_gradient(floats([3, 0, 6])), heads.grad, atol=1e-6)


def sample_all(capacity, endings, n_step):
    """Step t goes from observation t to t + 0.5 for a reward of t + 1; γ is ½."""
    replay = Replay(capacity, 9, 1)
    for t, ending in enumerate(endings):
        replay.add(floats(t), t, t + 1.0, floats(t + 0.5), ending)
    batch = Batch(len(replay), 1)
    replay.gather(np.arange(len(replay)), n_step, 0.5, batch)
    columns = batch.returns, batch.discounts, batch.next_observations[:, 0]
    return dict(zip(batch.observations[:, 0].tolist(), np.stack(columns, 1).tolist(), strict=True))


def test_termination_ends_a_return_and_truncation_bootstraps_across_the_wrap():
    endings = [GOES_ON, GOES_ON, TERMINATED, GOES_ON, GOES_ON, TRUNCATED, GOES_ON]
    assert sample_all(5, endings, n_step=4) == {
        2: [3, 0, 2.5],
        3: [4 + 5 / 2 + 6 / 4, 1 / 8, 5.5],
        4: [5 + 6 / 2, 1 / 4, 5.5],
        5: [6, 1 / 2, 5.5],
        6: [7, 1 / 2, 6.5],  # The newest step must not run on into the oldest.
    }


@given(st.integers(1, 9), st.lists(st.integers(0, 2), min_size=1, max_size=25), st.integers(1, 12))
def test_n_step_returns_match_a_plain_list(capacity, endings, n_step):
    expected = {}
    for t in range(len(endings))[-capacity:]:
        ahead = range(t, min(t + n_step, len(endings)))
        last = next((k for k in ahead if endings[k] != GOES_ON), ahead[-1])
        total = sum((k + 1) / 2 ** (k - t) for k in range(t, last + 1))
        expected[t] = [total, (endings[last] != TERMINATED) / 2 ** (last - t + 1), last + 0.5]
    assert sample_all(capacity, endings, n_step) == expected


@pytest.mark.parametrize(("max_hold", "share"), [(1, 0.1), (2, 0.1392 / 1.0392)])
def test_the_share_of_random_steps(max_hold, share):
    """A hold lasts beyond one step with chance 1 - 6/π² = 0.392."""
    explorer = Explorer(max_hold, np.random.default_rng(0))
    episode = Episode(gymnasium.make("MountainCar-v0"))
    episode.begin(0)
    actions = [explorer.random_action(episode, 0.1) for _ in range(50_000)]
    assert 1 - actions.count(None) / len(actions) == pytest.approx(share, abs=0.005)
    assert set(actions) == {None, 0, 1, 2}


def test_expected_sarsa_averages_over_allowed_actions_only():
    chooser, valuer = floats([1, 5, -np.inf]), floats([8, 4, 99])
    assert q_learning_targets(floats(1), floats(0.5), chooser, valuer).tolist() == [3]
    assert expected_sarsa_targets(floats(1), floats(0.5), chooser, valuer, 0.5).tolist() == [3.5]


def test_a_barred_action_is_pushed_below_the_allowed_ones():
    barred = np.array([[False, False, True, True, True]])
    assert barred_gradient(floats([5, 3, 9, 2.5, 0]), barred).tolist() == [[0, 0, 1, 0.5, 0]]


def test_priorities_set_the_chances_and_weights_undo_them():
    priorities = Priorities(5, alpha=0.5)
    priorities.update(np.array([0, 1, 2]), floats(1, -9, 4))
    priorities.welcome(3)
    counts = np.bincount(priorities.sample(np.random.default_rng(0), 90_000), minlength=5)
    np.testing.assert_allclose(counts / 10_000, [1, 3, 2, 3, 0], atol=0.04)
    np.testing.assert_allclose(importance_weights(np.array([1, 4, 16.0]), 0.5), [1, 0.5, 0.25])
    gradient = floats([0])
    assert (
        bellman_loss(floats([3]), np.array([0]), floats(1), floats(0.25), False, gradient) == 0.5 == gradient
    )


@given(
    st.integers(1, 7),
    st.lists(st.integers(0, 2), min_size=1, max_size=25),
    st.integers(1, 4),
    st.integers(1, 3),
)
def test_frames_stored_once_give_the_same_stacks(capacity, endings, stack, n_step):
    plain, frames = Replay(capacity, 1, stack), FrameReplay(capacity, 1, 1, stack, np.float32)
    observation = np.full(stack, 100.0)
    for t, ending in enumerate(endings):
        following = np.append(observation[1:], t)
        for replay in plain, frames:
            replay.add(observation, 0, t, following, ending)
        observation = following if ending == GOES_ON else np.full(stack, 101.0 + t)
    expected, found = Batch(len(plain), stack), Batch(len(plain), stack)
    plain.gather(np.arange(len(plain)), n_step, 0.5, expected)
    frames.gather(np.arange(len(plain)), n_step, 0.5, found)
    bootstraps = expected.discounts > 0
    assert (found.observations == expected.observations).all()
    assert (found.next_observations == expected.next_observations)[bootstraps].all()


def test_a_return_stops_before_a_random_action():
    replay, batch = Replay(3, 1, 1), Batch(3, 1)
    for t in range(3):
        replay.add(floats(t), 0, 4.0, floats(t + 1), GOES_ON, explored=t == 1)
    replay.gather(np.arange(3), 3, 0.5, batch)
    assert (batch.returns.tolist(), batch.next_observations.ravel().tolist()) == ([4, 6, 4], [1, 3, 3])
