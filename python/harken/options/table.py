"""Reads the core's table of options, and has the core check values against it."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

from harken import _core
from harken._core import Use
from harken.errors import OptionError
from harken.options.other_names import hint_for_option


class Option(NamedTuple):
    name: str
    type: str  # flag, text, name, integer, number, seconds, speakers, voices or mapping
    default: Any
    help: str
    has_flag: bool
    is_list: bool = False
    takes_none: bool = False
    choices: list[str] | None = None
    low: float = -math.inf
    high: float = math.inf

    def nearest(self, value: float) -> float:
        """The value, moved into the option's range."""
        return min(max(value, self.low), self.high)


@cache
def options_for(use: Use) -> dict[str, Option]:
    return {row["name"]: Option(**row) for row in json.loads(_core.describe_options(use))}


def all_options() -> dict[str, Option]:
    """Every option by name. Where files and streams have different defaults, the files' one."""
    return options_for(Use.FILES) | {
        name: option
        for name, option in options_for(Use.STREAMS).items()
        if name not in options_for(Use.FILES)
    }


def check_options(options: Mapping[str, Any], use: Use = Use.FILES) -> _core.Options:
    """Raise `OptionError` for a wrong name, value or combination. It needs no model."""
    known = options_for(use) if use is Use.SUBTITLES else all_options()
    for name in options:
        if name not in known:
            raise OptionError(f"there is no option called {name}{hint_for_option(name, known)}")
    return parse_options(options, use)


def parse_options(options: Mapping[str, Any], use: Use) -> _core.Options:
    """The known speakers have only their names so far."""
    if (known := options.get("known_speakers")) is not None:
        if not isinstance(known, Mapping):
            raise OptionError('known_speakers must map names to audio, as in {"Ada": "ada.wav"}')
        options = {**options, "known_speakers": list(known)}
    return _core.Options(to_json(options), use)


def to_json(values: Mapping[str, Any]) -> str:
    return json.dumps(values, default=_plain)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    # An iterator is refused, since checking the options would use it up.
    if isinstance(value, Iterable) and iter(value) is not value and not isinstance(value, bytes):
        return list(value)
    raise OptionError(f"an option cannot be of type {type(value).__name__}")
