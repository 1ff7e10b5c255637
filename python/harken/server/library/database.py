"""One SQLAlchemy engine, which the library and DBOS share so that they can commit together."""

import errno
import logging
import shutil
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import sqlalchemy as sa

from harken.errors import HarkenError, OptionError
from harken.server.library.schema import migrate

P = ParamSpec("P")
T = TypeVar("T")

# Errors that end once the database is back, or has room again.
OUTAGES = (sa.exc.OperationalError, sa.exc.TimeoutError)

_POOL: dict[str, Any] = {"pool_size": 8, "max_overflow": 12}
_LEAST_ROOM = 10**6  # bytes
_log = logging.getLogger(__name__)


def connect(place: str | Path) -> sa.Engine:
    """Open and migrate a SQLite file or, given a string, the PostgreSQL database at that URL."""
    engine = _sqlite(place) if isinstance(place, Path) else _postgresql(place)
    try:
        migrate(engine)
    except sa.exc.DBAPIError as error:
        # SQLite reports an I/O error if it has no room for the files beside the database.
        is_crowded = isinstance(place, Path) and shutil.disk_usage(place.parent).free < _LEAST_ROOM
        cause = "the disk is full; free 1 MB" if is_crowded else error.orig
        raise HarkenError(f"cannot open the database: {cause}") from error
    return engine


def execute(connection: sa.Connection, statement: str, **values: Any) -> sa.CursorResult[Any]:
    return connection.execute(sa.text(statement), values)


def read(engine: sa.Engine, statement: str, **values: Any) -> list[sa.Row[Any]]:
    with engine.connect() as connection:
        return list(execute(connection, statement, **values))


def write(engine: sa.Engine, statement: str, **values: Any) -> int:
    """Commit one statement, and return the number of rows that it changed."""
    with engine.begin() as connection:
        return execute(connection, statement, **values).rowcount


def clear_log(engine: sa.Engine) -> None:
    """SQLite's write-ahead log holds deleted rows until it is emptied."""
    if engine.dialect.name == "sqlite":
        with suppress(*OUTAGES):
            read(engine, "PRAGMA wal_checkpoint(TRUNCATE)")


def is_full(error: Exception) -> bool:
    """Whether a file or the database could not be written for lack of space."""
    cause = getattr(error, "orig", error)
    state = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
    no_room = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return getattr(error, "errno", None) in no_room or state in ("SQLITE_FULL", "53100")


def with_retries(action: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T:
    """Retry through an outage. The action must be idempotent, as a commit's reply can be lost."""
    while True:
        try:
            return action(*arguments, **named)
        except OUTAGES as error:
            _log.warning("waiting for the database: %s", getattr(error, "orig", error))
            time.sleep(2)


def _sqlite(path: Path) -> sa.Engine:
    if sqlite3.sqlite_version_info < (3, 35):  # which added RETURNING
        raise HarkenError(
            f"the server needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}; "
            "use a newer Python, or PostgreSQL with --database"
        )
    # DBOS sets up its own engines with the same isolation level and timeout.
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"isolation_level": "IMMEDIATE", "timeout": 30},
        **_POOL,
    )

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA journal_mode=WAL")  # readers never wait for a writer
        connection.execute("PRAGMA foreign_keys=ON")
        connection.execute("PRAGMA secure_delete=ON")  # a forgotten voice leaves no samples

    return engine


def _postgresql(url: str) -> sa.Engine:
    if not url.startswith(("postgresql://", "postgres://")):
        raise OptionError("the database must be a URL that starts with postgresql://")
    # A pooler such as PgBouncer refuses start-up options, and may give each transaction another
    # session, which would lack this one's settings and prepared statements.
    engine = sa.create_engine(
        sa.make_url(url).set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,
        connect_args={"connect_timeout": 5, "client_encoding": "utf8", "prepare_threshold": None},
        **_POOL,
    )

    @sa.event.listens_for(engine, "begin")
    def limit_idling(connection: sa.Connection) -> None:
        """A machine that vanishes in mid-transaction must not keep its locks."""
        if connection.get_execution_options().get("isolation_level") != "AUTOCOMMIT":
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")

    sa.event.listen(engine, "before_cursor_execute", _lock_in_a_transaction, retval=True)
    return engine


def _lock_in_a_transaction(
    connection: sa.Connection, cursor: Any, statement: str, values: Any, *_: object
) -> tuple[str, Any]:
    """Turn the session's lock under which DBOS migrates into a transaction's lock.

    A pooler could lend the locked session to a second process, and both would then migrate.
    """
    if statement.startswith("SELECT pg_try_advisory_lock("):
        (key,) = values.values()
        cursor.execute("BEGIN")
        # A parameter would keep a snapshot open, for which DBOS's new indexes would wait.
        (is_held,) = cursor.execute(f"SELECT pg_try_advisory_xact_lock({int(key)})").fetchone()
        if not is_held:
            cursor.execute("ROLLBACK")
        return f"SELECT {is_held}", {}
    if statement.startswith("SELECT pg_advisory_unlock("):
        return "COMMIT", {}
    return statement, values
