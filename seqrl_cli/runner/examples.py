"""The example configs that ship with seqrl."""

import shutil
from pathlib import Path

from seqrl_cli.contract import InputError, suggestion

_PACKAGE = Path(__file__).parent.parent
# A wheel carries a copy of the checkout's configs folder.
FOLDER = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent / "configs"


def example_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


def copy_example(name: str, destination: Path) -> Path:
    """Copy an example, and the data files that share its name. Return the config's path."""
    name = name.removesuffix(".yaml")
    if name not in example_names():
        raise InputError(f"there is no example called {name!r}; {suggestion(name, example_names())}")
    files = list(FOLDER.glob(f"{name}.*"))
    for file in files:
        copy = destination / file.name
        if copy.exists() and copy.read_bytes() != file.read_bytes():
            raise InputError(f"{copy} is here already, and differs; rename or delete it first")
    for file in files:
        if not (destination / file.name).exists():
            shutil.copyfile(file, destination / file.name)
    return destination / f"{name}.yaml"
