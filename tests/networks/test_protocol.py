"""What both kinds of network promise, against autograd."""

import numpy as np
import pytest
import torch

from seqrl_cli.networks.dense import Dense, initial_weights
from seqrl_cli.networks.pytorch.conv import ConvNet
from seqrl_cli.networks.pytorch.network import TorchNetwork


def dense(activation="tanh", sizes=(9, 5, 4, 2), seed=0):
    return Dense(sizes, activation, initial_weights(sizes, 1, np.random.default_rng(seed)))


def conv(seed=0):
    torch.manual_seed(seed)
    return TorchNetwork(ConvNet((1, 3, 3, 1), False, 1.0, [4], "tanh", 2))


X = np.random.default_rng(1).normal(size=(6, 9)).astype(np.float32)
SLOPES = np.random.default_rng(2).normal(size=(6, 2)).astype(np.float32)


@pytest.mark.parametrize("sizes", [(9, 2), (9, 5, 4, 2)])
@pytest.mark.parametrize(
    ("name", "unit"), [("relu", torch.relu), ("tanh", torch.tanh), ("logistic", torch.sigmoid)]
)
def test_the_input_gradient_is_autograds(name, unit, sizes):
    network = dense(name, sizes)
    x = y = torch.tensor(X, requires_grad=True)
    weights = torch.tensor(network.weights)
    for layer, width in enumerate(sizes[1:]):
        matrix, bias, weights = weights.tensor_split([y.shape[1] * width, (y.shape[1] + 1) * width])
        y = (unit(y) if layer else y) @ matrix.view(-1, width) + bias
    y.backward(torch.tensor(SLOPES))
    network.forward(X)
    np.testing.assert_allclose(network.input_gradient(X, SLOPES), x.grad, atol=1e-5)


@pytest.mark.parametrize("make", [dense, conv])
def test_copies_blends_and_rescaling(make):
    network, other = make(), make(seed=1)
    before, copy = network(X).copy(), network.copy()
    shift = np.array([1, -2], np.float32)
    network.rescale_outputs(3.0, shift)
    np.testing.assert_allclose(network(X), 3 * before + shift, atol=1e-5)
    np.testing.assert_allclose(copy(X), before, atol=1e-6)
    copy.move_towards(other, 1.0)
    np.testing.assert_allclose(copy(X), other(X), atol=1e-6)


@pytest.mark.parametrize("make", [dense, conv])
def test_the_input_gradient_is_the_slope(make):
    network, nudge = make(), np.zeros_like(X)
    nudge[:, 4] = 0.01
    rise = (network(X + nudge).copy() - network(X - nudge)) * SLOPES
    network.forward(X)
    np.testing.assert_allclose(network.input_gradient(X, SLOPES)[:, 4], rise.sum(axis=1) / 0.02, atol=1e-3)
