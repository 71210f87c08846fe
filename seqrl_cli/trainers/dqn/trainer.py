"""Q-learning with replay and a target network (Mnih et al. 2015)."""

import math
from typing import Any

import numpy as np

from seqrl_cli.contract import Diverged, Metrics, State, Validation, log
from seqrl_cli.control.environments import make_env
from seqrl_cli.control.episodes import Episode, first_seed
from seqrl_cli.control.evaluation import discounted_returns, play
from seqrl_cli.control.exploration import Explorer
from seqrl_cli.numerics import schedules
from seqrl_cli.numerics.arrays import Floats
from seqrl_cli.numerics.averages import Averages
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.trainers.dqn import bellman
from seqrl_cli.trainers.dqn.automatic import resolve, stored_type
from seqrl_cli.trainers.dqn.frames import FrameReplay
from seqrl_cli.trainers.dqn.priorities import Priorities, importance_weights
from seqrl_cli.trainers.dqn.q_network import Task, greedy_policy, make_q_network
from seqrl_cli.trainers.dqn.replay import GOES_ON, TERMINATED, TRUNCATED, Batch, Replay
from seqrl_cli.trainers.dqn.settings import DqnSettings

AVERAGE_EVERY = 100


def blended(old: Any, new: Any, share: float) -> Any:
    if isinstance(old, dict):
        return {name: blended(old[name], new[name], share) for name in old}
    return old + share * (new - old)


