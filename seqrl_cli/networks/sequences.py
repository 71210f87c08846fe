"""One way to run a network through time, whether or not it remembers."""

from typing import Any, Protocol

from seqrl_cli.networks.network import Descent, Network
from seqrl_cli.numerics.arrays import Array, Floats, Mask


class SequenceNetwork(Protocol):
    """A Network that also takes a memory, (batch, memory size). An episode begins with zeros."""

    memory_size: int
    device: Any

    def step(self, inputs: Array, memory: Floats, /) -> tuple[Floats, Floats]:
        """The outputs for one step of each sequence, and the next memory."""

    def forward(self, inputs: Array, memory: Floats, starts: Mask, /) -> Floats:
        """For learning, on (time × batch) rows. `starts`, (time, batch), says where episodes begin."""

    def backward(self, inputs: Array, output_gradient: Floats, /) -> Any: ...

    def optimiser(self, kind: str, clip: float | None) -> Descent: ...

    def rescale_outputs(self, factor: float, shift: Floats) -> None: ...

    def is_finite(self) -> bool: ...

    def state(self) -> Any: ...

    def restore(self, weights: Any) -> None: ...


class Memoryless:
    """A plain network as a SequenceNetwork. Its memory has no columns."""

    memory_size = 0

    def __init__(self, network: Network) -> None:
        self.network = network
        self.device = getattr(network, "device", "cpu")
        self.backward = network.backward
        self.optimiser = network.optimiser
        self.rescale_outputs = network.rescale_outputs
        self.is_finite = network.is_finite
        self.state = network.state
        self.restore = network.restore

    def step(self, inputs: Array, memory: Floats) -> tuple[Floats, Floats]:
        return self.network(inputs), memory

    def forward(self, inputs: Array, memory: Floats, starts: Mask) -> Floats:
        return self.network.forward(inputs)
