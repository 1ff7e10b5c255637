"""A recording's transcript: the model's original, the users' corrections, and exports of either."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from http import HTTPStatus
from typing import Any, Protocol

import sqlalchemy as sa

from harken import Transcript, Word, _core
from harken.results import all_warnings, rename_speakers
from harken.server.library import indexing
from harken.server.library.database import execute, read
from harken.server.library.passages import (
    Passages,
    Piece,
    Span,
    TimedWord,
    blank_piece,
    corrected,
    is_same_gap,
    new_piece,
    open_gaps,
    pieces_of,
)
from harken.server.library.recordings import Recordings
from harken.server.limits import Refusal, invalid

# Seconds by which a passage may grow into a pause, for words that the model missed.
_REACH = 3
_MOST_TAKEN_OVER = 30  # passages

# Times a text between two moments of the recording, or gives None if it cannot.
SpanAligner = Callable[[tuple[float, float], str], Sequence[Word] | None]


class EditedPiece(Protocol):
    text: str
    speaker: str | None
    starts_turn: bool
    gap: Span | None


class Transcripts:
    def __init__(self, recordings: Recordings) -> None:
        self._recordings = recordings
        self._engine = recordings.engine
        # An id can be used again after a deletion, so the key has the time of its creation too.
        self._cached_parts = lru_cache(2)(lambda id, _: self._take_apart(id))

    def stored_json(self, recording: Mapping[str, Any]) -> str | None:
        """The document as it stands, if nobody has changed anything."""
        is_renamed = any(label != name for label, name in recording["speakers"].items())
        return None if is_renamed or recording["revision"] else self._document(recording["id"])

    def load(self, recording: Mapping[str, Any], *, original: bool = False) -> Transcript:
        """With corrections and speakers' names, unless the model's original is asked for."""
        result = self._original(recording["id"])
        if original:
            return result
        result = corrected(result, self._corrections(recording["id"], 0))
        return rename_speakers(result, recording["speakers"])

    def passages(
        self, recording: Mapping[str, Any], *, since: int | None = None, original: bool = False
    ) -> Passages:
        """All of them, or those that have changed since a revision."""
        changes = {} if original else self._corrections(recording["id"], since or 0)
        if since is not None and not changes:
            return {}
        pieces, _ = self._parts(recording)
        numbers = range(len(pieces)) if since is None else changes
        return {number: changes.get(number) or [pieces[number]] for number in numbers}

    def correct(
        self,
        recording: Mapping[str, Any],
        revision: int,
        edits: Mapping[int, Sequence[EditedPiece]],
        align: SpanAligner,
    ) -> None:
        """Store all of the edits, or none if one of their passages has changed since `revision`."""
        id, (pieces, summary) = recording["id"], self._parts(recording)
        if missing := [number for number in edits if not 0 <= number < len(pieces)]:
            raise invalid(f"the transcript has no passage {missing[0]}", "passages")
        for gap in (each.gap for edit in edits.values() for each in edit):
            if gap and not any(is_same_gap(gap, dropped) for dropped in summary.dropped):
                raise invalid(f"the transcript has no gap from {gap[0]} to {gap[1]} s", "passages")
        current, passages = self._corrections(id, 0), {}
        for number in sorted(edits, reverse=True):  # each may take time that the next has given up
            words, span = _room(pieces, current, number, recording["duration"])
            timed = _timed_with_gaps(edits[number], pieces[number], words, span, align)
            current[number] = passages[number] = timed
        with self._engine.begin() as connection:
            lock = "UPDATE recordings SET revision = revision + 1 WHERE id = :id RETURNING *"
            if not (row := execute(connection, lock, id=id).first()):
                raise self._recordings.not_found(id)
            select = "SELECT number FROM corrections WHERE recording = :id AND revision > :since"
            if edits.keys() & execute(connection, select, id=id, since=revision).scalars():
                message = f"one of these passages has changed since revision {revision}"
                raise Refusal(HTTPStatus.CONFLICT, "edit_conflict", message)
            _store(connection, row, passages, pieces)
            _summarise(connection, row, pieces, summary)

    def _parts(self, recording: Mapping[str, Any]) -> tuple[list[Piece], Transcript]:
        return self._cached_parts(recording["id"], recording["created"])

    def _take_apart(self, id: str) -> tuple[list[Piece], Transcript]:
        """The model's pieces, and the rest of its transcript."""
        result = self._original(id)
        return pieces_of(result), replace(result, text="", segments=(), turns=())

    def _original(self, id: str) -> Transcript:
        return Transcript.from_json(self._document(id))

    def _document(self, id: str) -> str:
        rows = read(self._engine, "SELECT document FROM transcripts WHERE recording = :id", id=id)
        if not rows:
            message = (
                f"there is no transcript, since the job is {self._recordings.get(id)['status']}"
            )
            raise Refusal(HTTPStatus.CONFLICT, "not_done", message)
        return str(rows[0].document)

    def _corrections(self, id: str, since: int) -> Passages:
        """A passage that is back to the model's own has no pieces."""
        select = """SELECT number, pieces FROM corrections
            WHERE recording = :id AND revision > :since"""
        rows = read(self._engine, select, id=id, since=since)
        return {row.number: json.loads(row.pieces) for row in rows}


