"""Cells to correctly rounded float64, whatever the decimal mark and the spelling of missing."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seqrl_cli.contract import InputError
from seqrl_cli.data.cells import Cells
from seqrl_cli.data.settings import MISSING, TableSettings

TRUTHS = {"0": ["false", "no"], "1": ["true", "yes"]}
SPACERS = " \u00a0\u202f'’"  # these can only separate thousands


class NotANumber(InputError):
    """A cell of a number column holds text."""


def _pattern(mark: str, other: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{other}{SPACERS}]\d{{3}})+)"
    return rf"^[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def parse_numbers(
    cells: Cells, names: list[str], settings: TableSettings, usual_mark: str = "."
) -> tuple[dict[str, np.ndarray], str]:
    """The columns, and their decimal mark. Each is taken out of `cells`, which frees its text."""
    mark = settings.decimal or _decimal_mark(cells, names, settings, usual_mark)
    return {name: _parse(cells, name, mark, settings) for name in names}, mark


def is_numeric(column: pa.ChunkedArray) -> bool:
    kinds = pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean
    return any(is_kind(column.type) for is_kind in kinds)


def _tidy(text: pa.Array, settings: TableSettings) -> pa.Array:
    """Trim the cells, turn truth values into 0 and 1, and the spellings of missing into nulls."""
    text = pc.replace_substring(pc.utf8_trim_whitespace(text), "−", "-")
    spellings = pa.array([word.strip().lower() for word in [*MISSING, *settings.missing]])
    lower = pc.utf8_lower(text)
    for digit, words in TRUTHS.items():
        text = pc.if_else(pc.is_in(lower, pa.array(words)), pa.scalar(digit, text.type), text)
    return pc.if_else(pc.is_in(lower, spellings), None, text)


def _decimal_mark(cells: Cells, names: list[str], settings: TableSettings, usual_mark: str) -> str:
    """The mark that the first telling cells use: 1,5 and 1,234.5 tell, but 1,234 does not."""
    texts = {name: cells.columns[name] for name in names if not is_numeric(cells.columns[name])}
    doubt = None
    for start in range(0, len(cells.lines), 20_000):
        for name, column in texts.items():
            text = _tidy(column.slice(start, 20_000), settings)
            point, comma = (pc.match_substring_regex(text, PATTERNS[mark]) for mark in ".,")
            if lead := (pc.sum(point).as_py() or 0) - (pc.sum(comma).as_py() or 0):
                return "." if lead > 0 else ","
            # 1.234 is doubtful only where something hints at a locale of decimal commas.
            hinted = cells.separator == ";" or usual_mark == "," or _pads_some(text)
            marked = pc.match_substring_regex(text, "[.,]" if hinted else ",")
            row = pc.index(pc.and_(marked, pc.and_(point, comma)), True).as_py()
            if row >= 0 and not doubt:
                problem = f"{text[row].as_py()!r} may have a decimal mark or a thousands separator"
                doubt = cells.error(start + row, name, f'{problem}; set data.decimal to "." or ","')
    if doubt:
        raise doubt
    return "."


def _pads_some(text: pa.Array) -> bool:
    """What writes 980 with no decimals would not write 1.020 with three."""
    return all(pc.any(pc.match_substring_regex(text, each)).as_py() for each in (r"^\d{3}$", r"\.\d\d0$"))


def _parse(cells: Cells, name: str, mark: str, settings: TableSettings) -> np.ndarray:
    column = cells.columns.pop(name)
    values, start = np.empty(len(column)), 0
    for chunk in column.chunks:
        floats = _floats(chunk, mark, settings)
        if isinstance(floats, int):
            problem = _not_a_number(chunk[floats].as_py(), mark, _tidy(chunk, settings))
            raise NotANumber(str(cells.error(start + floats, name, problem)))
        values[start : start + len(chunk)] = floats.to_numpy(zero_copy_only=False)
        start += len(chunk)
    for word in settings.missing:
        with suppress(ValueError):
            values[values == float(word.replace(mark, "."))] = np.nan
    if (infinite := np.flatnonzero(np.isinf(values))).size:
        problem = "the number is infinite; correct it, or add inf to data.missing"
        raise cells.error(infinite[0], name, problem)
    return values


def _floats(chunk: pa.Array, mark: str, settings: TableSettings) -> "pa.Array | int":
    """The numbers, or else the position of the first cell that is not one."""
    if mark == "." or is_numeric(chunk):
        with suppress(pa.ArrowInvalid):
            return chunk.cast(pa.float64(), safe=False)
    text = _tidy(chunk, settings)
    # Arrow reads only points, so a point that is not the decimal mark must not get through.
    plain = text if mark == "." else pc.replace_substring(pc.replace_substring(text, ".", " "), ",", ".")
    with suppress(pa.ArrowInvalid):
        return plain.cast(pa.float64())
    bad = pc.index(pc.match_substring_regex(text, PATTERNS[mark]), False).as_py()
    return bad if bad >= 0 else pc.replace_substring_regex(plain, f"[,{SPACERS}]", "").cast(pa.float64())


def _not_a_number(cell: str, mark: str, column: pa.Array) -> str:
    problem = f"{cell[:60]!r} is not a number"
    if pc.match_substring_regex(cell.strip(), "|".join(PATTERNS.values())).as_py():
        return f'{problem} with the decimal mark "{mark}"; correct it, or set data.decimal'
    if len(column) > 2 and not pc.any(pc.match_substring_regex(column, PATTERNS[mark])).as_py():
        return f"{problem}, nor are the others; write plain numbers, and a category as columns of 0 and 1"
    return f"{problem}; correct it, or add it to data.missing"
