"""The library as its users see it: recordings to list, read, relabel and delete."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import sqlalchemy as sa

from harken import writers
from harken.server.library import documents
from harken.server.library.database import execute, read, write
from harken.server.library.storage import Storage, audio_key, parts_key
from harken.server.limits import Refusal

STATUSES = ("queued", "running", "done", "failed", "cancelled")
ACTIVE = "status IN ('queued', 'running')"

_DESCRIBED = """SELECT id, name, created, bytes, duration, model, status, error, language, warnings,
    speakers, (SELECT sum(seconds_done) FROM parts WHERE recording = id) AS seconds_done
    FROM recordings"""


class Recordings:
    def __init__(self, engine: sa.Engine, storage: Storage) -> None:
        self.engine = engine
        self.storage = storage

    def find(self, id: str) -> dict[str, Any] | None:
        rows = read(self.engine, f"{_DESCRIBED} WHERE id = :id", id=id)
        return _describe(rows[0]) if rows else None

    def get(self, id: str) -> dict[str, Any]:
        if found := self.find(id):
            return found
        raise Refusal(HTTPStatus.NOT_FOUND, "not_found", f"there is no recording {id}")

    def newest(self, limit: int, offset: int) -> list[dict[str, Any]]:
        statement = f"{_DESCRIBED} ORDER BY created DESC, id DESC LIMIT :limit OFFSET :offset"
        return [_describe(row) for row in read(self.engine, statement, limit=limit, offset=offset)]

    def counts(self) -> dict[str, int]:
        rows = read(self.engine, "SELECT status, count(*) AS total FROM recordings GROUP BY status")
        return dict.fromkeys(STATUSES, 0) | {row.status: row.total for row in rows}

    def export(self, id: str, format: str) -> str:
        recording = self.get(id)
        rows = read(self.engine, "SELECT document FROM transcripts WHERE recording = :id", id=id)
        if not rows:
            message = f"there is no transcript, since the job is {recording['status']}"
            raise Refusal(HTTPStatus.CONFLICT, "not_done", message)
        names = recording["speakers"]
        if format == "json" and all(label == name for label, name in names.items()):
            return str(rows[0].document)
        transcript = documents.parse(rows[0].document, names)
        return writers.render(transcript, format, name=recording["name"].rsplit(".", 1)[0])

    def rename_speakers(self, id: str, names: Mapping[str, str]) -> None:
        with self.engine.begin() as connection:
            # An update that changes nothing locks the row in either database.
            lock = "UPDATE recordings SET speakers = speakers WHERE id = :id RETURNING speakers"
            known = json.loads(execute(connection, lock, id=id).scalar() or "{}")
            if unknown := names.keys() - known.keys():
                message = f"the recording has no speaker {min(unknown)!r}"
                raise Refusal(HTTPStatus.BAD_REQUEST, "invalid_value", message, "speakers")
            update = "UPDATE recordings SET speakers = :speakers WHERE id = :id"
            execute(connection, update, id=id, speakers=json.dumps({**known, **names}))

    def delete(self, id: str) -> None:
        self.get(id)
        write(self.engine, "DELETE FROM recordings WHERE id = :id", id=id)
        self.storage.remove(audio_key(id))
        self.storage.remove(parts_key(id))


def _describe(row: sa.Row[Any]) -> dict[str, Any]:
    fields = row._asdict()
    seconds_done = fields.pop("seconds_done") or 0.0
    progress = min(seconds_done / row.duration, 1.0) if row.duration else 0.0
    return fields | {
        "progress": 1.0 if row.status == "done" else progress,
        "warnings": json.loads(row.warnings),
        "speakers": json.loads(row.speakers),
    }
