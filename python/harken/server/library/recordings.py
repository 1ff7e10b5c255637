"""The library as its users see it: recordings to list, rename and delete."""

import json
import re
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, Literal, get_args

import sqlalchemy as sa

from harken.media import TrackChoice
from harken.server.library.database import clear_log, execute, is_full, read
from harken.server.library.indexing import index_names
from harken.server.library.notes import gaps_of, notes_of
from harken.server.library.reserve import Reserve
from harken.server.library.speakers import all_names, heard_names, to_stored
from harken.server.library.storage import Storage, audio_key, playback_key
from harken.server.library.terms import folded
from harken.server.limits import Refusal, invalid

Status = Literal["queued", "running", "done", "failed", "cancelled"]
Order = Literal["newest", "oldest", "name", "longest"]

ACTIVE = "status IN ('queued', 'running')"

_DESCRIBED = """SELECT id, name, created, bytes, duration, model, status, error, language, warnings,
    speakers, revision, attempt,
    (SELECT sum(seconds_done) FROM parts WHERE recording = r.id) AS seconds_done,
    EXISTS (SELECT 1 FROM segments WHERE recording = r.id) AS has_speech FROM recordings r"""
_ORDERS = {
    "newest": "created DESC, id DESC",
    "oldest": "created, id",
    "longest": "coalesce(duration, 0) DESC, id",
}


class Recordings:
    def __init__(self, engine: sa.Engine, storage: Storage, reserve: Reserve) -> None:
        self.engine = engine
        self.storage = storage
        self.reserve = reserve

    def find(self, id: str) -> dict[str, Any] | None:
        rows = read(self.engine, f"{_DESCRIBED} WHERE id = :id", id=id)
        return _describe(rows[0]) if rows else None

    def get(self, id: str) -> dict[str, Any]:
        if found := self.find(id):
            return found
        raise self.not_found(id)

    @staticmethod
    def not_found(id: str) -> Refusal:
        return Refusal(HTTPStatus.NOT_FOUND, "not_found", f"there is no recording {id}")

    def file_name(self, id: str) -> str:
        """As it was uploaded. Only its extension tells the type of a format without a header."""
        return str(self._row(id).file_name)

    def track(self, id: str) -> TrackChoice:
        options = json.loads(self._row(id).options)
        return TrackChoice(options.get("track"), options.get("language"))

    def select(
        self,
        limit: int,
        offset: int = 0,
        words: str = "",
        status: Status | None = None,
        order: Order = "newest",
    ) -> tuple[list[dict[str, Any]], int]:
        """A page of those with all the words in their own or speakers' names, and their total."""
        values: dict[str, Any] = {"status": status} if status else {}
        conditions = ["status = :status" if status else "1 = 1"]
        for number, word in enumerate(folded(words).replace("\0", " ").split()):
            conditions.append(f"keywords LIKE :word{number} ESCAPE '!'")
            escaped = word.replace("!", "!!").replace("%", "!%").replace("_", "!_")
            values[f"word{number}"] = f"%{escaped}%"
        where = f"WHERE {' AND '.join(conditions)}"
        if order == "name":
            return self._by_name(where, values, slice(offset, offset + limit))
        page = f"{_DESCRIBED} {where} ORDER BY {_ORDERS[order]} LIMIT :limit OFFSET :offset"
        rows = read(self.engine, page, limit=limit, offset=offset, **values)
        (total,) = read(self.engine, f"SELECT count(*) FROM recordings {where}", **values)[0]
        return list(map(_describe, rows)), total

    def counts(self) -> dict[str, int]:
        rows = read(self.engine, "SELECT status, count(*) AS total FROM recordings GROUP BY status")
        return dict.fromkeys(get_args(Status), 0) | {row.status: row.total for row in rows}

    def rename(self, id: str, name: str | None, speakers: Mapping[str, str]) -> None:
        with self.engine.begin() as connection:
            # This update also locks the row, in either database.
            update = "UPDATE recordings SET name = coalesce(:name, name) WHERE id = :id RETURNING *"
            if not (row := execute(connection, update, id=id, name=name).first()):
                raise self.not_found(id)
            known = all_names(row.speakers)
            if unknown := speakers.keys() - known.keys():
                raise invalid(f"the recording has no speaker {min(unknown)!r}", "speakers")
            update = "UPDATE recordings SET speakers = :speakers WHERE id = :id"
            stored = to_stored({**known, **speakers}, heard_names(row.speakers))
            execute(connection, update, id=id, speakers=stored)
            index_names(connection, id)

    def delete(self, id: str, *, keep_voices: bool = False) -> None:
        def delete_rows() -> None:
            with self.engine.begin() as connection:
                if keep_voices:
                    detach = "UPDATE voices SET recording = NULL WHERE recording = :id"
                    execute(connection, detach, id=id)
                execute(connection, "DELETE FROM recordings WHERE id = :id", id=id)

        self.get(id)
        has_voices = read(self.engine, "SELECT 1 FROM voices WHERE recording = :id", id=id)
        try:
            delete_rows()
        except sa.exc.OperationalError as error:
            if not is_full(error):
                raise
            self._remove_files(id)  # even deleting writes to the database's log
            with self.reserve.released():
                delete_rows()
        self._remove_files(id)
        if has_voices:
            clear_log(self.engine)

    def _by_name(
        self, where: str, values: Mapping[str, Any], page: slice
    ) -> tuple[list[dict[str, Any]], int]:
        """Sorted here, since neither database puts "Talk 2" before "Talk 10"."""
        named = read(self.engine, f"SELECT id, name FROM recordings {where}", **values)
        wanted = sorted(named, key=lambda row: (_in_natural_order(row.name), row.id))[page]
        ids = {f"id{number}": row.id for number, row in enumerate(wanted)}
        select = f"{_DESCRIBED} WHERE id IN ({', '.join(f':{key}' for key in ids) or 'NULL'})"
        rows = {row.id: row for row in read(self.engine, select, **ids)}
        return [_describe(rows[id]) for id in ids.values() if id in rows], len(named)

    def _row(self, id: str) -> sa.Row[Any]:
        for row in read(self.engine, "SELECT * FROM recordings WHERE id = :id", id=id):
            return row
        raise self.not_found(id)

    def _remove_files(self, id: str) -> None:
        for key in (audio_key(id), playback_key(id)):
            self.storage.remove(key)


def _in_natural_order(name: str) -> str:
    return re.sub("[0-9]+", lambda number: number[0].zfill(20), folded(name))


def _describe(row: sa.Row[Any]) -> dict[str, Any]:
    fields = row._asdict()
    seconds_done = fields.pop("seconds_done") or 0.0
    progress = min(seconds_done / row.duration, 1.0) if row.duration else 0.0
    warnings, is_final = json.loads(row.warnings), fields.pop("attempt") < 0  # see `Jobs.fail`
    return fields | {
        "progress": 1.0 if row.status == "done" else progress,
        "is_worth_retrying": row.status in ("failed", "cancelled") and not is_final,
        "warnings": warnings,
        "gaps": gaps_of(warnings),
        "notes": notes_of(warnings),
        "speakers": heard_names(row.speakers),
        "all_speakers": all_names(row.speakers),
        "has_speech": bool(row.has_speech),
    }
