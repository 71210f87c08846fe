import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import Image

import seqrl_cli
from seqrl_cli import InputError, RunFailed

OWN = [Path(__file__).with_name("own_envs.py")]
SHORT = {"train.warmup": 100, "train.gamma": 0.5, "validation.episodes": 3, "eval.episodes": 10}


def train(out, env, steps, **overrides):
    config = {"trainer": "dqn", "env": {"id": env}, "train": {"steps": steps}}
    return seqrl_cli.train(config, out, overrides, imports=OWN)


def test_nested_spaces_that_start_below_zero_and_wrappers(tmp_path):
    wrappers = [{"Bonus": {"extra": 5}}, {"ClipReward": {"max_reward": 5.5}}]
    run = train(tmp_path, "Echo-v0", 1200, **SHORT, **{"env.wrappers": wrappers, "train.n_step": 1})
    assert run.record.scores["return_mean"] == 55
    rows = [[0.5] * 4 + [0, 1, cue, 5, 0] for cue in (-1, 0, 1)]
    assert run.predict(rows).action.tolist() == [-1, 0, 1]
    with pytest.raises(InputError, match="obs_6 should be a whole number from -1 to 1"):
        run.predict([[0.5] * 4 + [0, 1, 2, 5, 0]])


@pytest.mark.parametrize("target", ["q-learning", "expected-sarsa"])
def test_a_barred_action_is_never_played_nor_bootstrapped_from(tmp_path, target):
    """Two cues in three can be answered, so the mean value is (2/3) / (1 - γ)."""
    settings = {"env.kwargs.masked": True, "train.n_step": 1, "train.target": target, "model.hidden": []}
    run = train(tmp_path, "Echo-v0", 3000, **SHORT, **settings, **{"train.lr": 0.03})
    table = run.predict([[0.5] * 4 + [0, 1, cue, 5, 0] for cue in (-1, 0, 1)], checkpoint="last")
    assert table[["q_0", "q_1"]].max(axis=1).mean() == pytest.approx(4 / 3, abs=0.1)
    assert 1 not in table.action.tolist()


def test_images_are_learnt_from_bytes(tmp_path):
    run = train(tmp_path, "Dot-v0", 3000, **SHORT, **{"train.n_step": 1, "train.lr": 0.003})
    assert run.config.model.kind == "conv"
    assert run.record.scores["return_mean"] > 9 > 7 > run.record.baselines["random"]["return_mean"]


@pytest.mark.parametrize(
    ("trouble", "message"), [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: np.nan, "NaN")]
)
def test_a_failing_environment_fails_the_run_which_can_be_resumed(tmp_path, trouble, message):
    train(tmp_path, "Echo-v0", 20, **SHORT)
    with (
        pytest.MonkeyPatch.context() as patch,
        pytest.raises(RunFailed, match=f"environment failed.*{message}"),
    ):
        patch.setattr(sys.modules["own_envs"].Echo, "trouble", trouble)
        train(tmp_path, "Echo-v0", 40, **SHORT)
    assert train(tmp_path, "Echo-v0", 40, **SHORT).record.step == 40


@pytest.mark.parametrize(
    ("env", "wrappers", "message"),
    [
        ("Pendulum-v1", [], "trainer: sac"),
        ("Taxi-v3", [], "the current version is Taxi-v4"),
        ("ALE/Pong-v5", [], "--import ale_py"),
        ("CartPole-v1", ["NormalizeObservation"], "model.standardise"),
        ("CartPole-v1", [{"RecordVideo": {"video_folder": "x"}}], "not a wrapper that a config may name"),
        ("CartPole-v1", ["os:system"], "not a wrapper that a config may name"),
    ],
)
def test_what_cannot_run_gets_the_way_out(tmp_path, env, wrappers, message):
    with pytest.raises(InputError, match=message):
        train(tmp_path, env, 1, **{"env.wrappers": wrappers})


def value_iteration(env, gamma, policy=None):
    """Exact Q-values from the environment's own table: the optimal ones, or those of a policy."""
    table = gymnasium.make(env).unwrapped.P
    q = np.zeros((len(table), len(table[0])))
    for _ in range(400):
        v = q.max(axis=1) if policy is None else q[np.arange(len(q)), policy]
        q = np.array(
            [
                [
                    sum(p * (r + gamma * v[t] * (not end)) for p, t, r, end in outcomes)
                    for outcomes in row.values()
                ]
                for row in table.values()
            ]
        )
    return q


@pytest.mark.parametrize(
    ("env", "start", "steps"), [("FrozenLake-v1", 0, 80_000), ("CliffWalking-v1", 36, 15_000)]
)
def test_policy_and_value_match_exact_value_iteration(tmp_path, env, start, steps):
    settings = {"train.gamma": 0.95, "train.epsilon_end": 0.2, "validation.episodes": 1, "eval.episodes": 1}
    run = train(tmp_path, env, steps, **settings, **{"env.max_steps": 100})
    best = value_iteration(env, 0.95).max(axis=1)
    learnt = run.predict(np.arange(len(best)), checkpoint="last")
    obtained = value_iteration(env, 0.95, learnt.action.to_numpy())[start, learnt.action[start]]
    assert obtained == pytest.approx(best[start], rel=0.05)
    assert learnt.filter(like="q_").max(axis=1)[start] == pytest.approx(best[start], rel=0.15)
    assert "value-and-policy" in run.figures()


def test_eval_records_a_video(seqrl, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    seqrl("train", "tiny.yaml", "--out", "run")
    seqrl("eval", "run", "--video", "agent.gif")
    with Image.open("agent.gif") as video:
        assert video.size == (600, 400) and video.n_frames > 5
