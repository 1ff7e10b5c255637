"""A recording's transcript: the model's original, the users' corrections, and exports of either."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from http import HTTPStatus
from typing import Any, Protocol

import sqlalchemy as sa

from harken import Transcript, Word, _core
from harken.results import rename_speakers
from harken.server.library import indexing
from harken.server.library.database import execute, read
from harken.server.library.passages import (
    Passages,
    Piece,
    TimedWord,
    corrected,
    new_piece,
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


class Transcripts:
    def __init__(self, recordings: Recordings) -> None:
        self._recordings = recordings
        self._engine = recordings.engine
        # An id can be used again after a deletion, so the key has the time of its creation too.
        self._cached_pieces = lru_cache(2)(lambda id, _: pieces_of(self._original(id)))

    def stored_json(self, recording: Mapping[str, Any]) -> str | None:
        """The document as it stands, if nobody has changed anything."""
        is_renamed = any(label != name for label, name in recording["speakers"].items())
        return None if is_renamed or recording["revision"] else self._document(recording["id"])

    def load(self, recording: Mapping[str, Any], *, original: bool = False) -> Transcript:
        """With corrections and speakers' names, unless the model's original is asked for."""
        result = self._original(recording["id"])
        if original:
            return result
        if corrections := self._corrections(recording["id"], 0):
            result = corrected(result, corrections)
        return rename_speakers(result, recording["speakers"])

    def passages(
        self, recording: Mapping[str, Any], *, since: int | None = None, original: bool = False
    ) -> Passages:
        """All of them, or those that have changed since a revision."""
        changes = {} if original else self._corrections(recording["id"], since or 0)
        if since is not None and not changes:
            return {}
        pieces = self._pieces(recording)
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
        id, pieces = recording["id"], self._pieces(recording)
        if missing := [number for number in edits if not 0 <= number < len(pieces)]:
            raise invalid(f"the transcript has no passage {missing[0]}", "passages")
        current, passages = self._corrections(id, 0), {}
        for number in sorted(edits, reverse=True):  # each may take time that the next has given up
            words, span = _room(pieces, current, number, recording["duration"])
            timed = _timed(edits[number], pieces[number], words, span, align)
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

    def _pieces(self, recording: Mapping[str, Any]) -> list[Piece]:
        return self._cached_pieces(recording["id"], recording["created"])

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
        pieces.append(new_piece(text, each.speaker, each.starts_turn, (start, end), words))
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
    id, speakers = recording.id, json.loads(recording.speakers)
    for number, pieces in passages.items():
        stored = json.dumps([] if pieces == [original[number]] else pieces)
        execute(
            connection, upsert, id=id, number=number, revision=recording.revision, pieces=stored
        )
        for label in filter(None, (piece["speaker"] for piece in pieces)):
            speakers.setdefault(label, label)
    update = "UPDATE recordings SET speakers = :speakers WHERE id = :id"
    execute(connection, update, id=id, speakers=json.dumps(speakers))
    indexing.index_names(connection, id)
    lines = {
        number: (pieces[0]["start"], "".join(piece["text"] for piece in pieces).strip())
        for number, pieces in passages.items()
    }
    indexing.reindex(connection, id, lines)
