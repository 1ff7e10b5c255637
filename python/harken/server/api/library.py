"""The routes under `/library`, which the page and `harken jobs` use."""

import hashlib
import mimetypes
import os
import random
import re
from http import HTTPStatus
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Header, Path, Query, Request
from pydantic import BaseModel, StringConstraints
from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse, Response, StreamingResponse

from harken._core import Use
from harken.options import text
from harken.options.table import Option, options_for
from harken.server.api.uploads import FileFields, Upload, receive_upload
from harken.server.library.search import search
from harken.server.library.storage import audio_key
from harken.server.limits import Limits, Refusal
from harken.server.models import Models
from harken.server.queue.jobs import Job, Jobs

_ID_BYTES = 10
_MEDIA_TYPES = {"json": "application/json", "vtt": "text/vtt"}

_Id = Annotated[str, Path(pattern="^[0-9a-f]+$")]
_Limit = Annotated[int, Query(ge=1, le=1000)]
_Name = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=100, pattern=r"^\P{Cc}+$")
]


class _Submission(FileFields, extra="allow"):
    """Beside OpenAI's names, it takes each option of the core's table that applies to jobs."""

    repeated = FileFields.repeated | {n for n, o in options_for(Use.JOBS).items() if o.is_list}

    def options(self) -> dict[str, Any]:
        options = {"speakers": False} | super().options()
        fields: dict[str, Any] = {"languages": self.languages or [], **(self.model_extra or {})}
        for name, sent in fields.items():
            if option := options_for(Use.JOBS).get(name):
                given = ",".join(sent) if option.is_list else sent
                # OpenAI's clients send a temperature of 0 for the default, which falls back.
                if given and not (name == "temperature" and given in ("0", "0.0")):
                    options[name] = _parse_field(option, given)
        return options


def _parse_field(option: Option, sent: str) -> Any:
    try:
        return text.parse_field(option, sent)
    except ValueError:
        message = f"{option.name} must be {text.expected(option)}"
        raise Refusal(HTTPStatus.BAD_REQUEST, "invalid_value", message, option.name) from None


class _Changes(BaseModel):
    speakers: dict[str, _Name]


def library_routes(jobs: Jobs, models: Models, limits: Limits) -> APIRouter:
    router = APIRouter()
    recordings = jobs.recordings

    def enqueue(id: str, upload: Upload[_Submission]) -> dict[str, Any]:
        model, options = models.resolve(upload.fields.model), upload.fields.options()
        list(models[model].transcribe_many([], **options))  # validates the options
        # An id can be reused after a deletion, while work on the deleted job is still under way. A
        # random attempt number keeps the two apart.
        attempt = random.getrandbits(30)
        job = Job(id, attempt, upload.name, upload.duration, model, options)
        jobs.submit(job, upload.audio, upload.size, limits)
        return recordings.get(id)

    @router.post("/library/recordings")
    async def submit(request: Request, idempotency_key: str | None = Header(None)) -> Response:
        id = os.urandom(_ID_BYTES).hex()
        if idempotency_key:
            id = hashlib.sha256(idempotency_key.encode()).digest()[:_ID_BYTES].hex()
            if known := await run_in_threadpool(recordings.find, id):
                return JSONResponse(known)
        await run_in_threadpool(jobs.check_room, limits)
        async with receive_upload(request, _Submission, limits) as upload:
            return JSONResponse(await run_in_threadpool(enqueue, id, upload), HTTPStatus.CREATED)

    @router.get("/library/recordings")
    def newest(limit: _Limit = 100, offset: Annotated[int, Query(ge=0, lt=2**31)] = 0) -> Response:
        data = recordings.newest(limit, offset)
        return JSONResponse({"data": data, "counts": recordings.counts()})

    @router.get("/library/recordings/{id}")
    def describe(id: _Id) -> Response:
        return JSONResponse(recordings.get(id))

    @router.patch("/library/recordings/{id}")
    def change(id: _Id, changes: _Changes) -> Response:
        recordings.get(id)
        recordings.rename_speakers(id, changes.speakers)
        return describe(id)

    @router.delete("/library/recordings/{id}")
    def delete(id: _Id) -> Response:
        recordings.delete(id)
        return Response(status_code=HTTPStatus.NO_CONTENT)

    @router.post("/library/recordings/{id}/cancel")
    def cancel(id: _Id) -> Response:
        jobs.cancel(id)
        return describe(id)

    @router.post("/library/recordings/{id}/retry")
    def retry(id: _Id) -> Response:
        jobs.retry(id, limits)
        return describe(id)

    @router.get("/library/recordings/{id}/transcript")
    def transcript(id: _Id, format: str = "json") -> Response:
        content = recordings.export(id, format)
        name = quote(f"{recordings.get(id)['name'].rsplit('.', 1)[0]}.{format}", safe="")
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
        return Response(content, headers=headers, media_type=_MEDIA_TYPES.get(format, "text/plain"))

    @router.get("/library/recordings/{id}/audio")
    def audio(id: _Id, range: str = Header("")) -> Response:
        recording = recordings.get(id)
        size, status = recording["bytes"], HTTPStatus.OK
        start, end = 0, size
        headers = {"Accept-Ranges": "bytes"}
        if wanted := _byte_range(range, size):
            (start, end), status = wanted, HTTPStatus.PARTIAL_CONTENT
            if start >= end:
                headers["Content-Range"] = f"bytes */{size}"
                return Response(None, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, headers)
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
        headers["Content-Length"] = str(end - start)
        chunks = recordings.storage.chunks(audio_key(id), start, end)
        return StreamingResponse(chunks, status, headers, _audio_type(recording["name"]))

    @router.get("/library/search")
    def find(q: Annotated[str, Query(max_length=200)], limit: _Limit = 50) -> Response:
        return JSONResponse({"data": search(recordings.engine, q, limit)})

    return router


def _byte_range(header: str, size: int) -> tuple[int, int] | None:
    """HTTP lets a server ignore what players never send: several ranges, or malformed ones."""
    match = re.fullmatch(r"bytes=(\d{1,18})-(\d{0,18})|bytes=-(\d{1,18})", header)
    if not match:
        return None
    first, last, tail = match.groups()
    if tail:
        return max(size - int(tail), 0), size
    return int(first), min(int(last) + 1, size) if last else size


def _audio_type(name: str) -> str:
    """A media type that a browser never executes, whatever the file is called."""
    guess = mimetypes.types_map.get(os.path.splitext(name)[1].lower(), "")
    return guess if guess.startswith(("audio/", "video/")) else "application/octet-stream"
