"""The settings of every trainer that plays an environment."""

from typing import Annotated, Any

from pydantic import Field

from seqrl_cli.config.settings import Count, Section, ValidationSettings, setting

Episodes = Annotated[int, Field(ge=1, le=1_000_000)]
DEFAULT_CAP, IMAGE_CAP = 1000, 27_000


class EnvSettings(Section):
    id: str = setting(..., "A gymnasium id, such as CartPole-v1.")
    kwargs: dict[str, Any] = setting({}, "Arguments for the environment.")
    wrappers: list[str | dict[str, dict[str, Any]]] = setting(
        [], "Wrappers, innermost first: each a name, or `Name: {argument: value}`."
    )
    max_steps: Count | None = setting(
        None,
        f"Where an episode is cut off. Default: the environment's limit, or else {DEFAULT_CAP:,} "
        f"({IMAGE_CAP:,} for images).",
    )


class EpisodeValidation(ValidationSettings):
    episodes: Episodes | None = setting(
        None, "Greedy episodes in each validation. Default: up to 200, fewer if they are long."
    )


class EpisodeEval(Section):
    episodes: Episodes = setting(100, "Greedy episodes in the final test.")
    seed: Annotated[int, Field(ge=0, le=10**9)] = setting(
        0, "Test episode i is reset with this seed plus i. Training never uses such seeds."
    )
