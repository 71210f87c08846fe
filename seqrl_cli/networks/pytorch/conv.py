"""A convolutional network for images."""

import math
from collections.abc import Sequence

from torch import Tensor, nn

from seqrl_cli.networks.pytorch.devices import low_precision
from seqrl_cli.networks.pytorch.layers import UNITS, hidden_layers

# Filters, size and stride: Mnih et al. (2015) for screens, and Young and Tian (2019) for boards.
SCREEN_LAYERS = [(32, 8, 4), (64, 4, 2), (64, 3, 1)]
BOARD_LAYERS = [(16, 3, 1)]
SMALLEST_SCREEN = 36  # What those three layers need.


class ConvNet(nn.Module):
    def __init__(
        self,
        shape: Sequence[int],
        channels_first: bool,
        scale: float,
        hidden: Sequence[int],
        activation: str,
        outputs: int,
    ) -> None:
        """`shape` is the number of frames, and then one frame's three sizes."""
        super().__init__()
        self.shape = shape
        self.channels_first = channels_first
        self.scale = scale
        sides = shape[2:] if channels_first else shape[1:3]
        channels = math.prod(shape) // math.prod(sides)
        self.convolutions = nn.Sequential()
        for filters, size, stride in SCREEN_LAYERS if min(sides) >= SMALLEST_SCREEN else BOARD_LAYERS:
            self.convolutions.append(nn.Conv2d(channels, filters, size, stride))
            self.convolutions.append(UNITS[activation]())
            channels = filters
            sides = [(side - size) // stride + 1 for side in sides]
        widths = [channels * math.prod(sides), *hidden]
        self.dense = nn.Sequential(*hidden_layers(widths, activation))
        self.head = nn.Linear(widths[-1], outputs)

    def forward(self, observations: Tensor, learning: bool) -> Tensor:
        with low_precision(observations.device, learning):
            images = self._images(observations) * self.scale  # (batch, channels, height, width)
            maps = self.convolutions(images)  # (batch, filters, rows, columns)
            features = self.dense(maps.permute(0, 2, 3, 1).flatten(1))  # (batch, hidden)
        return self.head(features.float())  # (batch, outputs)

    def _images(self, flat: Tensor) -> Tensor:
        """Frames become further channels. In memory the channels come last, which is fastest."""
        stacks = flat.view(-1, *self.shape)
        order = (0, 3, 4, 1, 2) if self.channels_first else (0, 2, 3, 1, 4)
        pixels = stacks.permute(order).flatten(3)  # (batch, height, width, frames × channels)
        return pixels.contiguous().permute(0, 3, 1, 2)
