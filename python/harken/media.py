"""Files, bytes and arrays as a lazy stream of sample blocks.

The core downmixes, resamples and checks for non-finite samples; this module only decodes.
"""

from __future__ import annotations

import io
import os
import re
import shutil
import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from types import SimpleNamespace
from typing import IO, TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harken.errors import AudioError, OptionError

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream, Packet
    from av.container import InputContainer

AudioInput: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes] | ArrayLike
Block: TypeAlias = tuple[NDArray[np.float32], int]

WAV_PLACEHOLDER = 0x7F000000  # or more is what programs write to a pipe for a size: 2 or 4 GiB

_DEFAULT_RATE = 16000
_MIN_RATE, _MAX_RATE = 1000, 768000
_MAX_ARRAY_CHANNELS = 8
_MAX_FLOAT_PEAK = 8.0  # leaves room for overshoot and mixing; unscaled integers lie far above
_MAX_WARNINGS = 20

_MIN_GAP = 0.05  # seconds; a smaller step in the timestamps is rounding or jitter
_MAX_GAP = 3600.0  # a larger one is a reset clock, not missing audio
_END_TOLERANCE = 0.5  # declared lengths include codec delay and padding
_MAX_DEMUX_FAILURES = 100  # in a row

# These formats store no times: FFmpeg counts frames, so its timestamps do not show a loss.
_UNTIMED_FORMATS = {"mp3", "aac", "ac3", "eac3"}
# These store their length; FFmpeg guesses that of most others from the bit rate.
_MEASURED_FORMATS = {"aiff", "flac", "matroska", "mov"}

# FFmpeg's sample formats, less the "p" of the planar ones.
_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
_ID3V2_HEADER = re.compile(rb"ID3[\x02-\x04]\x00.([\x00-\x7f]{4})", re.DOTALL)
_APE_HEADER = re.compile(rb"APETAGEX.{4}(.{4})", re.DOTALL)
_TAG_START = re.compile(rb"ID3|TAG|APETAGEX|\xff...\0{9,32}(Xing|Info)", re.DOTALL)


class AudioReader:
    """Reads a path, a binary file, encoded bytes or an array of samples, a second at a time.

    Nothing is opened before the first `read` or `duration`. A file object is read from its
    current position and left open. `warnings` says where audio was lost, as it is met.
    """

    def __init__(self, audio: AudioInput, sample_rate: int | None = None) -> None:
        if sample_rate is not None:
            _check_sample_rate(audio, sample_rate)
        self.warnings: list[str] = []
        self.name = name_of(audio)
        self._audio = audio
        self._sample_rate = int(sample_rate or _DEFAULT_RATE)
        self._resources = ExitStack()
        self._blocks: Iterator[Block] | None = None
        self._duration: float | None = None
        self.error: AudioError | None = None

    @property
    def duration(self) -> float | None:
        """An estimate in seconds; None if unknown, or if opening failed, which `read` raises."""
        if self._blocks is None:
            self._open()
        return self._duration

    def read(self) -> Block | None:
        """The next C-contiguous (channels, frames) block and its rate, or None at the end.

        The rate and the number of channels may change between blocks.
        """
        blocks = self._open() if self._blocks is None else self._blocks
        block = None
        try:
            block = next(blocks, None)
        except (AudioError, OSError) as error:
            self._fail(error)
        if self.error is not None:
            raise self.error
        if block is None:
            self.close()
        return block

    def close(self) -> None:
        self._blocks = iter(())
        self._resources.close()

    def _open(self) -> Iterator[Block]:
        try:
            if _is_encoded(self._audio):
                decoder = _Decoder(self._audio, self._resources, self.warnings)
                self._duration = decoder.duration
                blocks = decoder.blocks()
            else:
                samples = _channels_first(_checked_array(self._audio))
                self._duration = samples.shape[1] / self._sample_rate
                blocks = _array_blocks(samples, self._sample_rate)
        except (AudioError, OSError) as error:
            self._fail(error)
            return iter(())
        self._resources.callback(blocks.close)
        self._blocks = blocks
        return blocks

    def _fail(self, error: Exception) -> None:
        cause = getattr(error, "strerror", None) or error
        self.error = AudioError(f"{self.name}: {cause}")
        self.error.__cause__ = error.__cause__ if isinstance(error, AudioError) else error
        self.close()


def _is_encoded(audio: object) -> bool:
    return isinstance(audio, str | os.PathLike | bytes | bytearray) or hasattr(audio, "read")


