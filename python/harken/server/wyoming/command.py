"""One spoken command, which is transcribed while its audio arrives."""

import asyncio
import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray
from wyoming.asr import Transcript

from harken import Stream
from harken.results import all_warnings
from harken.server.api.metrics import AUDIO_SECONDS
from harken.server.limits import check_duration, invalid
from harken.server.wyoming.events import Format

_MOST_BACKLOG = 60  # seconds; beyond them, the socket is not read
_BACKLOG_POLL = 0.05

_log = logging.getLogger(__name__)


class Command:
    def __init__(self, stream: Stream, format: Format, longest: float) -> None:
        self._stream = stream
        self._format = format
        self._longest = longest
        self._seconds = 0.0
        self._loose_bytes = b""
        # A thread wakes as soon as the audio ends, whereas `async for` polls.
        self._answer = asyncio.create_task(asyncio.to_thread(self._transcribe))

    async def feed(self, format: Format, audio: bytes) -> None:
        if format != self._format:
            raise invalid("the audio's rate, width and channels cannot change before audio-stop")
        frame_bytes = format.width * format.channels
        data = self._loose_bytes + audio
        whole = len(data) - len(data) % frame_bytes
        self._loose_bytes = data[whole:]
        seconds = whole / frame_bytes / format.rate
        self._seconds += seconds
        check_duration(self._seconds, self._longest)
        frames = _samples(data[:whole], format.width).reshape(-1, format.channels)
        for start in range(0, len(frames), format.rate):
            while self._stream.backlog > _MOST_BACKLOG and not self._answer.done():
                await asyncio.sleep(_BACKLOG_POLL)
            if self._answer.done():
                self._answer.result()  # before the audio's end, that is an error
            self._stream.feed(frames[start : start + format.rate])
            await asyncio.sleep(0)  # a large chunk must not hold up other clients
        AUDIO_SECONDS.inc(seconds)

    async def finish(self) -> Transcript:
        self._stream.end()
        return await self._answer

    async def close(self) -> None:
        """Returns once the thread is free for another command."""
        self._stream.close()
        await asyncio.gather(self._answer, return_exceptions=True)

    def _transcribe(self) -> Transcript:
        text, language = "", None
        for update in self._stream:
            text += update.confirmed
            language = update.language or language
            for message in all_warnings(update):  # the protocol has no place for them
                _log.warning("a Wyoming command: %s", message)
        return Transcript(text=text.strip(), language=language)


def _samples(pcm: bytes, width: int) -> NDArray[Any]:
    """As in a WAV file, single bytes are unsigned, and wider samples signed and little-endian."""
    if width == 3:
        triples = np.frombuffer(pcm, np.uint8).reshape(-1, 3)
        return np.pad(triples, ((0, 0), (1, 0))).view("<i4")
    return np.frombuffer(pcm, np.uint8 if width == 1 else f"<i{width}")
