"""The tables, as migrations. A released migration never changes: add another."""

import sqlalchemy as sa

from harken.errors import HarkenError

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
        # An unfinished job's parts, with the transcripts done so far. A job with a single part uses
        # the upload itself.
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


MIGRATIONS = [_version_1]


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
            for statement in migration(dialect):
                run(statement)
            run(f"INSERT INTO harken_migrations VALUES ({version})")
