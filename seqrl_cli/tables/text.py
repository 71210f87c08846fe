"""Lines of text. Only a line feed ends a line, and quotes mean nothing."""

import unicodedata
from collections.abc import Iterable
from typing import Any

from seqrl_cli.contract import InputError
from seqrl_cli.tables.sources import display_name, is_file, read_bytes, to_utf8


def read_lines(source: Any, encoding: str | None = None) -> tuple[list[str], str]:
    """The lines of a path, an open binary file or a list of texts; and a name for messages."""
    if is_file(source):
        name = display_name(source)
        data = read_bytes(source)
        lines = to_utf8(data, name, encoding).decode().split("\n") if data else [""]
        return cleaned(lines if lines[-1] else lines[:-1]), name
    lines = list(source) if isinstance(source, Iterable) else [source]
    if not all(isinstance(line, str) for line in lines):
        raise InputError("an input is needed: a text file, or from Python a list of texts")
    return cleaned(lines), "the input"


def cleaned(lines: Iterable[str]) -> list[str]:
    """An accent may be stored with its letter or after it. NFC makes the two the same."""
    return [unicodedata.normalize("NFC", line.rstrip("\r")) for line in lines]
