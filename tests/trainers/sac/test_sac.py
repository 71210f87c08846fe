"""SAC's rules against autograd and a table, and its policy against the regulator's exact one."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch.distributions import Normal, TanhTransform, TransformedDistribution

import seqrl_cli
from seqrl_cli.networks.dense import Dense, initial_weights
from seqrl_cli.rl.heads import critic_loss
from seqrl_cli.runner.plugins import build_trainer, load_settings
from seqrl_cli.trainers.sac import rules


def random(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def floats(*values):
    return np.array(values, np.float32)


def in_torch(network, x, weights):
    sizes = network.sizes.tolist()
    for layer, width in enumerate(sizes[1:]):
        matrix, bias, weights = weights.tensor_split([x.shape[1] * width, (x.shape[1] + 1) * width])
        if layer:
            x = torch.relu(torch.rms_norm(x, [x.shape[1]], eps=1e-6) if network.layer_norm else x)
        x = x @ matrix.view(-1, width) + bias
    return x


def sampled(outputs, noise):
    mean, log_std = outputs.double().chunk(2, dim=1)
    std = log_std.clamp(-5, 2).exp()
    squash = TanhTransform(cache_size=1)
    actions = squash(mean + std * torch.tensor(noise))
    return actions, TransformedDistribution(Normal(mean, std), squash).log_prob(actions).sum(dim=1)


def test_the_squashed_gaussian_has_torchs_density():
    outputs, noise = 3 * random(50, 4), random(50, 2, seed=1)
    for found, expected in zip(
        rules.squashed_gaussian(outputs, noise), sampled(torch.tensor(outputs), noise), strict=True
    ):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


def test_layer_norm_has_autograds_gradients():
    sizes = [3, 6, 5, 2]
    network = Dense(sizes, "relu", initial_weights(sizes, 1, np.random.default_rng(0)), layer_norm=True)
    x, slopes = random(7, 3), random(7, 2, seed=1)
    inputs, weights = torch.tensor(x, requires_grad=True), torch.tensor(network.weights, requires_grad=True)
    outputs = in_torch(network, inputs, weights)
    outputs.backward(torch.tensor(slopes))
    np.testing.assert_allclose(network.forward(x), outputs.detach(), atol=1e-5)
    np.testing.assert_allclose(network.backward(x, slopes), weights.grad, atol=1e-4)
    np.testing.assert_allclose(network.input_gradient(x, slopes), inputs.grad, atol=1e-4)


def test_targets_take_the_lower_critic_and_the_entropy_bonus():
    q1, q2 = floats([10], [3], [99]), floats([6], [8], [99])
    targets = rules.soft_targets(floats(1, 1, 1), floats(0.5, 0.5, 0), q1, q2, floats(-3, 1, 7), 0.5, -1.0)
    assert targets.tolist() == [1 + (6 + 2) / 2, 1 + 3 / 2, 1]
    loss, gradient = critic_loss(floats([4], [1]), floats(1, 2))
    assert (loss, gradient.tolist()) == (2.5, [[1.5], [-0.5]])
    assert rules.temperature_gradient(floats(2, 4), -1.0) == -2


def test_the_actors_whole_gradient_is_autograds(monkeypatch):
    config = {"trainer": "sac", "env.id": "Drift-v0", "model.hidden": [8], "train.batch_size": 20}
    trainer, _ = build_trainer(load_settings(config, {"env.kwargs.size": 2}))
    online, inputs, noise = trainer.online, random(20, 2), random(20, 2, seed=1)
    weights = torch.tensor(online.actor.weights, requires_grad=True)
    actions, log_probs = sampled(in_torch(online.actor, torch.tensor(inputs), weights), noise)
    pairs = torch.cat([torch.tensor(inputs), actions.float()], dim=1)
    q1, q2 = (in_torch(critic, pairs, torch.tensor(critic.weights)) for critic in online.critics)
    (trainer.alpha * log_probs - torch.minimum(q1, q2)[:, 0]).mean().backward()
    monkeypatch.setattr(trainer, "_fresh_noise", lambda: noise)
    trainer._improve_actor(inputs, lr=0.0)
    np.testing.assert_allclose(online.actor.gradient, weights.grad, atol=1e-5)


class Drift(gymnasium.Env):
    """x' = x + u + noise, at a cost of x² + u². The three units change only how it is reported."""

    def __init__(self, size=1, seen=1.0, pushed=1.0, paid=1.0, origin=0.0):
        self.size, self.seen, self.pushed, self.paid, self.origin = size, seen, pushed, paid, origin
        self.observation_space = spaces.Box(-np.inf, np.inf, (size,))
        self.action_space = spaces.Box(origin - 2 * pushed, origin + 2 * pushed, (size,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1.5, 1.5, self.size)
        return self.x * self.seen, {}

    def step(self, action):
        assert self.action_space.contains(action)
        u = (action - self.origin) / self.pushed
        cost = self.x @ self.x + u @ u
        self.x = self.x + u + self.np_random.normal(0, 0.3, self.size)
        return self.x * self.seen, -cost * self.paid, False, False, {}


gymnasium.register("Drift-v0", Drift, max_episode_steps=5)


@pytest.mark.parametrize(
    "units", [{}, {"seen": 1e3, "pushed": 1e-2, "paid": 1e-4, "origin": 1.0}], ids=["plain", "odd"]
)
def test_the_policy_is_the_regulators_exact_one_in_any_units(tmp_path, units):
    gamma, p = 0.9, 1.0
    for _ in range(100):  # Riccati's recursion, for the cost to go p x².
        gain = gamma * p / (1 + gamma * p)
        p = 1 + gain
    config = {"trainer": "sac", "env": {"id": "Drift-v0", "kwargs": units}, "eval.episodes": 2}
    run = seqrl_cli.train(config, tmp_path, {"train.steps": 10_000, "train.gamma": gamma})
    env, x = Drift(**units), np.linspace(-1, 1, 5)
    table = run.predict(x[:, None] * env.seen, checkpoint="last")
    np.testing.assert_allclose((table.action_0 - env.origin) / env.pushed, -gain * x, atol=0.1)
    agent = run.agent(checkpoint="last")
    assert agent.act(x[:1] * env.seen) == pytest.approx(table.action_0[0], rel=1e-4)


def test_powers_of_two_in_any_unit_give_the_same_actions():
    actions = []
    for units in {}, {"seen": 2.0**9, "pushed": 2.0**-7, "paid": 2.0**20}:
        config = {"trainer": "sac", "env": {"id": "Drift-v0", "kwargs": units}, "train.steps": 600}
        trainer, _ = build_trainer(load_settings(config))
        trainer.advance(600)
        actions.append(trainer.replay.actions[:600].tolist())
    assert actions[0] == actions[1]


def test_discrete_actions_are_sent_to_other_trainers():
    with pytest.raises(seqrl_cli.InputError, match="trainer: dqn"):
        seqrl_cli.check({"trainer": "sac", "env.id": "CartPole-v1"})


def test_the_shortest_run_saves_what_it_learnt():
    trainer, _ = build_trainer(load_settings({"trainer": "sac", "env.id": "Drift-v0", "train.steps": 60}))
    trainer.advance(60)
    np.testing.assert_allclose(trainer.model.actor.state(), trainer.online.actor.state(), atol=1e-6)
