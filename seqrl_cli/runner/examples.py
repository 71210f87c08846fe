"""The example configs that ship with seqrl."""

from pathlib import Path

from seqrl_cli.contract import InputError, suggestion
from seqrl_cli.store.files import write_whole

_PACKAGE = Path(__file__).parent.parent
# A wheel carries a copy of the checkout's configs folder.
FOLDER = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent / "configs"


def example_names() -> list[str]:
    return [path.stem for path in sorted(FOLDER.glob("*.yaml"))]


def copy_example(name: str, destination: Path) -> Path:
    """Copy an example, and the data files that share its name. Return the config's path."""
    name = name.removesuffix(".yaml")
    if name not in example_names():
        raise InputError(f"there is no example called {name!r}; {suggestion(name, example_names())}")
    missing = {}
    for file in FOLDER.glob(f"{name}.*"):
        copy, content = destination / file.name, file.read_bytes()
        if not copy.exists() and not copy.is_symlink():
            missing[copy] = content
        elif not copy.is_file() or copy.read_bytes() != content:
            raise InputError(f"{copy} is here already, and differs; rename or delete it first")
    for copy, content in missing.items():
        write_whole(copy, [content])
    return destination / f"{name}.yaml"
