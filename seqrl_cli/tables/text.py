"""Lines of text, and pairs of them. Only a line feed ends a line, and quotes mean nothing."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from seqrl_cli.contract import InputError, log
from seqrl_cli.tables.sources import display_name, is_file, read_bytes, to_utf8

Pair = tuple[str, str]


def read_lines(source: Any, encoding: str | None = None) -> tuple[list[str], str]:
    """The lines of a path, an open binary file or a list of texts; and a name for messages."""
    if is_file(source):
        name, data = display_name(source), read_bytes(source)
        lines = to_utf8(data, name, encoding).decode().split("\n") if data else [""]
        return _cleaned(lines if lines[-1] else lines[:-1]), name
    lines = list(source) if isinstance(source, Iterable) else [source]
    if not all(isinstance(line, str) for line in lines):
        raise InputError("an input is needed: a text file, or from Python a list of texts")
    return _cleaned(lines), "the input"


def _cleaned(lines: list[str]) -> list[str]:
    """An accent may be stored with its letter or after it. NFC makes the two the same."""
    return [unicodedata.normalize("NFC", line.rstrip("\r")) for line in lines]


def read_pairs(files: Path | list[Path], encoding: str | None = None) -> list[Pair]:
    """From one file of source<TAB>target lines, or from two aligned files."""
    if isinstance(files, list):
        (sources, name), (targets, other) = (_aligned_lines(file, encoding) for file in files)
        if len(sources) != len(targets):
            raise InputError(
                f"{name} has {len(sources):,} lines, and {other} has {len(targets):,}; "
                "aligned files need a line each for every pair"
            )
        rows: Iterable[Any] = zip(sources, targets, strict=True)
    else:
        lines, name = _aligned_lines(files, encoding)
        rows = (_columns(line, name, number) for number, line in enumerate(lines, 1))
    trimmed = [(source.strip(), target.strip()) for source, target in rows]
    if lopsided := [number for number, pair in enumerate(trimmed, 1) if any(pair) and not all(pair)]:
        log.warning(f"{name}: dropped {len(lopsided):,} pairs with a blank side, from line {lopsided[0]}")
    if not (pairs := list(filter(all, trimmed))):
        raise InputError(f"{name} has no pair with text on both sides")
    return pairs


def _aligned_lines(file: Path, encoding: str | None) -> tuple[list[str], str]:
    lines, name = read_lines(file, encoding)
    if len(lines) == 1 and "\r" in lines[0]:
        raise InputError(f"{name} ends its lines with CR alone; save it with LF or CRLF")
    return lines, name


def _columns(line: str, name: str, number: int) -> list[str]:
    if line.strip() and "\t" not in line:
        raise InputError(
            f"{name}, line {number}: there is no tab; write source<TAB>target, or give two files "
            "as [source, target]"
        )
    return [*line.split("\t", 2), ""][:2]
