"""A recording's transcript: the model's original, the users' corrections, and exports of either."""

import json
import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import lru_cache
from http import HTTPStatus
from typing import Any
from weakref import WeakValueDictionary

import sqlalchemy as sa

from harken import Transcript
from harken.results import all_warnings, rename_speakers
from harken.server.library import indexing
from harken.server.library.database import execute, read
from harken.server.library.passages import (
    Passages,
    Piece,
    corrected,
    is_same_gap,
    open_gaps,
    pieces_of,
)
from harken.server.library.recordings import Recordings
from harken.server.library.speakers import all_names, to_stored
from harken.server.library.timing import Aligner, Edits, timed_passages
from harken.server.limits import Refusal, invalid

_log = logging.getLogger(__name__)
# Seconds for which they wait for aligning, which takes a large model longer than a save may.
_SAVES_PATIENCE, _EXPORTS_PATIENCE = 0.5, 20


class Transcripts:
    def __init__(self, recordings: Recordings) -> None:
        self._recordings = recordings
        self._engine = recordings.engine
        # An id can be used again after a deletion, so the key has the time of its creation too.
        self._cached_parts = lru_cache(2)(lambda id, _: self._take_apart(id))
        self._aligning = ThreadPoolExecutor(1, "aligning")
        self._last_aligned: WeakValueDictionary[str, Future[None]] = WeakValueDictionary()

    def stored_json(self, recording: Mapping[str, Any]) -> str | None:
        """The document as it stands, if nobody has changed anything."""
        is_renamed = any(label != name for label, name in recording["all_speakers"].items())
        return None if is_renamed or recording["revision"] else self._document(recording["id"])

    def load(self, recording: Mapping[str, Any], *, original: bool = False) -> Transcript:
        """With corrections and speakers' names, unless the model's original is asked for."""
        result = self._original(recording["id"])
        if original:
            return result
        if aligning := self._last_aligned.get(recording["id"]):
            wait([aligning], _EXPORTS_PATIENCE)
        result = corrected(result, self._corrections(recording["id"], 0))
        return rename_speakers(result, recording["all_speakers"])

    def passages(
        self, recording: Mapping[str, Any], *, since: int | None = None, original: bool = False
    ) -> Passages:
        """All of them, or those that have changed since a revision."""
        changes = {} if original else self._corrections(recording["id"], since or 0)
        if since is not None and not changes:
            return {}
        pieces, _ = self._parts(recording)
        numbers = range(len(pieces)) if since is None else changes
        return {
            number: [
                piece | {"language": pieces[number]["language"]}
                for piece in changes.get(number) or [pieces[number]]
            ]
            for number in numbers
        }

    def correct(
        self, recording: Mapping[str, Any], revision: int, edits: Edits, align: Aligner
    ) -> None:
        """Store all of the edits, or none if one of their passages has changed since `revision`.

        New words first share the time of those that they replace, and are then aligned.
        """
        id, (pieces, summary) = recording["id"], self._parts(recording)
        if missing := [number for number in edits if not 0 <= number < len(pieces)]:
            raise invalid(f"the transcript has no passage {missing[0]}", "passages")
        for gap in (each.gap for edit in edits.values() for each in edit):
            if gap and not any(is_same_gap(gap, dropped) for dropped in summary.dropped):
                raise invalid(f"the transcript has no gap from {gap[0]} to {gap[1]} s", "passages")
        current = self._corrections(id, 0)
        unaligned: list[str] = []
        passages = timed_passages(
            edits,
            pieces,
            current,
            recording["duration"],
            lambda _, __, text: unaligned.append(text),
        )
        with self._engine.begin() as connection:
            lock = "UPDATE recordings SET revision = revision + 1 WHERE id = :id RETURNING *"
            if not (row := execute(connection, lock, id=id).first()):
                raise self._recordings.not_found(id)
            select = "SELECT number FROM corrections WHERE recording = :id AND revision > :since"
            if edits.keys() & execute(connection, select, id=id, since=revision).scalars():
                message = f"one of these passages has changed since revision {revision}"
                raise Refusal(HTTPStatus.CONFLICT, "edit_conflict", message)
            _store(connection, id, row.revision, passages, pieces)
            _summarise(connection, row, pieces, summary)
        if unaligned:
            aligning = self._aligning.submit(self._align, recording, row.revision, edits, align)
            self._last_aligned[id] = aligning
            wait([aligning], _SAVES_PATIENCE)

    def is_aligning(self, id: str) -> bool:
        aligning = self._last_aligned.get(id)
        return aligning is not None and not aligning.done()

    def _align(
        self, recording: Mapping[str, Any], revision: int, edits: Edits, align: Aligner
    ) -> None:
        """Better times make no new revision, or they would conflict with the next edit."""
        id = recording["id"]
        select = "SELECT number FROM corrections WHERE recording = :id AND revision = :revision"
        try:
            latest = {row.number for row in read(self._engine, select, id=id, revision=revision)}
            if not (edits := {number: edits[number] for number in latest & edits.keys()}):
                return
            (pieces, summary), current = self._parts(recording), self._corrections(id, 0)
            passages = timed_passages(edits, pieces, current, recording["duration"], align)
            with self._engine.begin() as connection:
                lock = """UPDATE recordings SET revision = revision
                    WHERE id = :id AND created = :created RETURNING *"""
                if row := execute(connection, lock, id=id, created=recording["created"]).first():
                    latest = set(execute(connection, select, id=id, revision=revision).scalars())
                    passages = {number: passages[number] for number in latest & passages.keys()}
                    _store(connection, id, revision, passages, pieces)
                    _summarise(connection, row, pieces, summary)
        except Exception as error:  # the text is saved, and its times are fair
            _log.warning("a correction of %s was not aligned: %s", id, error)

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


def _store(
    connection: sa.Connection, id: str, revision: int, passages: Passages, original: Sequence[Piece]
) -> None:
    upsert = """INSERT INTO corrections VALUES (:id, :number, :revision, :pieces)
        ON CONFLICT (recording, number) DO UPDATE SET revision = :revision, pieces = :pieces"""
    for number, pieces in passages.items():
        stored = json.dumps([] if pieces == [original[number]] else pieces)
        execute(connection, upsert, id=id, number=number, revision=revision, pieces=stored)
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
    pieces = [piece for n, own in enumerate(original) for piece in corrections.get(n) or [own]]
    names = all_names(recording.speakers)
    for label in filter(None, (piece["speaker"] for piece in pieces)):
        names.setdefault(label, label)
    heard = {label for piece in pieces if (label := piece["speaker"]) and piece["text"].strip()}
    if summary.dropped:
        gaps = open_gaps(summary.dropped, original, corrections)
        warnings = json.dumps(all_warnings(replace(summary, dropped=gaps)))
    update = "UPDATE recordings SET speakers = :speakers, warnings = :warnings WHERE id = :id"
    execute(connection, update, id=id, speakers=to_stored(names, heard), warnings=warnings)
    indexing.index_names(connection, id)
