"""Queueing recordings, and cancelling or retrying their jobs."""

import hashlib
import os
import random
from difflib import get_close_matches
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Header, Request, Response
from starlette.concurrency import run_in_threadpool

from harken._core import Use
from harken.options import text
from harken.options.table import Option, options_for
from harken.server.api.library.shapes import Id, Recording
from harken.server.api.uploads import FileFields, Upload, examine, receive_fields, receive_upload
from harken.server.library.storage import audio_key
from harken.server.limits import Limits, Refusal, invalid
from harken.server.models import Models
from harken.server.queue.jobs import LONGEST_SHORT, Job, Jobs

_ID_BYTES = 10


class _Submission(FileFields, extra="allow"):
    """It takes each option of the core's table that applies to jobs."""

    repeated = frozenset(name for name, option in options_for(Use.JOBS).items() if option.is_list)

    def options(self) -> dict[str, Any]:
        options = {"speakers": False} | super().options()
        for name, sent in (self.model_extra or {}).items():
            if not (option := options_for(Use.JOBS).get(name)):
                raise _unknown_field(name)
            if given := ",".join(sent) if option.is_list else sent:
                options[name] = _parse_field(option, given)
        return options


def _unknown_field(name: str) -> Refusal:
    name = name[:80]
    close = get_close_matches(name, [*FileFields.model_fields, *options_for(Use.JOBS)], 1)
    message = f"a job has no field {name}" + (f"; did you mean {close[0]}?" if close else "")
    return invalid(message, name)


def _parse_field(option: Option, sent: str) -> Any:
    try:
        return text.parse_field(option, sent)
    except ValueError:
        raise invalid(f"{option.name} must be {text.expected(option)}", option.name) from None


def _described_form(*, has_file: bool) -> dict[str, Any]:
    """For OpenAPI. FastAPI does not see these forms, since they are read as they arrive."""
    helps = {"model": "one of the server's", "track": "a number from 0, or all"}
    helps |= {name: option.help for name, option in options_for(Use.JOBS).items()}
    fields = {name: {"type": "string", "description": help} for name, help in helps.items()}
    file = {"file": {"type": "string", "format": "binary"}} if has_file else {}
    schema = {"type": "object", "properties": file | fields, "required": list(file)}
    return {"requestBody": {"content": {"multipart/form-data": {"schema": schema}}}}


def queueing_routes(jobs: Jobs, models: Models, limits: Limits) -> APIRouter:
    router = APIRouter(prefix="/recordings")
    recordings = jobs.recordings
    creating: dict[str, Any] = {"response_model": Recording, "status_code": HTTPStatus.CREATED}

    def enqueue(id: str, name: str, upload: Upload[_Submission]) -> dict[str, Any]:
        model, options = models.resolve(upload.fields.model), upload.fields.options()
        models[model].check_options(**{k: v for k, v in options.items() if k != "track"})
        # An id can be reused after a deletion, while work on the deleted job is still under way. A
        # random attempt number keeps the two apart.
        attempt = random.getrandbits(30)
        job = Job(id, attempt, upload.name, upload.duration, model, options)
        jobs.submit(job, name, upload.audio, upload.size, limits)
        return recordings.get(id)

    def enqueue_again(id: str, fields: _Submission) -> dict[str, Any]:
        name = recordings.get(id)["name"]
        if fields.track is None:
            fields.track = recordings.track(id).track
        jobs.check_room(limits)
        with recordings.storage.fetch(audio_key(id), recordings.file_name(id)) as file:
            upload = examine(file, file.name, fields, limits, LONGEST_SHORT)
            return enqueue(os.urandom(_ID_BYTES).hex(), name, upload)

    @router.post(
        "",
        **creating,
        responses={200: {"model": Recording, "description": "The job that has this key"}},
        openapi_extra=_described_form(has_file=True),
    )
    async def queue_a_recording(
        request: Request, response: Response, idempotency_key: str | None = Header(None)
    ) -> dict[str, Any]:
        id = os.urandom(_ID_BYTES).hex()
        if idempotency_key:
            id = hashlib.sha256(idempotency_key.encode()).digest()[:_ID_BYTES].hex()
            if known := await run_in_threadpool(recordings.find, id):
                response.status_code = HTTPStatus.OK
                return known
        await run_in_threadpool(jobs.check_room, limits)
        async with receive_upload(request, _Submission, limits, LONGEST_SHORT) as upload:
            return await run_in_threadpool(enqueue, id, upload.name, upload)

    @router.post("/{id}/again", **creating, openapi_extra=_described_form(has_file=False))
    async def transcribe_again(id: Id, request: Request) -> dict[str, Any]:
        """The result is a new recording, so the first keeps its corrections."""
        fields = await receive_fields(request, _Submission)
        return await run_in_threadpool(enqueue_again, id, fields)

    @router.post("/{id}/cancel", response_model=Recording)
    def cancel_a_job(id: Id) -> dict[str, Any]:
        jobs.cancel(id)
        return recordings.get(id)

    @router.post("/{id}/retry", response_model=Recording)
    def retry_a_job(id: Id) -> dict[str, Any]:
        jobs.retry(id, limits)
        return recordings.get(id)

    return router
