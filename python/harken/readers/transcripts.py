"""Transcripts from Harken's JSON, or openai-whisper's, which has fewer fields."""

import json
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar, cast

from harken import _core
from harken.errors import OptionError
from harken.readers.edits import reconciled
from harken.readers.text_files import MARK, decode, read_text
from harken.results import DroppedRange, Segment, SpeakerTurn, Transcript, Word

T = TypeVar("T")
Spoken = TypeVar("Spoken", Word, Segment, SpeakerTurn)

MOST_BYTES = 256 << 20

_REQUIRED: Any = object()
_KINDS = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
}
_LATEST = 1e9  # seconds


class _Fields:
    """One JSON object, which knows its place in the document for its errors."""

    def __init__(self, value: Any, place: str) -> None:
        if not isinstance(value, Mapping):
            raise ValueError(f"{place.rstrip('.') or 'it'} must be an object")
        self._value, self._place = value, place

    def get(self, name: str, kind: type[T], default: Any = _REQUIRED) -> T:
        value = self._value.get(name)
        if value is None and default is not _REQUIRED:
            value = default
        elif kind is float and type(value) is int:
            value = float(value)
        elif not isinstance(value, (list, tuple) if kind is list else kind):
            raise ValueError(f"{self._place}{name} must be {_KINDS[kind]}")
        return cast(T, value)

    def values(self, name: str, kind: type[T]) -> tuple[T, ...]:
        values = tuple(self.get(name, list, []))
        if not all(isinstance(value, kind) for value in values):
            raise ValueError(f"each of {self._place}{name} must be {_KINDS[kind]}")
        return values

    def objects(self, name: str, default: Any = ()) -> list["_Fields"]:
        items = enumerate(self.get(name, list, default))
        return [_Fields(item, f"{self._place}{name}[{index}].") for index, item in items]

    def times(self) -> tuple[float, float]:
        start, end = self.get("start", float), self.get("end", float)
        if not (0 <= start < _LATEST and 0 <= end < _LATEST):
            raise ValueError(f"{self._place}start and end must be seconds from 0")
        return start, max(start, end)


def read_transcript(source: str | bytes | os.PathLike[str] | Mapping[str, Any]) -> Transcript:
    name = "the JSON"
    if isinstance(source, bytes):
        source = decode(source, name).lstrip(MARK)
    elif isinstance(source, str):
        source = source.lstrip(MARK)
        if source.lstrip()[:1] not in ("{", "[", ""):
            raise OptionError("the string is not JSON; to read a file, give a pathlib.Path")
    elif isinstance(source, os.PathLike):
        name, source = os.fspath(source), read_text(source, MOST_BYTES).lstrip(MARK)
    try:
        return _transcript(_Fields(json.loads(source) if isinstance(source, str) else source, ""))
    except json.JSONDecodeError as error:
        raise OptionError(f"{name} is not valid JSON: {error}") from None
    except RecursionError:
        raise OptionError(f"{name} is nested too deeply to be a transcript") from None
    except (ValueError, OverflowError) as error:
        raise OptionError(f"{name} is not a transcript: {error}") from None


def rename_speakers(result: Transcript, names: Mapping[str, str]) -> Transcript:
    """All at once, so two speakers can swap their names."""
    if all(old == new for old, new in names.items()):
        return result

    def renamed(item: Spoken) -> Spoken:
        return (
            replace(item, speaker=names.get(item.speaker, item.speaker)) if item.speaker else item
        )

    segments = (
        replace(renamed(s), words=s.words and tuple(map(renamed, s.words))) for s in result.segments
    )
    return replace(result, segments=tuple(segments), turns=tuple(map(renamed, result.turns)))


def _transcript(fields: _Fields) -> Transcript:
    language = fields.get("language", str, None)
    with suppress(OptionError, TypeError):  # openai-whisper keeps the name that it was given
        language = language and _core.language_code(language)
    listed = enumerate(fields.objects("segments", _REQUIRED))
    segments = tuple(reconciled(_segment(each, index, language or "")) for index, each in listed)
    whole = "".join(segment.text for segment in segments)
    text = fields.get("text", str, whole)
    return Transcript(
        text=whole if segments and text.strip() != whole.strip() else text,
        language=language,
        duration=fields.get("duration", float, max((s.end for s in segments), default=0.0)),
        segments=segments,
        warnings=fields.values("warnings", str),
        dropped=tuple(map(_dropped, fields.objects("dropped"))),
        turns=tuple(
            SpeakerTurn(*t.times(), t.get("speaker", str)) for t in fields.objects("turns")
        ),
        language_probability=fields.get("language_probability", float, None),
    )


def _segment(fields: _Fields, index: int, language: str) -> Segment:
    has_words = fields.get("words", list, None) is not None
    return Segment(
        fields.get("id", int, index),
        fields.get("seek", int, 0),
        *fields.times(),
        text=fields.get("text", str),
        tokens=fields.values("tokens", int),
        temperature=fields.get("temperature", float, 0.0),
        # Harken writes null for a score that is not finite.
        avg_logprob=fields.get("avg_logprob", float, math.nan),
        compression_ratio=fields.get("compression_ratio", float, math.nan),
        no_speech_prob=fields.get("no_speech_prob", float, math.nan),
        language=fields.get("language", str, language),
        words=tuple(map(_word, fields.objects("words"))) if has_words else None,
        speaker=fields.get("speaker", str, None),
        lines=fields.values("lines", str) or None,
    )


def _word(fields: _Fields) -> Word:
    return Word(
        fields.get("word", str),
        *fields.times(),
        probability=fields.get("probability", float, math.nan),
        speaker=fields.get("speaker", str, None),
        heard=fields.get("heard", bool, True),
    )


def _dropped(fields: _Fields) -> DroppedRange:
    return DroppedRange(
        *fields.times(),
        fields.get("reason", str),
        fields.get("channel", int, None),
        fields.get("option", str, None),
    )
