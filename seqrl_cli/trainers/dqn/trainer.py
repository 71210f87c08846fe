"""Q-learning with replay and a target network (Mnih et al. 2015)."""

import math

import numpy as np
from gymnasium import spaces

from seqrl_cli.contract import Diverged, InputError, Metrics, State, Validation, log
from seqrl_cli.control.environments import make_env, time_limit
from seqrl_cli.control.episodes import Episode, first_seed
from seqrl_cli.control.evaluation import discounted_returns, play
from seqrl_cli.numerics import schedules
from seqrl_cli.numerics.averages import Averages
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.trainers.dqn.bellman import bellman_loss, q_learning_targets
from seqrl_cli.trainers.dqn.exploration import Explorer
from seqrl_cli.trainers.dqn.model import greedy_policy
from seqrl_cli.trainers.dqn.networks import DenseQ
from seqrl_cli.trainers.dqn.replay import GOES_ON, TERMINATED, TRUNCATED, Batch, Replay
from seqrl_cli.trainers.dqn.settings import DqnSettings


class DqnTrainer:
    def __init__(self, settings: DqnSettings) -> None:
        self.settings = settings.fill(
            {
                "env.max_steps": time_limit(settings.env),
                "train.lr_steps": settings.train.steps,
                "train.epsilon_steps": max(1, settings.train.steps // 5),
            }
        )
        self.train = train = self.settings.train
        self.episode = Episode(make_env(settings.env))
        self.validation_episode = Episode(make_env(settings.env))
        action_space = self.episode.env.action_space
        if not isinstance(action_space, spaces.Discrete):
            raise InputError(f"env.id: DQN needs discrete actions, not {action_space}")
        self.actions = int(action_space.n)
        self.replay = Replay(train.buffer, self.episode.size)
        self.network = DenseQ(settings, self.episode.size, self.actions)
        self.greedy = greedy_policy(self.network)
        self.explorer = Explorer(self.actions, train.max_hold, stream(settings.seed, "exploration"))
        self.rng = stream(settings.seed, "replay")
        self.batch = Batch(train.batch_size, self.episode.size)
        self.gradient = np.zeros((train.batch_size, self.actions), np.float32)
        self.averages = Averages()
        self.step = 0
        self.episode.begin(first_seed(settings.seed, "train"))

    def advance(self, until: int) -> bool:
        train = self.train
        while self.step < until:
            self._act()
            self.step += 1
            if self.step >= train.warmup and self.step % train.update_every == 0:
                for _ in range(train.updates):
                    self._learn()
            if train.target_every and self.step % train.target_every == 0:
                self.network.update_target(train.tau)
        if not self.network.is_finite():
            raise Diverged(self.step)
        return False

    def _act(self) -> None:
        """Take one step in the environment, and remember it."""
        episode = self.episode
        observation = episode.observation
        self.network.observe(observation)
        action = self.explorer.random_action(self._epsilon())
        if action is None:
            action = self.greedy(episode)
        reward = episode.step(action)
        ending = TERMINATED if episode.terminated else TRUNCATED if episode.over else GOES_ON
        self.replay.add(observation, action, reward, episode.observation, ending)
        if episode.over:
            self.averages.add("train/return_mean", episode.total_reward)
            self._next_episode()

    def _learn(self) -> None:
        """Move Q(s, a) towards its Bellman target, on one batch of remembered transitions."""
        train, network, batch = self.train, self.network, self.batch
        slots = self.replay.uniform_slots(self.rng, train.batch_size)
        self.replay.gather(slots, train.n_step, train.gamma, batch)

        valuer = (network.target_q if train.target_every else network.q)(batch.next_observations)
        chooser = network.q(batch.next_observations) if train.double else valuer
        targets = q_learning_targets(batch.returns, batch.discounts, chooser, valuer)

        q = network.q(batch.observations)
        loss = bellman_loss(q, batch.actions, targets, train.loss == "huber", self.gradient)
        if not math.isfinite(loss):
            raise Diverged(self.step)
        lr = schedules.geometric(self.step, train.lr, train.lr_decay, train.lr_steps or 1)
        network.step(self.gradient, lr)
        self.averages.add("train/loss", loss)

    def _epsilon(self) -> float:
        train = self.train
        if self.step < train.warmup:
            return 1.0
        length = train.epsilon_steps or 1
        return schedules.linear(self.step, train.epsilon_start, train.epsilon_end, length)

    def _next_episode(self) -> None:
        self.explorer.let_go()
        self.episode.begin(self.episode.seed + 1)

    def metrics(self) -> Metrics:
        return self.averages.pop() | {"train/epsilon": self._epsilon()}

    def validate(self) -> Validation:
        seed, count = (
            first_seed(self.settings.seed, "validation"),
            self.settings.validation.episodes,
        )
        means = Averages()
        for played in play(self.validation_episode, self.greedy, seed, count):
            means.add("return", sum(played.rewards))
            means.add("obtained", discounted_returns(played.rewards, self.train.gamma)[0])
            means.add("predicted", float(self.network.q(played.observations[0][None]).max()))
        mean = means.pop()
        metrics = {
            "return_mean": mean["return"],
            "discounted_return": mean["obtained"],
            "predicted_q/discounted_return": mean["predicted"],
        }
        return Validation(metrics, higher_is_better=True)

    def state(self) -> State:
        shape = {"inputs": self.episode.size, "actions": self.actions}
        return {
            "model": self.network.model_state()
            | shape
            | {"first_action": self.episode.first_action},
            "network": self.network.training_state(),
            "replay": self.replay.state(),
            "episode": self.episode.state(),
            "explorer": self.explorer.state(),
            "rng": self.rng.bit_generator.state,
            "averages": self.averages.totals,
            "step": self.step,
        }

    def restore(self, state: State) -> None:
        self.network.load_model(state["model"])
        self.network.load_training(state["network"])
        self.replay.restore(state["replay"])
        self.explorer.restore(state["explorer"])
        self.rng.bit_generator.state = state["rng"]
        self.averages, self.step = Averages(state["averages"]), state["step"]
        if not self.episode.restore(state["episode"]):
            log.warning(
                "the environment did not repeat itself from the same seed and actions, so a new "
                "episode starts here, and the run will differ from an unbroken one"
            )
            self.replay.truncate_episode()
            self._next_episode()
