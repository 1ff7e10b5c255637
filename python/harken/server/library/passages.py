"""A transcript as it is edited. A passage is one of the model's segments, and is made of pieces.

A passage has one piece until a user splits it. Corrections replace whole passages, so the model's
document never changes. All of this is plain JSON, since ten hours must load in a moment.
"""

from collections.abc import Mapping
from typing import Any, TypedDict

from harken._core import ends_sentence

_TURN_PAUSE = 2  # seconds
_TURN_LENGTH = 360  # characters, after which the next full stop ends a turn

TimedWord = tuple[str, float, float, float]  # text, start, end and probability
Document = dict[str, Any]


class Piece(TypedDict):
    text: str
    speaker: str | None  # a label
    starts_turn: bool
    start: float
    end: float
    words: list[TimedWord]


Passages = dict[int, list[Piece]]


def pieces_of(document: Document) -> list[Piece]:
    """One for each of the model's segments."""
    pieces: list[Piece] = []
    length = 0
    for segment in document["segments"]:
        last, speaker = pieces[-1] if pieces else None, segment.get("speaker")
        starts_turn = (
            not last
            or last["speaker"] != speaker
            or segment["start"] - last["end"] > _TURN_PAUSE
            or length > _TURN_LENGTH * (1 if ends_sentence(last["text"]) else 2)
        )
        length = len(segment["text"]) + (0 if starts_turn else length)
        words = segment.get("words") or ()
        pieces.append(
            Piece(
                text=segment["text"],
                speaker=speaker,
                starts_turn=starts_turn,
                start=segment["start"],
                end=segment["end"],
                words=[(w["word"], w["start"], w["end"], w["probability"] or 0) for w in words],
            )
        )
    return pieces


def corrected(document: Document, corrections: Mapping[int, list[Piece]]) -> Document:
    segments, turns = [], document.get("turns", [])
    for number, segment in enumerate(document["segments"]):
        if number not in corrections:
            segments.append(segment)
        for piece in corrections.get(number, ()):
            if not piece["words"]:
                continue
            segments.append(_as_segment(piece, segment))
            if piece["speaker"] != segment.get("speaker"):
                turns = _reassigned(turns, piece, segment.get("speaker"))
    return document | {
        "text": "".join(segment["text"] for segment in segments),
        "segments": [segment | {"id": number} for number, segment in enumerate(segments)],
        "turns": sorted(turns, key=lambda turn: turn["start"]),
    }


def _as_segment(piece: Piece, original: Document) -> Document:
    names, speaker = ("word", "start", "end", "probability"), {"speaker": piece["speaker"]}
    return original | {
        **speaker,
        "start": piece["start"],
        "end": piece["end"],
        "text": piece["text"],
        "tokens": original["tokens"] if piece["text"] == original["text"] else [],
        "words": [dict(zip(names, word, strict=True)) | speaker for word in piece["words"]],
    }


def _reassigned(turns: list[Document], piece: Piece, former: str | None) -> list[Document]:
    """The turns, with the piece's time taken from its former speaker and given to its new one."""
    start, end, kept = piece["start"], piece["end"], []
    for turn in turns:
        if turn["speaker"] != former or turn["end"] <= start or turn["start"] >= end:
            kept.append(turn)
            continue
        rests = (turn | {"end": start}, turn | {"start": end})
        kept += [rest for rest in rests if rest["end"] > rest["start"]]
    given = [{"start": start, "end": end, "speaker": piece["speaker"]}] if piece["speaker"] else []
    return kept + given
