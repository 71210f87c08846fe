"""`--import`: the only way in which seqrl runs a user's code."""

import hashlib
import importlib.util
import os
import re
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from seqrl_cli.contract import InputError

Imports = Iterable[str | os.PathLike[str]]

_hashes_by_module: dict[str, dict[str, str]] = {}


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def import_names(imports: Imports) -> list[str]:
    """The files and modules in SEQRL_IMPORT, and then these."""
    from_environment = re.split(f"[,{os.pathsep}]", os.environ.get("SEQRL_IMPORT", ""))
    given = [imports] if isinstance(imports, str | os.PathLike) else imports
    names = [str(name).strip() for name in (*from_environment, *given)]
    return [name for name in names if name]


def load_imports(imports: Imports) -> dict[str, str]:
    """Import these files and modules, and those in SEQRL_IMPORT. Return each file's hash."""
    hashes: dict[str, str] = {}
    for name in import_names(imports):
        hashes |= _load(name)
    return hashes


def _load(name: str) -> dict[str, str]:
    before = set(sys.modules)
    try:
        module = _import_file(Path(name)) if name.endswith(".py") else _import_module(name)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).name == Path(name).name]
        line = f", line {own[-1].lineno}" if own else ""
        raise InputError(f"--import {name}{line}: {type(error).__name__}: {error}") from error
    if module.__name__ not in _hashes_by_module:
        brought = [sys.modules[new] for new in sorted(set(sys.modules) - before)]
        _hashes_by_module[module.__name__] = _source_hashes(module, brought)
    return _hashes_by_module[module.__name__]


def _import_module(name: str) -> ModuleType:
    sys.path.append(str(Path.cwd()))
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"--import {path}: there is no such file")
    if loaded := sys.modules.get(path.stem):
        if not path.samefile(getattr(loaded, "__file__", None) or os.curdir):
            raise InputError(f"--import {path}: another module is called {path.stem}; rename it")
        return loaded
    sys.path.append(str(path.absolute().parent))  # It may import its neighbours.
    spec = importlib.util.spec_from_file_location(path.stem, path.absolute())
    assert spec and spec.loader
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[path.stem]
        raise
    return module


def _source_hashes(module: ModuleType, brought: list[ModuleType]) -> dict[str, str]:
    """The module's file, and the user's own files beside it that it imported in turn."""
    if not module.__file__:
        return {}
    folder = Path(module.__file__).parent
    hashes = {module.__name__: file_hash(Path(module.__file__))}
    for other in brought:
        file = Path(vars(other).get("__file__") or "")
        is_library = "site-packages" in file.parts or other.__name__.startswith("seqrl_cli")
        if file.is_relative_to(folder) and file.is_file() and not is_library:
            hashes[other.__name__] = file_hash(file)
    return hashes
