"""OpenAI's Realtime transcription WebSocket, over `harken.Stream`."""

import asyncio
import base64
import binascii
import os
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from fastapi import WebSocket, WebSocketDisconnect
from pydantic import BaseModel

from harken import Cancelled, Stream, Update
from harken.server.api.errors import as_refusal, error_object
from harken.server.api.metrics import AUDIO_SECONDS
from harken.server.api.realtime_settings import Settings, Transcription
from harken.server.api.replies import usage
from harken.server.api.speakers import SpeakerLetters
from harken.server.limits import Limits, Refusal, Slots, check_duration
from harken.server.models import Models

_TRANSCRIPTION = "conversation.item.input_audio_transcription"
_SHORTEST_COMMIT = 0.1  # seconds
_MAX_WAITING_BUFFERS = 4  # beyond them, the socket is not read


class Realtime:
    def __init__(self, models: Models, limits: Limits) -> None:
        self.slots = Slots("live streams", limits.streams)
        self._models = models
        self._limits = limits

    async def connect(self, socket: WebSocket, model: str | None = None) -> None:
        self._models.resolve(model)
        settings = Settings(transcription=Transcription(model=model))
        with self.slots.take():
            await socket.accept()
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


@dataclass
class _Buffer:
    """The audio up to a client's commit, which has a stream of its own."""

    stream: Stream
    start: float  # on the session's clock
    detects_turns: bool
    letters: SpeakerLetters
    seconds: float = 0.0
    seconds_in_items: float = 0.0
    is_committed: bool = False
    is_cleared: bool = False


@dataclass
class _Item:
    id: str
    text: str = ""
    hypothesis: str = ""
    speech_end: float | None = None


def _new_id(kind: str) -> str:
    return f"{kind}_{os.urandom(12).hex()}"


class _Session:
    """One task reads the client's events and feeds buffers; another transcribes them in turn."""

    def __init__(self, socket: WebSocket, models: Models, limits: Limits, settings: Settings):
        self._socket = socket
        self._models = models
        self._limits = limits
        self._settings = settings
        self._id = _new_id("sess")
        self._is_beta = "realtime=v1" in socket.headers.get("openai-beta", "")
        self._seconds = 0.0
        self._streams: _Streams | None = None
        self._buffer: _Buffer | None = None
        self._buffers: asyncio.Queue[_Buffer] = asyncio.Queue(_MAX_WAITING_BUFFERS)
        self._previous_item: str | None = None

    async def run(self) -> None:
        try:
            await self._send_session("created")
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._read())
                tasks.create_task(self._transcribe())
        except* WebSocketDisconnect:
            pass  # the group has cancelled the loop over the stream, which closes it

    async def _send(self, type: str, **fields: Any) -> None:
        await self._socket.send_json({"type": type, "event_id": _new_id("event"), **fields})

    async def _send_session(self, news: str) -> None:
        kind = "transcription_session" if self._is_beta else "session"
        session = {"id": self._id, **self._settings.described(self._is_beta)}
        await self._send(f"{kind}.{news}", session=session)

    # From the client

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
                if settings != self._settings:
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
                message = f"a transcription session has no event {event.type[:80]!r}"
                raise Refusal(HTTPStatus.BAD_REQUEST, "invalid_value", message, "type")

    async def _append(self, encoded: str) -> None:
        try:
            pcm = self._settings.as_pcm(base64.b64decode(encoded.encode(), validate=True))
        except binascii.Error:
            message = "audio must be base64"
            raise Refusal(HTTPStatus.BAD_REQUEST, "invalid_value", message, "audio") from None
        seconds = len(pcm) / 2 / self._settings.rate
        check_duration(self._seconds + seconds, self._limits.duration)
        if not self._buffer:
            streams = self._streams = self._streams or await self._prepare(self._settings)
            detects_turns = bool(self._settings.turn_detection)
            self._buffer = _Buffer(streams.open(), self._seconds, detects_turns, streams.letters)
            await self._buffers.put(self._buffer)
        self._buffer.stream.feed(pcm)
        self._buffer.seconds += seconds
        self._seconds += seconds
        AUDIO_SECONDS.inc(seconds)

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

    # To the client

    async def _transcribe(self) -> None:
        while True:
            buffer = await self._buffers.get()
            with buffer.stream:
                try:
                    await self._follow(buffer)
                except Cancelled:  # the client cleared it
                    continue

    async def _follow(self, buffer: _Buffer) -> None:
        item, is_answered = None, False
        async for update in buffer.stream:
            if buffer.is_cleared:  # while this update was on its way
                return
            if item is None and (update.confirmed or update.hypothesis):
                item = await self._begin_item(buffer, update)
            if item is None:
                continue
            await self._send_text(item, update)
            await self._send_speakers(item, buffer, update)
            if update.utterance_ended and buffer.detects_turns:
                end = item.speech_end or update.time
                stop = {"item_id": item.id, "audio_end_ms": round(1000 * (buffer.start + end))}
                await self._send("input_audio_buffer.speech_stopped", **stop)
                # A hypothesis model may be well into the next turn.
                next_turn = min([update.time, *(word.start for word in update.hypothesis_words)])
                await self._complete(item, buffer, next_turn)
                item, is_answered = None, buffer.is_committed
        # A commit always gets an item, if need be an empty one, since the client waits for it.
        if item or (buffer.is_committed and not is_answered):
            await self._complete(item or _Item(_new_id("item")), buffer, buffer.seconds)

    async def _begin_item(self, buffer: _Buffer, update: Update) -> _Item:
        item = _Item(_new_id("item"))
        if buffer.detects_turns:
            words = (*update.words, *update.hypothesis_words)
            start = round(1000 * (buffer.start + (words[0].start if words else update.time)))
            await self._send(
                "input_audio_buffer.speech_started", item_id=item.id, audio_start_ms=start
            )
        return item

    async def _send_text(self, item: _Item, update: Update) -> None:
        place = {"item_id": item.id, "content_index": 0}
        if delta := update.confirmed if item.text else update.confirmed.lstrip():
            item.text += delta
            await self._send(f"{_TRANSCRIPTION}.delta", delta=delta, **place)
        if update.words:
            item.speech_end = update.words[-1].end
        if delta or update.hypothesis != item.hypothesis:
            item.hypothesis = update.hypothesis
            await self._send("harken.hypothesis", text=item.hypothesis, **place)

    async def _send_speakers(self, item: _Item, buffer: _Buffer, update: Update) -> None:
        for segment in update.segments:
            if segment.speaker:
                times = {"start": buffer.start + segment.start, "end": buffer.start + segment.end}
                fields = buffer.letters.describe(segment) | times | {"id": _new_id("seg")}
                place = {"item_id": item.id, "content_index": 0}
                await self._send(f"{_TRANSCRIPTION}.segment", **fields, **place)

    async def _complete(self, item: _Item, buffer: _Buffer, end: float) -> None:
        seconds, buffer.seconds_in_items = end - buffer.seconds_in_items, end
        previous, self._previous_item = self._previous_item, item.id
        await self._send("input_audio_buffer.committed", item_id=item.id, previous_item_id=previous)
        await self._send(
            "conversation.item.created" if self._is_beta else "conversation.item.added",
            previous_item_id=previous,
            item={
                "id": item.id,
                "object": "realtime.item",
                "type": "message",
                "role": "user",
                "status": "completed",
                "content": [{"type": "input_audio"}],
            },
        )
        await self._send(
            f"{_TRANSCRIPTION}.completed",
            item_id=item.id,
            content_index=0,
            transcript=item.text,
            usage=usage(seconds),
        )
