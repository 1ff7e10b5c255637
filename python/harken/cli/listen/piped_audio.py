"""Raw PCM or WAV on standard input, as a source for `harken listen`."""

import math
import os
import struct
import sys
from concurrent.futures import Future, wait
from threading import Event, Thread

import numpy as np

from harken.cli.listen.sources import POLL, Blocks, Warn
from harken.errors import AudioError, OptionError
from harken.media.wav import TRAILER_BYTES, WAV_PLACEHOLDER, is_audio

# Containers to refuse by their magic bytes. Read as raw samples, they would be noise.
_SIGNATURES = {
    "FLAC": (0, b"fLaC"),
    "Ogg": (0, b"OggS"),
    "MP3": (0, b"ID3"),
    "MP4": (4, b"ftyp"),
    "Matroska": (0, b"\x1a\x45\xdf\xa3"),
    "AIFF": (8, b"AIF"),
    "AU": (0, b".snd"),
    "RF64": (0, b"RF64"),
    "AVI": (8, b"AVI "),
}
_CONVERT = "convert it with: ffmpeg -i INPUT -f wav -"

_WAV_TYPES = {(1, 8): "u1", (1, 16): "<i2", (1, 32): "<i4", (3, 32): "<f4"}  # by tag and bits
_WAV_EXTENSIBLE = 0xFFFE
_MAX_READ = 1 << 16


class PipedAudio:
    """Reads the descriptor itself: Python cannot exit while a thread waits in `sys.stdin`."""

    can_wait = True

    def __init__(self, rate: int | None, channels: int | None, sample_type: str | None) -> None:
        if sys.stdin is None or sys.stdin.isatty():
            raise OptionError("- reads audio from standard input, but none is piped in")
        self._input = sys.stdin.fileno()
        self._bytes_left = math.inf
        self._head = self._read(12)
        layout = rate or 16000, channels or 1, sample_type or "<i2"
        if self._head[:4] + self._head[8:] == b"RIFFWAVE":
            self._head, layout = b"", self._read_wav_header()
            given = rate, channels, sample_type
            if any(flag not in (None, stated) for flag, stated in zip(given, layout, strict=True)):
                raise OptionError(
                    "standard input has a WAV header that contradicts --sample-rate, --channels "
                    "or --sample-format; leave them out"
                )
        for name, (offset, signature) in _SIGNATURES.items():
            if self._head.startswith(signature, offset):
                raise AudioError(f"standard input holds {name}, not raw PCM or WAV; {_CONVERT}")
        self.rate, self.channels, self._sample_type = layout

    def blocks(self, stop: Event, announce: Warn, warn: Warn) -> Blocks:
        frame = np.dtype(self._sample_type).itemsize * self.channels
        data, has_ended = self._head, False
        while not stop.is_set():
            if whole := len(data) - len(data) % frame:
                yield np.frombuffer(data[:whole], self._sample_type).reshape(-1, self.channels)
                data = data[whole:]
            if has_ended:
                if data:
                    warn("standard input ends within a sample; are its format and channels right?")
                return
            more = _read_some(self._input, int(min(_MAX_READ, self._bytes_left)), stop)
            if more is not None:
                self._bytes_left -= len(more)
                if not self._bytes_left and is_audio(rest := self._read(TRAILER_BYTES, stop)):
                    more, self._bytes_left = more + rest, math.inf
                data, has_ended = data + more, not (more and self._bytes_left)

    def _read(self, size: int, stop: Event | None = None) -> bytes:
        """`size` bytes, or fewer at the end."""
        data = bytearray()
        while len(data) < size:
            wanted = min(size - len(data), _MAX_READ)
            if not (more := _read_some(self._input, wanted, stop or Event())):
                break
            data += more
        return bytes(data)

    def _read_wav_header(self) -> tuple[int, int, str]:
        """The `wave` module reads no floats, and mistakes a placeholder length for the real one."""
        description = b""
        try:
            while True:
                name, size = struct.unpack("<4sI", self._read(8))
                if name == b"data" or size >= WAV_PLACEHOLDER:
                    break
                chunk = self._read(size + size % 2)
                if name == b"fmt ":
                    description = chunk
            tag, channels, rate, bits = struct.unpack_from("<HHI6xH", description)
            if tag == _WAV_EXTENSIBLE:
                (tag,) = struct.unpack_from("<24xH", description)
        except struct.error:
            name = b""
        if name != b"data" or not (rate and channels):
            raise AudioError("the WAV header on standard input is cut off or damaged")
        if (tag, bits) not in _WAV_TYPES:
            raise AudioError(
                f"the WAV on standard input is not 8, 16 or 32-bit PCM or 32-bit float; {_CONVERT}"
            )
        if 0 < size < WAV_PLACEHOLDER:  # tags may follow the samples
            self._bytes_left = size
        return rate, channels, _WAV_TYPES[tag, bits]


def _read_some(descriptor: int, size: int, stop: Event) -> bytes | None:
    """Up to `size` bytes, b"" at the end, or None if `stop` is set before any arrive.

    A thread does the waiting, since Windows can neither select on a pipe nor interrupt a read.
    """
    outcome: Future[bytes] = Future()

    def read() -> None:
        while not (outcome.done() or stop.is_set()):
            try:
                outcome.set_result(os.read(descriptor, size))
            except BlockingIOError:  # the pipe is a non-blocking one
                stop.wait(POLL / 10)
            except OSError as error:
                outcome.set_exception(error)

    Thread(target=read, daemon=True).start()
    while not stop.is_set():
        if wait([outcome], POLL).done:
            return outcome.result()
    return None
