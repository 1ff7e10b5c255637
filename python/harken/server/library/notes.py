"""A transcript's warnings in words for people, for the page and its exports alike.

Warnings are stored as text, so this reads the core's wording. test_notes.py holds the two together.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from math import ceil
from typing import TypedDict

from harken import Transcript
from harken.results import all_warnings

_GAP = re.compile(r"no text for ([\d.]+) s to ([\d.]+) s(?: of channel (\d+))?")
_OPTION = re.compile(r"--\w|`|[a-z]_[a-z]")
_SPAN = re.compile(r"between (\d+) and (\d+) s")
_MOMENT = re.compile(r"(\d+):(\d\d):(\d\d\.\d\d)")


class Gap(TypedDict):
    start: float
    end: float
    channel: int | None


class Note(TypedDict):
    text: str
    time: float | None


def gaps_of(warnings: Iterable[str]) -> list[Gap]:
    return [
        Gap(start=float(gap[1]), end=float(gap[2]), channel=int(gap[3]) if gap[3] else None)
        for gap in filter(None, map(_GAP.match, warnings))
    ]


def notes_of(warnings: Iterable[str]) -> list[Note]:
    """All but the gaps, each once."""
    notes = (_note(warning) for warning in warnings if not _GAP.match(warning))
    return list({note["text"]: note for note in notes}.values())


def for_people(result: Transcript) -> Transcript:
    """With the notes and the gaps as its only warnings, which is what documents list."""
    warnings = all_warnings(result)
    texts = [note["text"] for note in notes_of(warnings)]
    texts += map(_gap_note, gaps_of(warnings))
    return replace(result, warnings=tuple(dict.fromkeys(texts)), dropped=())


def _gap_note(gap: Gap) -> str:
    channel = "" if gap["channel"] is None else f" in channel {gap['channel']}"
    return (
        f"Words may be missing from {_clock(gap['start'])} to {_clock(ceil(gap['end']))}{channel}."
    )


def _note(warning: str) -> Note:
    """Without the remedies that only a program or a terminal has."""
    fact, *remedies = warning.split("; ")
    text = "; ".join([fact, *(each for each in remedies if not _OPTION.search(each))])
    times: list[float] = []

    def shown(seconds: float) -> str:
        times.append(seconds)
        return _clock(seconds)

    text = _MOMENT.sub(lambda m: shown(3600 * int(m[1]) + 60 * int(m[2]) + float(m[3])), text)
    text = _SPAN.sub(lambda m: f"between {shown(int(m[1]))} and {shown(int(m[2]))}", text)
    return Note(text=f"{text[:1].upper()}{text[1:]}.", time=times[0] if times else None)


def _clock(seconds: float) -> str:
    hours, minutes, rest = int(seconds // 3600), int(seconds // 60 % 60), int(seconds % 60)
    return f"{hours}:{minutes:02d}:{rest:02d}" if hours else f"{minutes}:{rest:02d}"
