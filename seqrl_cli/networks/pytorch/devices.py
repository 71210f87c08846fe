"""Where torch computes, and with which random numbers."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from seqrl_cli.contract import InputError


def pick_device(name: str) -> torch.device:
    available = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.mps.is_available()}
    if name == "auto":
        name = "cuda" if available["cuda"] else "cpu"
    if not available[name]:
        raise InputError(f"device: torch finds no {name} device here; give device=auto")
    return torch.device(name)


@contextmanager
def reproducible(device: torch.device) -> Iterator[None]:
    """On CUDA, add in a fixed order and in full float32. Then put the caller's settings back."""
    if device.type != "cuda":
        yield
        return
    cudnn: Any = torch.backends.cudnn
    wanted = [
        (cudnn, "deterministic", True),
        (cudnn, "benchmark", False),
        # TF32 keeps 10 bits of each factor, enough to change which word a search picks.
        (cudnn.conv, "fp32_precision", "ieee"),
        (cudnn.rnn, "fp32_precision", "ieee"),
        (torch.backends.cuda.matmul, "fp32_precision", "ieee"),
    ]
    with ExitStack() as undo:
        for owner, name, value in wanted:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        if "CUBLAS_WORKSPACE_CONFIG" not in os.environ:
            undo.callback(os.environ.pop, "CUBLAS_WORKSPACE_CONFIG")
            os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
        was_on = torch.are_deterministic_algorithms_enabled()
        only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
        undo.callback(torch.use_deterministic_algorithms, was_on, warn_only=only_warned)
        torch.use_deterministic_algorithms(True)  # An embedding's gradient needs it.
        yield


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Layers draw from torch's global generators. Seed them for one reproducible pass."""
    on_gpu = device.type != "cpu"
    with torch.random.fork_rng([device] * on_gpu, device_type=device.type if on_gpu else "cuda"):
        if on_gpu:
            torch.manual_seed(seed)
        else:
            torch.default_generator.manual_seed(seed)
        with reproducible(device):
            yield


def low_precision(device: torch.device, training: bool) -> torch.autocast:
    """bfloat16 for matrix products while training, where the processor has it natively."""
    if device.type == "cpu":
        native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    else:
        native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=training and native)
