"""Remembered voices: a few seconds of each person, by which later jobs name them."""

import hashlib
import time
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

import sqlalchemy as sa

from harken import Transcript
from harken.server.library.database import clear_log, execute, read, write
from harken.server.library.recordings import Recordings
from harken.server.limits import Refusal

_MOST_VOICES = 100  # the core's limit on known speakers
_SAMPLE_SECONDS, _LONGEST_SPAN, _MOST_SPANS = 15, 8, 8


def sample_spans(result: Transcript, speaker: str) -> Iterator[tuple[float, float]]:
    """The speaker's longest stretches, and first those in which nobody else talks."""
    others = [turn for turn in result.turns if turn.speaker != speaker]
    own = sorted(
        (s for s in result.segments if s.speaker == speaker), key=lambda s: s.start - s.end
    )

    def overlap(start: float, end: float) -> float:
        return sum(max(min(end, turn.end) - max(start, turn.start), 0) for turn in others)

    spans = [(s.start, min(s.end, s.start + _LONGEST_SPAN)) for s in own[: 4 * _MOST_SPANS]]
    seconds = 0.0
    for start, end in sorted(spans, key=lambda span: overlap(*span) > 0.2)[:_MOST_SPANS]:
        if seconds < _SAMPLE_SECONDS:
            yield start, end
        seconds += end - start


class Voices:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def described(self) -> list[dict[str, Any]]:
        rows = read(self._engine, "SELECT id, name, created, recording FROM voices ORDER BY name")
        return [row._asdict() for row in rows]

    def samples(self) -> dict[str, bytes]:
        rows = read(self._engine, "SELECT name, sample FROM voices ORDER BY created")
        return {row.name: bytes(row.sample) for row in rows[:_MOST_VOICES]}

    def remember(
        self, name: str, sample: bytes, recording: str, *, replace: bool
    ) -> dict[str, Any]:
        id = hashlib.sha256(name.encode()).hexdigest()[:20]
        voice = {"id": id, "name": name, "created": time.time(), "recording": recording}
        update = "UPDATE SET created = :created, sample = :sample, recording = :recording"
        upsert = f"""INSERT INTO voices VALUES (:id, :name, :created, :sample, :recording)
            ON CONFLICT (id) DO {update if replace else "NOTHING"} RETURNING id"""
        with self._engine.begin() as connection:
            hold = "UPDATE recordings SET name = name WHERE id = :id"  # against a deletion
            if not execute(connection, hold, id=recording).rowcount:
                raise Recordings.not_found(recording)
            if not execute(connection, upsert, sample=sample, **voice).first():
                message = f"a voice called {name} is remembered already; send replace to replace it"
                raise Refusal(HTTPStatus.CONFLICT, "voice_exists", message)
            if execute(connection, "SELECT count(*) FROM voices").scalar_one() > _MOST_VOICES:
                message = f"{_MOST_VOICES} voices are remembered, which is the limit; forget one"
                raise Refusal(HTTPStatus.CONFLICT, "too_many_voices", message)
        return voice

    def forget(self, id: str) -> None:
        if not write(self._engine, "DELETE FROM voices WHERE id = :id", id=id):
            raise Refusal(HTTPStatus.NOT_FOUND, "not_found", f"there is no voice {id}")
        clear_log(self._engine)
