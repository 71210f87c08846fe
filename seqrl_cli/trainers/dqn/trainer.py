"""Q-learning with replay and a target network (Mnih et al. 2015).

Q(s, a) is the discounted reward to expect from taking action a in state s, and the best ones after.
`advance` is the loop: `_act` plays a step, mostly by the highest Q, and `_learn` fits Q to steps
drawn from memory. The formulas are in bellman.py.
"""

import math

import numpy as np

from seqrl_cli.contract import Diverged, Metrics, State, Validation, log
from seqrl_cli.control.environments import make_env
from seqrl_cli.control.episodes import Episode, first_seed, warn_of_no_repeat
from seqrl_cli.numerics import schedules
from seqrl_cli.numerics.arrays import Floats
from seqrl_cli.numerics.averages import Averages
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.rl.architecture import make_encoder, stored_type
from seqrl_cli.rl.averaging import UPKEEP_EVERY, move_mean, share_of_newest
from seqrl_cli.rl.exploration import Explorer
from seqrl_cli.rl.frames import FrameReplay
from seqrl_cli.rl.priorities import Priorities, importance_weights
from seqrl_cli.rl.replay import Batch, Replay, ending_of
from seqrl_cli.rl.validation import validate
from seqrl_cli.rl.value_scale import RewardStatistics
from seqrl_cli.trainers.dqn import bellman
from seqrl_cli.trainers.dqn.automatic import resolve
from seqrl_cli.trainers.dqn.q_function import QFunction
from seqrl_cli.trainers.dqn.settings import DqnSettings

INHERITED_EPSILON = 0.2  # Where ε begins after `start_from`: mostly what it knows, with some exploring.


