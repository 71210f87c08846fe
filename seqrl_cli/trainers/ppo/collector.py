"""Playing the policy in every copy of the environment, one step at a time, to fill a rollout."""

import math
from typing import Any

import numpy as np

from seqrl_cli.contract import Diverged, State
from seqrl_cli.control.copies import Copies
from seqrl_cli.control.episodes import warn_of_no_repeat
from seqrl_cli.numerics.arrays import Array, Floats
from seqrl_cli.numerics.averages import Averages
from seqrl_cli.numerics.machine import require_memory
from seqrl_cli.numerics.seeds import stream
from seqrl_cli.rl.rollout import Rollout
from seqrl_cli.rl.value_scale import RewardStatistics
from seqrl_cli.trainers.ppo.actor_critic import ActorCritic
from seqrl_cli.trainers.ppo.automatic import longest_rollout
from seqrl_cli.trainers.ppo.settings import PpoSettings

OTHER_STEP_BYTES = 100  # Room for a step's reward, values, log-probability and flags.


class Collector:
    """Actions are chosen for all copies at once. They are taken in turn, so a run can stop at any step."""

    def __init__(self, settings: PpoSettings, copies: Copies, networks: ActorCritic) -> None:
        self.copies = copies
        self.networks = networks
        self.steps_each = settings.train.rollout
        self.longest = longest_rollout(settings)
        self.rng = stream(settings.seed, "exploration")
        self.actor_memory = networks.blank_memory(len(copies))
        self.critic_memory = networks.blank_memory(len(copies))
        self.rewards = RewardStatistics()
        self.turns: list[int] = []
        """The copies that have yet to take the action chosen for them."""
        self.for_env: Any = None
        """Those actions, one for each copy, as an episode takes them."""
        self._require_room()
        self.rollout = self._empty_rollout()

    def _require_room(self) -> None:
        networks = self.networks
        task = self.copies.task
        input_bytes = networks.encoder.width * np.dtype(task.dtype).itemsize
        floats = 2 * networks.actor.memory_size + task.action_size  # The critic has a memory too.
        step_bytes = input_bytes + 4 * floats + OTHER_STEP_BYTES
        rollout_bytes = self.longest * len(self.copies) * step_bytes
        way_out = "lower train.rollout or env.copies" + ("" if networks.critic else ", or env.max_steps")
        require_memory(2 * rollout_bytes, "a rollout", way_out)  # The next is made before this one is used.

    def step(self, averages: Averages) -> Rollout | None:
        """Take one step in one copy. It returns the rollout, if that step completes it."""
        if not self.turns:
            self.turns = self._players()
            self._choose_actions()
        self._take_action(self.turns.pop(0), averages)
        if self.turns or self._players():
            return None
        self._cut_unfinished_episodes()
        finished = self.rollout
        self.rollout = self._empty_rollout()
        return finished

    def _players(self) -> list[int]:
        """The copies that take part in the next step of time."""
        if self.rollout.length < self.steps_each:
            return list(range(len(self.copies)))
        if self.rollout.length == self.longest:
            return []
        # With no critic to value the rest of an episode, it must be played out.
        return [number for number, is_at_start in enumerate(self.copies.starts()) if not is_at_start]

    def _choose_actions(self) -> None:
        networks = self.networks
        rollout = self.rollout
        t = rollout.length
        observations = self.copies.observations()
        barred = self.copies.barred()  # (copies, actions), or None with no action_mask
        for number in self.turns:
            networks.encoder.observe(observations[number])
        rollout.inputs[t] = inputs = networks.encoder(observations)  # (copies, inputs)
        if barred is not None:
            rollout.barred[t] = barred
            rollout.has_masks = True
        if networks.actor.memory_size:
            rollout.starts[t] = starts = np.array(self.copies.starts())
            self.actor_memory[starts] = self.critic_memory[starts] = 0  # A new episode has no past.
            rollout.actor_memory[t] = self.actor_memory
            rollout.critic_memory[t] = self.critic_memory

        outputs, self.actor_memory = networks.actor.step(inputs, self.actor_memory)  # (copies, action size)
        policy = networks.distribution(outputs, barred)
        rollout.actions[t] = actions = policy.sample(self.rng)
        rollout.log_probs[t] = log_probs = policy.log_probs(actions)  # (copies,)
        if not math.isfinite(sum(log_probs.tolist())):
            raise Diverged(self.rewards.steps)
        if networks.critic:
            values, self.critic_memory = networks.critic.step(inputs, self.critic_memory)  # (copies, 1)
            rollout.values[t] = values[:, 0]
        rollout.length += 1
        self.for_env = self._as_episodes_take(actions)

    def _as_episodes_take(self, actions: Array) -> Any:
        action_range = self.networks.range
        if action_range is None:
            return actions.tolist()
        return action_range.rows(actions).reshape(len(actions), *action_range.space.shape)

    def _take_action(self, number: int, averages: Averages) -> None:
        rollout = self.rollout
        episode = self.copies.episodes[number]
        place = rollout.length - 1, number  # Its time and its copy.
        rollout.rewards[place] = reward = episode.step(self.for_env[number])
        rollout.played[place] = True
        self.rewards.add(reward, episode.terminated)
        if not episode.over:
            return
        if episode.terminated:
            rollout.terminated[place] = True
        else:  # A time limit is no part of the task, so the critic says what would have followed.
            rollout.cut[place] = True
            rollout.final_values[place] = self._values(episode.observation[None], [number])[0]
        averages.add_all(episode.summary(), "train/")
        self.copies.begin_next(number)

    def _cut_unfinished_episodes(self) -> None:
        last = self.rollout.length - 1
        values = self._values(self.copies.observations(), list(range(len(self.copies))))
        is_unfinished = ~np.array(self.copies.starts())
        self.rollout.cut[last, is_unfinished] = True
        self.rollout.final_values[last, is_unfinished] = values[is_unfinished]

    def _values(self, observations: Array, numbers: list[int]) -> Floats:
        """Of the states that these copies have reached. Their memories stay as they are."""
        critic = self.networks.critic
        if critic is None:
            return np.zeros(len(observations), np.float32)
        values, _ = critic.step(self.networks.encoder(observations), self.critic_memory[numbers])
        return values[:, 0]

    def _empty_rollout(self) -> Rollout:
        shape = self.longest, len(self.copies)
        networks = self.networks
        return Rollout(shape, self.copies.task, networks.encoder.width, networks.actor.memory_size)

    def state(self) -> State:
        return {
            "copies": self.copies.state(),
            "rollout": self.rollout.state(),
            "turns": self.turns,
            "actor_memory": self.actor_memory,
            "critic_memory": self.critic_memory,
            "rewards": vars(self.rewards),
            "rng": self.rng.bit_generator.state,
        }

    def restore(self, state: State) -> None:
        self.actor_memory[:] = state["actor_memory"]
        self.critic_memory[:] = state["critic_memory"]
        self.rewards = RewardStatistics(**state["rewards"])
        self.rng.bit_generator.state = state["rng"]
        if not self.copies.restore(state["copies"]):
            warn_of_no_repeat()  # The unfinished rollout no longer leads here, so it is dropped.
            return
        self.rollout.restore(state["rollout"])
        self.turns = list(state["turns"])
        self.for_env = self._as_episodes_take(self.rollout.actions[self.rollout.length - 1])
