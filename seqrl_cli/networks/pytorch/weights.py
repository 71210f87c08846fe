"""A torch module's weights, as the arrays that a checkpoint holds."""

import copy
from collections.abc import Callable

import torch
from torch import nn

from seqrl_cli.contract import InputError, State
from seqrl_cli.networks.pytorch.devices import seeded
from seqrl_cli.numerics.machine import require_memory


def build[M: nn.Module](make: Callable[[], M], seed: int, device: torch.device) -> M:
    """A new module, with the same first weights on every device."""
    try:
        with seeded(seed, torch.device("cpu")):
            return make().to(device)
    except (RuntimeError, MemoryError) as error:
        raise InputError(f"the network does not fit in memory; lower model.hidden ({error})") from None


def frozen_copy[M: nn.Module](module: M) -> M:
    """A copy that takes no gradients."""
    copied = copy.deepcopy(module).requires_grad_(False)
    for layer in copied.modules():
        if isinstance(layer, nn.RNNBase):
            layer.flatten_parameters()  # cuDNN wants the weights in one block, and copying parts them.
    return copied


def require_room(weights: float, activations: float) -> None:
    require_memory(
        24 * weights + 16 * activations, "training this network", "lower model.hidden or train.batch_size"
    )


def to_arrays(module: nn.Module) -> State:
    return {name: tensor.cpu().numpy() for name, tensor in module.state_dict().items()}


def load_arrays(module: nn.Module, arrays: State) -> None:
    try:
        module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError as error:
        raise ValueError("the weights do not fit the network") from error
