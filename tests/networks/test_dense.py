"""The compiled network against torch's autograd and optimisers."""

from itertools import pairwise

import numpy as np
import pytest
import torch

from seqrl_cli.networks.dense import Dense, initial_weights
from seqrl_cli.networks.optimiser import Optimiser

ACTIVATIONS = {"relu": torch.relu, "tanh": torch.tanh, "logistic": torch.sigmoid}


def torch_forward(weights, sizes, activation, x):
    for layer, (n, m) in enumerate(pairwise(sizes)):
        x = ACTIVATIONS[activation](x) if layer else x
        matrix, bias, weights = weights.split([n * m, m, len(weights) - n * m - m])
        x = x @ matrix.reshape(n, m) + bias
    return x


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("sizes", [[3, 2], [1, 7, 1], [5, 33, 17, 4]])
@pytest.mark.parametrize("rows", [1, 9])
def test_outputs_and_gradients_match_autograd(activation, sizes, rows):
    rng = np.random.default_rng(0)
    network = Dense(sizes, activation, initial_weights(sizes, rows, rng))
    x = 4 * rng.standard_normal((rows, sizes[0]), np.float32)
    error = rng.standard_normal((rows, sizes[-1]), np.float32)
    weights = torch.tensor(network.weights, dtype=torch.float64, requires_grad=True)
    expected = torch_forward(weights, sizes, activation, torch.tensor(x).double())
    expected.backward(torch.tensor(error))
    np.testing.assert_allclose(network.forward(x), expected.detach(), atol=1e-5)
    np.testing.assert_allclose(network.backward(x, error), weights.grad, atol=2e-5, rtol=1e-5)


def test_tanh_is_right_to_float32_everywhere():
    x = np.concatenate([np.linspace(-12, 12, 4001), [1e-20, 1e30, -1e30]]).astype(np.float32)
    unit = Dense([1, 1, 1], "tanh", np.array([1, 0, 1, 0], np.float32))
    np.testing.assert_allclose(unit.forward(x[:, None])[:, 0], np.tanh(x.astype(float)), rtol=1e-6)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_no_activation_swallows_a_nan(activation):
    unit = Dense([1, 1, 1], activation, np.array([np.nan, 0, 1, 0], np.float32))
    assert np.isnan(unit.forward(np.ones((2, 1), np.float32))).all()


@pytest.mark.parametrize("clip", [None, 0.5])
@pytest.mark.parametrize(("kind", "peer"), [("adam", torch.optim.Adam), ("sgd", torch.optim.SGD)])
def test_optimisers_match_torch(kind, peer, clip):
    rng = np.random.default_rng(1)
    weights = rng.standard_normal(40, np.float32)
    twin = torch.tensor(weights, requires_grad=True)
    ours, theirs = Optimiser(kind, weights, clip), peer([twin], lr=0.01)
    for gradient in rng.standard_normal((30, 40), np.float32):
        ours.step(gradient, 0.01)
        twin.grad = torch.tensor(gradient)
        torch.nn.utils.clip_grad_norm_([twin], clip or np.inf)
        theirs.step()
    np.testing.assert_allclose(weights, twin.detach(), atol=1e-5)
