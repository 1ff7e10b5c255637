"""Middleware that checks every request's API key, host, origin, size and pace."""

import asyncio
import hmac
import ipaddress
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from harken.server.api.errors import error_response
from harken.server.library.sessions import Sessions
from harken.server.limits import Limits, Refusal

_FORM_ALLOWANCE = 8_000_000  # bytes besides the file, with room for 10,000 hotwords
_UPLOAD_PATHS = ("/v1/audio/transcriptions", "/v1/audio/translations", "/library/recordings")
# How OpenAI's clients send the key from where a WebSocket can have no headers.
_KEY_PROTOCOL = "openai-insecure-api-key."
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def too_large(limit: int) -> Refusal:
    message = f"the request is larger than this server's limit of {limit / 1e6:g} MB"
    return Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "too_large", message)


def _stalled(seconds: float) -> Refusal:
    message = f"nothing more of the request arrived for {seconds:g} s"
    refusal = Refusal(HTTPStatus.REQUEST_TIMEOUT, "timeout", message)
    refusal.headers = {"Connection": "close"}
    return refusal


class Guard:
    def __init__(self, app: ASGIApp, sessions: Sessions | None, limits: Limits) -> None:
        self._app = app
        self._sessions = sessions  # None if there is no key
        self._upload_bytes = limits.upload_bytes
        self._idle = limits.idle

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        connection = HTTPConnection(scope)
        is_upload = scope.get("method") == "POST" and scope["path"].rstrip("/") in _UPLOAD_PATHS
        received, has_answered, awaits_body = 0, False, scope["type"] == "http"

        def check_size(size: int) -> None:
            if size > _FORM_ALLOWANCE + is_upload * self._upload_bytes:
                raise too_large(self._upload_bytes if is_upload else _FORM_ALLOWANCE)

        async def counting_receive() -> Message:
            nonlocal received, awaits_body
            try:
                async with asyncio.timeout(self._idle if awaits_body else None):
                    message = await receive()
            except TimeoutError:
                raise _stalled(self._idle) from None
            awaits_body = message.get("more_body", False)
            received += len(message.get("body", b""))
            check_size(received)
            return message

        async def marking_send(message: Message) -> None:
            nonlocal has_answered
            has_answered = True
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            await self._admit(connection)
            check_size(int(connection.headers.get("content-length", 0)))
            await self._app(scope, counting_receive, marking_send)
        except Exception as error:
            if has_answered:
                raise
            await error_response(error)(scope, receive, marking_send)

    async def _admit(self, connection: HTTPConnection) -> None:
        headers, path = connection.headers, connection.scope["path"]
        host = headers.get("host", "")
        # DNS rebinding: another site can point its own name at this address, and then passes the
        # check of the origin.
        if self._sessions is None and not is_loopback(urlsplit(f"//{host}").hostname):
            message = "without an API key, the server answers only to localhost"
            raise Refusal(HTTPStatus.FORBIDDEN, "wrong_host", message)
        if path in ("/", "/health") or path.startswith("/page/"):  # these hold nobody's data
            return
        origin = headers.get("origin")
        is_foreign = origin is not None and origin.partition("://")[2].lower() != host.lower()
        if is_foreign or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            message = "requests from other sites' pages are refused"
            raise Refusal(HTTPStatus.FORBIDDEN, "wrong_origin", message)
        if self._sessions and not await _knows(connection, self._sessions):
            message = "the API key is missing or wrong; send it as Authorization: Bearer KEY"
            raise Refusal(HTTPStatus.UNAUTHORIZED, "invalid_api_key", message)


async def _knows(connection: HTTPConnection, sessions: Sessions) -> bool:
    if (key := _sent_key(connection)) is not None:
        return hmac.compare_digest(key.encode(), sessions.key.encode())
    return await run_in_threadpool(sessions.is_open, connection.cookies)


def _sent_key(connection: HTTPConnection) -> str | None:
    scheme, _, given = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return given.strip()
    for protocol in connection.scope.get("subprotocols", ()):
        if protocol.startswith(_KEY_PROTOCOL):
            return str(protocol.removeprefix(_KEY_PROTOCOL))
    return None
