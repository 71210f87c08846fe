"""The kinds of observation, and the network that suits each. No environment is known by name."""

from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from seqrl_cli.contract import InputError
from seqrl_cli.control.spaces import has_channels_first, is_image
from seqrl_cli.control.task import Space, Task
from seqrl_cli.networks.dense import Dense, initial_weights
from seqrl_cli.networks.network import Network
from seqrl_cli.numerics.machine import usable_cores
from seqrl_cli.rl.encoder import Encoder
from seqrl_cli.rl.settings import AgentNetwork

Sight = Literal["table", "vector", "board", "screen"]
SMALLEST_BOARD = 3  # The side of one filter.
SMALLEST_SCREEN = 36  # The side that a screen's three strided layers need.
MOST_THREADS = 8
VALIDATION_STEPS = 20_000


def sight_of(space: Space, model: AgentNetwork) -> Sight:
    """One of a few states, a row of numbers, a small picture or a large one."""
    if not (model.kind == "conv" or (model.kind is None and is_image(space))):
        return "table" if isinstance(space, spaces.Discrete) and not model.hidden else "vector"
    shape = space.shape or ()
    could_be_image = isinstance(space, spaces.Box) and len(shape) in (2, 3, 4)
    if not could_be_image or _shorter_side(shape) < SMALLEST_BOARD:
        raise InputError(f"model.kind: conv needs images, not {space}; use dense")
    return "screen" if _shorter_side(shape) >= SMALLEST_SCREEN else "board"


def _shorter_side(shape: tuple[int, ...]) -> int:
    """Of an image's height and width, which are taken to be longer than its channels."""
    return sorted(shape[-3:])[-2]


def automatic_for(sight: Sight, space: Space, time_limit: int) -> dict[str, Any]:
    """The settings that follow from the observations, whatever the method."""
    is_screen = sight == "screen"
    is_picture = sight in ("board", "screen")
    shape = space.shape or ()
    has_one_channel = len(shape) == 3 and min(shape) == 1
    is_grey = len(shape) == 2 or has_one_channel
    fewest_episodes = 3 if is_screen else 20
    automatic = {
        "threads": min(usable_cores(), MOST_THREADS) if is_screen else 1,
        "env.frames": 4 if is_screen and is_grey else 1,
        "model.kind": "conv" if is_picture else "dense",
        "validation.episodes": int(np.clip(VALIDATION_STEPS // time_limit, fewest_episodes, 200)),
    }
    if is_picture:
        automatic["model.channels"] = "first" if has_channels_first(shape) else "last"
    return automatic


def stored_type(space: Space, model: AgentNetwork) -> str:
    """Pixels stay bytes, which is a quarter of the memory."""
    is_bytes = str(space.dtype) in ("uint8", "bool")
    return "uint8" if model.kind == "conv" and is_bytes else "float32"


def make_encoder(task: Task, model: AgentNetwork) -> Encoder:
    """Pixels have a known range, so there is nothing to learn about their scale."""
    return Encoder(task, model.standardise and model.kind != "conv")


def dense_network(inputs: int, outputs: int, model: AgentNetwork, rng: np.random.Generator) -> Dense:
    sizes = [inputs, *model.hidden, outputs]
    return Dense(sizes, model.activation, initial_weights(sizes, 1, rng))


def conv_network(task: Task, outputs: int, model: AgentNetwork, seed: int, device: str) -> Network:
    # Only images pay for importing torch.
    from seqrl_cli.networks.pytorch.conv import ConvNet
    from seqrl_cli.networks.pytorch.devices import pick_device
    from seqrl_cli.networks.pytorch.network import TorchNetwork
    from seqrl_cli.networks.pytorch.weights import build

    shape = task.observation_space.shape or ()
    frame = (*shape[-3:], 1)[:3]
    frames = task.observation_size // int(np.prod(frame))  # A wrapper may have stacked some too.
    channels_first = model.channels == "first"
    if model.channels == "shorter":
        channels_first = frame[0] < frame[2]
    scale = 1 / 255 if task.columns.high.max() == 255 else 1.0

    def make() -> ConvNet:
        return ConvNet((frames, *frame), channels_first, scale, model.hidden, model.activation, outputs)

    return TorchNetwork(build(make, seed, pick_device(device)))
