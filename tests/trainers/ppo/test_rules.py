"""PPO's rules against autograd and tables worked by hand."""

import copy

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

from seqrl_cli.rl.distributions import Categorical, Gaussian
from seqrl_cli.rl.heads import critic_loss
from seqrl_cli.runner.plugins import build_trainer, load_settings
from seqrl_cli.trainers.ppo import rules
from seqrl_cli.trainers.ppo.target_scale import TargetStatistics

ROWS = 40


def random(*shape, seed):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def trainer_for(overrides):
    return build_trainer(load_settings({"trainer": "ppo", "env.id": "CartPole-v1"}, overrides))[0]


def first_rollout(trainer):
    while not (rollout := trainer.collector.step(trainer.averages)):
        pass
    return rollout


def test_advantages_match_a_table_worked_by_hand():
    # With γ = λ = ½. Step 1 terminates, step 3 meets a time limit, and step 4 ends the rollout.
    table = np.array([
        # r, V, final V, terminated, cut, A
        [1,  2,  0, 0, 0,  0.5],  # δ = 1 + ½ 4 - 2 = 1, and A = 1 + ¼ (-2)
        [2,  4, 99, 1, 0, -2.0],  # δ = 2 - 4
        [0,  1,  0, 0, 0,  2.5],  # δ = 0 + ½ 6 - 1 = 2, and A = 2 + ¼ 2
        [3,  6, 10, 0, 1,  2.0],  # δ = 3 + ½ 10 - 6
        [1,  8,  2, 0, 1, -6.0],  # δ = 1 + ½ 2 - 8
    ])  # fmt: skip
    rewards, values, finals, terminated, cut, expected = (column[:, None].copy() for column in table.T)
    advantages = rules.generalised_advantages(rewards, values, finals, terminated > 0, cut > 0, 0.5, 0.5)
    np.testing.assert_allclose(advantages, expected)


@pytest.mark.parametrize("kind", ["categorical", "masked", "gaussian"])
@pytest.mark.parametrize("epsilon", [0.2, np.inf])
def test_the_clipped_objectives_gradients_are_autograds(kind, epsilon):
    outputs, log_std, advantages = random(ROWS, 3, seed=0), random(3, seed=1) / 2, random(ROWS, seed=2)
    by_outputs, by_log_std = (torch.tensor(each, requires_grad=True) for each in (outputs, log_std))
    if kind == "gaussian":
        policy = Gaussian(outputs, log_std)
        oracle = torch.distributions.Independent(torch.distributions.Normal(by_outputs, by_log_std.exp()), 1)
    else:
        barred = np.eye(3, dtype=bool)[np.arange(ROWS) % 3] & (kind == "masked")
        policy = Categorical(outputs, barred)
        oracle = torch.distributions.Categorical(logits=by_outputs.masked_fill(torch.tensor(barred), -np.inf))
    actions = policy.sample(np.random.default_rng(3))
    old = policy.log_probs(actions) + random(ROWS, seed=4) / 3
    ratio, weight = (
        (oracle.log_prob(torch.tensor(actions)) - torch.tensor(old)).exp(),
        torch.tensor(advantages),
    )
    objective = torch.minimum(ratio * weight, ratio.clamp(1 - epsilon, 1 + epsilon) * weight)
    (-objective.mean() - 0.1 * oracle.entropy().mean()).backward()

    by_log_prob, clipped, _ = rules.clipped_objective(policy.log_probs(actions), old, advantages, epsilon)
    gradients = policy.gradients(actions, by_log_prob, -0.1 / ROWS)
    assert clipped == (objective < ratio * weight).sum().item() / ROWS
    assert policy.entropy() == pytest.approx(oracle.entropy().mean().item(), abs=1e-5)
    np.testing.assert_allclose(gradients[0], by_outputs.grad, atol=1e-6)
    if kind == "gaussian":
        np.testing.assert_allclose(gradients[1], by_log_std.grad, atol=1e-5)


def test_the_critics_gradient_is_autograds():
    values, targets = torch.tensor(random(ROWS, 1, seed=0), requires_grad=True), random(ROWS, seed=1)
    expected = torch.nn.functional.mse_loss(values[:, 0], torch.tensor(targets)) / 2
    expected.backward()
    loss, gradient = critic_loss(values.detach().numpy(), targets)
    assert loss == pytest.approx(expected.item())
    np.testing.assert_allclose(gradient, values.grad, atol=1e-7)