class DqnTrainer:
    def __init__(self, settings: DqnSettings) -> None:
        env = make_env(settings.env)
        self.settings = settings = resolve(settings, env)
        self.train = train = settings.train
        frames = settings.env.frames
        dtype = stored_type(env.observation_space, settings.model)
        self.episode = Episode(env, frames, dtype)
        self.validation_episode = Episode(make_env(settings.env), frames, dtype)
        task = self.episode.task

        self.replay: Replay
        if settings.model.kind == "conv":
            self.replay = FrameReplay(train.buffer, task.action_size, len(task.columns), frames, dtype)
        else:
            self.replay = Replay(train.buffer, task.action_size, task.observation_size)
        self.priorities = Priorities(train.buffer, train.priority) if train.priority else None
        self.batch = Batch(train.batch_size, task.observation_size, dtype)
        self.q_gradient = np.zeros((train.batch_size, task.action_size), np.float32)

        self.online = QFunction.new(settings, task)
        """What acts and learns."""
        self.target = self.online.copy()
        """Q̄, which lags behind, so that an update does not move the target that it aims at."""
        self.model = self.online
        """What is validated and saved. Averaging over recent weights takes the noise out of them."""
        if train.average:
            self.model = self.online.copy()
            self.model.encoder = make_encoder(task, settings.model)  # Its statistics are averaged too.
        self.optimiser = self.online.network.optimiser(train.optimizer, train.clip)
        self.device = getattr(self.online.network, "device", "cpu")

        self.explorer = Explorer(train.max_hold, stream(settings.seed, "exploration"))
        self.rng = stream(settings.seed, "replay")
        self.rewards = RewardStatistics()
        self.averages = Averages()
        self.step = 0
        self.waited = 0
        """How many steps the warm-up was prolonged by, for want of surprises."""
        self.episode.begin(first_seed(settings.seed, "train"))

    def start_from(self, model: State) -> None:
        self.episode.task.require_like(model["task"])
        for q in self.online, self.target, self.model:
            q.restore(model)

    def advance(self, until: int) -> None:
        train = self.train
        while self.step < until:
            self._act()
            self.step += 1

            if self.step == self._first_learning_step() and self._should_wait_for_surprises():
                self.waited += 1  # This puts the first learning step off by one.
            is_learning = self.step >= self._first_learning_step()
            scale_may_be_off = self.rewards.is_unsettled() or not self._has_learnt()
            if self.step % UPKEEP_EVERY == 0 or (is_learning and scale_may_be_off):
                self._rescale()

            if is_learning and self.step % train.update_every == 0:
                for _ in range(train.updates):
                    self._learn()
            if train.target_every and self.step % train.target_every == 0:
                self.target.network.move_towards(self.online.network, train.tau)
            ends_before_upkeep = train.steps < UPKEEP_EVERY
            if train.average and (self.step % UPKEEP_EVERY == 0 or ends_before_upkeep):
                self._average()
        if self.step == train.steps:
            self._warn_if_nothing_was_learnt()
        if not self.online.network.is_finite():
            raise Diverged(self.step)

    def _act(self) -> None:
        """Take one step in the environment, and remember it."""
        episode = self.episode
        observation = episode.observation
        barred = episode.barred
        self.online.encoder.observe(observation)

        knows_something = self._has_learnt() or self.settings.start_from
        is_searching = self.waited > 0 and not knows_something  # For the first rewards.
        action = self.explorer.random_action(episode, self._epsilon(), is_searching)
        # Rewards after a random action say little about greedy play, so n-step returns stop before it.
        cuts_returns = action is not None and self.train.cut_at_random
        if action is None:
            action = self.online.greedy(episode)

        reward = episode.step(action)
        self.rewards.add(reward, episode.terminated)
        ending = ending_of(episode)
        slot = self.replay.add(
            observation, action, reward, episode.observation, ending, barred, episode.barred, cuts_returns
        )
        if self.priorities:
            self.priorities.welcome(slot)
        if episode.over:
            self.averages.add_all(episode.summary(), "train/")
            self._next_episode()

    def _learn(self) -> None:
        """Move Q(s, a) towards its Bellman target, on one batch of remembered transitions."""
        train = self.train
        online = self.online
        batch = self._sample()

        # The target: y = G + γⁿ Q̄(s', a'), where the chooser picks a' and the valuer is Q̄.
        # G comes from the replay buffer already on the network's scale.
        next_inputs = online.encoder(batch.next_observations)  # (batch, inputs)
        valuing = self.target if train.target_every else online
        valuer = valuing.head(valuing.network.forward(next_inputs))  # (batch, actions)
        chooser = valuer
        if train.double:  # A network that values its own choice tends to overrate it.
            chooser = online.head(online.network.forward(next_inputs))  # (batch, actions)
        targets = self._targets(batch, chooser, valuer)  # (batch,)

        # The loss: the mean of ½ (Q(s, a) - y)².
        # This pass comes last, since `backward` works from the network's latest `forward`.
        inputs = online.encoder(batch.observations)  # (batch, inputs)
        q = online.head(online.network.forward(inputs))  # (batch, actions)
        is_huber = train.loss == "huber"
        loss = bellman.bellman_loss(q, batch.actions, targets, batch.weights, is_huber, self.q_gradient)
        if not math.isfinite(loss):
            raise Diverged(self.step)
        if batch.barred is not None:
            self.q_gradient += bellman.barred_gradient(q, batch.barred)

        # The step: down the gradient of that loss.
        output_gradient = online.head_gradient(self.q_gradient)  # (batch, outputs)
        gradient = online.network.backward(inputs, output_gradient)
        lr = schedules.geometric(self.step - self.waited, train.lr, train.lr_decay, train.lr_steps)
        self.optimiser.step(gradient, lr)

        self.averages.add("train/loss", loss * online.scale.unit**2)  # In the user's units.
        if self.priorities:
            rows = np.arange(len(q))
            errors = q[rows, batch.actions] - targets  # (batch,)
            self.priorities.update(batch.slots, errors)

    def _sample(self) -> Batch:
        train = self.train
        batch = self.batch
        if self.priorities:
            slots = self.priorities.sample(self.rng, train.batch_size)
            # Large errors are drawn more often, which biases the loss. At β = 1 the weights undo that.
            beta = schedules.linear(self.step, train.priority_correction, 1.0, train.lr_steps)
            batch.weights = importance_weights(self.priorities.leaves[slots], beta)
        else:
            slots = self.replay.uniform_slots(self.rng, train.batch_size)
        self.replay.gather(slots, train.n_step, train.gamma, batch, self.online.scale)
        return batch

    def _targets(self, batch: Batch, chooser: Floats, valuer: Floats) -> Floats:
        if batch.next_barred is not None:
            chooser = np.where(batch.next_barred, -np.inf, chooser)
        if self.train.target == "expected-sarsa":
            random_share = self.explorer.random_share(self._epsilon())
            return bellman.expected_sarsa_targets(
                batch.returns, batch.discounts, chooser, valuer, random_share
            )
        return bellman.q_learning_targets(batch.returns, batch.discounts, chooser, valuer)

    def _epsilon(self) -> float:
        """ε, the chance of starting a random action."""
        train = self.train
        step = self.step - self.waited
        if self.settings.start_from:  # What it knows already is a better guide than chance.
            first = max(train.epsilon_end, INHERITED_EPSILON)
            first = min(train.epsilon_start, first)
            return schedules.linear(step, first, train.epsilon_end, train.epsilon_steps)
        if step < train.warmup:
            return 1.0
        return schedules.linear(step, train.epsilon_start, train.epsilon_end, train.epsilon_steps)

    def _first_learning_step(self) -> int:
        return max(self.train.warmup, 1) + self.waited

    def _has_learnt(self) -> bool:
        return self.optimiser.updates > 0

    def _should_wait_for_surprises(self) -> bool:
        """Where rewards are rare, random play is the cheapest way to meet the first few."""
        has_too_few = self.rewards.surprises < self.train.surprises
        has_time = self.step < self.train.lr_steps // 2  # The other half is kept for learning.
        return has_too_few and has_time

    def _rescale(self) -> None:
        """Take the units of Q from the rewards so far, so that one learning rate suits any rewards."""
        is_inherited = self.settings.start_from is not None
        if not self.train.standardise_values or (is_inherited and self.rewards.is_unsettled()):
            return
        scale = self.rewards.scale(self.train.gamma)
        for q in self.online, self.target, self.model:
            if self._has_learnt() or is_inherited:
                q.rescale(scale)
            else:  # Untrained, it has no values to keep, and so starts from the constant guess.
                q.scale = scale

    def _average(self) -> None:
        share = share_of_newest(UPKEEP_EVERY, self.train.average, self.step)
        move_mean(self.model.network, self.model.encoder, self.online.network, self.online.encoder, share)

    def _next_episode(self) -> None:
        self.explorer.let_go()
        self.episode.begin_next()

    def _warn_if_nothing_was_learnt(self) -> None:
        if not self._has_learnt():
            log.warning("nothing was learnt, since the warm-up outlasted train.steps; raise that")
        elif self.train.surprises and not self.rewards.surprises:
            log.warning("every reward was the same, so there was nothing to learn; try a larger train.steps")

    def metrics(self) -> Metrics:
        return self.averages.pop() | {"train/epsilon": self._epsilon()}

    def validate(self) -> Validation:
        seed = self.settings.seed
        count = self.settings.validation.episodes
        model = self.model
        return validate(self.validation_episode, model.greedy, seed, count, model.values, self.train.gamma)

    def state(self) -> State:
        environment = {"task": self.episode.task.state(), "saw_masks": self.episode.saw_masks}
        return {
            "model": self.model.state() | environment,
            "online": self.online.state(),
            "target": self.target.network.state(),
            "optimiser": self.optimiser.state(),
            "replay": self.replay.state(),
            "priorities": self.priorities.state() if self.priorities else None,
            "episode": self.episode.state(),
            "explorer": self.explorer.state(),
            "rng": self.rng.bit_generator.state,
            "rewards": vars(self.rewards),
            "averages": self.averages.totals,
            "step": self.step,
            "waited": self.waited,
        }

    def restore(self, state: State) -> None:
        self.model.restore(state["model"])
        self.online.restore(state["online"])
        self.target.restore(state["online"] | {"weights": state["target"]})
        self.optimiser.restore(state["optimiser"])
        self.replay.restore(state["replay"])
        if self.priorities:
            self.priorities.restore(state["priorities"])
        self.explorer.restore(state["explorer"])
        self.rng.bit_generator.state = state["rng"]
        self.rewards = RewardStatistics(**state["rewards"])
        self.averages = Averages(state["averages"])
        self.step = state["step"]
        self.waited = state["waited"]
        if not self.episode.restore(state["episode"]):
            warn_of_no_repeat()
            self.replay.truncate_episode()
            self.explorer.let_go()
            self.episode.begin(self.episode.seed + 1)
