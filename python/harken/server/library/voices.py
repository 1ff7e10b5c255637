"""Remembered voices: a few seconds of each person, by which later jobs name them."""

import hashlib
import logging
import time
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

import sqlalchemy as sa

from harken import AudioError, Model, Transcript, Voice
from harken.server.library.database import clear_log, execute, read, write
from harken.server.library.recordings import Recordings
from harken.server.limits import Refusal

_log = logging.getLogger(__name__)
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

    def known(self, model: Model) -> dict[str, Voice]:
        """The fit voices. Those of another speaker model are first measured again."""
        select = "SELECT id, name, measured, speaker_model FROM voices ORDER BY created"
        rows = read(self._engine, select)[:_MOST_VOICES]
        current = model.speaker_model_name() if rows else None
        saved = {
            row.name: row.measured if row.speaker_model == current else self._measure(row.id, model)
            for row in rows
        }
        return {name: Voice.from_json(text) for name, text in saved.items() if text}

    def _measure(self, id: str, model: Model) -> str | None:
        select = "SELECT name, created, sample FROM voices WHERE id = :id"
        text, tried_by = None, model.speaker_model_name()
        for row in read(self._engine, select, id=id):  # unless just forgotten
            try:
                # It passed for one voice when it was remembered.
                voice = model.measure_voice(bytes(row.sample), one_speaker=True)
                text, tried_by = voice.to_json(), voice.speaker_model
            except AudioError as error:
                _log.warning("%r cannot be named: %s", row.name, error)
            update = """UPDATE voices SET measured = :text, speaker_model = :model
                WHERE id = :id AND created = :created"""
            values = {"text": text, "model": tried_by, "created": row.created}
            write(self._engine, update, id=id, **values)
        return text

    def remember(
        self, name: str, sample: bytes, measured: Voice, recording: str, *, replace: bool
    ) -> dict[str, Any]:
        id = hashlib.sha256(name.encode()).hexdigest()[:20]
        voice = {"id": id, "name": name, "created": time.time(), "recording": recording}
        values = voice | {"measured": measured.to_json(), "model": measured.speaker_model}
        update = """UPDATE SET created = :created, sample = :sample, recording = :recording,
            measured = :measured, speaker_model = :model"""
        upsert = f"""INSERT INTO voices
            VALUES (:id, :name, :created, :sample, :recording, :measured, :model)
            ON CONFLICT (id) DO {update if replace else "NOTHING"} RETURNING id"""
        with self._engine.begin() as connection:
            hold = "UPDATE recordings SET name = name WHERE id = :id"  # against a deletion
            if not execute(connection, hold, id=recording).rowcount:
                raise Recordings.not_found(recording)
            if not execute(connection, upsert, sample=sample, **values).first():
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
