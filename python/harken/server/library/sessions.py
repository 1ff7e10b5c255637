"""The cookies that stand for the API key where a browser cannot send a header.

A cookie is signed, not stored, so signing in works on a full disk. Only its end is stored.
"""

import hmac
import secrets
from collections.abc import Mapping

import sqlalchemy as sa

from harken.server.library.database import is_full, read, write
from harken.server.library.recordings import Recordings


class Sessions:
    def __init__(self, recordings: Recordings, key: str) -> None:
        self._engine, self._reserve, self.key = recordings.engine, recordings.reserve, key
        self.cookie_name = f"harken-{self._sign('name')[:8]}"  # one host's ports share cookies

    def begin(self) -> str:
        """A new cookie's value."""
        id = secrets.token_hex(16)
        return f"{id}.{self._sign(id)}"

    def is_open(self, cookies: Mapping[str, str]) -> bool:
        id = self._id_in(cookies)
        select = "SELECT 1 FROM ended_sessions WHERE id = :id"
        return id is not None and not read(self._engine, select, id=id)

    def end(self, cookies: Mapping[str, str]) -> None:
        if (id := self._id_in(cookies)) is None:
            return
        insert = "INSERT INTO ended_sessions VALUES (:id) ON CONFLICT DO NOTHING"
        try:
            write(self._engine, insert, id=id)
        except sa.exc.OperationalError as error:
            if not is_full(error):
                raise
            with self._reserve.released():
                write(self._engine, insert, id=id)

    def _id_in(self, cookies: Mapping[str, str]) -> str | None:
        id, _, signature = cookies.get(self.cookie_name, "").partition(".")
        return id if hmac.compare_digest(signature.encode(), self._sign(id).encode()) else None

    def _sign(self, text: str) -> str:
        return hmac.new(self.key.encode(), f"harken session {text}".encode(), "sha256").hexdigest()
