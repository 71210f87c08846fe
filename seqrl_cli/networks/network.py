"""What a learner may ask of a network, whichever library computes it.

A network maps inputs to outputs, and turns a gradient of its outputs into gradients of its weights
and inputs. A target network is a copy, and an optimiser is a separate object.
"""

from typing import Any, Protocol, Self

from seqrl_cli.contract import State
from seqrl_cli.numerics.arrays import Array, Floats


class Descent(Protocol):
    """An optimiser of one network's weights."""

    updates: int

    def step(self, gradient: Any, lr: float) -> None: ...

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


class Network(Protocol):
    """Inputs are (batch, inputs), and outputs (batch, outputs). The next call may overwrite them."""

    def __call__(self, inputs: Array, /) -> Floats:
        """The outputs, for use."""

    def forward(self, inputs: Array, /) -> Floats:
        """The outputs, for learning: it keeps what the two gradients need."""

    def backward(self, inputs: Array, output_gradient: Floats, /) -> Any:
        """The gradient of the weights, given that of the latest `forward(inputs)`."""

    def input_gradient(self, inputs: Array, output_gradient: Floats, /) -> Floats:
        """Likewise, the gradient of the inputs."""

    def optimiser(self, kind: str, clip: float | None) -> Descent: ...

    def copy(self) -> Self: ...

    def move_towards(self, other: Self, share: float) -> None:
        """Blend the other's weights into these. A share of 1 makes them equal."""

    def rescale_outputs(self, factor: float, shift: Floats) -> None:
        """Change the last layer, so that each output becomes factor × output + shift."""

    def is_finite(self) -> bool: ...

    def state(self) -> Any:
        """The weights, as a checkpoint holds them."""

    def restore(self, weights: Any) -> None: ...
