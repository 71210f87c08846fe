"""Soft actor-critic (Haarnoja et al. 2018): earn the most reward, while staying as random as asked."""

import math

import numpy as np

from seqrl_cli.contract import Diverged, Metrics, State, Validation, log
from seqrl_cli.control.environments import make_env
from seqrl_cli.control.episodes import Episode, first_seed, warn_of_no_repeat
from seqrl_cli.networks.optimiser import Optimiser
from seqrl_cli.numerics import schedules
from seqrl_cli.numerics.arrays import Floats
from seqrl_cli.numerics.averages import Averages
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.rl.averaging import UPKEEP_EVERY, move_mean, share_of_newest
from seqrl_cli.rl.heads import critic_loss
from seqrl_cli.rl.replay import Batch, Replay, ending_of
from seqrl_cli.rl.validation import validate
from seqrl_cli.rl.value_scale import RewardStatistics
from seqrl_cli.trainers.sac import rules
from seqrl_cli.trainers.sac.actor_critic import ActorCritic, joined
from seqrl_cli.trainers.sac.automatic import resolve
from seqrl_cli.trainers.sac.exploration import Noise
from seqrl_cli.trainers.sac.settings import SacSettings

TEMPERATURE_LR = 3e-3  # For log α, which may have to move by several powers of ten.


