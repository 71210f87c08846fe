"""Pairs of texts: from lines with a tab, from two aligned files, or from two columns of a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seqrl_cli.contract import InputError, log
from seqrl_cli.tables.columns import Kind, loosely, numbered_titles
from seqrl_cli.tables.text import cleaned, read_lines

Pair = tuple[str, str]
TABLE_ENDINGS = (".csv", ".parquet", ".xlsx", ".xls", ".ods")
TITLES = [
    {"source", "target", "src", "tgt", "trg", "text", "translation", "reference"},
    {"input", "output", "raw", "clean", "before", "after", "original", "corrected", "question", "answer"},
    {"english", "german", "french", "spanish", "chinese", "japanese", "word", "phones", "pronunciation"},
]
"""If a file's first line has two different ones from a set, it is a header."""


def read_pairs(
    files: Path | list[Path],
    encoding: str | None = None,
    names: Sequence[str] = (),
    header: bool | None = None,
    needs_names: bool = False,
) -> list[Pair]:
    """`names` are the two columns. Without `needs_names`, a file of lines with a tab may lack them."""
    if isinstance(files, list):
        rows, name = _aligned(files, encoding)
    elif is_table(files, encoding):
        columns, name, lines = read_columns(files, names, encoding, header)
        table_rows = zip(*columns, strict=True)
        return _complete(dict(zip(lines, table_rows, strict=True)), name)
    else:
        rows, name = _with_tabs(files, encoding)
    filled = {line: cells for line, cells in enumerate(rows, 1) if "".join(cells).strip()}
    first_line, first_cells = next(iter(filled.items()), (0, []))
    titles = [loosely(cell) for cell in first_cells]
    wanted = [loosely(each) for each in names]
    places = [titles.index(title) for title in wanted if title in titles]
    if len(places) != len(names) and (places or needs_names):
        raise InputError(
            f"{name}, line {first_line}: the columns {' and '.join(names)} are not both there; check them"
        )
    if header is None:
        header = are_titles(titles[:2])
    if places or header:
        filled.pop(first_line, None)
    places = places or [0, 1]
    return _complete({line: _cells_at(places, cells) for line, cells in filled.items()}, name)


def _cells_at(places: list[int], cells: list[str]) -> list[str]:
    """A short row is blank where it stops."""
    return [cells[place] if place < len(cells) else "" for place in places]


def is_table(file: Path, encoding: str | None) -> bool:
    """As opposed to lines of text. A file with a tab in its first line is that, whatever its name."""
    ending = file.suffix.lower()
    if ending != ".csv":
        return ending in TABLE_ENDINGS
    lines, _ = read_lines(file, encoding)
    return "\t" not in next(filter(str.strip, lines), "")


def read_columns(
    source: Any, names: Sequence[str], encoding: str | None, header: bool | None
) -> tuple[list[list[str]], str, list[int]]:
    """The named columns as texts, or else a table's only two; its name; and each row's line."""
    from seqrl_cli.tables.reading import read_table
    from seqrl_cli.tables.settings import TableSettings

    settings = TableSettings(encoding=encoding)
    others: Kind = "drop" if names else "text"
    has_no_header = header is False and not names
    table = read_table(source, (), names, settings, others=others, has_no_header=has_no_header)
    is_header_sure = bool(names or header) or not _is_sheet_or_text(source)
    names = names or list(table.frame)
    if len(names) > 2 or len(table.frame.columns) < len(names):
        raise InputError(
            f"{table.name} has the columns {', '.join(names[:12])}; name two in data.source and data.target"
        )
    if not (is_header_sure or _are_known_titles(names)):
        log.warning(
            f"{table.name}: the row {', '.join(names)[:80]!r} was taken for the column names. If it is data, "
            "set data.header to false; if not, to true"
        )
    columns = []
    for name in names:
        texts = table.frame[name].astype("str").fillna("")
        texts = texts.str.replace(r"\r?\n", " ", regex=True)  # A text is one line.
        columns.append(cleaned(texts))
    return columns, table.name, list(table.lines)


def _is_sheet_or_text(source: Any) -> bool:
    """There, a row of names looks like any other row of text. Parquet and DataFrames keep theirs apart."""
    return isinstance(source, str | Path) and Path(source).suffix.lower() != ".parquet"


def _are_known_titles(names: Sequence[str]) -> bool:
    """Usual titles, or the numbered ones of a table whose first row was seen to be data."""
    known = set(numbered_titles(2)).union(*TITLES)
    return all(loosely(name) in known for name in names)


def are_titles(cells: list[str]) -> bool:
    return any(len(titles.intersection(cells)) == 2 for titles in TITLES)


def _complete(rows: dict[int, Sequence[str]], name: str) -> list[Pair]:
    if any(len(cells) != 2 for cells in rows.values()):
        raise InputError(f"{name} has one column only; pairs need a source and a target")
    pairs = {number: (source.strip(), target.strip()) for number, (source, target) in rows.items()}
    lopsided = [number for number, (source, target) in pairs.items() if bool(source) != bool(target)]
    if lopsided:
        log.warning(f"{name}: dropped {len(lopsided):,} pairs with a blank side, from line {lopsided[0]}")
    complete = [(source, target) for source, target in pairs.values() if source and target]
    if not complete:
        raise InputError(f"{name} has no pair with text on both sides")
    return complete


def _aligned(files: list[Path], encoding: str | None) -> tuple[list[list[str]], str]:
    (sources, name), (targets, other) = (_lines(file, encoding) for file in files)
    if len(sources) != len(targets):
        raise InputError(
            f"{name} has {len(sources):,} lines, and {other} has {len(targets):,}; "
            "aligned files need a line each for every pair"
        )
    return [list(pair) for pair in zip(sources, targets, strict=True)], name


def _with_tabs(file: Path, encoding: str | None) -> tuple[list[list[str]], str]:
    lines, name = _lines(file, encoding)
    for number, line in enumerate(lines, 1):
        if line.strip() and "\t" not in line:
            raise InputError(
                f"{name}, line {number}: there is no tab; write source<TAB>target, give two files "
                "as [source, target], or give a table that ends in .csv, .xlsx or .parquet"
            )
    return [line.split("\t") for line in lines], name


def _lines(file: Path, encoding: str | None) -> tuple[list[str], str]:
    lines, name = read_lines(file, encoding)
    if len(lines) == 1 and "\r" in lines[0]:
        raise InputError(f"{name} ends its lines with CR alone; save it with LF or CRLF")
    return lines, name
