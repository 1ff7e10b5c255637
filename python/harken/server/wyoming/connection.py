"""Accepts Wyoming's clients, and answers their events within the server's limits."""

import asyncio
import logging
import socket
from contextlib import AsyncExitStack, suppress
from http import HTTPStatus

from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event, Eventable, async_write_event
from wyoming.info import Describe
from wyoming.ping import Ping, Pong

from harken.server.api.errors import as_refusal, error_object
from harken.server.limits import Limits, Refusal, Slots
from harken.server.wyoming.command import Command
from harken.server.wyoming.events import LONGEST_HEADER, Echo, Format, Request, read_event
from harken.server.wyoming.service import Service

_SPARE_CONNECTIONS = 100  # beyond one for each stream; the HTTP routes need descriptors too
_LINGER = 1  # seconds
_LONGEST_MESSAGE = 300  # characters; an error may quote the client

_log = logging.getLogger(__name__)


async def accept_clients(
    listener: socket.socket, service: Service, limits: Limits, streams: Slots
) -> asyncio.Server:
    connections = Slots("Wyoming connections", limits.streams + _SPARE_CONNECTIONS)

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.CancelledError):  # asyncio would log it when the server stops
            await _Connection(reader, writer, service, limits, streams).run(connections)

    return await asyncio.start_server(connect, sock=listener, limit=LONGEST_HEADER)


class _Connection:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        service: Service,
        limits: Limits,
        streams: Slots,
    ) -> None:
        self._reader = reader
        self._writer = writer
        self._service = service
        self._limits = limits
        self._streams = streams
        self._request = Request()
        self._command: Command | None = None
        self._held = AsyncExitStack()  # the command and its slot
        self._deadline = 0.0

    async def run(self, connections: Slots) -> None:
        try:
            with connections.take():
                async with self._held:
                    await self._answer_events()
        except (EOFError, ConnectionError):
            pass
        except TimeoutError:
            message = f"the connection got no audio for {self._limits.idle:g} s"
            await self._refuse(Refusal(HTTPStatus.REQUEST_TIMEOUT, "session_expired", message))
        except Exception as error:
            await self._refuse(as_refusal(error))
        finally:
            self._writer.transport.abort()  # `close` would wait for a client that does not read

    async def _answer_events(self) -> None:
        self._writer.transport.set_write_buffer_limits(0)  # so that `abort` loses no reply
        self._note_activity()
        while True:
            async with asyncio.timeout_at(self._deadline):
                event = await read_event(self._reader)
            reply = await self._handle(event)
            if not self._command:  # only audio keeps a stream's slot
                self._note_activity()
            async with asyncio.timeout_at(self._deadline):
                if reply:
                    await async_write_event(reply.event(), self._writer)
                await asyncio.sleep(0)  # events that are already buffered would never yield

    def _note_activity(self) -> None:
        self._deadline = asyncio.get_running_loop().time() + self._limits.idle

    async def _handle(self, event: Event) -> Eventable | None:
        """The protocol has a server ignore the events that it does not know."""
        if AudioChunk.is_type(event.type):
            await self._feed(Format.model_validate(event.data), event.payload)
        elif AudioStop.is_type(event.type):
            transcript = await self._command.finish() if self._command else Transcript(text="")
            await self._drop_command()
            self._request = Request()
            return transcript
        elif AudioStart.is_type(event.type):
            await self._drop_command()
        elif Transcribe.is_type(event.type):
            await self._drop_command()
            self._request = Request.model_validate(event.data)
        elif Describe.is_type(event.type):
            return self._service.info
        elif Ping.is_type(event.type):
            return Pong(text=Echo.model_validate(event.data).text)
        return None

    async def _feed(self, format: Format, audio: bytes | None) -> None:
        if not audio:
            return
        if not self._command:
            self._held.enter_context(self._streams.take())
            # In a thread, since there may be thousands of hotwords to prepare.
            stream = await asyncio.to_thread(self._service.open_stream, self._request, format)
            self._command = Command(stream, format, self._limits.duration)
            self._held.push_async_callback(self._command.close)
        await self._command.feed(format, audio)
        self._note_activity()

    async def _drop_command(self) -> None:
        self._command = None
        await self._held.aclose()

    async def _refuse(self, refusal: Refusal) -> None:
        """Home Assistant ignores an error event, and waits until the connection ends."""
        message = error_object(refusal)["message"][:_LONGEST_MESSAGE]
        _log.warning("refused a Wyoming client: %r", message)
        with suppress(OSError):
            async with asyncio.timeout(_LINGER):
                await async_write_event(Error(message, refusal.code).event(), self._writer)
                self._writer.write_eof()
                # Closing with unread input resets the connection, which can lose the error.
                while await self._reader.read(LONGEST_HEADER):
                    pass
