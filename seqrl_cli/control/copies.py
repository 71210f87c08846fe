"""Copies of one environment, played side by side, so that a network can act in all at once."""

import numpy as np

from seqrl_cli.contract import State
from seqrl_cli.control.environments import Env
from seqrl_cli.control.episodes import Episode
from seqrl_cli.numerics.arrays import Array, Mask


class Copies:
    """Copy i plays the episodes with seeds i, i + n, i + 2n and so on from the first."""

    def __init__(self, envs: list[Env], frames: int, dtype: str, first_seed: int) -> None:
        self.episodes = [Episode(env, frames, dtype) for env in envs]
        self.task = self.episodes[0].task
        for number, episode in enumerate(self.episodes):
            episode.begin(first_seed + number)

    def __len__(self) -> int:
        return len(self.episodes)

    def observations(self) -> Array:
        """(copies, observation size)"""
        return np.array([episode.observation for episode in self.episodes])

    def starts(self) -> list[bool]:
        """Which copies are at the first step of an episode."""
        return [episode.steps == 0 for episode in self.episodes]

    def barred(self) -> Mask | None:
        """(copies, actions), if any copy has a mask now."""
        masks = [episode.barred for episode in self.episodes]
        if all(mask is None for mask in masks):
            return None
        barred = np.zeros((len(masks), self.task.action_size), bool)
        for copy, mask in enumerate(masks):
            if mask is not None:
                barred[copy] = mask
        return barred

    def saw_masks(self) -> bool:
        return any(episode.saw_masks for episode in self.episodes)

    def begin_next(self, number: int) -> None:
        self.episodes[number].begin_next(stride=len(self.episodes))

    def state(self) -> State:
        return {str(number): episode.state() for number, episode in enumerate(self.episodes)}

    def restore(self, state: State) -> bool:
        """Replay every copy's episode. One that comes out differently starts anew, and gives False."""
        all_repeat = True
        for number, episode in enumerate(self.episodes):
            if not episode.restore(state[str(number)]):
                episode.begin(episode.seed + len(self.episodes))
                all_repeat = False
        return all_repeat
