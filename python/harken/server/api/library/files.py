"""A recording's files: its exports, its upload, and what the page plays."""

import json
import mimetypes
import os
import re
import warnings
from http import HTTPStatus
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Header, Query
from pydantic import create_model
from starlette.responses import Response, StreamingResponse

from harken import writers
from harken.folders import MEDIA_EXTENSIONS
from harken.results import SubtitleOptions, all_warnings
from harken.server.api.library.shapes import Id, Playback, TrackList
from harken.server.api.notes import warning_header, with_notes
from harken.server.library.notes import for_people
from harken.server.library.playbacks import Playbacks
from harken.server.library.storage import Storage, audio_key
from harken.server.library.tracks import tracks_of
from harken.server.library.transcripts import Transcripts
from harken.server.limits import Refusal
from harken.server.queue.jobs import Jobs

_MEDIA_TYPES = {
    "json": "application/json",
    "vtt": "text/vtt",
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
}

# The writers' counts of cues that exceed a limit are for a person at a terminal.
warnings.filterwarnings("ignore", r"\d+ of \d+ subtitles")


_LAYOUT: dict[str, Any] = {
    name: (kind, None) for name, kind in SubtitleOptions.__annotations__.items()
}


class _Export(create_model("_Layout", **_LAYOUT)):  # type: ignore[misc]
    format: str = "json"
    original: bool = False
    title: str | None = None
    paragraph_times: bool = False


def file_routes(jobs: Jobs, transcripts: Transcripts) -> APIRouter:
    router = APIRouter(prefix="/recordings/{id}")
    recordings = jobs.recordings
    playbacks = Playbacks(recordings)

    @router.get("/transcript", response_class=Response)
    def export_a_transcript(id: Id, export: Annotated[_Export, Query()]) -> Response:
        recording, format = recordings.get(id), export.format
        stem = _without_extension(recording["name"], recordings.file_name(id))
        warned = recording["warnings"]
        if format == "json" and (stored := transcripts.stored_json(recording)):
            content = stored.encode()
        else:
            result = transcripts.load(recording, original=export.original)
            warned = all_warnings(result)
            result = result if format == "json" else for_people(result)
            layout = export.model_dump(exclude={"format", "original"})
            content = writers.as_bytes(result, format, name=stem, **layout)
            if format == "vtt":
                content = with_notes(content.decode(), result.warnings).encode()
        headers = _disposition("attachment", f"{stem}.{format}") | warning_header(warned)
        return Response(content, headers=headers, media_type=_MEDIA_TYPES.get(format, "text/plain"))

    @router.get("/audio", response_class=Response)
    def download_the_upload(id: Id, range: str = Header("")) -> Response:
        recording, file_name = recordings.get(id), recordings.file_name(id)
        size, media_type = recording["bytes"], _audio_type(file_name)
        response = _ranged(recordings.storage, audio_key(id), size, media_type, range)
        name = _without_extension(recording["name"], file_name) + os.path.splitext(file_name)[1]
        response.headers.update(_disposition("inline", name))
        return response

    @router.get("/tracks", response_model=TrackList)
    def list_audio_tracks(id: Id) -> dict[str, Any]:
        return {"data": tracks_of(recordings, id)}

    @router.post("/playback", response_model=Playback)
    def prepare_playback(id: Id) -> dict[str, Any]:
        """Ask until it is no longer `preparing`. After a failure, asking again tries again."""
        recordings.get(id)
        if not (playback := playbacks.find(id)):
            jobs.prepare_playback(id)
            return {"status": "preparing"}
        if playback.status == "failed":
            playbacks.forget_failure(id)
        return playback._asdict() | {"peaks": json.loads(playback.peaks or "[]")}

    @router.get("/playback", response_class=Response)
    def play(id: Id, range: str = Header("")) -> Response:
        """The upload or a copy of it, in a format that every browser plays and seeks exactly."""
        recordings.get(id)
        if not (playback := playbacks.find(id)) or playback.status != "ready":
            message = "the playback is not ready; POST here to prepare it"
            raise Refusal(HTTPStatus.CONFLICT, "not_ready", message)
        return _ranged(
            recordings.storage, playback.file, playback.bytes, playback.media_type, range
        )

    return router


def _disposition(kind: str, name: str) -> dict[str, str]:
    return {"Content-Disposition": f"{kind}; filename*=UTF-8''{quote(name, safe='')}"}


def _without_extension(name: str, file_name: str) -> str:
    """A name that the user gave may have a dot of its own, as in "Call with Dr. Who"."""
    stem, extension = os.path.splitext(name)
    return stem if name == file_name or extension.lower() in MEDIA_EXTENSIONS else name


def _ranged(storage: Storage, key: str, size: int, media_type: str, range: str) -> Response:
    start, end, status = 0, size, HTTPStatus.OK
    headers = {"Accept-Ranges": "bytes"}
    if wanted := _byte_range(range, size):
        (start, end), status = wanted, HTTPStatus.PARTIAL_CONTENT
        if start >= end:
            headers["Content-Range"] = f"bytes */{size}"
            return Response(None, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, headers)
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
    headers["Content-Length"] = str(end - start)
    return StreamingResponse(storage.chunks(key, start, end), status, headers, media_type)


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
