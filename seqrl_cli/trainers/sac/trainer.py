"""Soft actor-critic (Haarnoja et al. 2018): earn the most reward, while staying as random as asked.

Two critics learn Q(s, a), the discounted reward to expect. The actor, π(a | s), learns to draw
actions that they rate highly. It is also paid α, the temperature, for each unit of entropy, and α
is tuned to keep the entropy at its target.

`advance` is the loop: `_act` plays a step, and `_learn` trains on steps drawn from memory.
The formulas are in rules.py.
"""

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
        """What acts and learns."""
        self.target_critics = [critic.copy() for critic in self.online.critics]
        """Q̄, which lag behind, so that an update barely moves the target that it aims at."""
        self.model = ActorCritic(settings, task) if train.average else self.online
        """What is validated and saved. Averaging over recent weights takes the noise out of them."""
        self.log_alpha = np.array([math.log(train.temperature)], np.float32)
        """A logarithm keeps α positive. It is an array so that its optimiser can change it in place."""
        self.target_entropy = train.entropy * task.action_size

        self.optimisers: dict[str, Optimiser] = {}
        for number, critic in enumerate(self.online.critics):
            self.optimisers[f"critic_{number}"] = critic.optimiser(train.optimizer, train.clip)
        self.optimisers["actor"] = self.online.actor.optimiser(train.optimizer, train.clip)
        self.optimisers["temperature"] = Optimiser("adam", self.log_alpha, clip=None)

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
        """How many gradient steps each critic has taken."""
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
        networks = [self.online.actor, *self.online.critics]
        if not all(network.is_finite() for network in networks):
            raise Diverged(self.step)

    def _act(self) -> None:
        """Take one step in the environment, and remember it."""
        episode = self.episode
        online = self.online
        observation = episode.observation
        online.encoder.observe(observation)

        is_random = self.step < self.train.warmup and not self.settings.start_from
        if is_random:
            action = self.noise.random_action()
        else:
            inputs = online.encoder(observation[None])  # (1, inputs)
            outputs = online.actor(inputs)  # (1, 2 × action size)
            actions, log_probs = rules.squashed_gaussian(outputs, self.noise.gaussian())
            if not math.isfinite(log_probs[0]):
                raise Diverged(self.step)
            action = actions[0]

        # The environment gets the action in its own range. The buffer keeps it within ±1, for the critics.
        reward = episode.step(online.range.one(action))
        self.rewards.add(reward, episode.terminated)
        ending = ending_of(episode)
        self.replay.add(observation, action, reward, episode.observation, ending, explored=is_random)
        if episode.over:
            self.averages.add_all(episode.summary(), "train/")
            self.noise.let_go()
            episode.begin_next()

    def _learn(self) -> None:
        """Update the critics, the actor and the target critics, on one batch of remembered transitions."""
        train = self.train
        batch = self.batch
        slots = self.replay.uniform_slots(self.rng, train.batch_size)
        self.replay.gather(slots, train.n_step, train.gamma, batch, self.online.scale)
        inputs = self.online.encoder(batch.observations)  # (batch, inputs)
        lr = schedules.geometric(self.step, train.lr, train.lr_decay, train.lr_steps)

        self._improve_critics(batch, inputs, lr)
        if self.updates % train.actor_every == 0:  # The actor can be no better than its critics.
            self._improve_actor(inputs, lr)
        for target, critic in zip(self.target_critics, self.online.critics, strict=True):
            target.move_towards(critic, train.tau)

    def _improve_critics(self, batch: Batch, inputs: Floats, lr: float) -> None:
        """Move each Q(s, a) towards one soft Bellman target."""
        online = self.online

        # The target: y = G + γⁿ (min Q̄(s', a') + the entropy bonus), with a' drawn from today's policy.
        next_inputs = online.encoder(batch.next_observations)  # (batch, inputs)
        next_outputs = online.actor(next_inputs)  # (batch, 2 × action size)
        next_actions, next_log_probs = rules.squashed_gaussian(next_outputs, self._fresh_noise())
        next_pairs = joined(next_inputs, next_actions)  # (batch, inputs + action size)
        q1, q2 = (target(next_pairs) for target in self.target_critics)  # (batch, 1)
        targets = rules.soft_targets(
            batch.returns, batch.discounts, q1, q2, next_log_probs, self.alpha, self.target_entropy
        )  # (batch,)

        # For each critic, a step down the mean of ½ (Q(s, a) - y)².
        pairs = joined(inputs, batch.actions)  # (batch, inputs + action size)
        for number, critic in enumerate(online.critics):
            q = critic.forward(pairs)  # (batch, 1)
            loss, q_gradient = critic_loss(q, targets)
            if not math.isfinite(loss):
                raise Diverged(self.step)
            gradient = critic.backward(pairs, q_gradient)
            self.optimisers[f"critic_{number}"].step(gradient, lr)
            self.averages.add("train/loss", loss * online.scale.unit**2)  # In the user's units.

    def _improve_actor(self, inputs: Floats, lr: float) -> None:
        """Move the actions uphill on the lower critic, and then tune the price of entropy."""
        online = self.online

        # A step down the mean of α log π(a | s) - min Q(s, a), with a drawn afresh.
        noise = self._fresh_noise()  # (batch, action size)
        outputs = online.actor.forward(inputs)  # (batch, 2 × action size)
        actions, log_probs = rules.squashed_gaussian(outputs, noise)
        pairs = joined(inputs, actions)  # (batch, inputs + action size)
        q_slopes = self._slopes_of_lower_critic(pairs)  # (batch, action size)
        output_gradient = rules.actor_gradient(outputs, noise, actions, q_slopes, self.alpha)
        gradient = online.actor.backward(inputs, output_gradient)
        self.optimisers["actor"].step(gradient, lr)

        # α falls while the policy is more random than asked, and rises while it is less.
        excess_entropy = rules.temperature_gradient(log_probs, self.target_entropy)
        log_alpha_gradient = np.array([excess_entropy], np.float32)
        self.optimisers["temperature"].step(log_alpha_gradient, TEMPERATURE_LR)
        entropy_per_action = self.train.entropy + excess_entropy / online.action_size
        self.averages.add("train/entropy", entropy_per_action)

    def _slopes_of_lower_critic(self, pairs: Floats) -> Floats:
        """∂ min(Q₁, Q₂)/∂a. Each row takes its slope from whichever critic is lower there."""
        first, second = self.online.critics
        q1 = first.forward(pairs)  # (batch, 1)
        q2 = second.forward(pairs)
        first_is_lower = (q1 < q2).astype(np.float32)  # As 1 or 0, it is ∂ min(Q₁, Q₂)/∂Q₁.
        slopes = first.input_gradient(pairs, first_is_lower)  # (batch, inputs + action size)
        slopes += second.input_gradient(pairs, 1 - first_is_lower)
        return slopes[:, -self.online.action_size :]  # A pair ends with its action.

    def _fresh_noise(self) -> Floats:
        shape = (self.train.batch_size, self.online.action_size)
        return self.rng.standard_normal(shape, np.float32)

    def _rescale(self) -> None:
        """Take the units of Q from the rewards so far, so that one learning rate suits any rewards."""
        is_inherited = self.settings.start_from is not None
        if not self.train.standardise_values or (is_inherited and self.rewards.is_unsettled()):
            return
        scale = self.rewards.scale(self.train.gamma)
        if self.updates or is_inherited:  # Untrained critics have no values to keep.
            factor, shift = self.online.scale.change_to(scale)
            # A set, since without averaging the model's critics are the online ones.
            critics = {*self.online.critics, *self.target_critics, *self.model.critics}
            for critic in critics:
                critic.rescale_outputs(factor, np.array([shift], np.float32))
        self.online.scale = self.model.scale = scale

    def _average(self) -> None:
        model = self.model
        online = self.online
        share = share_of_newest(UPKEEP_EVERY, self.train.average, self.step)
        move_mean(model.actor, model.encoder, online.actor, online.encoder, share)
        for mean, critic in zip(model.critics, online.critics, strict=True):
            mean.move_towards(critic, share)

    def metrics(self) -> Metrics:
        return self.averages.pop() | {"train/temperature": self.alpha * self.online.scale.unit}

    def validate(self) -> Validation:
        seed = self.settings.seed
        count = self.settings.validation.episodes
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
