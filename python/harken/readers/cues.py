"""The cues of a subtitle file in any format, in order and with their speakers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from harken.readers import ass, srt_vtt
from harken.readers.documents import LABEL
from harken.readers.file_cues import FileCue, Voice

_TOUCHING = 0.1  # seconds between two cues


def subtitle_format(rows: list[str]) -> str:
    first = next(filter(str.strip, rows), "").strip().lower()
    if first.startswith("webvtt"):
        return "vtt"
    return "ass" if any(row.strip().lower() == "[events]" for row in rows) else "srt"


def read_cues(rows: list[str], format: str) -> list[FileCue]:
    """In the order of their times, with each line of speech once. A plain text has none."""
    cues = ass.read(rows) if format == "ass" else srt_vtt.read(rows, format == "vtt")
    return list(_with_names(_unrolled(sorted(cues, key=lambda cue: cue.start))))


def move_cue(rows: list[str], cue: FileCue, start: float, end: float, format: str) -> None:
    if format == "ass":
        ass.move(rows, cue, start, end)
    else:
        srt_vtt.move(rows, cue, start, end, format == "vtt")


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
