"""OpenAI's `/v1/audio/transcriptions` and `/v1/audio/translations`."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, suppress
from http import HTTPStatus
from typing import Any, Literal, TypeVar

from fastapi import Request
from pydantic import Field
from starlette.requests import ClientDisconnect
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from harken import Cancelled
from harken.server.api import replies
from harken.server.api.errors import as_refusal, error_object
from harken.server.api.metrics import AUDIO_SECONDS
from harken.server.api.speakers import KnownSpeakers, SpeakerLetters
from harken.server.api.uploads import FileFields, Upload, Vocabulary, receive_upload
from harken.server.limits import Limits, Refusal, Slots, check_duration
from harken.server.models import Models

T = TypeVar("T")

_LONGEST_URGENT = 60.0  # seconds


class _Fields(FileFields, Vocabulary, KnownSpeakers):
    repeated = frozenset(
        {"languages", "keywords", "timestamp_granularities", "include", *KnownSpeakers.model_fields}
    )

    response_format: Literal["json", "text", "srt", "vtt", "verbose_json", "diarized_json"] = "json"
    temperature: float = Field(0, ge=0, le=1)
    timestamp_granularities: tuple[Literal["word", "segment"], ...] = ()
    stream: bool = False
    include: tuple[Literal["logprobs"], ...] = ()

    def check(self, task: str) -> None:
        def refuse(param: str, reason: str) -> Refusal:
            return Refusal(HTTPStatus.BAD_REQUEST, "unsupported_value", f"{param} {reason}", param)

        format = self.response_format
        if self.include and format != "json":
            raise refuse("include", "needs response_format=json")
        if self.known_speakers() and format != "diarized_json":
            raise refuse("known_speaker_names", "needs response_format=diarized_json")
        if "word" in self.timestamp_granularities and format != "verbose_json":
            raise refuse("timestamp_granularities", "needs response_format=verbose_json")
        if self.stream and format not in ("json", "text", "diarized_json"):
            raise refuse("stream", "needs response_format json, text or diarized_json")
        if task == "translate" and format == "diarized_json":
            raise refuse("response_format", "cannot be diarized_json for a translation")

    def options(self) -> dict[str, Any]:
        # Temperature 0 means Harken's default sequence, which starts at 0 and falls back.
        sampling = {"temperature": self.temperature} if self.temperature else {}
        return {
            **super().options(),
            **sampling,
            "word_timestamps": "word" in self.timestamp_granularities or bool(self.include),
            "speakers": self.response_format == "diarized_json",
            "known_speakers": self.known_speakers(),
        }


class Transcriptions:
    """Short requests are urgent, and have their own slots, which long ones cannot use up."""

    def __init__(self, models: Models, limits: Limits) -> None:
        self.short = Slots("short requests", limits.requests)
        self.long = Slots("long requests", limits.requests)
        self._models = models
        self._limits = limits

    async def transcribe(self, request: Request) -> Response:
        return await self._answer(request, "transcribe")

    async def translate(self, request: Request) -> Response:
        return await self._answer(request, "translate")

    async def _answer(self, request: Request, task: str) -> Response:
        async with AsyncExitStack() as stack:
            upload = await stack.enter_async_context(
                receive_upload(request, _Fields, self._limits, _LONGEST_URGENT)
            )
            fields = upload.fields
            fields.check(task)
            model = self._models[fields.model]
            stack.enter_context((self.short if _is_short(upload) else self.long).take())
            call = _Call(request)
            stack.push_async_callback(call.close)
            options: dict[str, Any] = fields.options() | {
                "urgent": _is_short(upload),
                "cancel": call.cancel,
                "progress": self._meter(),
            }
            # Most clients know only /transcriptions, so that route leaves the task to the model's
            # default.
            if task == "translate":
                options["task"] = task
            writer = replies.Writer(
                fields.response_format,
                task,
                SpeakerLetters(fields.known_speaker_names),
                has_words=options["word_timestamps"],
                has_logprobs=bool(fields.include),
            )
            if not fields.stream:
                return await call.run(
                    lambda: writer.reply(model.transcribe(upload.audio, **options))
                )
            results = await call.run(lambda: model.iter_results(upload.audio, **options))
            events = writer.events(results)
            first = await call.run(lambda: next(events))  # an early failure still gets its status
            return _EventStream(_encoded(first, events, call), stack.pop_all())

    def _meter(self) -> Callable[[float], None]:
        counted = 0.0

        def progress(seconds: float) -> None:
            nonlocal counted
            AUDIO_SECONDS.inc(seconds - counted)
            counted = seconds
            check_duration(seconds, self._limits.duration)  # a file can hold more than it declares

        return progress


def _is_short(upload: Upload[_Fields]) -> bool:
    return upload.duration is not None and upload.duration <= _LONGEST_URGENT


class _Call:
    """Runs a request's blocking work in threads, and cancels it when the client hangs up."""

    def __init__(self, request: Request) -> None:
        self.cancel = threading.Event()
        self._watcher = asyncio.create_task(self._watch(request))
        self._running: asyncio.Future[Any] | None = None

    async def run(self, work: Callable[[], T]) -> T:
        self._running = running = asyncio.ensure_future(asyncio.to_thread(work))
        try:
            return await asyncio.shield(running)
        except Cancelled:
            raise ClientDisconnect from None

    async def close(self) -> None:
        """Returns once no thread reads the upload, whose descriptor is about to be reused."""
        self.cancel.set()
        self._watcher.cancel()
        if self._running:
            with suppress(Exception):
                await self._running

    async def _watch(self, request: Request) -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        self.cancel.set()


async def _encoded(
    first: dict[str, Any], rest: Iterator[dict[str, Any]], call: _Call
) -> AsyncIterator[str]:
    event: dict[str, Any] | None = first
    try:
        while event:
            yield f"data: {json.dumps(event)}\n\n"
            event = await call.run(lambda: next(rest, None))
    except Exception as error:
        yield f"data: {json.dumps({'error': error_object(as_refusal(error))})}\n\n"
    yield "data: [DONE]\n\n"


class _EventStream(StreamingResponse):
    """Holds the request's resources until the stream ends. `_Call` detects a disconnect."""

    def __init__(self, events: AsyncIterator[str], resources: AsyncExitStack) -> None:
        super().__init__(events, media_type="text/event-stream")
        self._resources = resources

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._resources:
            await self.stream_response(send)
