"""From a path or an open binary file to bytes, and from bytes to text."""

import codecs
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from seqrl_cli.contract import InputError

MAX_BYTES = 4 * 2**30
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SAMPLE_BYTES = 2**11  # Enough text to guess an encoding from.
BLOCK_BYTES = 2**20  # Working a block at a time saves a second copy of a large file.
File = Path | str | BinaryIO


def is_file(source: object) -> bool:
    return isinstance(source, Path | str) or callable(getattr(source, "read", None))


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
            return _read_stream(stream, name)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}; check the path") from None


def _read_stream(stream: BinaryIO, name: str) -> bytes:
    data = io.BytesIO()
    while block := stream.read(BLOCK_BYTES):
        data.write(block)
        _check_size(data.tell(), name)
    return data.getvalue()


def _check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_BYTES // 2**30} GiB; use a part of it")


def to_utf8(data: bytes, name: str, encoding: str | None = None) -> bytes:
    """It goes a block at a time, since one emoji makes a whole Python string four times as large."""
    from charset_normalizer import from_bytes

    if not encoding:
        sample = _sample(data)
        sample *= 1 + SAMPLE_BYTES // (
            len(sample) + 1
        )  # The library's check for garbled text needs many words.
        match = from_bytes(sample, cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
        # Among few words the library may find `Â°C` likelier than `°C`, so valid UTF-8 always wins.
        is_utf8 = sample.decode(errors="ignore").encode() == sample
        encoding = match.encoding if match and not is_utf8 else "utf_8"
    blocks = (data[start : start + BLOCK_BYTES] for start in range(0, len(data), BLOCK_BYTES))
    text = io.BytesIO()
    try:
        text.writelines(block.encode() for block in codecs.iterdecode(blocks, encoding))
    except UnicodeDecodeError as error:
        line = 1 + text.getvalue().count(b"\n") + error.object[: error.start].count(b"\n")
        problem = f"byte {error.object[error.start]:#x} is not {error.encoding} text"
        raise InputError(
            f"{name}, line {line}: {problem}; correct it, or set data.encoding, as in cp1252"
        ) from None
    except LookupError, UnicodeError, TypeError, AttributeError:  # Not all codecs are for text.
        raise InputError(f"{name} is not {encoding} text; correct data.encoding, as in cp1251") from None
    if b"\0" in text.getvalue()[:SAMPLE_BYTES]:
        raise InputError(f"{name} is not plain text; save it as UTF-8, or set data.encoding")
    return text.getvalue().removeprefix(codecs.BOM_UTF8)


def _sample(data: bytes) -> bytes:
    """Some lines from where ASCII ends, since that reads alike in any encoding."""
    starts = range(0, len(data), SAMPLE_BYTES)
    start = next((at for at in starts if not data[at : at + SAMPLE_BYTES].isascii()), 0)
    end = data.find(b"\n", start + SAMPLE_BYTES)
    return data[start:] if end < 0 else data[start : end + end % 2]  # UTF-16 comes in pairs of bytes.


def rereadable(source: Any) -> Callable[[], Any]:
    """A function that gives the source afresh. A pipe can be read only once, so its bytes are kept."""
    if not is_file(source) or (isinstance(source, Path | str) and Path(source).is_file()):
        return lambda: source
    name = display_name(source)
    content = read_bytes(source)

    def afresh() -> io.BytesIO:
        file = io.BytesIO(content)
        file.name = name
        return file

    return afresh
