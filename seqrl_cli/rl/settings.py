"""The settings that the neural agents share."""

from typing import Literal

from seqrl_cli.config.settings import Activation, Auto, Section, Widths, setting


class AgentNetwork(Section):
    kind: Auto[Literal["dense", "conv"]] = setting(None, "Default: conv for images, and otherwise dense.")
    hidden: Auto[Widths] = setting(
        None, "Widths of the dense hidden layers; [] is linear. Default: [64, 64]; for images [128] or [512]."
    )
    activation: Activation = setting("relu", "The hidden units.")
    standardise: bool = setting(True, "Scale observations by their running mean and deviation.")
    channels: Literal["first", "last", "shorter"] | None = setting(
        None, "Which end of an image's shape holds its channels. Default: from the shape."
    )
