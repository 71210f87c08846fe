"""Cells to correctly rounded float64, whatever the decimal mark and the spelling of missing."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seqrl_cli.contract import InputError
from seqrl_cli.tables.settings import MISSING, TableSettings
from seqrl_cli.tables.table import Cells

TRUTHS = {"0": ["false", "no"], "1": ["true", "yes"]}
SPACERS = " \u00a0\u202f'’"  # These can only separate thousands.
UNITS = "%$€£¥₹"
BLOCK_CELLS = 2**18  # Working a block at a time keeps the copies of a column's text small.
SAMPLE_CELLS = 200  # Enough to tell what a column holds.


class NotANumber(InputError):
    """A cell of a number column holds text."""


def _pattern(mark: str, other: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{other}{SPACERS}]\d{{3}})+)"
    return rf"^[-+−]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+−]?\d+)?$"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
"""A number with each decimal mark."""
NUMBER = re.compile("|".join(PATTERNS.values()))


def is_number(cell: object) -> bool:
    return bool(NUMBER.match(str(cell).strip()))


def rough_value(cell: object) -> float:
    """A lone cell's number, or NaN. It serves to find a table's edges, before its decimal mark is known."""
    text = str(cell).strip().replace("−", "-")
    for mark, pattern in PATTERNS.items():
        if re.match(pattern, text):
            return float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(mark, "."))
    return np.nan


def reads_two_ways(cell: str) -> bool:
    return all(re.match(pattern, cell.strip()) for pattern in PATTERNS.values())


def is_numeric(column: pa.ChunkedArray) -> bool:
    kind = column.type
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)


def holds_numbers(column: pa.ChunkedArray, settings: TableSettings) -> bool:
    """Whether most of the first cells that are not missing are numbers. The others are then mistakes."""
    if column.type != pa.string():
        return is_numeric(column)
    cells = tidied(column[: 100 * SAMPLE_CELLS], settings).drop_null()[:SAMPLE_CELLS].to_pylist()
    return 2 * sum(map(is_number, cells)) > len(cells) or not cells


def tidied(text: pa.ChunkedArray, settings: TableSettings) -> pa.ChunkedArray:
    """Trim the cells and their units, turn truth values into 0 and 1, and what is missing into nulls."""
    text = pc.replace_substring(pc.utf8_trim_whitespace(text), "−", "-")
    lower = pc.utf8_lower(text)
    if _may_have_unit(text):
        text = pc.replace_substring_regex(
            text, rf"^([-+]?)[{UNITS}]\pZ?([-.\d])|(\d)\pZ?[{UNITS}]$", r"\1\2\3"
        )
    for digit, words in TRUTHS.items():
        text = pc.if_else(pc.is_in(lower, pa.array(words)), digit, text)
    missing = [word.strip().lower() for word in [*MISSING, *settings.missing]]
    return pc.if_else(pc.is_in(lower, pa.array(missing)), None, text)


def parse_numbers(
    cells: Cells, names: list[str], settings: TableSettings, usual_mark: str = "."
) -> tuple[dict[str, np.ndarray], str]:
    """The columns, and their decimal mark. Text goes end to end, so that many columns cost no more."""
    texts = [name for name in names if not is_numeric(cells.columns[name])]
    stack = pa.chunked_array([chunk for name in texts for chunk in cells.columns[name].chunks], pa.string())
    if _may_have_unit(stack):
        _refuse_mixed_units(cells, texts, settings)
    mark = settings.decimal or _telling_mark(stack, settings)
    if not mark:
        _refuse_doubt(cells, texts, settings, usual_mark)
        mark = "."
    parsed = np.empty(len(stack))
    for start, block in _blocks(stack):
        floats = _floats(block, mark, settings)
        if isinstance(floats, int):
            column, row = divmod(start + floats, len(cells.lines))
            raise NotANumber(str(cells.error(row, texts[column], _complaint(block[floats].as_py(), mark))))
        parsed[start : start + len(block)] = floats.to_numpy()
    columns = dict(zip(texts, parsed.reshape(len(texts), len(cells.lines)), strict=True))
    for name in names:
        column = cells.columns.pop(name)  # This frees its memory.
        values = columns[name] if name in columns else np.array(column.to_numpy(), float)
        columns[name] = _finite(values, cells, name, mark, settings)
    return columns, mark


def _blocks(text: pa.ChunkedArray) -> Iterator[tuple[int, pa.ChunkedArray]]:
    for start in range(0, len(text), BLOCK_CELLS):
        yield start, pa.chunked_array([text.slice(start, BLOCK_CELLS).combine_chunks()])


def _count(text: pa.ChunkedArray, pattern: str) -> int:
    return pc.sum(pc.match_substring_regex(text, pattern)).as_py() or 0


def _may_have_unit(text: pa.ChunkedArray) -> bool:
    """A search of the bytes is many times faster than one of each cell."""
    contents = (bytes(chunk.buffers()[2] or b"") for chunk in text.chunks)
    return any(unit.encode() in content for content in contents for unit in UNITS)


def _telling_mark(text: pa.ChunkedArray, settings: TableSettings) -> str | None:
    """The mark that the first telling cells use: 1,5 and 1,234.5 tell, but 1,234 does not."""
    is_marked = False
    for _, block in _blocks(text):
        marked = tidied(block.filter(pc.match_substring_regex(block, "[.,]")), settings).drop_null()
        is_marked = is_marked or len(marked) > 0
        lead = _count(marked, PATTERNS["."]) - _count(marked, PATTERNS[","])
        if lead:
            return "." if lead > 0 else ","
    return None if is_marked else "."


def _refuse_mixed_units(cells: Cells, names: list[str], settings: TableSettings) -> None:
    """Without their units, 5% beside 0.05 or $5 beside €5 would be on different scales. 0 needs none."""
    for name in names:
        column = cells.columns[name]
        is_amount = pc.match_substring_regex(tidied(column, settings), "^[^a-zA-Z]*[1-9]")
        units = pc.if_else(is_amount, pc.replace_substring_regex(column, f"[^{UNITS}]", ""), None)
        distinct = units.drop_null().unique()
        if len(distinct) > 1:
            row = pc.index(units, distinct[1]).as_py()
            problem = f"{column[row].as_py()[:60]!r} has another unit than the cells above; use one for all"
            raise cells.error(row, name, problem)


def _refuse_doubt(cells: Cells, names: list[str], settings: TableSettings, usual_mark: str) -> None:
    """1,234 is always doubtful, and 1.234 only where something hints at a locale of decimal commas."""
    for name in names:
        text = tidied(cells.columns[name], settings)
        # What writes 980 with no decimals would not write 1.020 with three.
        pads_some = _count(text, r"^\d{3}$") and _count(text, r"\.\d\d0$")
        is_hinted = cells.separator == ";" or usual_mark == "," or pads_some
        row = pc.index(pc.match_substring_regex(text, "[.,]" if is_hinted else ","), True).as_py()
        if row >= 0 and reads_two_ways(text[row].as_py()):
            problem = f"{text[row].as_py()!r} may have a decimal mark or a thousands separator"
            raise cells.error(row, name, f'{problem}; set data.decimal to "." or ","')


def _floats(block: pa.ChunkedArray, mark: str, settings: TableSettings) -> pa.ChunkedArray | int:
    """The numbers, or else the position of the first cell that is not one."""
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            return block.cast(pa.float64())
    plain = text = tidied(block, settings)
    if mark == ",":  # Arrow reads only points, so a point that is not the decimal mark must not get through.
        plain = pc.replace_substring(pc.replace_substring(text, ".", " "), ",", ".")
    with suppress(pa.ArrowInvalid):
        return plain.cast(pa.float64())
    bad = pc.index(pc.match_substring_regex(text, PATTERNS[mark]), False).as_py()
    return bad if bad >= 0 else pc.replace_substring_regex(plain, f"[,{SPACERS}]", "").cast(pa.float64())


def _complaint(cell: str, mark: str) -> str:
    problem = f"{cell[:60]!r} is not a number"
    if is_number(cell):
        return f'{problem} with the decimal mark "{mark}"; correct it, or set data.decimal'
    return f"{problem}; correct it, or add it to data.missing"


def _finite(values: np.ndarray, cells: Cells, name: str, mark: str, settings: TableSettings) -> np.ndarray:
    for word in settings.missing:
        with suppress(ValueError):
            values[values == float(word.replace(mark, "."))] = np.nan
    if np.isinf(values).any():
        problem = "the number is infinite; correct it, or add inf to data.missing"
        raise cells.error(int(np.isinf(values).argmax()), name, problem)
    return values
