"""A GRU or an LSTM under a dense network, on one flat buffer, trained through time."""

from collections.abc import Sequence

import numpy as np

from seqrl_cli.networks import cells
from seqrl_cli.networks.dense import Dense, initial_weights, weight_count
from seqrl_cli.networks.optimiser import Optimiser
from seqrl_cli.numerics.arrays import Floats, Mask, aligned_zeros
from seqrl_cli.numerics.machine import require_memory

LONGEST_FIRST_MEMORY = 32  # In steps.


class Recurrent:
    """`sizes` are the inputs, the cell's width, and then the widths of the dense layers on top.

    `weights` holds the cell's W (inputs × gates·width), U (width × gates·width) and b, and then the
    dense network's. A row of memory is h, followed in an LSTM by c.
    """

    device = "cpu"

    def __init__(self, kind: str, sizes: Sequence[int], activation: str, rng: np.random.Generator) -> None:
        self.is_lstm = kind == "lstm"
        self.inputs, self.width = sizes[:2]
        self.gates, self.parts = (4, 2) if self.is_lstm else (3, 1)
        self.memory_size = self.parts * self.width
        self.cell_size = (self.inputs + self.width + 1) * self.gates * self.width
        count = self.cell_size + weight_count(sizes[1:])
        require_memory(4 * 6 * count, "the network", "lower model.hidden")
        self.weights = aligned_zeros(count)
        self.gradient = aligned_zeros(count)
        self.input_matrix, self.memory_matrix, self.bias = self._cell_in(self.weights)
        self.top = Dense(sizes[1:], activation, self.weights[self.cell_size :])
        self._initialise(rng)

    def step(self, inputs: Floats, memory: Floats) -> tuple[Floats, Floats]:
        """One step of each sequence: the outputs, and the memory to give with the next."""
        outputs = self.forward(inputs, memory, np.zeros((1, len(inputs)), bool))
        by_row = self._after[:, 0].transpose(1, 0, 2)  # (batch, parts, width)
        return outputs, by_row.reshape(memory.shape)

    def forward(self, inputs: Floats, memory: Floats, starts: Mask) -> Floats:
        """Rows go step by step: (time × batch, inputs). `starts` is (time, batch)."""
        steps, batch = starts.shape
        gates = inputs @ self.input_matrix
        gates += self.bias
        self._gates = gates.reshape(steps, batch, self.gates, self.width)
        self._starts = starts
        self._before = np.empty((self.parts, steps, batch, self.width), np.float32)
        self._after = np.empty_like(self._before)
        by_part = memory.reshape(batch, self.parts, self.width).transpose(1, 0, 2).copy()
        run = cells.lstm_forward if self.is_lstm else cells.gru_forward
        self._kept = run(self._gates, self.memory_matrix, by_part, starts, self._before, self._after)
        return self.top.forward(self._after[cells.HIDDEN].reshape(-1, self.width))

    def backward(self, inputs: Floats, output_gradient: Floats) -> Floats:
        """The gradient of the weights, given that of the outputs of the latest `forward`."""
        hidden = self._after[cells.HIDDEN]  # (time, batch, width)
        rows = hidden.reshape(-1, self.width)
        self.gradient[self.cell_size :] = self.top.backward(rows, output_gradient)
        errors = self.top.input_gradient(rows, output_gradient).reshape(hidden.shape)

        run = cells.lstm_backward if self.is_lstm else cells.gru_backward
        both = run(self._gates, self.memory_matrix, self._starts, self._before, self._kept, errors)
        by_gates, by_recalled = (part.reshape(len(rows), -1) for part in both)  # (rows, gates × width)
        earlier_rows = self._before[cells.HIDDEN].reshape(rows.shape)
        by_input_matrix, by_memory_matrix, by_bias = self._cell_in(self.gradient)
        np.dot(inputs.T, by_gates, by_input_matrix)
        np.dot(earlier_rows.T, by_recalled, by_memory_matrix)
        by_gates.sum(axis=0, out=by_bias)
        return self.gradient

    def optimiser(self, kind: str, clip: float | None) -> Optimiser:
        return Optimiser(kind, self.weights, clip)

    def rescale_outputs(self, factor: float, shift: Floats) -> None:
        self.top.rescale_outputs(factor, shift)

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.weights).all())

    def state(self) -> Floats:
        return self.weights

    def restore(self, weights: Floats) -> None:
        self.weights[:] = weights

    def _cell_in(self, buffer: Floats) -> tuple[Floats, Floats, Floats]:
        """W, U and b, as views of a flat buffer of weights or of their gradients."""
        rows = buffer[: self.cell_size].reshape(-1, self.gates * self.width)
        return rows[: self.inputs], rows[self.inputs : -1], rows[-1]

    def _initialise(self, rng: np.random.Generator) -> None:
        for matrix in self.input_matrix, self.memory_matrix:
            matrix[:] = rng.uniform(-1, 1, matrix.shape) / np.sqrt(len(matrix))
        self.top.restore(initial_weights(self.top.sizes.tolist(), 1, rng))
        # Units start with short and long memories, so that gradients reach far (Tallec and Ollivier 2018).
        log_spans = np.linspace(-1, np.log(LONGEST_FIRST_MEMORY), self.width)
        biases = self.bias.reshape(self.gates, self.width)
        if self.is_lstm:
            biases[cells.FORGET] = log_spans
            biases[cells.INPUT] = -log_spans
        else:
            biases[cells.KEEP] = log_spans
