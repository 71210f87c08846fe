"""YAML files, overrides and Python values as one tree of untyped text that knows its lines.

PyYAML's loaders type a value by its looks and drop duplicate keys, so only its parser is used.
"""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from seqrl_cli.config import frames
from seqrl_cli.contract import InputError

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 32

Overrides = Mapping[str, Any] | Iterable[str]


@dataclass(frozen=True)
class Node:
    value: str | list[Node] | dict[str, Node]
    where: str
    folder: Path = field(default_factory=Path.cwd)
    """What a path in this value is relative to."""
    quoted: bool = False
    typed: str | None = None
    """An override as it was typed, for a text field whose value only looks like YAML."""

    def entries(self) -> dict[str, Node]:
        return self.value if isinstance(self.value, dict) else {}


def read_config(config: str | os.PathLike[str] | Mapping[str, Any]) -> Node:
    if isinstance(config, Mapping):
        return _expand_dots(_from_python(config, "config"))
    path = Path(config)
    if not path.is_file():
        hint = "`seqrl resume` continues a run" if path.is_dir() else "`seqrl init` lists examples"
        raise InputError(f"{path} is not a config file; {hint}")
    _check_size(path.stat().st_size, str(path))
    document = _parse(path.read_bytes(), str(path), path.absolute().parent, numbered=True)
    if not isinstance(document.value, dict):
        raise InputError(f"{path} should hold `key: value` lines, such as `trainer: dqn`")
    return _expand_dots(document)


def read_text(text: str, name: str) -> Node:
    """A config that is not in a file yet, under the limits of one that is."""
    _check_size(len(text.encode()), name)
    return _expand_dots(_parse(text, name, Path.cwd()))


def _check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} has {size:,} bytes; a config may have {MAX_BYTES:,}")


def read_overrides(overrides: Overrides) -> dict[str, Node]:
    """Values by dotted key, from `key=value` words or from a dictionary."""
    if isinstance(overrides, Mapping):
        return {key: _from_python(value, f"override {key}") for key, value in overrides.items()}
    pairs = map(split_override, [overrides] if isinstance(overrides, str) else overrides)
    return {key: read_typed(text, f"override {key}") for key, text in pairs}


def split_override(word: str) -> tuple[str, str]:
    key, equals, text = word.partition("=")
    if not (key and equals):
        raise InputError(f"override {word!r} should be key=value, such as train.lr=1e-3")
    return key, text


def read_typed(text: str, where: str) -> Node:
    """A value from the command line: verbatim text, unless it opens a list, a map or a quote."""
    if text[:1] in tuple("[{'\""):
        try:
            return replace(_parse(text, where, Path.cwd()), typed=text)
        except InputError:
            pass  # It may be meant as text. If not, its field's type will refuse it.
    return Node(text, where)


def overridden(document: Node, overrides: Mapping[str, Node]) -> Node:
    for key, value in overrides.items():
        document = _with_value(document, _split(key, value), value)
    return document


def _with_value(node: Node, path: list[str], value: Node) -> Node:
    if not path:
        return value
    node = node if isinstance(node.value, dict) else Node({}, value.where)
    child = node.entries().get(path[0], Node({}, value.where))
    return replace(node, value={**node.entries(), path[0]: _with_value(child, path[1:], value)})


def _split(key: str, value: Node) -> list[str]:
    if key.count(".") >= MAX_DEPTH:
        raise InputError(f"{value.where}: keys may nest {MAX_DEPTH} deep")
    return key.split(".")


def _expand_dots(document: Node) -> Node:
    """Let a file say `train.lr: 0.1`, as the command line does."""
    entries = document.entries()
    document = replace(document, value={k: v for k, v in entries.items() if "." not in k})
    for key in (key for key in entries if "." in key):
        earlier: Node | None = document
        for name in _split(key, entries[key]):
            earlier = earlier.entries().get(name) if earlier else None
        if earlier:
            raise InputError(f"{entries[key].where}: {key} is set twice; see {earlier.where}")
        document = overridden(document, {key: entries[key]})
    return document


