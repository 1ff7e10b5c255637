"""The cues of an SRT or VTT file, and where each one's times stand in it."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

from harken._core import one_line
from harken.errors import OptionError

_TIME = r"(?:\d{1,4}:)?\d{1,2}:\d{1,2}[,.]\d{1,3}"
_TIMES = re.compile(rf"\s*({_TIME})\s*-->\s*({_TIME})")
_ATTEMPT_AT_TIMES = re.compile(r"\s*\d+:\d[\d:.,; ]*-+>")
_MARKUP = re.compile(r"</?[A-Za-z\d][^<>]{0,200}>|\{\\[^{}]{0,200}\}|[\u2060\ufeff]")
_VOICE = re.compile(r"<v(?:\.[\w.]+)? ([^<>]{1,200})>")


@dataclass(frozen=True)
class FileCue:
    start: float
    end: float
    lines: tuple[str, ...]  # without markup
    speaker: str | None
    row: int  # the index of the line with its times


def is_vtt(rows: list[str]) -> bool:
    return next(filter(str.strip, rows), "").lstrip().startswith("WEBVTT")


def read_cues(rows: list[str]) -> Iterator[FileCue]:
    """Those that have text. A plain text has none."""
    timed = {index: times for index, row in enumerate(rows) if (times := _TIMES.match(row))}
    for index, row in enumerate(rows if timed else ()):
        if index not in timed and _ATTEMPT_AT_TIMES.match(row):
            raise OptionError(
                f"the times in line {index + 1} are not like 00:00:01,000 --> 00:00:02,500"
            )
    unescape = html.unescape if is_vtt(rows) else str
    for index, times in timed.items():
        end = index + 1
        # The empty line before the next cue, or before its number, may be missing.
        while end < len(rows) and rows[end].strip() and end not in timed:
            if rows[end].strip().isdecimal() and end + 1 in timed:
                break
            end += 1
        plain = (one_line(unescape(_MARKUP.sub("", row))) for row in rows[index + 1 : end])
        if lines := tuple(filter(None, plain)):
            voice = _VOICE.search(rows[index + 1])
            speaker = unescape(voice[1]).strip() if voice else None
            yield FileCue(_seconds(times[1]), _seconds(times[2]), lines, speaker, index)


def with_times(row: str, start: float, end: float, mark: str) -> str:
    """A cue's line of times with new ones, and with any settings after them kept."""

    def written(seconds: float) -> str:
        whole, milliseconds = divmod(round(1000 * seconds), 1000)
        return (
            f"{whole // 3600:02d}:{whole // 60 % 60:02d}:{whole % 60:02d}{mark}{milliseconds:03d}"
        )

    return _TIMES.sub(f"{written(start)} --> {written(end)}", row, count=1)


def _seconds(time: str) -> float:
    parts = reversed(time.replace(",", ".").split(":"))
    return sum(float(part) * unit for part, unit in zip(parts, (1, 60, 3600), strict=False))
