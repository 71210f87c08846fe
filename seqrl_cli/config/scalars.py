"""What a piece of text means, given the types that its field accepts."""

import re
from collections.abc import Collection
from decimal import Decimal
from typing import Any

_NULLS = {"", "~", "null", "Null", "NULL"}
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_NUMBER = re.compile(rf"[-+]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?[0-9]{{1,9}})?")
_SPECIAL = {".inf": "inf", "+.inf": "inf", "-.inf": "-inf", ".nan": "nan"}
_LONGEST_INTEGER = 30


def typed_value(text: str, quoted: bool, kinds: Collection[Any]) -> Any:
    """The value of one of these kinds that `text` spells, or else the text itself."""
    if quoted and str in kinds:
        return text
    if type(None) in kinds and not quoted and text in _NULLS:
        return None
    if bool in kinds and text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if _NUMBER.fullmatch(text):
        number = Decimal(text)
        if int in kinds and number.adjusted() < _LONGEST_INTEGER and _is_whole(number):
            return int(number)
        if float in kinds:
            return float(number)
    return text


def free_value(text: str, quoted: bool) -> Any:
    """A value with no declared type, such as an environment's argument, by YAML 1.2's rules."""
    if quoted:
        return text
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if text.lower() in _SPECIAL:
        return float(_SPECIAL[text.lower()])
    if re.fullmatch("0x[0-9a-fA-F]{1,16}|0o[0-7]{1,22}", text):
        return int(text, 0)
    return typed_value(text, False, (type(None), float if re.search("[.eE]", text) else int))


def _is_whole(number: Decimal) -> bool:
    return number == number.to_integral_value()
