"""The cues of an SRT, VTT or ASS file, and where each one's times stand in it."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from harken._core import one_line
from harken.errors import OptionError
from harken.readers.documents import LABEL
from harken.writers.ass import ass_time

_TIME = r"(?:(?:\d{1,4}:)?\d{1,2}:\d{1,2}[,.]\d{1,3}|\d{1,4}:\d\d:\d\d(?![,.:;]?\d))"
# Word processors turn the arrow's hyphens into a dash, and shifting a file can leave a minus.
_ARROW = "(?:[-\u2013\u2014]{1,3}>|\u2192)"
_TIMES = re.compile(rf"\s*(-?{_TIME})\s*{_ARROW}\s*(-?{_TIME})")
_ATTEMPT_AT_TIMES = re.compile(rf"\s*-?(?:\d+:-?\d[-\d:.,; ]*{_ARROW}|{_TIME}\D{{1,9}}\d+:\d)")
_INLINE_TIME = re.compile(rf"<({_TIME})>")
_MARKUP = re.compile(r"</?[A-Za-z\d][^<>]{0,200}>|\{\\[^{}]{0,200}\}|[\u2060\ufeff]")
# Start, end, name and text. Every version of ASS has them in these places.
_DIALOGUE = re.compile(
    rf"\s*Dialogue:[^,]*,\s*({_TIME}),\s*({_TIME}),[^,]*,([^,]*),(?:[^,]*,){{4}}(.*)"
)
_ASS_DRAWING = re.compile(r"\{[^{}]{0,200}\\p[1-9][^{}]{0,200}\}[^{]*")
_ASS_MARKUP = re.compile(r"\{[^{}]*\}")
_TOUCHING = 0.1  # seconds between two cues
_VOICE = re.compile(r"<v(?:\.[\w.]+)?\s([^<>]{1,200})>")


@dataclass(frozen=True)
class Voice:
    """What one speaker says in a cue."""

    speaker: str | None
    lines: tuple[str, ...]  # without markup


@dataclass(frozen=True)
class FileCue:
    start: float
    end: float
    voices: tuple[Voice, ...]  # none if it has no text
    row: int  # the index of the line with its times
    text_rows: tuple[int, ...]


def subtitle_format(rows: list[str]) -> str:
    first = next(filter(str.strip, rows), "").strip().lower()
    if first.startswith("webvtt"):
        return "vtt"
    return "ass" if any(row.strip().lower() == "[events]" for row in rows) else "srt"


def read_cues(rows: list[str], format: str) -> list[FileCue]:
    """In the order of their times, with each line of speech once. A plain text has none."""
    cues = _read_dialogue(rows) if format == "ass" else _read_blocks(rows, format == "vtt")
    return list(_with_names(_unrolled(sorted(cues, key=lambda cue: cue.start))))


def _read_dialogue(rows: list[str]) -> Iterator[FileCue]:
    for index, row in enumerate(rows):
        if not row.lstrip().startswith("Dialogue:"):
            continue
        if not (fields := _DIALOGUE.match(row)):
            raise OptionError(f"line {index + 1} lacks a field, or times such as 0:00:01.00")
        text = _ASS_MARKUP.sub("", _ASS_DRAWING.sub("", fields[4]))
        text = re.sub(r"\\[nh]", " ", text)
        parts = (one_line(part.replace("\u2060", "")) for part in text.split("\\N"))
        lines = tuple(filter(None, parts))
        voices = (Voice(fields[3].strip() or None, lines),) if lines else ()
        yield FileCue(_seconds(fields[1]), _seconds(fields[2]), voices, index, (index,))


def _unrolled(cues: list[FileCue]) -> list[FileCue]:
    """In rolling captions, most cues begin with the last lines of the one before."""
    unrolled, repeating, growing = cues[:1], 0, 0
    for before, cue in pairwise(cues):
        count = 0
        if before.voices and len(cue.voices) == 1 and cue.start - before.end < _TOUCHING:
            old, new = before.voices[-1].lines[-4:], cue.voices[0].lines
            count = max(n for n in range(len(old) + 1) if old[len(old) - n :] == new[:n])
        if count:
            rest = (replace(cue.voices[0], lines=new[count:]),) if new[count:] else ()
            repeating, growing = repeating + 1, growing + len(rest)
        unrolled.append(replace(cue, voices=rest) if count else cue)
    return unrolled if growing and 2 * repeating >= len(cues) else cues


def _with_names(cues: list[FileCue]) -> Iterator[FileCue]:
    """A name in the text, as in "[Ada]: Hello", holds until the next."""
    named = None
    for cue in cues:
        voices: list[tuple[str | None, list[str]]] = []
        for voice in cue.voices:
            voices.append((voice.speaker or named, []))
            for line in voice.lines:
                if label := LABEL.match(line):
                    voices.append((named := label[1].strip(), []))
                if text := line[label.end() :] if label else line:
                    voices[-1][1].append(text)
        yield replace(cue, voices=tuple(Voice(who, tuple(lines)) for who, lines in voices if lines))


def _read_blocks(rows: list[str], vtt: bool) -> Iterator[FileCue]:
    timed = {index: times for index, row in enumerate(rows) if (times := _TIMES.match(row))}
    for index, row in enumerate(rows if timed else ()):
        if index not in timed and _ATTEMPT_AT_TIMES.match(row):
            raise OptionError(
                f"the times in line {index + 1} are not like 00:00:01,000 --> 00:00:02,500"
            )
    for index, following in pairwise([*timed, len(rows)]):
        if not all(":" in setting for setting in rows[index][timed[index].end() :].split()):
            raise OptionError(f"line {index + 1} has text after its times; give that its own line")
        own = _text_rows(rows, index + 1, following, vtt)
        voices = tuple(_voices("\n".join(rows[row] for row in own), vtt))
        start, end = map(_seconds, timed[index].groups())
        yield FileCue(start, end, voices, index, own)


def move_cue(rows: list[str], cue: FileCue, start: float, end: float, format: str) -> None:
    """Rewrites its times, and those within its text. Any settings after them stay."""
    if format == "ass":
        layer, _, _, rest = rows[cue.row].split(",", 3)
        rows[cue.row] = f"{layer},{ass_time(start)},{ass_time(end)},{rest}"
        return
    mark = "." if format == "vtt" else ","

    def written(seconds: float) -> str:
        whole, milliseconds = divmod(round(1000 * seconds), 1000)
        return (
            f"{whole // 3600:02d}:{whole // 60 % 60:02d}:{whole % 60:02d}{mark}{milliseconds:03d}"
        )

    def moved(time: re.Match[str]) -> str:
        return f"<{written(min(start + max(_seconds(time[1]) - cue.start, 0), end))}>"

    rows[cue.row] = _TIMES.sub(f"{written(start)} --> {written(end)}", rows[cue.row], count=1)
    for row in cue.text_rows:
        rows[row] = _INLINE_TIME.sub(moved, rows[row])


def _text_rows(rows: list[str], first: int, end: int, vtt: bool) -> tuple[int, ...]:
    """SRT's text runs on to the next cue. VTT has notes and names of cues after an empty line."""
    own: list[int] = []
    for index in range(first, end):
        if rows[index].strip():
            own.append(index)
        elif vtt and (own or not rows[index]):  # YouTube begins a cue with a line of one space
            break
    # The next cue's number, before which the empty line may be missing.
    if own and end < len(rows) and rows[own[-1]].strip("\ufeff \t").isdecimal():
        stands_apart = len(own) > 1 and own[-2] < own[-1] - 1
        if stands_apart or own[-1] == end - 1:
            own.pop()
    return tuple(own)


def _voices(text: str, vtt: bool) -> Iterator[Voice]:
    unescape = html.unescape if vtt else str

    def plain(marked: str) -> tuple[str, ...]:
        lines = (one_line(unescape(_MARKUP.sub("", line))) for line in marked.split("\n"))
        return tuple(filter(None, lines))

    tags = list(_VOICE.finditer(text))
    # A mark such as a dash before the first tag belongs to that voice.
    speaker, first = (tags[0][1] if tags else None), 0
    for tag in [*tags[1:], None]:
        if tag and tag[1] == speaker:
            continue
        end = tag.start() if tag else len(text)
        line_start = text.rfind("\n", first, end) + 1
        if tag and line_start and not any(map(str.isalnum, "".join(plain(text[line_start:end])))):
            end = line_start
        if lines := plain(text[first:end]):
            yield Voice(speaker and unescape(speaker).strip(), lines)
        speaker, first = (tag[1] if tag else None), end


def _seconds(time: str) -> float:
    parts = reversed(time.lstrip("-").replace(",", ".").split(":"))
    seconds = sum(float(part) * unit for part, unit in zip(parts, (1, 60, 3600), strict=False))
    return -seconds if time.startswith("-") else seconds
