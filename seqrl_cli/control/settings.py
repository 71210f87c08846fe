"""The settings of every trainer that plays an environment."""

from typing import Annotated, Any

from pydantic import Field

from seqrl_cli.config.settings import Auto, Count, Section, ValidationSettings, setting

Episodes = Annotated[int, Field(ge=1, le=1_000_000)]
DEFAULT_CAP = 1000  # Steps in an episode, where the environment sets no limit of its own.
IMAGE_CAP = 27_000  # The usual limit for Atari: half an hour, at 15 steps a second.


class EnvSettings(Section):
    id: str = setting(..., "A gymnasium id, such as CartPole-v1.")
    kwargs: dict[str, Any] = setting({}, "Arguments for the environment.")
    wrappers: list[str | dict[str, dict[str, Any]]] = setting(
        [], "Wrappers, innermost first: each a name, or `Name: {argument: value}`."
    )
    max_steps: Auto[Count] = setting(
        None,
        f"The agent's steps after which an episode is cut off. Default: the environment's limit, "
        f"or else {DEFAULT_CAP:,} ({IMAGE_CAP:,} for images).",
    )
    limit_before_wrappers: Auto[bool] = setting(
        None,
        "Count those steps as the environment's own limit does, before wrappers repeat actions. "
        "Default: only if `max_steps` is left to the environment.",
    )


class FramedEnv(EnvSettings):
    frames: Auto[Annotated[int, Field(ge=1, le=64)]] = setting(
        None, "How many recent observations the network sees. Default: 1; 4 for grey screens."
    )


class EpisodeValidation(ValidationSettings):
    episodes: Auto[Episodes] = setting(
        None, "Greedy episodes in each validation. Default: up to 200, fewer if they are long."
    )


class EpisodeEval(Section):
    episodes: Episodes = setting(100, "Greedy episodes in the final test.")
    seed: Annotated[int, Field(ge=0, le=10**9)] = setting(
        0, "Test episode i is reset with this seed plus i. Training never uses such seeds."
    )