def name_of(audio: object) -> str:
    if isinstance(audio, str | os.PathLike):
        return os.fsdecode(audio)
    if hasattr(audio, "read"):
        name = getattr(audio, "name", None)
        return name if isinstance(name, str) else "<file>"
    return "<bytes>" if _is_encoded(audio) else "<samples>"


def _check_sample_rate(audio: object, rate: Any) -> None:
    if _is_encoded(audio):
        raise OptionError(
            f"sample_rate is for arrays of samples; {name_of(audio)} states its own rate"
        )
    is_number = isinstance(rate, int | float | np.integer | np.floating)
    if not (is_number and _MIN_RATE <= rate <= _MAX_RATE and rate == int(rate)):
        raise OptionError(
            f"sample_rate must be a whole number from {_MIN_RATE} to {_MAX_RATE}, not {rate!r}"
        )


# Arrays


def live_block(audio: object, channels: int) -> NDArray[np.float32]:
    """A stream's next samples as (channels, frames). A few frames would not tell their layout."""
    samples = _checked_array(audio)
    if channels == 1 and samples.ndim <= 2 and (samples.ndim == 1 or 1 in samples.shape):
        return _to_float(samples.reshape(1, samples.size))
    if samples.ndim == 2 and channels in samples.shape:
        return _to_float(samples.T if samples.shape[1] == channels else samples)
    raise AudioError(
        f"shape {samples.shape} does not fit a stream with channels={channels}; "
        "pass (frames, channels)"
    )


def _checked_array(audio: object) -> NDArray[Any]:
    try:
        samples = np.asarray(audio)
    except (TypeError, ValueError, RuntimeError) as error:
        raise AudioError(f"cannot be read as an array of samples: {error}") from error
    if samples.ndim == 0:
        raise AudioError(
            f"expected a path, a binary file, bytes or an array, not {type(audio).__name__}"
        )
    if samples.dtype.kind == "f":
        _check_peak(samples)
    elif samples.dtype.name not in ("int16", "int32", "uint8"):
        raise AudioError(
            f"dtype {samples.dtype.name} has no known full scale; "
            "pass floats within -1 to 1, int16, int32 or uint8"
        )
    return samples


def _channels_first(samples: NDArray[Any]) -> NDArray[Any]:
    if samples.ndim == 1 or (samples.ndim == 2 and (samples.size == 0 or 1 in samples.shape)):
        return samples.reshape(1, samples.size)
    if samples.ndim == 2 and min(samples.shape) <= _MAX_ARRAY_CHANNELS < max(samples.shape):
        return samples if samples.shape[0] < samples.shape[1] else samples.T
    raise AudioError(
        f"shape {samples.shape} is ambiguous; pass (frames,), (frames, channels) or "
        f"(channels, frames), with at most {_MAX_ARRAY_CHANNELS} channels"
    )


def _check_peak(samples: NDArray[Any]) -> None:
    peak = max(float(samples.max(initial=0)), -float(samples.min(initial=0)))
    if _MAX_FLOAT_PEAK < peak < np.inf:
        raise AudioError(
            f"float samples must lie within -1 to 1, but these reach {peak:g}; "
            "if they came from 16-bit integers, divide them by 32768"
        )


def _array_blocks(samples: NDArray[Any], rate: int) -> Generator[Block, None, None]:
    for start in range(0, samples.shape[1], rate):
        yield _to_float(samples[:, start : start + rate]), rate


def _to_float(samples: NDArray[Any]) -> NDArray[np.float32]:
    """A C-contiguous copy, with the full scale of integers mapped to -1 to 1."""
    block = np.array(samples, dtype=np.float32, order="C")
    if samples.dtype.kind != "f":
        half_range = 2.0 ** (8 * samples.dtype.itemsize - 1)
        if samples.dtype.kind == "u":
            block -= half_range
        block /= half_range
    return block


# Files


def _open_seekable(audio: Any, resources: ExitStack) -> IO[bytes]:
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


def _open_container(file: IO[bytes], name: str) -> InputContainer:
    import av

    # FFmpeg gets only the extension, which headerless formats need, and no protocol with
    # which a playlist could open another file or a URL.
    extension = re.search(r"\.[A-Za-z0-9]+\Z", name)
    anonymous = SimpleNamespace(
        name="audio" + (extension[0] if extension else ""),
        read=file.read,
        seek=file.seek,
        tell=file.tell,
    )
    try:
        return av.open(
            anonymous,
            "r",
            container_options={"protocol_whitelist": "none"},
            metadata_errors="replace",
        )
    except av.FFmpegError as error:
        raise AudioError(
            f"not an audio or video file, or too damaged to open ({error.strerror})"
        ) from error


