"""Proximal policy optimisation (Schulman et al. 2017): play a little, and do more of what went well."""

import math

import numpy as np

from seqrl_cli.contract import Diverged, Metrics, State, Validation, log
from seqrl_cli.control.copies import Copies
from seqrl_cli.control.environments import make_env
from seqrl_cli.control.episodes import Episode, first_seed
from seqrl_cli.networks.network import Descent
from seqrl_cli.networks.optimiser import Optimiser
from seqrl_cli.networks.sequences import SequenceNetwork
from seqrl_cli.numerics import schedules
from seqrl_cli.numerics.arrays import Array, Floats
from seqrl_cli.numerics.averages import Averages
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.rl.architecture import stored_type
from seqrl_cli.rl.heads import critic_loss
from seqrl_cli.rl.rollout import Batch, Rollout
from seqrl_cli.rl.validation import validate
from seqrl_cli.rl.value_scale import Scale
from seqrl_cli.trainers.ppo import rules
from seqrl_cli.trainers.ppo.actor_critic import ActorCritic
from seqrl_cli.trainers.ppo.automatic import remembers, resolve
from seqrl_cli.trainers.ppo.collector import Collector
from seqrl_cli.trainers.ppo.settings import PpoSettings
from seqrl_cli.trainers.ppo.target_scale import TargetStatistics


