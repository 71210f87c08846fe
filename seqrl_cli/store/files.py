"""Strict JSON, and care with files: a write leaves the old file or the new one, never a part."""

import errno
import json
import math
import os
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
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


def write_whole(target: Path, blocks: Iterable[bytes]) -> None:
    """Write a file outside the care of a run's writer. A link there is replaced, not written through."""
    partial = target.parent / f"{SCRATCH}-{uuid.uuid4().hex}"
    is_replacing = target.is_file() and not target.is_symlink()
    with writing(target):
        if is_replacing and not os.access(target, os.W_OK):  # A rename would not ask.
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        try:
            with partial.open("xb") as file:
                if is_replacing:
                    with suppress(OSError):  # Some file systems have no permissions.
                        shutil.copymode(target, partial)
                file.writelines(blocks)
                file.flush()
                os.fsync(file.fileno())
            _move(partial, target)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def writing(target: Path) -> Iterator[None]:
    """Report a failure under the name that the user knows."""
    try:
        yield
    except BrokenPipeError:  # The reader has all that it wants.
        raise
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None


def _move(source: Path, target: Path) -> None:
    """Windows refuses to replace a file while a reader, such as `seqrl ls`, has it open."""
    for _ in range(100 if os.name == "nt" else 0):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.1)
    source.replace(target)
