"""Transcripts from texts that no model wrote."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from math import nan

from harken._core import space_between
from harken.results import Segment, SpeakerTurn, Transcript


def new_segment(text: str, start: float, end: float, speaker: str | None) -> Segment:
    return Segment(0, 0, start, max(start, end), text, (), 0, nan, nan, nan, "", speaker=speaker)


def transcript_of(segments: Iterable[Segment], warnings: Sequence[str] = ()) -> Transcript:
    spaced: list[Segment] = []
    for segment in segments:
        space = space_between(spaced[-1].text if spaced else "a", segment.text)
        spaced.append(replace(segment, id=len(spaced), text=space + segment.text))
    text, duration = "".join(s.text for s in spaced), max((s.end for s in spaced), default=0)
    return with_turns(Transcript(text, None, duration, tuple(spaced), tuple(warnings)))


def with_turns(result: Transcript) -> Transcript:
    runs = (list(run) for _, run in groupby(result.segments, lambda segment: segment.speaker))
    turns = (
        SpeakerTurn(run[0].start, run[-1].end, run[0].speaker)
        for run in runs
        if run[0].speaker and run[-1].end > run[0].start
    )
    return replace(result, turns=tuple(turns))
