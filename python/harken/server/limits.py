"""The server's limits, and the error with which it refuses a request."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus

from starlette.exceptions import HTTPException


class Refusal(HTTPException):
    """A request that will not be served. `code` and `param` are those of OpenAI's errors."""

    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(status, message)
        self.code = code
        self.param = param


def invalid(message: str, param: str | None = None) -> Refusal:
    return Refusal(HTTPStatus.BAD_REQUEST, "invalid_value", message, param)


@dataclass(frozen=True)
class Limits:
    upload_bytes: int
    duration: float
    queue: int
    requests: int
    streams: int
    idle: float  # seconds for which a client may send nothing


def check_duration(seconds: float, limit: float) -> None:
    if seconds > limit:
        message = f"the audio is longer than this server's limit of {limit:g} s"
        raise Refusal(HTTPStatus.BAD_REQUEST, "audio_too_long", message, "file")


class Slots:
    """Counts work under way, and refuses more at the limit. For the event loop's thread only."""

    def __init__(self, kind: str, limit: int) -> None:
        self.kind = kind
        self.used = 0
        self._limit = limit

    @contextmanager
    def take(self) -> Iterator[None]:
        if self.used >= self._limit:
            message = f"the server is at its limit of {self._limit} {self.kind}; try again soon"
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, "server_busy", message)
        self.used += 1
        try:
            yield
        finally:
            self.used -= 1
