"""A model whose weights are a running mean of the learner's, which takes the noise out of them."""

from seqrl_cli.networks.network import Network
from seqrl_cli.rl.encoder import Encoder

UPKEEP_EVERY = 100  # Steps between averaging, and between rescaling. Both change too slowly to need more.


def share_of_newest(steps_since: int, memory: int, step: int) -> float:
    """For a mean over about `memory` steps. It is shorter at first, while the weights move fast."""
    return min(1.0, steps_since / min(memory, step / 10))


def move_mean(mean: Network, mean_encoder: Encoder, newest: Network, encoder: Encoder, share: float) -> None:
    """Weights suit the scaling that they were learnt with, so that is averaged too."""
    mean.move_towards(newest, share)
    mean_encoder.moments += share * (encoder.moments - mean_encoder.moments)
