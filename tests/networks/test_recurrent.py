"""The compiled GRU and LSTM against torch's cells and autograd."""

import numpy as np
import pytest
import torch

from seqrl_cli.networks.recurrent import Recurrent

STEPS, BATCH, INPUTS, WIDTH = 9, 4, 3, 5


def in_torch(network, weights, inputs, memory, starts):
    cell, top = weights.tensor_split([network.cell_size])
    w, u, b = cell.view(INPUTS + WIDTH + 1, -1).tensor_split([INPUTS, -1])
    arguments = w.T, u.T, b[0], torch.zeros_like(b[0])
    hidden = []
    for x, is_start in zip(inputs.view(STEPS, BATCH, INPUTS), starts, strict=True):
        memory = memory * ~is_start[:, None]
        if network.is_lstm:
            memory = torch.cat(torch.lstm_cell(x, memory.chunk(2, dim=1), *arguments), dim=1)
        else:
            memory = torch.gru_cell(x, memory, *arguments)
        hidden.append(memory[:, :WIDTH])
    x = torch.cat(hidden)
    for layer, width in enumerate(network.top.sizes[1:]):
        matrix, bias, top = top.tensor_split([x.shape[1] * width, (x.shape[1] + 1) * width])
        x = (x.tanh() if layer else x) @ matrix.view(-1, width) + bias
    return x, memory


@pytest.mark.parametrize("kind", ["gru", "lstm"])
@pytest.mark.parametrize("top", [[2], [6, 2]])
def test_outputs_memory_and_gradients_are_torchs(kind, top):
    rng = np.random.default_rng(0)
    network = Recurrent(kind, [INPUTS, WIDTH, *top], "tanh", rng)
    network.weights += rng.normal(0, 0.3, len(network.weights))
    inputs = rng.standard_normal((STEPS * BATCH, INPUTS), np.float32)
    memory = rng.standard_normal((BATCH, network.memory_size), np.float32)
    errors = rng.standard_normal((STEPS * BATCH, 2), np.float32)
    starts = rng.random((STEPS, BATCH)) < 0.2
    weights = torch.tensor(network.weights, requires_grad=True)
    expected, last_memory = in_torch(network, weights, *map(torch.tensor, (inputs, memory, starts)))
    expected.backward(torch.tensor(errors))

    np.testing.assert_allclose(network.forward(inputs, memory, starts), expected.detach(), atol=1e-5)
    np.testing.assert_allclose(network.backward(inputs, errors), weights.grad, atol=2e-5)
    for x, is_start in zip(inputs.reshape(STEPS, BATCH, INPUTS), starts, strict=True):
        outputs, memory = network.step(x, memory * ~is_start[:, None])
    np.testing.assert_allclose(outputs, expected[-BATCH:].detach(), atol=1e-5)
    np.testing.assert_allclose(memory, last_memory.detach(), atol=1e-5)