class SacTrainer:
    def __init__(self, settings: SacSettings) -> None:
        env = make_env(settings.env)
        self.settings = settings = resolve(settings, env)
        self.train = train = settings.train
        self.episode = Episode(env, settings.env.frames)
        self.validation_episode = Episode(make_env(settings.env), settings.env.frames)
        task = self.episode.task
        self.replay = Replay(train.buffer, task.action_size, task.observation_size, continuous=True)
        self.batch = Batch(train.batch_size, task.observation_size)

        self.online = ActorCritic(settings, task)
        self.target_critics = [critic.copy() for critic in self.online.critics]
        self.model = ActorCritic(settings, task) if train.average else self.online
        """What is validated and saved."""
        self.log_alpha = np.array([math.log(train.temperature)], np.float32)
        self.optimisers = {
            "critic_0": self.online.critics[0].optimiser(train.optimizer, train.clip),
            "critic_1": self.online.critics[1].optimiser(train.optimizer, train.clip),
            "actor": self.online.actor.optimiser(train.optimizer, train.clip),
            "temperature": Optimiser("adam", self.log_alpha, clip=None),
        }

        exploration = stream(settings.seed, "exploration")
        self.noise = Noise(task.action_size, train.max_hold, exploration)
        self.rng = stream(settings.seed, "updates")
        self.rewards = RewardStatistics()
        self.averages = Averages()
        self.step = 0
        self.episode.begin(first_seed(settings.seed, "train"))

    def start_from(self, model: State) -> None:
        self.episode.task.require_like(model["task"])
        self.online.restore(model)
        self.model.restore(model)
        self.target_critics = [critic.copy() for critic in self.online.critics]

    @property
    def alpha(self) -> float:
        return math.exp(self.log_alpha[0])

    @property
    def updates(self) -> int:
        return self.optimisers["critic_0"].updates

    def advance(self, until: int) -> None:
        train = self.train
        while self.step < until:
            self._act()
            self.step += 1
            is_learning = self.step >= train.warmup
            scale_may_be_off = self.rewards.is_unsettled() or not self.updates
            if self.step % UPKEEP_EVERY == 0 or (is_learning and scale_may_be_off):
                self._rescale()
            if is_learning and self.step % train.update_every == 0:
                for _ in range(train.updates):
                    self._learn()
            ends_before_upkeep = train.steps < UPKEEP_EVERY
            if train.average and (self.step % UPKEEP_EVERY == 0 or ends_before_upkeep):
                self._average()
        if self.step == train.steps and not self.updates:
            log.warning("nothing was learnt, since the warm-up outlasted train.steps; raise that")
        if not all(network.is_finite() for network in (self.online.actor, *self.online.critics)):
            raise Diverged(self.step)

    def _act(self) -> None:
        """Take one step in the environment, and remember it."""
        episode, online = self.episode, self.online
        observation = episode.observation
        online.encoder.observe(observation)
        is_random = self.step < self.train.warmup and not self.settings.start_from
        if is_random:
            action = self.noise.random_action()
        else:
            outputs = online.actor(online.encoder(observation[None]))
            actions, log_probs = rules.squashed_gaussian(outputs, self.noise.gaussian())
            if not math.isfinite(log_probs[0]):
                raise Diverged(self.step)
            action = actions[0]
        reward = episode.step(online.range.one(action))
        self.rewards.add(reward, episode.terminated)
        ending = ending_of(episode)
        self.replay.add(observation, action, reward, episode.observation, ending, explored=is_random)
        if episode.over:
            self.averages.add_all(episode.summary(), "train/")
            self.noise.let_go()
            episode.begin_next()

    def _learn(self) -> None:
        train, batch = self.train, self.batch
        slots = self.replay.uniform_slots(self.rng, train.batch_size)
        self.replay.gather(slots, train.n_step, train.gamma, batch, self.online.scale)
        inputs = self.online.encoder(batch.observations)  # (batch, inputs)
        lr = schedules.geometric(self.step, train.lr, train.lr_decay, train.lr_steps)
        self._improve_critics(batch, inputs, lr)
        if self.updates % train.actor_every == 0:
            self._improve_actor(inputs, lr)
        for target, critic in zip(self.target_critics, self.online.critics, strict=True):
            target.move_towards(critic, train.tau)

    def _improve_critics(self, batch: Batch, inputs: Floats, lr: float) -> None:
        """Move each Q(s, a) towards one soft Bellman target."""
        online = self.online
        next_inputs = online.encoder(batch.next_observations)
        next_actions, log_probs = rules.squashed_gaussian(online.actor(next_inputs), self._fresh_noise())
        next_pairs = joined(next_inputs, next_actions)
        q1, q2 = (target(next_pairs) for target in self.target_critics)  # (batch, 1)
        entropy = self.train.entropy * online.size
        targets = rules.soft_targets(batch.returns, batch.discounts, q1, q2, log_probs, self.alpha, entropy)

        pairs = joined(inputs, batch.actions)
        for number, critic in enumerate(online.critics):
            loss, q_gradient = critic_loss(critic.forward(pairs), targets)
            if not math.isfinite(loss):
                raise Diverged(self.step)
            self.optimisers[f"critic_{number}"].step(critic.backward(pairs, q_gradient), lr)
            self.averages.add("train/loss", loss * online.scale.unit**2)

    def _improve_actor(self, inputs: Floats, lr: float) -> None:
        """Move the actions uphill on the lower critic, and then tune the price of entropy."""
        online, noise = self.online, self._fresh_noise()
        outputs = online.actor.forward(inputs)  # (batch, 2 × action size)
        actions, log_probs = rules.squashed_gaussian(outputs, noise)
        q_slopes = self._slopes_of_lower_critic(joined(inputs, actions))  # (batch, action size)
        output_gradient = rules.actor_gradient(outputs, noise, actions, q_slopes, self.alpha)
        self.optimisers["actor"].step(online.actor.backward(inputs, output_gradient), lr)

        excess_entropy = rules.temperature_gradient(log_probs, self.train.entropy * online.size)
        self.optimisers["temperature"].step(np.array([excess_entropy], np.float32), TEMPERATURE_LR)
        self.averages.add("train/entropy", self.train.entropy + excess_entropy / online.size)

    def _slopes_of_lower_critic(self, pairs: Floats) -> Floats:
        """∂ min(Q₁, Q₂)/∂a. Each row takes its slope from whichever critic is lower there."""
        first, second = self.online.critics
        first_is_lower = (first.forward(pairs) < second.forward(pairs)).astype(np.float32)  # (batch, 1)
        slopes = first.input_gradient(pairs, first_is_lower)  # (batch, inputs + action size)
        slopes += second.input_gradient(pairs, 1 - first_is_lower)
        return slopes[:, -self.online.size :]

    def _fresh_noise(self) -> Floats:
        return self.rng.standard_normal((self.train.batch_size, self.online.size), np.float32)

    def _rescale(self) -> None:
        is_inherited = self.settings.start_from is not None
        if not self.train.standardise_values or (is_inherited and self.rewards.is_unsettled()):
            return
        scale = self.rewards.scale(self.train.gamma)
        if self.updates or is_inherited:  # Untrained critics have no values to keep.
            factor, shift = self.online.scale.change_to(scale)
            for critic in {*self.online.critics, *self.target_critics, *self.model.critics}:
                critic.rescale_outputs(factor, np.array([shift], np.float32))
        self.online.scale = self.model.scale = scale

    def _average(self) -> None:
        model, online = self.model, self.online
        share = share_of_newest(UPKEEP_EVERY, self.train.average, self.step)
        move_mean(model.actor, model.encoder, online.actor, online.encoder, share)
        for mean, critic in zip(model.critics, online.critics, strict=True):
            mean.move_towards(critic, share)

    def metrics(self) -> Metrics:
        return self.averages.pop() | {"train/temperature": self.alpha * self.online.scale.unit}

    def validate(self) -> Validation:
        seed, count = self.settings.seed, self.settings.validation.episodes
        model = self.model
        return validate(self.validation_episode, model.greedy, seed, count, model.values, self.train.gamma)

    def state(self) -> State:
        return {
            "model": self.model.state() | {"task": self.episode.task.state()},
            "online": self.online.state(),
            "target_weights": np.stack([target.state() for target in self.target_critics]),
            "log_alpha": self.log_alpha,
            "optimisers": {name: optimiser.state() for name, optimiser in self.optimisers.items()},
            "replay": self.replay.state(),
            "episode": self.episode.state(),
            "noise": self.noise.state(),
            "rng": self.rng.bit_generator.state,
            "rewards": vars(self.rewards),
            "averages": self.averages.totals,
            "step": self.step,
        }

    def restore(self, state: State) -> None:
        self.model.restore(state["model"])
        self.online.restore(state["online"])
        for target, weights in zip(self.target_critics, state["target_weights"], strict=True):
            target.restore(weights)
        self.log_alpha[:] = state["log_alpha"]
        for name, optimiser in self.optimisers.items():
            optimiser.restore(state["optimisers"][name])
        self.replay.restore(state["replay"])
        self.noise.restore(state["noise"])
        self.rng.bit_generator.state = state["rng"]
        self.rewards = RewardStatistics(**state["rewards"])
        self.averages = Averages(state["averages"])
        self.step = state["step"]
        if not self.episode.restore(state["episode"]):
            warn_of_no_repeat()
            self.replay.truncate_episode()
            self.episode.begin(self.episode.seed + 1)