def _from_python(value: Any, where: str, depth: int = 0) -> Node:
    if depth > MAX_DEPTH:
        raise InputError(f"{where}: values may nest {MAX_DEPTH} deep")
    value = frames.saved(value, where) if frames.is_frame(value) else value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return Node({str(k): _from_python(v, where, depth + 1) for k, v in value.items()}, where)
    if isinstance(value, list | tuple):
        return Node([_from_python(item, where, depth + 1) for item in value], where)
    if isinstance(value, str | os.PathLike):
        return Node(str(value), where, quoted=True)
    if value is None or isinstance(value, int | float):
        return Node(json.dumps(value).replace("Infinity", ".inf").replace("NaN", ".nan"), where)
    raise InputError(f"{where}: use numbers, text, paths, lists and dicts, not {type(value)}")


def _parse(text: str | bytes, name: str, folder: Path, numbered: bool = False) -> Node:
    def where(mark: Any) -> str:
        return f"{name}, line {mark.line + 1}" if numbered and mark else name

    def convert(node: yaml.Node, place: str, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise InputError(f"{place}: values may nest {MAX_DEPTH} deep")
        if node.tag not in _UNTAGGED:
            raise InputError(f"{place}: remove the tag {node.tag}; a key's type decides its value")
        if isinstance(node, yaml.ScalarNode):
            return Node(node.value, place, folder, quoted=node.style is not None)
        if isinstance(node, yaml.SequenceNode):
            items = [convert(item, where(item.start_mark), depth + 1) for item in node.value]
            return Node(items, place, folder)
        entries: dict[str, Node] = {}
        for key, item in node.value:
            here = where(key.start_mark)
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{here}: a key should be a single word")
            if key.value in entries:
                raise InputError(f"{here}: {key.value} is set twice; see {entries[key.value].where}")
            entries[key.value] = convert(item, here, depth + 1)
        return Node(entries, place, folder)

    try:
        root = yaml.compose(text, Loader=yaml.BaseLoader)
        if root is not None and (size := _expanded_size(root, {})) > MAX_VALUES:
            raise InputError(f"{name} expands to {size:,} values; the limit is {MAX_VALUES:,}")
    except yaml.MarkedYAMLError as error:
        raise InputError(f"{where(error.problem_mark)}: {_explain(error, where)}") from None
    except yaml.YAMLError:
        raise InputError(f"{name} is not plain text; save it as UTF-8") from None
    except ValueError, OverflowError:
        raise InputError(f"{name} has a bad \\ escape in double quotes; use single ones") from None
    except RecursionError:
        raise InputError(f"{name} contains itself, or nests over {MAX_DEPTH} deep") from None
    return Node("", name) if root is None else convert(root, name, 0)


_UNTAGGED = {f"tag:yaml.org,2002:{kind}" for kind in ("str", "seq", "map")}


def _explain(error: yaml.MarkedYAMLError, where: Any) -> str:
    if "'\\t'" in str(error.problem):
        return "YAML does not allow a tab here; use spaces"
    if "double-quoted" in str(error.context) and "escape" in str(error.problem):
        return "a backslash in double quotes starts an escape; use single quotes"
    began = f" ({error.context}, from {where(error.context_mark)})" if error.context_mark else ""
    return f"this is not valid YAML: {error.problem}{began}"


def _expanded_size(node: yaml.Node, known: dict[int, int]) -> int:
    """Count the values once aliases are written out, without writing them out."""
    if isinstance(node, yaml.ScalarNode):
        return 1
    if id(node) not in known:
        items = [item for _, item in node.value] if node.id == "mapping" else node.value  # type: ignore[attr-defined]
        known[id(node)] = 1 + sum(_expanded_size(item, known) for item in items)
    return known[id(node)]
