"""A DataFrame in a config stands for a file. It is saved as one, so that its run can be resumed."""

import hashlib
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from seqrl_cli.contract import InputError

NAME = "DataFrame.parquet"


def is_frame(value: Any) -> bool:
    """Without importing pandas."""
    return hasattr(value, "to_parquet") or hasattr(value, "to_frame")


def saved(frame: Any, where: str) -> Path:
    """A file that lasts as long as this process. A run keeps a copy."""
    if hasattr(frame, "to_frame"):
        frame = frame.to_frame(frame.name or "value")
    frame = frame.rename(columns=str)
    mixed = frame.columns[frame.dtypes == "object"]
    try:
        content = frame.astype(dict.fromkeys(mixed, "str")).to_parquet()
    except (ValueError, TypeError, NotImplementedError) as error:
        raise InputError(f"{where}: this DataFrame cannot be saved as a table: {error}") from None
    path = Path(_folder().name, hashlib.sha256(content).hexdigest()[:16], NAME)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


def is_saved_frame(path: Any) -> bool:
    return isinstance(path, Path) and path.name == NAME and path.is_relative_to(_folder().name)


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="seqrl-")
