"""The tables, as migrations. A released migration never changes: add another."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa

from harken.errors import HarkenError
from harken.server.library.indexing import index_names, reindex

Step = str | Callable[[sa.Connection], None]

_MIGRATION_LOCK = 0x6861726B  # any number that other programs are unlikely to lock


def _version_1(dialect: str) -> list[str]:
    is_sqlite = dialect == "sqlite"
    owner = "TEXT NOT NULL REFERENCES recordings (id) ON DELETE CASCADE"
    tables = [
        # `attempt` grows with each retry, so that work left over from an earlier attempt is
        # ignored. `options`, `warnings` and `speakers` are JSON.
        """CREATE TABLE recordings (
            id TEXT PRIMARY KEY, name TEXT NOT NULL, created DOUBLE PRECISION NOT NULL,
            bytes BIGINT NOT NULL, duration DOUBLE PRECISION, model TEXT NOT NULL,
            options TEXT NOT NULL, status TEXT NOT NULL, attempt INTEGER NOT NULL, error TEXT,
            language TEXT, warnings TEXT NOT NULL, speakers TEXT NOT NULL)""",
        "CREATE INDEX recordings_by_age ON recordings (created, id)",
        "CREATE INDEX recordings_by_status ON recordings (status)",
        # An unfinished job's parts, with the transcripts done so far.
        # Each ends where the next starts.
        f"""CREATE TABLE parts (
            recording {owner}, number INTEGER NOT NULL, start DOUBLE PRECISION NOT NULL,
            seconds_done DOUBLE PRECISION NOT NULL, document TEXT,
            PRIMARY KEY (recording, number))""",
        f"CREATE TABLE transcripts (recording {owner} PRIMARY KEY, document TEXT NOT NULL)",
        f"""CREATE TABLE segments (
            id {"INTEGER" if is_sqlite else "BIGSERIAL"} PRIMARY KEY, recording {owner},
            start DOUBLE PRECISION NOT NULL, text TEXT NOT NULL,
            terms {"TEXT" if is_sqlite else "TSVECTOR"} NOT NULL)""",
        "CREATE INDEX segments_by_recording ON segments (recording)",
        "CREATE TABLE workers (id TEXT PRIMARY KEY, beats BIGINT NOT NULL)",
    ]
    if not is_sqlite:
        return [*tables, "CREATE INDEX segments_by_term ON segments USING gin (terms)"]
    return [
        *tables,
        """CREATE VIRTUAL TABLE segments_by_term USING fts5 (
            terms, content=segments, content_rowid=id, tokenize=ascii, detail=none)""",
        """CREATE TRIGGER segment_added AFTER INSERT ON segments BEGIN
            INSERT INTO segments_by_term (rowid, terms) VALUES (new.id, new.terms); END""",
        """CREATE TRIGGER segment_removed AFTER DELETE ON segments BEGIN
            INSERT INTO segments_by_term (segments_by_term, rowid, terms)
            VALUES ('delete', old.id, old.terms); END""",
    ]


def _version_2(dialect: str) -> list[Step]:
    is_sqlite = dialect == "sqlite"
    owner = "TEXT NOT NULL REFERENCES recordings (id) ON DELETE CASCADE"
    tables = [
        # `revision` counts the saves of corrections. `name` can change, and `file_name` cannot.
        "ALTER TABLE recordings ADD COLUMN revision INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE recordings ADD COLUMN keywords TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE recordings ADD COLUMN file_name TEXT NOT NULL DEFAULT ''",
        "UPDATE recordings SET file_name = name",
        "ALTER TABLE segments ADD COLUMN following TEXT NOT NULL DEFAULT ''",
        # What replaces the model's segment `number`, as JSON. An empty list restores that segment.
        f"""CREATE TABLE corrections (
            recording {owner}, number INTEGER NOT NULL, revision INTEGER NOT NULL,
            pieces TEXT NOT NULL, PRIMARY KEY (recording, number))""",
        f"""CREATE TABLE playbacks (
            recording {owner} PRIMARY KEY, status TEXT NOT NULL, error TEXT, media_type TEXT,
            file TEXT, bytes BIGINT, peaks TEXT)""",
        f"""CREATE TABLE voices (
            id TEXT PRIMARY KEY, name TEXT NOT NULL, created DOUBLE PRECISION NOT NULL,
            sample {"BLOB" if is_sqlite else "BYTEA"} NOT NULL)""",
    ]
    trigger = """CREATE TRIGGER segment_changed AFTER UPDATE ON segments BEGIN
        INSERT INTO segments_by_term (segments_by_term, rowid, terms)
        VALUES ('delete', old.id, old.terms);
        INSERT INTO segments_by_term (rowid, terms) VALUES (new.id, new.terms); END"""
    return [*tables, *[trigger] * is_sqlite]


def _version_3(_: str) -> list[Step]:
    return [
        # A voice goes with the recording that it came from. Null for one that is to stay.
        "ALTER TABLE voices ADD COLUMN recording TEXT REFERENCES recordings (id) ON DELETE CASCADE",
        # The saved voice, and the speaker model that last tried. It is null for an unfit sample.
        "ALTER TABLE voices ADD COLUMN measured TEXT",
        "ALTER TABLE voices ADD COLUMN speaker_model TEXT",
        "CREATE TABLE ended_sessions (id TEXT PRIMARY KEY)",
        _move_parts_to_the_recordings_clock,
    ]


def _move_parts_to_the_recordings_clock(connection: sa.Connection) -> None:
    """A finished part's times used to count from its own start."""
    select = "SELECT recording, number, start, document FROM parts WHERE document IS NOT NULL"
    for id, number, start, text in connection.exec_driver_sql(select).all():

        def moved(item: dict[str, Any], start: float = start) -> dict[str, Any]:
            item |= {
                k: round(item[k] + start, 3) for k in item.keys() & {"start", "end", "duration"}
            }
            return item | ({"seek": item["seek"] + round(100 * start)} if "seek" in item else {})

        update = "UPDATE parts SET document = :text WHERE recording = :id AND number = :number"
        text = json.dumps(json.loads(text, object_hook=moved))
        connection.execute(sa.text(update), {"id": id, "number": number, "text": text})


MIGRATIONS: list[Callable[[str], Sequence[Step]]] = [_version_1, _version_2, _version_3]


def migrate(engine: sa.Engine) -> None:
    """Bring the tables up to date: wholly or not at all, and in one process at a time."""
    dialect = engine.dialect.name
    with engine.begin() as connection:
        run = connection.exec_driver_sql
        if dialect == "sqlite":
            run("BEGIN IMMEDIATE")
        else:
            run(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        run("CREATE TABLE IF NOT EXISTS harken_migrations (version INTEGER PRIMARY KEY)")
        current = run("SELECT max(version) FROM harken_migrations").scalar() or 0
        if current > len(MIGRATIONS):
            raise HarkenError(
                f"the library has format {current}, and this Harken knows only up to "
                f"{len(MIGRATIONS)}; upgrade Harken"
            )
        for version, migration in enumerate(MIGRATIONS[current:], current + 1):
            for step in migration(dialect):
                run(step) if isinstance(step, str) else step(connection)
            run(f"INSERT INTO harken_migrations VALUES ({version})")
        if current < len(MIGRATIONS):  # today's indexing needs today's tables
            for id in run("SELECT id FROM recordings").scalars().all():
                index_names(connection, id)
                reindex(connection, id)
