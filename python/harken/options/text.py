"""Options as text: the value of a command's flag, or a field of the queue's form."""

import json
from collections.abc import Callable
from typing import Any

from harken.options.table import Option

_TRUE = ("true", "t", "yes", "y", "on", "1")
_FALSE = ("false", "f", "no", "n", "off", "0")


def _flag(text: str) -> bool:
    if text.lower() not in (*_TRUE, *_FALSE):
        raise ValueError(text)
    return text.lower() in _TRUE


def _speakers(text: str) -> bool | int | tuple[int, int] | str:
    if text.lower() in ("auto", "channels"):
        return text.lower() == "auto" or "channels"
    least, is_range, most = text.partition("-")
    return (int(least), int(most)) if is_range else int(text)


def _mapping(text: str) -> dict[str, str]:
    if text.lstrip().startswith("{"):
        return dict(json.loads(text))
    pairs = (item.split("=", 1) for item in text.split(",") if item.strip())
    return {old.strip(): new.strip() for old, new in pairs}


# How to read each type, and what to call it in an error.
_TYPES: dict[str, tuple[Callable[[str], Any], str]] = {
    "flag": (_flag, "true or false"),
    "text": (str, "text"),
    "name": (lambda text: None if text.lower() == "none" else text, "a name"),
    "integer": (int, "a whole number"),
    "number": (float, "a number"),
    "seconds": (float, "seconds"),
    "speakers": (_speakers, "auto, channels, a count or a range such as 2-5"),
    "mapping": (_mapping, "OLD=NEW pairs separated by commas, or a JSON object"),
}


def parse(option: Option, text: str) -> Any:
    """Raises `ValueError` if the text is not of the option's type. The core checks the range."""
    read = _TYPES[option.type][0]
    if option.is_list:
        return tuple(read(item.strip()) for item in text.split(",") if item.strip())
    if option.choices and text not in option.choices:
        raise ValueError(text)
    return None if option.takes_none and text.lower() == "none" else read(text)


def expected(option: Option) -> str:
    one = " or ".join(option.choices or [_TYPES[option.type][1]])
    return one + (", or several separated by commas" if option.is_list else "")


def parse_field(option: Option, text: str) -> Any:
    """In a form, `speakers` also takes true and false. As in the flag, 1 is one speaker."""
    if option.type == "speakers" and text != "1" and text.lower() in (*_TRUE, *_FALSE):
        return _flag(text)
    return parse(option, text)


def as_field(option: Option, value: Any) -> str | bool:
    """The inverse of `parse_field`."""
    if isinstance(value, str | bool):
        return value
    if option.type == "speakers":
        return f"{value}-{value}" if isinstance(value, int) else f"{value[0]}-{value[1]}"
    if option.type == "mapping":
        return json.dumps(value)
    if option.is_list:
        # An empty field, or a temperature of "0", would count as not given.
        return ",".join(map(str, value)) + ("," if value in ((), (0,)) else "")
    return str(value)
