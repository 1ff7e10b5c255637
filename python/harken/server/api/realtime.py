"""OpenAI's Realtime transcription WebSocket, over `harken.Stream`."""

import asyncio
import base64
import binascii
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from fastapi import WebSocket, WebSocketDisconnect
from pydantic import BaseModel

from harken import Cancelled, Stream
from harken.server.api.errors import as_refusal, error_object
from harken.server.api.metrics import AUDIO_SECONDS
from harken.server.api.realtime_items import Buffer, Items, new_id
from harken.server.api.realtime_settings import Settings, Transcription
from harken.server.api.replies import findings
from harken.server.api.speakers import SpeakerLetters
from harken.server.limits import Limits, Refusal, Slots, check_duration, invalid
from harken.server.models import Models

_SHORTEST_COMMIT = 0.1  # seconds
_MAX_WAITING_BUFFERS = 4  # beyond them, the socket is not read
_MOST_BACKLOG = 540  # seconds; likewise, since a stream refuses more than 600
_BACKLOG_POLL = 0.05


class Realtime:
    def __init__(self, models: Models, limits: Limits) -> None:
        self.slots = Slots("live streams", limits.streams)
        self._models = models
        self._limits = limits

    async def connect(self, socket: WebSocket, model: str | None = None) -> None:
        self._models.resolve(model)
        settings = Settings(transcription=Transcription(model=model))
        with self.slots.take():
            await socket.accept("realtime" if "realtime" in socket.scope["subprotocols"] else None)
            await _Session(socket, self._models, self._limits, settings).run()


class _ClientEvent(BaseModel):
    type: str
    event_id: str | None = None
    audio: str = ""
    session: dict[str, Any] = {}


@dataclass
class _Streams:
    """What the buffers share while the settings stay the same."""

    open: Callable[[], Stream]
    letters: SpeakerLetters


class _Session:
    """One task reads the client's events and feeds buffers; another transcribes them in turn."""

    def __init__(self, socket: WebSocket, models: Models, limits: Limits, settings: Settings):
        self._socket = socket
        self._models = models
        self._limits = limits
        self._settings = settings
        self._id = new_id("sess")
        self._is_beta = (
            "realtime=v1" in socket.headers.get("openai-beta", "")
            or "openai-beta.realtime-v1" in socket.scope["subprotocols"]
        )
        self._idling = asyncio.timeout(limits.idle)
        self._seconds = 0.0
        self._streams: _Streams | None = None
        self._buffer: Buffer | None = None
        self._buffers: asyncio.Queue[Buffer] = asyncio.Queue(_MAX_WAITING_BUFFERS)

    async def run(self) -> None:
        try:
            await self._send_session("created")
            async with self._idling, asyncio.TaskGroup() as tasks:
                tasks.create_task(self._read())
                tasks.create_task(self._transcribe())
        except* WebSocketDisconnect:
            pass  # the group has cancelled the loop over the stream, which closes it
        except* TimeoutError:
            await self._close_as_idle()

    async def _close_as_idle(self) -> None:
        message = f"the session got no audio for {self._limits.idle:g} s"
        refusal = Refusal(HTTPStatus.REQUEST_TIMEOUT, "session_expired", message)
        with suppress(TimeoutError, WebSocketDisconnect):  # the client may not be reading either
            async with asyncio.timeout(1):
                await self._send("error", error=error_object(refusal))
                await self._socket.close(reason=message)

    def _note_activity(self) -> None:
        if not self._idling.expired():
            self._idling.reschedule(asyncio.get_running_loop().time() + self._limits.idle)

    async def _send_result(self, type: str, **fields: Any) -> None:
        """A client that has sent all its audio is not idle while its text is still coming."""
        await self._send(type, **fields)
        self._note_activity()

    async def _send(self, type: str, **fields: Any) -> None:
        await self._socket.send_json({"type": type, "event_id": new_id("event"), **fields})

    async def _send_session(self, news: str) -> None:
        kind = "transcription_session" if self._is_beta else "session"
        session = {"id": self._id, **self._settings.described(self._is_beta)}
        await self._send(
            f"{kind}.{news}", session=session, **findings((), self._settings.warnings())
        )

    async def _read(self) -> None:
        while (message := await self._socket.receive())["type"] != "websocket.disconnect":
            event = None
            try:
                event = _ClientEvent.model_validate_json(message.get("text") or "")
                await self._handle(event)
            except WebSocketDisconnect:
                raise
            except Exception as error:
                cause = {"event_id": event.event_id if event else None}
                await self._send("error", error=error_object(as_refusal(error)) | cause)
        raise WebSocketDisconnect

    async def _handle(self, event: _ClientEvent) -> None:
        match event.type:
            case "session.update" | "transcription_session.update":
                settings = self._settings.updated(event.session)
                if (settings.model_dump(), settings.turns) != (
                    self._settings.model_dump(),
                    self._settings.turns,
                ):
                    self._streams = await self._prepare(settings)  # which validates them
                    self._end_buffer()
                self._settings = settings
                self._is_beta = event.type != "session.update"
                await self._send_session("updated")
            case "input_audio_buffer.append":
                await self._append(event.audio)
            case "input_audio_buffer.commit":
                buffer = self._buffer
                if not buffer or buffer.seconds - buffer.seconds_in_items < _SHORTEST_COMMIT:
                    message = "there is less than 100 ms of audio to commit"
                    raise Refusal(
                        HTTPStatus.BAD_REQUEST, "input_audio_buffer_commit_empty", message
                    )
                buffer.is_committed = True
                self._end_buffer()
            case "input_audio_buffer.clear":
                if self._buffer:
                    self._buffer.is_cleared = True
                    self._buffer.stream.close()
                self._buffer = None
                await self._send("input_audio_buffer.cleared")
            case _:
                raise invalid(f"a transcription session has no event {event.type[:80]!r}", "type")

    async def _append(self, encoded: str) -> None:
        try:
            pcm = self._settings.as_pcm(base64.b64decode(encoded.encode(), validate=True))
        except binascii.Error:
            raise invalid("audio must be base64", "audio") from None
        seconds = len(pcm) / 2 / self._settings.rate
        check_duration(self._seconds + seconds, self._limits.duration)
        if not self._buffer:
            streams = self._streams = self._streams or await self._prepare(self._settings)
            self._buffer = Buffer(streams.open(), self._seconds, self._settings, streams.letters)
            await self._buffers.put(self._buffer)
        stream, second = self._buffer.stream, 2 * self._settings.rate
        for start in range(0, len(pcm), second):
            while stream.backlog > _MOST_BACKLOG:
                await asyncio.sleep(_BACKLOG_POLL)
                self._note_activity()
            stream.feed(pcm[start : start + second])
        self._buffer.seconds += seconds
        self._seconds += seconds
        AUDIO_SECONDS.inc(seconds)
        if seconds:
            self._note_activity()

    async def _prepare(self, settings: Settings) -> _Streams:
        # In a thread, since speakers' models are loaded and their samples measured.
        with await asyncio.to_thread(settings.open_stream, self._models) as first:
            assert first._successor
            names = (settings.transcription or Transcription()).known_speaker_names
            return _Streams(first._successor, SpeakerLetters(names))

    def _end_buffer(self) -> None:
        if self._buffer:
            self._buffer.stream.end()
        self._buffer = None

    async def _transcribe(self) -> None:
        items = Items(self._send_result, lambda: self._is_beta)
        while True:
            buffer = await self._buffers.get()
            with buffer.stream, suppress(Cancelled):  # the client may clear it
                await items.follow(buffer)
