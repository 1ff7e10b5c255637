"""A multipart form with one recording, which goes to a temporary file as it arrives."""

import os
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from difflib import get_close_matches
from http import HTTPStatus
from typing import IO, Any, ClassVar, Generic, TypeVar

from fastapi import Request
from pydantic import BaseModel, field_validator
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from harken.media import AudioReader, Track, TrackChoice
from harken.server.api.guard import too_large
from harken.server.library.storage import named_reader
from harken.server.limits import Limits, Refusal, check_duration, invalid

_LONGEST_NAME = 255
_LONGEST_FIELD = 4 << 20  # ten seconds of a speaker, as stereo WAV at 48 kHz, take 2.6 MB
_MOST_FIELDS = 10_500  # each of 10,000 hotwords may be one
_MOST_TEXT = 32 << 20


class ModelFields(BaseModel):
    """The fields that requests, jobs and live sessions have in common."""

    model: str | None = None
    language: str | None = None

    def options(self) -> dict[str, Any]:
        return {"language": self.language} if self.language not in (None, "", "auto") else {}


class Vocabulary(ModelFields):
    """OpenAI's names for options, in requests and live sessions."""

    languages: list[str] | None = None
    prompt: str | None = None
    keywords: list[str] | None = None

    def options(self) -> dict[str, Any]:
        sent = dict(languages=self.languages, initial_prompt=self.prompt, hotwords=self.keywords)
        return super().options() | {name: value for name, value in sent.items() if value}


class FileFields(ModelFields):
    """The fields of every form with a recording."""

    repeated: ClassVar[frozenset[str]]  # the fields that are lists

    track: Track = None

    @field_validator("track", mode="plain")
    @classmethod
    def _parse_track(cls, sent: Any) -> Track:
        return TrackChoice(int(sent) if str(sent).isdecimal() else sent).track

    def options(self) -> dict[str, Any]:
        return super().options() | ({} if self.track is None else {"track": self.track})


Fields = TypeVar("Fields", bound=FileFields)


@dataclass(frozen=True)
class Upload(Generic[Fields]):
    fields: Fields
    name: str
    audio: IO[bytes]
    size: int
    # None if it is unknown, and then long. A short one has been measured, and a long one declared.
    duration: float | None


@asynccontextmanager
async def receive_upload(
    request: Request, kind: type[Fields], limits: Limits, longest_short: float
) -> AsyncIterator[Upload[Fields]]:
    async with _read_form(request) as form:
        file = form.get("file")
        if not isinstance(file, UploadFile):
            message = "send the recording as the field `file` of a multipart form"
            raise Refusal(HTTPStatus.BAD_REQUEST, "missing_file", message, "file")
        if (file.size or 0) > limits.upload_bytes:
            raise too_large(limits.upload_bytes)
        name, fields = _plain_name(file.filename or ""), _fields(form, kind)
        yield await run_in_threadpool(examine, file.file, name, fields, limits, longest_short)


async def receive_fields(request: Request, kind: type[Fields]) -> Fields:
    async with request.form(max_fields=_MOST_FIELDS, max_part_size=_LONGEST_FIELD) as form:
        return _fields(form, kind)


def examine(
    file: IO[bytes], name: str, fields: Fields, limits: Limits, longest_short: float
) -> Upload[Fields]:
    """Raises `AudioError` unless the file begins with audio."""
    descriptor = file.fileno()  # which moves a small upload from memory to disk
    file.flush()
    choice = TrackChoice(fields.track, fields.language)
    with closing(AudioReader(named_reader(descriptor, name), choice=choice)) as reader:
        duration = reader.duration
        check_duration(duration or 0, limits.duration)
        block = reader.read()
        if (duration or 0) <= longest_short:  # a file can hold more than it declares
            seconds = 0.0
            while block and seconds <= longest_short:
                seconds, block = seconds + block[0].shape[1] / block[1], reader.read()
            duration = seconds if seconds <= longest_short else None
    size = os.fstat(descriptor).st_size
    return Upload(fields, name, named_reader(descriptor, name), size, duration)


def _fields(form: FormData, kind: type[Fields]) -> Fields:
    values: dict[str, Any] = {}
    for field, value in form.multi_items():
        if field == "file":
            continue
        if (name := field.removesuffix("[]")) in kind.repeated:
            values.setdefault(name, []).append(value)
        elif value != "":
            values[name] = value
    if kind.model_config.get("extra") != "allow":
        _refuse_misspelt(values, list(kind.model_fields))
    return kind.model_validate(values)


def _refuse_misspelt(names: Iterable[str], known: list[str]) -> None:
    """OpenAI's clients send fields of other servers, and those are ignored."""
    for name in names:
        if name not in known and (close := get_close_matches(name[:80], known, 1, cutoff=0.8)):
            raise invalid(f"there is no field {name[:80]}; did you mean {close[0]}?", name[:80])


class _FormParser(MultiPartParser):
    """Text fields are held in memory, so their total has a limit too."""

    _text_size = 0

    def on_part_end(self) -> None:
        super().on_part_end()
        _, value = self.items[-1]
        self._text_size += len(value) if isinstance(value, str) else 0
        if self._text_size > _MOST_TEXT:
            raise MultiPartException("the form's fields are longer than 32 MB together")


@asynccontextmanager
async def _read_form(request: Request) -> AsyncIterator[FormData]:
    form = FormData()
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        limits = {"max_files": 1, "max_fields": _MOST_FIELDS, "max_part_size": _LONGEST_FIELD}
        form = await _FormParser(request.headers, request.stream(), **limits).parse()
    try:
        yield form
    finally:
        await form.close()


def _plain_name(sent: str) -> str:
    """A name to show. It never becomes part of a path."""
    name = re.sub(r"[\x00-\x1f\x7f-\x9f]|%0[AD]", " ", sent).replace("%22", '"')  # as forms escape
    return name.strip()[-_LONGEST_NAME:] or "recording"