def _room(
    pieces: Sequence[Piece], corrections: Passages, number: int, duration: float
) -> tuple[list[TimedWord], tuple[float, float]]:
    """The model's words that a passage stands for, and its time.

    Text that is typed over several passages ends up in the first. So that also has the words which
    those after it have lost from their beginnings.
    """
    words, (start, end) = list(pieces[number]["words"]), _span(pieces, number, duration)
    for later in range(number + 1, min(number + _MOST_TAKEN_OVER, len(pieces))):
        if not corrections.get(later) or pieces[later]["start"] < pieces[later - 1]["end"]:
            break  # passages of different channels may overlap
        kept = [word for piece in corrections[later] for word in piece["words"]]
        until = kept[0][1] if kept else _span(pieces, later, duration)[1]
        if lost := [word for word in pieces[later]["words"] if word[1] < word[2] <= until]:
            words, end = words + lost, until
        if kept:
            break
    return words, (start, end)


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
    heard: Sequence[TimedWord],
    span: Span,
    align: SpanAligner,
) -> list[Piece]:
    """What is typed into a gap is timed there, apart from the rest of its passage."""
    timed = {}
    for gap in {each.gap for each in edit}:
        room = (blank_piece(gap), [], gap) if gap else (original, heard, span)
        timed[gap] = iter(_timed([each for each in edit if each.gap == gap], *room, align))
    return [next(timed[each.gap]) for each in edit]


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


def _store(
    connection: sa.Connection, recording: sa.Row[Any], passages: Passages, original: Sequence[Piece]
) -> None:
    upsert = """INSERT INTO corrections VALUES (:id, :number, :revision, :pieces)
        ON CONFLICT (recording, number) DO UPDATE SET revision = :revision, pieces = :pieces"""
    id = recording.id
    for number, pieces in passages.items():
        stored = json.dumps([] if pieces == [original[number]] else pieces)
        execute(
            connection, upsert, id=id, number=number, revision=recording.revision, pieces=stored
        )
    lines = {
        number: (pieces[0]["start"], "".join(piece["text"] for piece in pieces).strip())
        for number, pieces in passages.items()
    }
    indexing.reindex(connection, id, lines)


def _summarise(
    connection: sa.Connection,
    recording: sa.Row[Any],
    original: Sequence[Piece],
    summary: Transcript,
) -> None:
    """Bring the recording's speakers and warnings into line with all of its corrections."""
    id, warnings = recording.id, recording.warnings
    select = "SELECT number, pieces FROM corrections WHERE recording = :id"
    corrections = {row.number: json.loads(row.pieces) for row in execute(connection, select, id=id)}
    pieces = (piece for n, own in enumerate(original) for piece in corrections.get(n) or [own])
    labels = dict.fromkeys(piece["speaker"] for piece in pieces if piece["speaker"])
    # A name that someone gave is kept, since undoing may bring its speaker back.
    known = json.loads(recording.speakers)
    speakers = {label: name for label, name in known.items() if label in labels or label != name}
    speakers |= {label: label for label in labels if label not in known}
    if summary.dropped:
        gaps = open_gaps(summary.dropped, original, corrections)
        warnings = json.dumps(all_warnings(replace(summary, dropped=gaps)))
    update = "UPDATE recordings SET speakers = :speakers, warnings = :warnings WHERE id = :id"
    execute(connection, update, id=id, speakers=json.dumps(speakers), warnings=warnings)
    indexing.index_names(connection, id)
