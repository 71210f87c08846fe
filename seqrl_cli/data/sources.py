"""From a path or an open binary file to bytes, and from bytes to text."""

import io
import math
from pathlib import Path
from typing import BinaryIO

from seqrl_cli.contract import InputError

MAX_BYTES = 4 * 2**30
File = Path | str | BinaryIO


def display_name(file: File) -> str:
    if isinstance(file, Path | str):
        return str(file)
    name = str(getattr(file, "name", "input"))
    return "standard input" if name in ("<stdin>", "0") else name


def read_bytes(file: File) -> bytes:
    name = display_name(file)
    if isinstance(file, io.TextIOBase):
        raise InputError(f"{name} is open as text; open it in binary mode, or give its path")
    try:
        if not isinstance(file, Path | str):
            return _read_stream(file, name)
        path = Path(file).expanduser()
        with path.open("rb") as stream:
            _check_size(path.stat().st_size, name)
            return stream.read() if path.is_file() else _read_stream(stream, name)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}; check the path") from None


def _read_stream(stream: BinaryIO, name: str) -> bytes:
    blocks, size = [], 0
    while block := stream.read(2**24):
        blocks.append(block)
        _check_size(size := size + len(block), name)
    return b"".join(blocks)


def _check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_BYTES // 2**30} GiB; use a part of it")


def to_utf8(data: bytes, name: str, encoding: str | None = None) -> bytes:
    """The text in UTF-8 without a byte-order mark, which is not a copy if it was so already."""
    from charset_normalizer import from_bytes

    # Tables are too short and too unlike prose to score, so take the first encoding that fits.
    candidates = [encoding.lower()] if encoding else ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=candidates,
        preemptive_behaviour=False, enable_fallback=False,
    ).best()  # fmt: skip
    if match is None or "\0" in str(match)[:4096]:
        kind = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise InputError(f"{name} is not {kind} text; save it as UTF-8, or set data.encoding")
    text = data if match.encoding == "utf_8" else str(match).encode()
    return text.removeprefix("\ufeff".encode())
