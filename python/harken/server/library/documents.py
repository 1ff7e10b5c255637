"""Transcripts as they are stored, which is Harken's json format."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from harken import DroppedRange, Segment, SpeakerTurn, Transcript, Word
from harken.readers.transcripts import rename_speakers

Span = TypeVar("Span", Word, Segment, DroppedRange, SpeakerTurn)

_SEEKS_A_SECOND = 100


def parse(document: str, names: Mapping[str, str] | None = None) -> Transcript:
    """The transcript, with its speakers renamed by `names`."""
    return rename_speakers(Transcript.from_json(document), names or {})


def join(parts: Sequence[tuple[float, Transcript]], warnings: Sequence[str]) -> Transcript:
    """One transcript from consecutive parts, each with the time at which it starts."""
    segments: list[Segment] = []
    spoken: Counter[str | None] = Counter()
    for start, part in parts:
        spoken[part.language] += len(part.text)
        for segment in part.segments:
            words = tuple(_later(word, start) for word in segment.words or ())
            seek = segment.seek + round(start * _SEEKS_A_SECOND)
            segments.append(
                replace(_later(segment, start), id=len(segments), seek=seek, words=words)
            )
    last_start, last = parts[-1]
    language = spoken.most_common(1)[0][0]
    # A part in another language counts against it.
    weighted = sum(
        len(p.text) * (p.language_probability or 0) for _, p in parts if p.language == language
    )
    return Transcript(
        text="".join(segment.text for segment in segments),
        language=language,
        # Rounding can put an end later.
        duration=max([last_start + last.duration, *(s.end for s in segments[-1:])]),
        segments=tuple(segments),
        warnings=tuple(dict.fromkeys([*warnings, *(w for _, p in parts for w in p.warnings)])),
        dropped=tuple(_later(span, start) for start, part in parts for span in part.dropped),
        turns=tuple(_later(turn, start) for start, part in parts for turn in part.turns),
        language_probability=weighted / spoken.total() if weighted else last.language_probability,
    )


def _later(span: Span, seconds: float) -> Span:
    return replace(span, start=round(span.start + seconds, 3), end=round(span.end + seconds, 3))
