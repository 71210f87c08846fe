"""Where torch computes, and with which random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from seqrl_cli.contract import InputError


def pick_device(name: str) -> torch.device:
    available = {"cpu": True, "cuda": torch.cuda.is_available(), "mps": torch.mps.is_available()}
    if name == "auto":
        name = "cuda" if available["cuda"] else "cpu"
    if not available[name]:
        raise InputError(f"device: torch finds no {name} device here; give device=auto")
    if name == "cuda":
        torch.backends.cudnn.deterministic = True
    return torch.device(name)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Layers draw from torch's global generators. Seed them, and put the caller's state back."""
    on_gpu = device.type != "cpu"
    with torch.random.fork_rng([device] * on_gpu, device_type=device.type if on_gpu else "cuda"):
        if on_gpu:
            torch.manual_seed(seed)
        else:
            torch.default_generator.manual_seed(seed)
        yield


def low_precision(device: torch.device, training: bool) -> torch.autocast:
    """bfloat16 for matrix products while training, where the processor has it natively."""
    if device.type == "cpu":
        native = torch.cpu._is_avx512_bf16_supported()
    else:
        native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=training and native)
