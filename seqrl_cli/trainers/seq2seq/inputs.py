"""What `predict` is given: a line, a list of lines, a file of them, or a table's column."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seqrl_cli.tables.columns import loosely
from seqrl_cli.tables.pairs import TABLE_ENDINGS, are_titles, read_columns
from seqrl_cli.tables.text import read_lines
from seqrl_cli.trainers.seq2seq.settings import PairData


def read_sources(given: Any, data: PairData, characters: str) -> tuple[list[str], str, Sequence[int]]:
    """The texts, a name for messages, and each text's line. `characters` are those of training."""
    if isinstance(given, str) and not _names_a_file(given):
        given = [given]
    if _is_table(given, data):
        wanted = [data.source] if data.source else []
        columns, name, lines = read_columns(given, wanted, data.encoding, data.header)
        return columns[0], name, lines
    texts, name = read_lines(given, data.encoding)
    filled = [text for text in texts if text.strip()]
    has_tabs = any(texts) and all("\t" in text for text in filled)
    if has_tabs and "\t" not in characters and data.header is not False:
        return _source_column(texts, name, data)
    return texts, name, range(1, len(texts) + 1)


def _source_column(lines: list[str], name: str, data: PairData) -> tuple[list[str], str, Sequence[int]]:
    """A file of pairs, like the training file."""
    rows = [line.split("\t") for line in lines]
    titles = [loosely(title) for title in rows[0]]
    is_named = loosely(data.source) in titles
    column = titles.index(loosely(data.source)) if is_named else 0
    first = int(is_named or are_titles(titles[:2]))
    texts = []
    for row in rows[first:]:
        is_short = len(row) <= column
        texts.append("" if is_short else row[column])
    return texts, name, range(first + 1, len(rows) + 1)


def _names_a_file(text: str) -> bool:
    # Unlike Path's methods, these two take any text, however long.
    return os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113


def _is_table(given: Any, data: PairData) -> bool:
    if isinstance(given, str | Path):
        # Without a header, every line is a text, whatever the file is called.
        return Path(given).suffix.lower() in TABLE_ENDINGS and data.header is not False
    return hasattr(given, "columns") or isinstance(given, dict)
