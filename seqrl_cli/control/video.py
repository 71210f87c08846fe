"""Recording a policy's episode."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from seqrl_cli.contract import InputError
from seqrl_cli.control.episodes import Episode
from seqrl_cli.control.view import Policy

MAX_FRAMES = 1000  # They are all held in memory.
SMALLEST_SIDE = 160  # Pixels. A smaller picture is enlarged, to be seen at all.
NEEDS_RENDERING = (
    '--video needs rgb_array rendering: the environment must take render_mode="rgb_array", '
    "and its render() must return a picture"
)


def record(episode: Episode, policy: Policy, seed: int) -> Iterator[Image.Image]:
    episode.begin(seed)
    yield _picture(episode)
    while not episode.over and len(episode.actions) < MAX_FRAMES:
        episode.step(policy(episode))
        yield _picture(episode)


def _picture(episode: Episode) -> Image.Image:
    try:
        pixels = np.asarray(episode.env.render())
        image = Image.fromarray((pixels * 255 if pixels.dtype.kind == "f" else pixels).astype(np.uint8))
    except NotImplementedError as error:
        raise InputError(NEEDS_RENDERING) from error
    except Exception as error:
        raise InputError(f"--video: the environment gave no rgb_array picture: {error}") from error
    zoom = -(-SMALLEST_SIDE // min(image.size))
    image = image.resize((image.width * zoom, image.height * zoom), Image.Resampling.NEAREST)
    image.info["duration"] = max(20, 1000 / (episode.env.metadata.get("render_fps") or 15))
    return image