def _is_cut_wav(head: bytes, size: int) -> bool:
    """FFmpeg shortens a WAV's declared length to what is there, so ask the header itself."""
    declared = int.from_bytes(head[4:8], "little")
    return head.startswith(b"RIFF") and size < declared < WAV_PLACEHOLDER


def _samples_of(frame: AudioFrame) -> NDArray[np.float32]:
    dtype = _SAMPLE_TYPES[frame.format.name.removesuffix("p")]
    channels = frame.layout.nb_channels
    planes: Any = frame.planes  # buffers, which PyAV's stubs do not say
    if frame.format.is_planar:
        return _to_float(np.array([np.frombuffer(p, dtype, frame.samples) for p in planes]))
    packed = np.frombuffer(planes[0], dtype, frame.samples * channels)
    return _to_float(packed.reshape(-1, channels).T)


def _gather(pieces: Iterable[Block]) -> Generator[Block, None, None]:
    """Join short pieces into blocks of about a second, each of one rate and channel count."""
    held: list[NDArray[np.float32]] = []
    held_rate = frames = 0
    for samples, rate in pieces:
        if held and (frames >= rate or rate != held_rate or len(samples) != len(held[0])):
            yield np.concatenate(held, axis=1), held_rate
            held, frames = [], 0
        held.append(samples)
        held_rate = rate
        frames += samples.shape[1]
    if held:
        yield np.concatenate(held, axis=1), held_rate


def _clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes // 60}:{minutes % 60:02d}:{hundredths / 100:05.2f}"


class _ByteTally:
    """Reckons lost time from lost bytes, for the formats that store no times."""

    def __init__(self) -> None:
        self.met_tag = False
        self._after_tag = False  # and before the next good frame
        self._tag_bytes_left = self._good_bytes = self._lost_bytes = 0
        self._good_seconds = 0.0

    def holds_audio(self, data: bytes) -> bool:
        """False for padding, and for the tags between files that were joined byte for byte."""
        if self._tag_bytes_left > 0:  # cover art can pass for many frames
            self._tag_bytes_left -= len(data)
            return False
        if not _TAG_START.match(data):
            return any(data)
        self.met_tag = self._after_tag = True
        if header := _ID3V2_HEADER.search(data):
            size = sum(byte << 7 * place for place, byte in enumerate(reversed(header[1])))
            self._tag_bytes_left = header.end() + size - len(data)
        elif header := _APE_HEADER.match(data):
            self._tag_bytes_left = int.from_bytes(header[1], "little") - len(data)
        return False

    def count_good(self, packet: Packet[AudioStream]) -> None:
        sound_bytes = len(bytes(packet).lstrip(b"\0"))
        if not self._after_tag:  # the MP3 decoder passes over zeroed frames without a word
            self._lost_bytes += packet.size - sound_bytes
        self._after_tag = False
        self._good_bytes += sound_bytes
        self._good_seconds += float((packet.duration or 0) * (packet.time_base or 0))

    def count_bad(self, packet: Packet[AudioStream]) -> bool:
        """Count a packet that would not decode, and say whether it was audio."""
        if not self._after_tag:
            self._lost_bytes += packet.size
        return not self._after_tag

    def take_lost_seconds(self) -> float:
        seconds = self._lost_bytes * self._good_seconds / max(self._good_bytes, 1)
        self._lost_bytes = 0
        return seconds if seconds > 0.01 else 0.0  # less than a frame is padding


