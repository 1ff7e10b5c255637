"""Opens a file with FFmpeg, which can reach nothing but that file."""

from __future__ import annotations

import io
import os
import re
import shutil
import tempfile
from contextlib import ExitStack
from types import SimpleNamespace
from typing import IO, TYPE_CHECKING, Any, cast

from harken.errors import AudioError
from harken.media.wav import WAV_PLACEHOLDER, true_length_ratio

if TYPE_CHECKING:
    from av.container import InputContainer

_HEAD_BYTES = 256
# FFmpeg looks for DTS in 16-bit samples. This many show it, and its own 32 take four times as long.
_WAV_PROBE_PACKETS = "8"
# EBML's header, then the segment's id and the bytes that can hold its size.
_MATROSKA_SEGMENT = re.compile(rb"\x1a\x45\xdf\xa3.*?\x18\x53\x80\x67([^\0].{7})", re.DOTALL)


class Container:
    """A file with at least one audio track. Several may share a file object, in one thread."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        size = file.seek(0, os.SEEK_END)
        if not size:
            raise AudioError("the file is empty")
        file.seek(0)
        head = file.read(_HEAD_BYTES)
        self.lacks_bytes = size < _declared_size(head)
        ratio = true_length_ratio(file, size)
        file.seek(0)
        options = {} if ratio is None else {"ignore_length": "1"}
        if head[8:12] == b"WAVE":
            options["max_probe_packets"] = _WAV_PROBE_PACKETS
        self.demuxer = _open_demuxer(file, name, options)
        self.tracks = self.demuxer.streams.audio
        if not self.tracks:
            self.close()
            raise AudioError("the file has no audio stream")
        self.format = self.demuxer.format.name.split(",")[0]
        self.duration = self.demuxer.duration / 1e6 if self.demuxer.duration else None
        if self.duration and ratio:
            self.duration *= ratio
        self.start_time = (self.demuxer.start_time or 0) / 1e6
        self._file = file
        self.save_position()

    def save_position(self) -> None:
        self._position = self._file.tell()

    def restore_position(self) -> None:
        """FFmpeg expects the file to be where it left it."""
        self._file.seek(self._position)

    def close(self) -> None:
        self.demuxer.close()


def open_seekable(audio: Any, resources: ExitStack) -> IO[bytes]:
    """The audio as a seekable file whose first byte is the audio's."""
    if isinstance(audio, bytes | bytearray):
        return io.BytesIO(audio)
    if isinstance(audio, io.TextIOBase):
        raise AudioError("the file is open in text mode; open it with 'rb'")
    try:
        if isinstance(audio, str | os.PathLike):
            audio = resources.enter_context(open(audio, "rb"))  # noqa: SIM115
        # PyAV's callbacks swallow a KeyboardInterrupt raised in Python code, so only the
        # built-in file types go to it directly.
        built_in = type(audio) in (io.BytesIO, io.FileIO, io.BufferedReader, io.BufferedRandom)
        if built_in and audio.readable() and audio.seekable() and audio.tell() == 0:
            return cast(IO[bytes], audio)
        spool = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(audio, spool)
    except (TypeError, ValueError) as error:  # closed, not binary, or a NUL in the path
        raise AudioError(f"cannot be read: {error}") from error
    spool.seek(0)
    return spool


def _open_demuxer(file: IO[bytes], name: str, options: dict[str, str]) -> InputContainer:
    import av

    # Give FFmpeg only the file's extension, which headerless formats need.
    #
    # It gets no protocol with which a playlist could open another file or a URL.
    extension = re.search(r"\.[A-Za-z0-9]+\Z", name)
    anonymous: Any = SimpleNamespace(
        name="audio" + (extension[0] if extension else ""),
        read=file.read,
        seek=file.seek,
        tell=file.tell,
    )
    # Before 19, which lacks the argument, PyAV refuses tags that are not UTF-8.
    is_strict = int(av.__version__.split(".")[0]) < 19
    tags: dict[str, Any] = {"metadata_errors": "replace"} if is_strict else {}
    options = options | {"protocol_whitelist": "none"}
    if extension and extension[0].lower() in (".al", ".ul"):  # FFmpeg would assume 44.1 kHz
        options["sample_rate"] = "8000"
    try:
        container: InputContainer = av.open(anonymous, "r", container_options=options, **tags)
    except av.FFmpegError as error:
        raise AudioError(
            f"not an audio or video file, or too damaged to open ({error.strerror})"
        ) from error
    return container


def _declared_size(head: bytes) -> int:
    """The file's size according to a WAV or Matroska header, or 0. FFmpeg does not tell it."""
    if head.startswith(b"RIFF"):
        size = int.from_bytes(head[4:8], "little")
        return size if size < WAV_PLACEHOLDER else 0
    if segment := _MATROSKA_SEGMENT.match(head):
        width = 9 - segment[1][0].bit_length()  # the first set bit gives the width
        unknown = (1 << 7 * width) - 1
        size = int.from_bytes(segment[1][:width], "big") & unknown
        return segment.start(1) + width + size if size != unknown else 0
    return 0
