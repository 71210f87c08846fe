"""Strict JSON, and care with files: a write leaves the old file or the new one, never a part."""

import json
import math
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from seqrl_cli.contract import InputError

SCRATCH = ".partial"


def refuse_planted_settings() -> None:
    """Numba and Matplotlib read settings from the current folder, and those can make them run code."""
    for name in ".numba_config.yaml", "matplotlibrc":
        folders = Path(name).absolute().parents if Path(name).exists() else ()
        if any((folder / mark).exists() for folder in folders for mark in ("run.json", ".sweep")):
            raise InputError(f"this run holds a {name}, which is not safe to read; work from outside it")


def strict_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(plain(value), indent=indent, allow_nan=False)


def plain(value: Any) -> Any:
    """The value as JSON holds it. JSON has no NaN or infinity, so they become null."""
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def replacing(target: Path, run: Path) -> Iterator[Path]:
    """Give a path to write to, which then takes the place of `target` in one step."""
    scratch = run / SCRATCH
    shutil.rmtree(scratch, ignore_errors=True)  # A killed writer may have left a part behind.
    scratch.mkdir()
    try:
        partial = scratch / target.name
        partial.touch()
        mode = partial.stat().st_mode
        yield partial
        partial.chmod(mode)  # safetensors writes files that only their owner can read.
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        _move(partial, target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _move(source: Path, target: Path) -> None:
    """Windows refuses to replace a file while a reader, such as `seqrl ls`, has it open."""
    for _ in range(100 if os.name == "nt" else 0):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.1)
    source.replace(target)
