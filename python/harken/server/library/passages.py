"""A transcript as it is edited. A passage is one of the model's segments, and is made of pieces.

A passage has one piece until a user splits it. Corrections replace whole passages, so the model's
document never changes. A piece is what the page is sent, and what the database holds.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypedDict

from harken import Segment, SpeakerTurn, Transcript, Word, _core

TimedWord = tuple[str, float, float, float]  # text, start, end and probability


class Piece(TypedDict):
    text: str
    speaker: str | None  # a label
    starts_turn: bool
    start: float
    end: float
    words: list[TimedWord]


Passages = dict[int, list[Piece]]


def pieces_of(result: Transcript) -> list[Piece]:
    """One for each of the model's segments."""
    turns = _core.paragraphs(result.segments)
    return [
        new_piece(s.text, s.speaker, number in turns, (s.start, s.end), s.words or ())
        for number, s in enumerate(result.segments)
    ]


def new_piece(
    text: str,
    speaker: str | None,
    starts_turn: bool,
    span: tuple[float, float],
    words: Sequence[Word],
) -> Piece:
    timed = [(w.word, w.start, w.end, w.probability if w.probability > 0 else 0) for w in words]
    return Piece(
        text=text, speaker=speaker, starts_turn=starts_turn, start=span[0], end=span[1], words=timed
    )


def corrected(result: Transcript, corrections: Passages) -> Transcript:
    segments, turns = [], list(result.turns)
    for number, segment in enumerate(result.segments):
        if not corrections.get(number):
            segments.append(segment)
        for new in (_as_segment(p, segment) for p in corrections.get(number, ()) if p["words"]):
            segments.append(new)
            if new.speaker != segment.speaker:
                turns = _reassigned(turns, new, segment.speaker)
    return replace(
        result,
        text="".join(segment.text for segment in segments),
        segments=tuple(replace(segment, id=number) for number, segment in enumerate(segments)),
        turns=tuple(sorted(turns, key=lambda turn: turn.start)),
    )


def _as_segment(piece: Piece, original: Segment) -> Segment:
    return replace(
        original,
        speaker=piece["speaker"],
        start=piece["start"],
        end=piece["end"],
        text=piece["text"],
        tokens=original.tokens if piece["text"] == original.text else (),
        words=tuple(Word(*word, piece["speaker"]) for word in piece["words"]),
    )


def _reassigned(turns: list[SpeakerTurn], new: Segment, former: str | None) -> list[SpeakerTurn]:
    """The turns, with the segment's time taken from its former speaker and given to its new one."""
    kept = []
    for turn in turns:
        if turn.speaker != former or turn.end <= new.start or turn.start >= new.end:
            kept.append(turn)
            continue
        rests = (replace(turn, end=new.start), replace(turn, start=new.end))
        kept += [rest for rest in rests if rest.end > rest.start]
    return kept + ([SpeakerTurn(new.start, new.end, new.speaker)] if new.speaker else [])
