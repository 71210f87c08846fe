"""Testing and filming a policy in its environment, however it picks its actions."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from seqrl_cli.contract import Evaluation, InputError
from seqrl_cli.control.environments import find_spec, make_env, own_time_limit
from seqrl_cli.control.episodes import Episode
from seqrl_cli.control.evaluation import score
from seqrl_cli.control.settings import EnvSettings, EpisodeEval
from seqrl_cli.control.task import Task
from seqrl_cli.control.view import Policy
from seqrl_cli.numerics.seeds import stream

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True)
class Player:
    policy: Policy
    task: Task
    env: EnvSettings
    test: EpisodeEval

    @contextmanager
    def episode(self, **arguments: Any) -> Iterator[Episode]:
        with closing(make_env(self.env, **arguments)) as env:
            episode = Episode(env, self.task.frames, self.task.dtype)
            if not episode.task.is_like(self.task):
                found = f"{env.observation_space} and {env.action_space}"
                expected = f"{self.task.observation_space} and {self.task.action_space}"
                raise InputError(
                    f"env: this model was trained on other spaces than {found}; it needs {expected}"
                )
            yield episode

    def evaluate(self) -> Evaluation:
        """The policy beside a random one on the same seeds, and beside the mark for "solved"."""
        env = self.env
        test = self.test
        rng = stream(test.seed, "random policy")
        with self.episode() as episode:
            scores, truncated = score(episode, self.policy, test)
            random_scores, _ = score(episode, lambda view: view.random_action(rng), test)
        baselines = {"random": random_scores}
        if (threshold := find_spec(env.id).reward_threshold) is not None:
            baselines["threshold"] = {"return_mean": float(threshold)}
        notes = [f"Greedy play in {test.episodes} test episodes of {env.id}."]
        cut_off = truncated.count(env.max_steps)  # The environment may truncate some sooner by itself.
        if cut_off and env.max_steps != own_time_limit(env):
            notes.append(f"{cut_off} of them were cut off at env.max_steps, {env.max_steps:,} steps.")
        return Evaluation(scores, baselines, notes)

    def video(self) -> Iterator[Image]:
        from seqrl_cli.control.video import NEEDS_RENDERING, record

        with ExitStack() as stack:
            try:
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", message=".*render_mode")  # Ours says more.
                    episode = stack.enter_context(self.episode(render_mode="rgb_array"))
            except InputError as error:
                if "render_mode" not in str(error):
                    raise
                raise InputError(NEEDS_RENDERING) from error
            yield from record(episode, self.policy, self.test.seed)
