"""A state in a safetensors file: arrays under their paths, and the rest as JSON beside them."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from seqrl_cli.contract import InputError, State


def write_state(state: State, path: Path) -> None:
    arrays: dict[str, Any] = {}
    plain = _take_arrays(state, "", arrays)
    try:
        # One metadata key, since safetensors orders several at random.
        save_file(arrays, path, metadata={"state": json.dumps(plain, default=np.generic.item)})
    except SafetensorError as error:
        raise OSError(str(error)) from None


def read_state(path: Path, only: str | None = None) -> State:
    """The whole state, or just its entry `only`, which leaves a large replay buffer unread."""
    try:
        with safe_open(path, framework="numpy") as file:
            state = json.loads(file.metadata()["state"])
            state = {k: v for k, v in state.items() if not only or k in (only, "fingerprint", "format")}
            return _with_arrays(state, file)
    except (SafetensorError, ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error})") from None


def _take_arrays(value: Any, path: str, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray):
        # safetensors silently saves wrong values for an array that is not contiguous.
        arrays[path[1:]] = np.asarray(value, order="C")
        return {"$array": path[1:], "crc32": zlib.crc32(arrays[path[1:]])}
    if isinstance(value, dict):
        return {key: _take_arrays(item, f"{path}/{key}", arrays) for key, item in value.items()}
    return value


def _with_arrays(value: Any, file: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if "$array" not in value:
        return {key: _with_arrays(item, file) for key, item in value.items()}
    array = file.get_tensor(value["$array"])
    if zlib.crc32(array) != value["crc32"]:
        raise ValueError(f"{value['$array']} fails its checksum")
    return array