class _Decoder:
    """Decodes a file's main audio stream, with silence in place of what is damaged or missing."""

    def __init__(self, audio: object, resources: ExitStack, warnings: list[str]) -> None:
        from av.stream import Discard

        file = _open_seekable(audio, resources)
        head = file.read(8)
        if not head:
            raise AudioError("the file is empty")
        self._is_cut = _is_cut_wav(head, file.seek(0, os.SEEK_END))
        file.seek(0)
        self._container = _open_container(file, name_of(audio))
        resources.callback(self._container.close)

        streams = self._container.streams
        if not streams.audio:
            raise AudioError("the file has no audio stream")
        self._stream = cast("AudioStream", streams.best("audio") or streams.audio[0])
        if self._stream.codec_context is None:
            raise AudioError("FFmpeg has no decoder for the file's audio codec")
        for stream in streams:
            if stream.index != self._stream.index:
                stream.discard = Discard.all

        self._format = self._container.format.name.split(",")[0]
        self._warnings = warnings
        self.duration = self._container.duration / 1e6 if self._container.duration else None
        self._origin = (self._container.start_time or 0) / 1e6  # the timestamp of second 0
        self._position = 0.0  # seconds handed out
        self._damaged = False  # since the last good frame
        self._tally = _ByteTally() if self._format in _UNTIMED_FORMATS else None

    def blocks(self) -> Generator[Block, None, None]:
        yield from _gather(self._pieces())
        if self._damaged and not self._position:
            raise AudioError("none of the file's audio can be decoded")
        if self._damaged or self._is_cut or self._ends_early():
            self._warnings.append(
                f"no audio after {_clock(self._position)}: the file seems cut off or damaged"
            )

    def _pieces(self) -> Iterator[Block]:
        for packet in self._packets():
            for frame in self._decode(packet):
                samples, rate = _samples_of(frame), frame.sample_rate
                if not _MIN_RATE <= rate <= _MAX_RATE:
                    raise AudioError(f"its sample rate of {rate} Hz cannot be right")
                missing = round(self._gap_before(frame) * rate)
                for start in range(0, missing, rate):
                    yield np.zeros((len(samples), min(rate, missing - start)), np.float32), rate
                yield samples, rate
                self._position += (missing + frame.samples) / rate

    def _packets(self) -> Iterator[Packet[AudioStream]]:
        import av

        failures = 0
        while failures < _MAX_DEMUX_FAILURES:
            try:
                for packet in self._container.demux(self._stream):
                    failures = 0
                    yield packet
                return
            except av.FFmpegError:  # most demuxers find their footing again when asked anew
                self._damaged = True
                failures += 1

    def _decode(self, packet: Packet[AudioStream]) -> list[AudioFrame]:
        import av

        tally = self._tally if packet.size else None  # an empty packet flushes the decoder
        if tally and not tally.holds_audio(bytes(packet)):
            return []
        decoder = self._stream.codec_context
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            self._damaged |= tally.count_bad(packet) if tally else True
            return []
        if tally:
            tally.count_good(packet)
            for frame in frames:  # the first MP3 frame at a new rate still bears the old one
                frame.sample_rate = decoder.sample_rate
        return [frame for frame in frames if frame.samples]

    def _gap_before(self, frame: AudioFrame) -> float:
        """The seconds of silence that put this frame at its time on the file's clock."""
        gap = self._tally.take_lost_seconds() if self._tally else self._timestamp_gap(frame)
        if gap and (self._damaged or self._position):  # a video's sound may well start late
            start, end = _clock(self._position), _clock(self._position + gap)
            self._warn(f"audio from {start} to {end} is damaged or missing, and taken as silence")
        elif self._damaged:
            self._warn(f"damaged data at {_clock(self._position)} was skipped")
        self._damaged = False
        return gap

    def _timestamp_gap(self, frame: AudioFrame) -> float:
        if frame.pts is None or self._stream.time_base is None:
            return 0.0
        time = frame.pts * float(self._stream.time_base) - self._origin
        gap = time - self._position
        if abs(gap) <= _MIN_GAP:
            return max(gap, 0.0) if self._damaged else 0.0
        if 0 < gap <= _MAX_GAP and (self.duration is None or time <= self.duration):
            return gap
        if abs(gap) > 1:  # the clock was reset, as where two recordings are joined
            self._origin += gap
        return 0.0

    def _ends_early(self) -> bool:
        stream = self._stream
        if self._tally:
            # An MP3 starts late only if it has a Xing header, which also gives its length.
            # That no longer holds once a tag or another file has been appended.
            is_measured = bool(stream.start_time) and not self._tally.met_tag
        else:
            is_measured = self._format in _MEASURED_FORMATS
        if not is_measured:
            return False
        declared = self.duration or 0.0
        if stream.duration and stream.time_base:
            declared = float(stream.duration * stream.time_base)
        start = max(self._container.start_time or 0, 0) / 1e6  # some lengths count from zero
        return start + self._position < declared - _END_TOLERANCE

    def _warn(self, message: str) -> None:
        if len(self._warnings) < _MAX_WARNINGS:
            self._warnings.append(message)
        elif len(self._warnings) == _MAX_WARNINGS:
            self._warnings.append(f"more audio was lost from {_clock(self._position)} on")