class DqnTrainer:
    def __init__(self, settings: DqnSettings) -> None:
        env = make_env(settings.env)
        self.settings = settings = resolve(settings, env)
        train: Any = settings.train  # Resolved, so nothing in it is None any more.
        self.train, frames, dtype = train, settings.env.frames or 1, stored_type(settings, env)
        self.episode = Episode(env, frames, dtype)
        self.validation_episode = Episode(make_env(settings.env), frames, dtype)
        self.task = Task.of(self.episode, dtype)
        actions, size = len(self.task.choices), self.episode.frame_size
        self.replay = (
            FrameReplay(train.buffer, actions, size, frames, dtype)
            if settings.model.kind == "conv"
            else Replay(train.buffer, actions, size * frames)
        )
        self.priorities = Priorities(train.buffer, train.priority) if train.priority else None
        self.network = make_q_network(settings, self.task)
        self.greedy = greedy_policy(self.network)
        self.model = make_q_network(settings, self.task) if train.average else self.network
        """What is validated and saved. Averaging over recent weights takes the noise out of them."""
        self.explorer = Explorer(train.max_hold, stream(settings.seed, "exploration"))
        self.rng = stream(settings.seed, "replay")
        self.batch = Batch(train.batch_size, size * frames, dtype)
        self.gradient = np.zeros((train.batch_size, actions), np.float32)
        self.averages, self.step = Averages(), 0
        self.episode.begin(first_seed(settings.seed, "train"))

    def advance(self, until: int) -> None:
        train = self.train
        while self.step < until:
            self._act()
            self.step += 1
            if self.step >= train.warmup and self.step % train.update_every == 0:
                for _ in range(train.updates):
                    self._learn()
            if train.target_every and self.step % train.target_every == 0:
                self.network.update_target(train.tau)
            if train.average and self.step % AVERAGE_EVERY == 0:
                share = min(1, AVERAGE_EVERY / min(train.average, self.step / 10))
                self.model.load_model(blended(self.model.model_state(), self.network.model_state(), share))
        if self.step == train.steps < train.warmup:
            log.warning("nothing was learnt, since train.warmup is over train.steps")
        if not self.network.is_finite():
            raise Diverged(self.step)

    def _act(self) -> None:
        """Take one step in the environment, and remember it."""
        episode = self.episode
        observation, barred = episode.observation, episode.barred
        self.network.observe(observation)
        action = self.explorer.random_action(episode, self._epsilon())
        explored = action is not None and self.train.cut_at_random
        if action is None:
            action = self.greedy(episode)
        reward = episode.step(action)
        ending = TERMINATED if episode.terminated else TRUNCATED if episode.over else GOES_ON
        slot = self.replay.add(
            observation, action, reward, episode.observation, ending, barred, episode.barred, explored
        )
        if self.priorities:
            self.priorities.welcome(slot)
        if episode.over:
            self.averages.add("train/return_mean", episode.total_reward)
            self._next_episode()

    def _learn(self) -> None:
        """Move Q(s, a) towards its Bellman target, on one batch of remembered transitions."""
        train, batch = self.train, self._sample()
        targets = self._targets(batch)
        q = self.network.q_to_improve(batch.observations)
        loss = bellman.bellman_loss(
            q, batch.actions, targets, batch.weights, train.loss == "huber", self.gradient
        )
        if not math.isfinite(loss):
            raise Diverged(self.step)
        if batch.barred is not None:
            self.gradient += bellman.barred_gradient(q, batch.barred)
        if self.priorities:
            self.priorities.update(batch.slots, q[np.arange(len(q)), batch.actions] - targets)
        self.network.step(
            self.gradient, schedules.geometric(self.step, train.lr, train.lr_decay, train.lr_steps)
        )
        self.averages.add("train/loss", loss)

    def _sample(self) -> Batch:
        train, batch = self.train, self.batch
        if self.priorities:
            slots = self.priorities.sample(self.rng, train.batch_size)
            beta = schedules.linear(self.step, train.priority_correction, 1.0, train.lr_steps)
            batch.weights = importance_weights(self.priorities.leaves[slots], beta)
        else:
            slots = self.replay.uniform_slots(self.rng, train.batch_size)
        self.replay.gather(slots, train.n_step, train.gamma, batch)
        return batch

    def _targets(self, batch: Batch) -> Floats:
        train, network = self.train, self.network
        valuer = (network.target_q if train.target_every else network.q)(batch.next_observations)
        chooser = network.q(batch.next_observations) if train.double else valuer
        if batch.next_barred is not None:
            chooser = np.where(batch.next_barred, -np.inf, chooser)
        if train.target == "expected-sarsa":
            return bellman.expected_sarsa_targets(
                batch.returns, batch.discounts, chooser, valuer, self._epsilon()
            )
        return bellman.q_learning_targets(batch.returns, batch.discounts, chooser, valuer)

    def _epsilon(self) -> float:
        train = self.train
        if self.step < train.warmup:
            return 1.0
        return schedules.linear(self.step, train.epsilon_start, train.epsilon_end, train.epsilon_steps)

    def _next_episode(self) -> None:
        self.explorer.let_go()
        self.episode.begin(self.episode.seed + 1)

    def metrics(self) -> Metrics:
        return self.averages.pop() | {"train/epsilon": self._epsilon()}

    def validate(self) -> Validation:
        seed, means = first_seed(self.settings.seed, "validation"), Averages()
        for played in play(
            self.validation_episode, greedy_policy(self.model), seed, self.settings.validation.episodes or 1
        ):
            means.add("return", sum(played.rewards))
            means.add("obtained", discounted_returns(played.rewards, self.train.gamma)[0])
            means.add("predicted", float(self.model.q(played.observations[0][None]).max()))
        mean = means.pop()
        metrics = {
            "return_mean": mean["return"],
            "discounted_return": mean["obtained"],
            "predicted_q/discounted_return": mean["predicted"],
        }
        return Validation(metrics, higher_is_better=True)

    def state(self) -> State:
        return {
            "online": self.network.model_state(),
            "model": self.model.model_state() | {"task": self.task.state(), "frames": self.episode.frames},
            "network": self.network.training_state(),
            "replay": self.replay.state(),
            "priorities": self.priorities.state() if self.priorities else None,
            "episode": self.episode.state(),
            "explorer": self.explorer.state(),
            "rng": self.rng.bit_generator.state,
            "averages": self.averages.totals,
            "step": self.step,
        }

    def restore(self, state: State) -> None:
        self.model.load_model(state["model"])
        self.network.load_model(state["online"])
        self.network.load_training(state["network"])
        self.replay.restore(state["replay"])
        if self.priorities:
            self.priorities.restore(state["priorities"])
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
