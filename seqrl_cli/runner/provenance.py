"""What a run was made from, and whether that has changed since."""

import hashlib
import platform
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from seqrl_cli import __version__
from seqrl_cli.config.reading import all_fields
from seqrl_cli.config.settings import Settings
from seqrl_cli.contract import InputError
from seqrl_cli.runner.imports import file_hash
from seqrl_cli.runner.plugins import find_plugin
from seqrl_cli.store.directory import Record
from seqrl_cli.store.files import plain, strict_json

MAY_CHANGE = ("train.steps", "train.checkpoint_seconds", "train.tensorboard", "device")
"""The keys that can differ when a run is continued."""

_LEAVE_WEIGHTS_ALONE = (*MAY_CHANGE, "name", "threads", "train.log_every", "validation.", "eval.")
_LIBRARIES = ("numpy", "scipy", "numba", "torch", "gymnasium", "pandas", "sentencepiece")


def new_record(
    given: Settings, resolved: Settings, import_hashes: dict[str, str], hashes: dict[str, str] | None = None
) -> Record:
    libraries = {name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules}
    values = dict(resolved.leaves())
    hashes = hashes or data_hashes(resolved)
    by_content = values | hashes
    deciding = {key: value for key, value in by_content.items() if not key.startswith(_LEAVE_WEIGHTS_ALONE)}
    left_open = [key for key, value in given.leaves() if value is None]
    return Record(
        trainer=given.trainer,
        automatic=[key for key in left_open if values.get(key) is not None],
        higher_is_better=find_plugin(given.trainer).higher_is_better,
        fingerprint=hashlib.sha256(strict_json(deciding).encode()).hexdigest()[:16],
        data_hashes=hashes,
        import_hashes=import_hashes,
        versions={"seqrl": __version__, "python": platform.python_version(), **libraries},
        command=sys.argv,
        git_commit=_git_commit(Path.cwd(), int(time.time())),
    )


def data_files(settings: Settings) -> dict[str, list[Path]]:
    """Every setting that is a path, or a list of them, names data; apart from the run to start from."""
    files = {}
    for key, value in settings.leaves():
        items = value if isinstance(value, list) else [value]
        if key != "start_from" and items and isinstance(items[0], Path):
            files[key] = items
    return files


def data_hashes(settings: Settings) -> dict[str, str]:
    return {key: hash_of(key, paths) for key, paths in data_files(settings).items()}


def hash_of(key: str, paths: list[Path]) -> str:
    for path in paths:
        if not path.is_file():
            raise InputError(f"{key}: there is no file {path}; if it has moved, give {key}=PATH")
    return " ".join(map(file_hash, paths))


@contextmanager
def data_at_rest(settings: Settings) -> Iterator[None]:
    """What is read and what is hashed inside this must be the same bytes."""
    paths = [path for paths in data_files(settings).values() for path in paths if path.is_file()]
    before = [_version(path) for path in paths]
    yield
    for path, version in zip(paths, before, strict=True):
        if _version(path) != version:
            raise InputError(f"{path} changed while it was being read; train on a copy of it")


def _version(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def require_same_data(settings: Settings, record: Record, way_out: str) -> None:
    """A changed file would be split anew, and score the model on rows that it has seen."""
    for key, paths in data_files(settings).items():
        if hash_of(key, paths) != record.data_hashes.get(key):
            advice = way_out.format(key=key, path=paths[0])
            raise InputError(f"{paths[0]} has changed since the run's training began; {advice}")


def edits(stored: Settings, record: Record) -> list[str]:
    """Where config.yaml no longer says what the run was trained with."""
    free = {*MAY_CHANGE, *data_files(stored)}
    return [
        f"{key} was {_shown(record.settings[key])}, and is now {_shown(value)}"
        for key, value in stored.leaves()
        if key in record.settings and key not in free and plain(value) != record.settings[key]
    ]


def differences(
    stored: Settings, record: Record, wanted: Settings, import_hashes: dict[str, str]
) -> list[str]:
    """Why training `wanted` would not continue the stored run. Data may move, but not change."""
    if wanted.trainer != stored.trainer:
        return [f"trainer was {stored.trainer}, and is now {wanted.trainer}"]
    before = dict(stored.leaves())
    hashes = data_hashes(wanted)
    inherited = record.parent["inherited"] if record.parent else []
    defaults = {key: field.default for key, field in all_fields(type(wanted))}
    found = []
    for key, value in wanted.leaves():
        is_inherited = key in inherited and value == defaults.get(key)
        if key in MAY_CHANGE or is_inherited or (value is None and key in record.automatic):
            continue
        if key in hashes and key in record.data_hashes:
            if hashes[key] != record.data_hashes[key]:
                found.append(f"the content of {key} ({_shown(value)}) has changed")
        elif value != before.get(key):
            found.append(f"{key} was {_shown(before.get(key))}, and is now {_shown(value)}")
    for module, digest in record.import_hashes.items():
        if digest not in import_hashes.values():
            problem = "has changed" if module in import_hashes else "is not given with --import"
            found.append(f"the imported module {module} {problem}")
    return found


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    return "not set" if value is None else str(value)


@lru_cache(maxsize=1)
def _git_commit(folder: Path, second: int) -> str | None:
    """The commit of the project that the user is working in, if there is one. A sweep asks often."""
    try:
        git = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True, timeout=5)
    except OSError, subprocess.TimeoutExpired:
        return None
    return git.stdout.strip() if git.returncode == 0 else None