def test_actions_are_drawn_as_often_as_the_policy_says():
    outputs = np.tile(np.log(np.array([1, 50, 3, 6], np.float32)), (20_000, 1))
    actions = Categorical(outputs, np.array([[False, True, False, False]])).sample(np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(actions) / len(actions), [0.1, 0, 0.3, 0.6], atol=0.01)
    assert 1 not in actions


def test_the_targets_scale_is_that_of_all_rollouts_together():
    rollouts, statistics = random(4, 50, seed=0) + np.arange(4.0)[:, None], TargetStatistics()
    for targets in rollouts:
        statistics.add(targets)
    assert statistics.scale() == pytest.approx((rollouts.mean(), rollouts.std()))


@pytest.mark.parametrize("kind", ["dense", "gru", "lstm"])
def test_batches_hold_each_step_once_and_repeat_what_the_networks_said(kind):
    trainer = trainer_for({"model.kind": kind})
    trainer.advance(1024)  # So that memories are carried over, and the policy is not uniform.
    rollout, networks, rows = first_rollout(trainer), trainer.networks, []
    for batch in rollout.batches(100, trainer.train.window, np.random.default_rng(0)):
        outputs = networks.actor.forward(batch.inputs, batch.first_of(rollout.actor_memory), batch.starts)
        values = networks.critic.forward(batch.inputs, batch.first_of(rollout.critic_memory), batch.starts)
        np.testing.assert_allclose(
            Categorical(outputs, None).log_probs(batch.actions), batch.log_probs, atol=1e-5
        )
        np.testing.assert_allclose(values[:, 0], batch.of(rollout.values), atol=1e-5)
        rows += batch.rows.ravel().tolist()
    assert sorted(rows) == list(range(rollout.played.size))


def test_with_no_clip_and_no_critic_an_update_is_reinforces():
    plain = {"model.critic": False, "train.clip_range": None, "model.hidden": [], "train.rollout": 20}
    trainer = trainer_for(plain | {"train.optimizer": "sgd", "train.clip": None, "train.lr_decay": 1})
    rollout = first_rollout(copy.deepcopy(trainer))
    weights = torch.tensor(trainer.networks.actor.state(), requires_grad=True)
    log_probs, returns = [], []
    for number, played in enumerate(rollout.played.T):
        ends = np.flatnonzero(rollout.terminated[:, number])
        assert ends[-1] == played.sum() - 1  # Only whole episodes.
        for t in np.flatnonzero(played):
            logits = torch.tensor(rollout.inputs[t, number]) @ weights[:8].view(4, 2) + weights[8:]
            log_probs.append(logits.log_softmax(0)[rollout.actions[t, number]])
            returns.append(sum(0.99**k for k in range(ends[ends >= t][0] - t + 1)))
    returns = torch.tensor(returns)
    (torch.stack(log_probs) * returns).mean().backward()

    trainer.advance(len(returns))
    step = trainer.train.lr * weights.grad / returns.square().mean().sqrt()
    np.testing.assert_allclose(
        trainer.networks.actor.state() - weights.detach().numpy(), step, rtol=1e-3, atol=1e-8
    )


class Pension(gymnasium.Env):
    """One state, which pays 1 a step on average. With `dies`, the fourth step is the last."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def __init__(self, dies):
        self.dies = dies

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, self.np_random.uniform(0.9, 1.1), self.dies and self.steps == 4, False, {}


gymnasium.register("Pension-v0", Pension, max_episode_steps=4)


@pytest.mark.parametrize(("dies", "value"), [(False, 1 / (1 - 0.9)), (True, (1 + 1.9 + 2.71 + 3.439) / 4)])
def test_a_time_limit_bootstraps_and_termination_does_not(dies, value):
    trainer = trainer_for(
        {"env.id": "Pension-v0", "env.kwargs.dies": dies, "train.gamma": 0.9, "train.gae_lambda": 1}
    )
    trainer.advance(6000)
    assert trainer.networks.values(np.zeros((1, 1), np.float32))[0] == pytest.approx(value, rel=0.03)


def test_padding_changes_neither_an_update_nor_its_metrics():
    results = []
    for filling in 0, 5:
        trainer = trainer_for({"model.kind": "gru", "model.critic": False, "train.epochs": 2})
        rollout = first_rollout(trainer)
        rollout.inputs[~rollout.played] = filling
        rollout.log_probs[~rollout.played] = -filling
        trainer._learn(rollout)
        results.append((trainer.metrics(), trainer.networks.actor.state().tolist()))
    assert results[0] == results[1]
