"""The library's routes as `harken jobs` calls them."""

import hashlib
import os
import socket
from collections.abc import Iterator
from http import HTTPStatus
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx2

from harken.errors import HarkenError

_PAGE = 1000
_TIMEOUT = 600  # seconds; the server may be copying a large file to its storage
_ABOUT_ONE_JOB = ("invalid_audio", "audio_too_long", "too_large", "not_found", "wrong_status")


class Rejected(HarkenError):
    """The server refused one file or job, but may still accept the next."""


class Client:
    def __init__(self, server: str, key: str | None) -> None:
        self._server = server.rstrip("/") if "://" in server else f"http://{server.rstrip('/')}"
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._http = httpx2.Client(headers=headers, timeout=_TIMEOUT)

    def submit(self, path: Path, fields: dict[str, Any]) -> dict[str, Any]:
        # The same file gets the same idempotency key, so rerunning a command adds no duplicate.
        status = path.stat()
        identity = (socket.gethostname(), str(path.resolve()), status.st_size, status.st_mtime_ns)
        key = hashlib.sha256(ascii((identity, fields)).encode()).hexdigest()
        name = os.fsencode(path.name).decode("utf-8", "replace")
        with path.open("rb") as file:
            files, headers = {"file": (name, file)}, {"Idempotency-Key": key}
            return self._request("POST", "", data=fields, files=files, headers=headers)

    def jobs(self) -> Iterator[dict[str, Any]]:
        for offset in count(0, _PAGE):
            page = self._request("GET", "", params={"limit": _PAGE, "offset": offset})["data"]
            yield from page
            if len(page) < _PAGE:
                return

    def change(self, id: str, action: str) -> dict[str, Any]:
        return self._request("POST", f"/{quote(id, safe='')}/{action}")

    def _request(self, method: str, path: str, **content: Any) -> dict[str, Any]:
        try:
            url = f"{self._server}/library/recordings{path}"
            response = self._http.request(method, url, **content)
            body: dict[str, Any] = response.json()
            if response.is_success:
                return body
            code, message = body["error"]["code"], body["error"]["message"]
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise HarkenError(f"cannot reach a server at {self._server}: {error}") from error
        except (ValueError, KeyError, TypeError) as error:
            raise HarkenError(f"{self._server} does not answer as `harken serve` does") from error
        if response.status_code == HTTPStatus.UNAUTHORIZED:
            message = "the API key is missing or wrong; set HARKEN_API_KEY or --api-key"
        raise (Rejected if code in _ABOUT_ONE_JOB else HarkenError)(message)
