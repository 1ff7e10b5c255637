"""Gives the words of edited passages their times."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Protocol

from harken import Word, _core
from harken.server.library.passages import Passages, Piece, Span, TimedWord, blank_piece, new_piece

# Seconds by which a passage may grow into a pause, for words that the model missed.
_REACH = 3
_MOST_TAKEN_OVER = 30  # passages

# Times a text between two moments of the recording, or gives None if it cannot.
SpanAligner = Callable[[Span, str], Sequence[Word] | None]
Aligner = Callable[[str | None, Span, str], Sequence[Word] | None]  # given the language first


class EditedPiece(Protocol):
    text: str
    speaker: str | None
    starts_turn: bool
    gap: Span | None


Edits = Mapping[int, Sequence[EditedPiece]]


def timed_passages(
    edits: Edits, pieces: Sequence[Piece], corrections: Passages, duration: float, align: Aligner
) -> Passages:
    """`pieces` are the model's, and `corrections` those that are stored."""
    current, passages = dict(corrections), {}
    for number in sorted(edits, reverse=True):  # each may take time that the next has given up
        span, own = _span(pieces, number, duration), pieces[number]
        taken = _taken_over(pieces, current, number, duration)
        timed = _timed_with_gaps(edits[number], own, span, taken, partial(align, own["language"]))
        current[number] = passages[number] = timed
    return passages


def _taken_over(
    pieces: Sequence[Piece], corrections: Passages, number: int, duration: float
) -> tuple[list[TimedWord], float]:
    """The model's words that the next passages have lost from their beginnings, and their end.

    Text that is typed over several passages ends up in the first, which so stands for these too.
    """
    words: list[TimedWord] = []
    end = 0.0
    for later in range(number + 1, min(number + _MOST_TAKEN_OVER, len(pieces))):
        if not corrections.get(later) or pieces[later]["start"] < pieces[later - 1]["end"]:
            break  # passages of different channels may overlap
        kept = [word for piece in corrections[later] for word in piece["words"]]
        until = kept[0][1] if kept else _span(pieces, later, duration)[1]
        if lost := [word for word in pieces[later]["words"] if word[1] < word[2] <= until]:
            words, end = words + lost, until
        if kept:
            break
    return words, end


def _span(pieces: Sequence[Piece], number: int, duration: float) -> tuple[float, float]:
    """A passage has half of the pause at either end, so that neighbours cannot come to overlap."""
    start, end = pieces[number]["start"], pieces[number]["end"]
    earliest = (pieces[number - 1]["end"] + start) / 2 if number else 0
    latest = (end + pieces[number + 1]["start"]) / 2 if number + 1 < len(pieces) else duration
    return (
        round(min(start, max(earliest, start - _REACH)), 3),
        round(max(end, min(latest, end + _REACH) - 0.001), 3),
    )


def _timed_with_gaps(
    edit: Sequence[EditedPiece],
    original: Piece,
    span: Span,
    taken: tuple[list[TimedWord], float],
    align: SpanAligner,
) -> list[Piece]:
    """What is typed into a gap is timed there, apart from the rest of its passage."""
    timed = {}
    taker = next((each.gap for each in reversed(edit) if each.text.strip()), None)
    for gap in {each.gap for each in edit}:
        base, (start, end) = (blank_piece(gap), gap) if gap else (original, span)
        heard = base["words"]
        own = [each for each in edit if each.gap == gap]
        if gap == taker and taken[0] and (not gap or _holds_most(own, taken[0])):
            heard, end = heard + taken[0], max(end, taken[1]) if gap else taken[1]
        timed[gap] = iter(_timed(own, base, heard, (start, end), align))
    return [next(timed[each.gap]) for each in edit]


def _holds_most(edit: Sequence[EditedPiece], words: Sequence[TimedWord]) -> bool:
    """Otherwise they were deleted, and a few common words would pull a gap's text to their time."""
    text = "".join(each.text for each in edit)
    return 2 * sum(word[0].strip() in text for word in words) > len(words)


def _timed(
    edit: Sequence[EditedPiece],
    original: Piece,
    heard: Sequence[TimedWord],
    span: tuple[float, float],
    align: SpanAligner,
) -> list[Piece]:
    if [each.text for each in edit] == [original["text"]]:
        return [original | {"speaker": edit[0].speaker, "starts_turn": edit[0].starts_turn}]
    texts = [_tidied(each.text) for each in edit]
    timed = _core.retime([Word(*word) for word in heard], texts, span, partial(align, span))
    pieces = []
    end = next((words[0].start for words in timed if words), original["start"])
    for each, text, words in zip(edit, texts, timed, strict=True):
        start, end = (words[0].start, words[-1].end) if words else (end, end)
        pieces.append(
            new_piece(text, each.speaker, each.starts_turn, (start, end), words, each.gap)
        )
    return pieces


def _tidied(text: str) -> str:
    """With single spaces, and one at the start where the script has them, as in any segment."""
    text = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).rstrip()
    return _core.space_between(".", text) + text
