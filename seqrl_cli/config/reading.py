"""From a document to settings. Each value is read by its field's type."""

import os
import reprlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from seqrl_cli.config.document import Node
from seqrl_cli.config.scalars import free_value, typed_value
from seqrl_cli.config.settings import Section
from seqrl_cli.contract import InputError, suggestion

_WANTED = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    Path: "a path",
    list: "a list, such as [1, 2]",
    dict: "a block of `key: value` lines",
}


def read_settings[S: Section](node: Node, kind: type[S], prefix: str = "") -> S:
    for name, child in node.entries().items():
        if name not in kind.model_fields:
            hint = _key_hint(name, kind, prefix)
            raise InputError(f"{child.where}: {prefix}{name} is not a setting; {hint}")
    values = {}
    for name, field in kind.model_fields.items():
        child = node.entries().get(name, Node({}, node.where))
        if name in node.entries() or (field.is_required() and _is_section(field.annotation)):
            values[name] = _read(child, field.annotation, prefix + name)
        elif field.is_required():
            raise InputError(f"{node.where}: {prefix}{name} is required. {field.description or ''}")
    try:
        return kind(**values)
    except ValidationError as error:
        raise _located(error, node, prefix) from None


def all_fields(kind: type[Section], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every setting, under its dotted key."""
    for name, field in kind.model_fields.items():
        inner: Any = field.annotation
        if _is_section(inner):
            yield from all_fields(inner, f"{prefix}{name}.")
        else:
            yield prefix + name, field


def whole_number_keys(kind: type[Section]) -> set[str]:
    return {key for key, field in all_fields(kind) if float not in _options(field.annotation)}


def _key_hint(name: str, kind: type[Section], prefix: str) -> str:
    deeper = [key for key, _ in all_fields(kind) if key.endswith(f".{name}")]
    if deeper:
        return f"did you mean {prefix}{deeper[0]}?"
    return suggestion(name, kind.model_fields).replace("mean ", f"mean {prefix}")


def _read(node: Node, annotation: Any, key: str) -> Any:
    options = _options(annotation)
    if Any in options:
        return _read_free(node)
    by_kind = {_kind(option): option for option in options}
    value = node.value
    if isinstance(value, list) and list in by_kind:
        return [_read(item, get_args(by_kind[list])[0], key) for item in value]
    if isinstance(value, dict) and dict in by_kind:
        inner = get_args(by_kind[dict])[1]
        return {name: _read(item, inner, f"{key}.{name}") for name, item in value.items()}
    if Section in by_kind and (isinstance(value, dict) or (value == "" and NoneType not in by_kind)):
        return read_settings(node, by_kind[Section], f"{key}.")
    if not isinstance(value, str) and node.typed:
        node = replace(node, value=node.typed)
    return _read_scalar(node, options, key)


def _read_scalar(node: Node, options: list[Any], key: str) -> Any:
    kinds = [_kind(option) for option in options]
    choices = [choice for option in options if _kind(option) is Literal for choice in get_args(option)]
    if isinstance(node.value, str):
        value = typed_value(node.value, node.quoted, kinds)
        if not isinstance(value, str) or (str in kinds and (value or node.quoted)):
            return value
        for choice in choices:
            if str(choice).lower() == value.lower():
                return choice
        if Path in kinds and _can_name_a_file(value):
            return Path(os.path.normpath(node.folder / os.path.expanduser(value)))  # noqa: PTH111
        if dict in kinds and not value:
            return {}
    wanted = [str(choice) for choice in choices]
    wanted += [_WANTED[kind] for kind in kinds if kind in _WANTED]
    if Section in kinds:
        wanted.append(_WANTED[dict])
    found = reprlib.repr(node.value) if isinstance(node.value, str) else "a list or a block"
    raise InputError(f"{node.where}: {key} should be {' or '.join(wanted)}, not {found}")


def _can_name_a_file(text: str) -> bool:
    try:
        return bool(text) and b"\0" not in os.fsencode(text)
    except UnicodeEncodeError:
        return False


def _read_free(node: Node) -> Any:
    if isinstance(node.value, list):
        return [_read_free(item) for item in node.value]
    if isinstance(node.value, dict):
        return {name: _read_free(item) for name, item in node.value.items()}
    return free_value(node.value, node.quoted)


def _options(annotation: Any) -> list[Any]:
    """The plain types that an annotation allows, with unions and constraints unwrapped."""
    if get_origin(annotation) is Annotated:
        return _options(get_args(annotation)[0])
    if get_origin(annotation) is UnionType:
        return [option for member in get_args(annotation) for option in _options(member)]
    return [NoneType if annotation is None else annotation]


def _kind(option: Any) -> Any:
    return Section if _is_section(option) else get_origin(option) or option


def _is_section(annotation: Any) -> bool:
    plain_class = isinstance(annotation, type) and get_origin(annotation) is None
    return plain_class and issubclass(annotation, Section)


def _located(error: ValidationError, node: Node, prefix: str) -> InputError:
    """Types are right by now, so this is a value out of range, or a clash between keys."""
    problems = error.errors()
    problem = next((p for p in problems if not p["type"].endswith(("_type", "literal_error"))), problems[0])
    message = problem["msg"].removeprefix("Value error, ")
    if not problem["loc"]:
        return InputError(f"{node.where}: {message}")
    name = str(problem["loc"][0])
    where = node.entries().get(name, node).where
    message = message.removeprefix("Input ")
    return InputError(f"{where}: {prefix}{name} is {reprlib.repr(problem['input'])}: {message}")