class PpoTrainer:
    def __init__(self, settings: PpoSettings) -> None:
        env = make_env(settings.env)
        self.settings = settings = resolve(settings, env)
        self.train = train = settings.train
        frames = settings.env.frames
        dtype = stored_type(env.observation_space, settings.model)
        self.validation_episode = Episode(make_env(settings.env), frames, dtype)
        envs = [env, *(make_env(settings.env) for _ in range(1, settings.env.copies))]
        copies = Copies(envs, frames, dtype, first_seed(settings.seed, "train"))
        self.task = copies.task

        self.networks = networks = ActorCritic(settings, self.task)
        self.collector = Collector(settings, copies, networks)
        self.optimisers: dict[str, Descent] = {
            "actor": networks.actor.optimiser(train.optimizer, train.clip),
            "log_std": Optimiser(train.optimizer, networks.log_std, train.clip),
        }
        if networks.critic:
            self.optimisers["critic"] = networks.critic.optimiser(train.optimizer, train.clip)
        self.device = networks.actor.device

        self.targets = TargetStatistics()
        self.rng = stream(settings.seed, "batches")
        self.averages = Averages()
        self.step = 0

    def start_from(self, model: State) -> None:
        self.task.require_like(model["task"])
        self.networks.restore(model)

    def advance(self, until: int) -> None:
        while self.step < until:
            rollout = self.collector.step(self.averages)
            self.step += 1
            # While every reward is the same, advantages are only rounding errors.
            if rollout and self.collector.rewards.surprises:
                self._learn(rollout)
        if self.step == self.train.steps and not self.optimisers["actor"].updates:
            self._warn_that_nothing_was_learnt()

    def _learn(self, rollout: Rollout) -> None:
        train = self.train
        critic = self.networks.critic
        advantages, targets = self._advantages_and_targets(rollout)  # (time, copies)
        advantages = rules.standardised(advantages, rollout.played, train.centre_advantages)
        if critic:
            targets = self._on_a_new_scale(critic, targets)

        lr = schedules.linear(self.step, train.lr, train.lr * train.lr_decay, train.lr_steps)
        for _ in range(train.epochs):
            for batch in rollout.batches(train.batch_size, train.window, self.rng):
                batch_advantages = batch.of(advantages)[batch.played]  # (batch,)
                self._improve_actor(batch, batch_advantages, lr)
                if critic:
                    self._improve_critic(critic, batch, batch.of(targets), lr)
        if not self.networks.is_finite():
            raise Diverged(self.step)

    def _advantages_and_targets(self, rollout: Rollout) -> tuple[Array, Array]:
        """How much better than expected each step turned out, and so what V should have said."""
        train = self.train
        scale = self.networks.scale
        if self.networks.critic and not self.targets.rollouts:  # Untrained, it gives the best constant guess.
            guess = self.collector.rewards.scale(train.gamma).centre
            scale = Scale(guess, unit=0.0)
        values = scale.to_user(rollout.values)  # (time, copies), in the units of reward
        final_values = scale.to_user(rollout.final_values)  # (time, copies)
        advantages = rules.generalised_advantages(
            rollout.rewards,
            values,
            final_values,
            rollout.terminated,
            rollout.cut,
            train.gamma,
            train.gae_lambda,
        )
        targets = values + advantages  # (time, copies)
        if self.networks.critic and targets.var():
            self.averages.add("train/explained_variance", float(1 - advantages.var() / targets.var()))
        return advantages, targets

    def _improve_actor(self, batch: Batch, advantages: Floats, lr: float) -> None:
        """Make each action likelier in proportion to its advantage, until the clip says enough."""
        train = self.train
        actor = self.networks.actor
        memory = batch.first_of(batch.rollout.actor_memory)  # (windows, memory size)
        outputs = actor.forward(batch.inputs, memory, batch.starts)  # (batch and padding, action size)
        policy = self.networks.distribution(outputs[batch.played], batch.barred)
        log_probs = policy.log_probs(batch.actions)  # (batch,)
        epsilon = train.clip_range or math.inf
        # `by_x` is the gradient of the loss with respect to x.
        by_log_prob, clipped, kl = rules.clipped_objective(log_probs, batch.log_probs, advantages, epsilon)
        by_entropy = -train.entropy_bonus / len(log_probs)
        by_played, by_log_std = policy.gradients(batch.actions, by_log_prob, by_entropy)
        by_output = np.zeros_like(outputs)  # Padding has no gradient.
        by_output[batch.played] = by_played
        if math.isnan(kl):
            raise Diverged(self.step)

        self.averages.add("train/entropy", policy.entropy())
        self.averages.add("train/kl", kl)
        self.averages.add("train/clipped_share", clipped)
        by_weight = actor.backward(batch.inputs, by_output)
        self.optimisers["actor"].step(by_weight, lr)
        self.optimisers["log_std"].step(by_log_std, lr)

    def _improve_critic(self, critic: SequenceNetwork, batch: Batch, targets: Floats, lr: float) -> None:
        """The loss is the mean of ½ (V(s) - target)²."""
        memory = batch.first_of(batch.rollout.critic_memory)  # (windows, memory size)
        values = critic.forward(batch.inputs, memory, batch.starts)  # (batch and padding, 1)
        loss, by_value = critic_loss(values, targets)
        if not math.isfinite(loss):
            raise Diverged(self.step)
        self.averages.add("train/loss", loss * self.networks.scale.unit**2)
        by_weight = critic.backward(batch.inputs, by_value)
        self.optimisers["critic"].step(by_weight, lr)

    def _on_a_new_scale(self, critic: SequenceNetwork, targets: Array) -> Floats:
        """The critic goes over to the scale that suits these targets too, and keeps its values."""
        is_first = not self.targets.rollouts
        self.targets.add(targets)
        scale = self.targets.scale()
        factor, shift = (1.0, 0.0) if is_first else self.networks.scale.change_to(scale)
        critic.rescale_outputs(factor, np.array([shift], np.float32))
        self.networks.scale = scale
        return ((targets - scale.centre) / (scale.unit or 1.0)).astype(np.float32)

    def _warn_that_nothing_was_learnt(self) -> None:
        if self.collector.rewards.surprises:
            log.warning("nothing was learnt, since train.steps ended before a rollout did; raise that")
        else:
            log.warning("every reward was the same, so there was nothing to learn; try a larger train.steps")

    def metrics(self) -> Metrics:
        return self.averages.pop()

    def validate(self) -> Validation:
        settings = self.settings
        networks = self.networks
        values = networks.values if networks.critic else None
        return validate(
            self.validation_episode,
            networks.greedy(),
            settings.seed,
            settings.validation.episodes,
            values,
            self.train.gamma,
            remembers(settings),
        )

    def state(self) -> State:
        saw_masks = self.collector.copies.saw_masks()
        return {
            "model": self.networks.state() | {"task": self.task.state(), "saw_masks": saw_masks},
            "optimisers": {name: optimiser.state() for name, optimiser in self.optimisers.items()},
            "collector": self.collector.state(),
            "targets": vars(self.targets),
            "rng": self.rng.bit_generator.state,
            "averages": self.averages.totals,
            "step": self.step,
        }

    def restore(self, state: State) -> None:
        self.networks.restore(state["model"])
        for name, optimiser in self.optimisers.items():
            optimiser.restore(state["optimisers"][name])
        self.collector.restore(state["collector"])
        self.targets = TargetStatistics(**state["targets"])
        self.rng.bit_generator.state = state["rng"]
        self.averages = Averages(state["averages"])
        self.step = state["step"]
