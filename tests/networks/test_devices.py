"""These need no GPU: they check what is asked of torch, not what a GPU then does."""

import os

import pytest
import torch

from seqrl_cli.networks.pytorch.devices import pick_device, reproducible
from seqrl_cli.networks.pytorch.learner import Learner

cudnn = torch.backends.cudnn


def global_settings():
    precisions = [part.fp32_precision for part in (cudnn.conv, cudnn.rnn, torch.backends.cuda.matmul)]
    workspace = os.environ.get("CUBLAS_WORKSPACE_CONFIG")
    return (
        torch.are_deterministic_algorithms_enabled(),
        cudnn.deterministic,
        cudnn.benchmark,
        precisions,
        workspace,
    )


def test_cuda_is_made_exact_and_the_callers_settings_come_back(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(cudnn, "benchmark", True)
    monkeypatch.delenv("CUBLAS_WORKSPACE_CONFIG", raising=False)
    before = global_settings()
    with pytest.raises(KeyboardInterrupt), reproducible(pick_device("auto")):
        inside = global_settings()
        raise KeyboardInterrupt
    assert inside == (True, True, False, ["ieee"] * 3, ":4096:8")
    assert global_settings() == before
    assert cudnn.allow_tf32  # Torch refuses to answer this if the precisions were left mixed.


def test_a_step_works_on_a_device_without_foreach_kernels(monkeypatch):
    for check in "_has_foreach_support", "_device_has_foreach_support":  # As on mps.
        monkeypatch.setattr(torch.nn.utils.clip_grad, check, lambda *arguments: False)
    network = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.ones_(network.weight)
    Learner(network, "sgd", clip=2.0).descend(5 * network.weight.sum(), lr=0.25)
    assert network.weight.item() == pytest.approx(0.5)


def test_the_averaged_copy_of_a_recurrent_layer_is_flattened(monkeypatch):
    network, flattened = torch.nn.Sequential(torch.nn.LSTM(2, 3)), []
    monkeypatch.setattr(torch.nn.RNNBase, "flatten_parameters", lambda layer: flattened.append(layer))
    assert Learner(network, "adam", None).averaged[0] in flattened
