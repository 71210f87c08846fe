"""The values that a sweep gives each key: lists, ranges and random draws."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from seqrl_cli.config.document import Node, read_typed, split_override
from seqrl_cli.config.scalars import typed_value
from seqrl_cli.contract import InputError
from seqrl_cli.numerics.seeds import stream

MAX_TRIALS = 100_000
DEFAULT_SAMPLES = 10
LARGEST_END = 1e150  # Of a draw. The ratio of two such ends is still a finite float.
_RANGE = re.compile(r"([-+.\deE_]*\d)\.\.([-+\d][-+.\deE_]*)(?::([\deE_]+))?")
_RANDOM = re.compile(r"(uniform|log)\((.*),(.*)\)")
_CHOICE = re.compile(r"choice\((.*)\)", re.DOTALL)


@dataclass(frozen=True)
class Draw:
    low: float
    high: float
    is_log: bool
    where: str

    def value(self, key: str, sample: int, whole: bool) -> Node:
        """It depends on the key and the sample's number alone, so more samples keep the earlier ones."""
        share = stream(0, key, sample).random()
        if self.is_log:
            return self.node(self.low * (self.high / self.low) ** share, whole)
        return self.node(self.low + share * (self.high - self.low), whole)

    def node(self, value: float, whole: bool) -> Node:
        return Node(str(round(value)) if whole else f"{value:.6g}", self.where)


@dataclass(frozen=True)
class Choice:
    options: list[Node]

    def value(self, key: str, sample: int, whole: bool) -> Node:
        return self.options[stream(0, key, sample).integers(len(self.options))]


Axis = list[Node] | Draw | Choice
Axes = dict[str, Axis]


def is_single(axis: Axis) -> bool:
    return isinstance(axis, list) and len(axis) == 1


def from_words(words: list[str]) -> Axes:
    axes: Axes = {}
    for word in words:
        key, text = split_override(word)
        nodes = [read_typed(item, f"override {key}") for item in _items(text)]
        axes[key] = _axis(nodes)
    return axes


def from_block(block: Node, prefix: str = "") -> Axes:
    """The `sweep:` key of a config."""
    if not isinstance(block.value, dict) and block.value:
        raise InputError(f"{block.where}: sweep should hold lines such as `seed: 0..9`")
    axes: Axes = {}
    for key, node in block.entries().items():
        if isinstance(node.value, dict):
            axes |= from_block(node, f"{prefix}{key}.")
        elif node.value == []:
            raise InputError(f"{node.where}: sweep.{key} has no values")
        elif isinstance(node.value, list) or node.quoted:
            axes[prefix + key] = _axis(node.value if isinstance(node.value, list) else [node])
        else:
            axes[prefix + key] = _axis([Node(item, node.where, node.folder) for item in _items(node.value)])
    return axes


def combinations(axes: Axes, samples: int, whole_keys: set[str]) -> Iterator[dict[str, Node]]:
    """Every point of the grid, for each random sample. The last key varies fastest."""
    draws = {key: axis for key, axis in axes.items() if not isinstance(axis, list)}
    grid = {key: axis for key, axis in axes.items() if isinstance(axis, list)}
    samples = samples if draws else 1
    if (count := samples * math.prod(map(len, grid.values()))) > MAX_TRIALS:
        raise InputError(f"this sweep has {count:,} trials, and the limit is {MAX_TRIALS:,}")
    for sample, point in itertools.product(range(samples), itertools.product(*grid.values())):
        drawn = {key: draw.value(key, sample, key in whole_keys) for key, draw in draws.items()}
        yield drawn | dict(zip(grid, point, strict=True))


def _items(text: str) -> list[str]:
    """Split at the commas that are outside brackets and quotes."""
    items = [""]
    depth = 0
    # A token is a quoted text at the start of a value, or else one character.
    for token in re.findall(r"""(?<![^,\s\[{(])(?:"[^"]*"|'[^']*')|.""", text, re.DOTALL):
        depth += (token in ("[", "{", "(")) - (token in ("]", "}", ")"))
        if token == "," and depth == 0:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in items]


def _axis(items: list[Node]) -> Axis:
    values: list[Node] = []
    for item in items:
        text = item.value if isinstance(item.value, str) and not item.quoted else ""
        drawn, chosen, ranged = (pattern.fullmatch(text) for pattern in (_RANDOM, _CHOICE, _RANGE))
        if (drawn or chosen) and len(items) > 1:
            raise InputError(f"{item.where}: {text} cannot be one of a list of values")
        if drawn:
            return _draw(item.where, *drawn.groups())
        if chosen:
            return Choice(
                [replace(read_typed(option, item.where), folder=item.folder) for option in _items(chosen[1])]
            )
        values += _range(item.where, *ranged.groups()) if ranged else [item]
        if len(values) > MAX_TRIALS:
            raise InputError(f"{item.where}: the limit is {MAX_TRIALS:,} trials")
    return values


def _range(where: str, *texts: str | None) -> list[Node]:
    first, last, step = numbers = [typed_value(text or "1", False, [int]) for text in texts]
    are_whole = all(isinstance(number, int) for number in numbers)
    if not are_whole or last < first or step < 1:
        raise InputError(
            f"{where}: a range is of whole numbers, low to high, such as 0..9 or 0..100:10; "
            "for others, list them, or draw with uniform(low, high) or log(low, high)"
        )
    if (count := (last - first) // step + 1) > MAX_TRIALS:
        raise InputError(f"{where}: this range has {count:,} values, and the limit is {MAX_TRIALS:,}")
    return [Node(str(value), where) for value in range(first, last + 1, step)]


def _draw(where: str, kind: str, *texts: str) -> Draw:
    low, high = ends = [typed_value(text.strip(), False, [float]) for text in texts]
    is_log = kind == "log"
    are_numbers = all(isinstance(end, float) for end in ends)
    lowest = 1 / LARGEST_END if is_log else -LARGEST_END
    if not (are_numbers and lowest < low < high < LARGEST_END):
        order = "0 < low < high" if is_log else "low < high"
        raise InputError(f"{where}: {kind}(low, high) needs two numbers, with {order}")
    return Draw(low, high, is_log, where)
