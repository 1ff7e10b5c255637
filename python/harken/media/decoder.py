"""Decodes one audio track, with silence in place of what is damaged or missing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from harken.errors import AudioError
from harken.media.arrays import MAX_RATE, MIN_RATE, Block, Blocks, to_float
from harken.media.byte_tally import ByteTally
from harken.media.containers import Container
from harken.media.report import Report

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream, Packet

_MIN_GAP = 0.05  # seconds; a smaller step in the timestamps is rounding or jitter
_MAX_GAP = 3600.0  # a larger one is a reset clock, not missing audio
_END_TOLERANCE = 0.5  # declared lengths include codec delay and padding
_MAX_DEMUX_FAILURES = 100  # in a row

# These formats store no timestamps. FFmpeg makes its own by counting frames, so they show no loss.
_UNTIMED_FORMATS = {"mp3", "aac", "ac3", "eac3"}
# These store their length; FFmpeg guesses that of most others from the bit rate.
_MEASURED_FORMATS = {"aiff", "flac", "matroska", "mov"}

_PREROLL = 1  # seconds, in which a decoder settles after seeking
# FFmpeg's sample formats, less the "p" of the planar ones.
_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


class SeekError(Exception):
    """The file cannot be read from there, but only from its start."""


class Decoder:
    """Consumes its container, which cannot then be used for another track."""

    def __init__(self, container: Container, number: int, report: Report, start: int = 0) -> None:
        """The blocks begin at the second `start`."""
        from av.format import Flags
        from av.stream import Discard

        self._container = container
        self._stream = container.tracks[number]
        if self._stream.codec_context is None:
            raise AudioError(f"FFmpeg has no decoder for the codec of audio track {number}")
        self._codec = self._stream.codec_context
        # Matroska's length is that of its longest stream, so all have to be followed to their end.
        if container.format != "matroska":
            for stream in container.demuxer.streams:
                if stream.index != self._stream.index:
                    stream.discard = Discard.all

        self._report = report
        self._origin = container.start_time  # the timestamp of second 0
        self._position = 0.0  # seconds decoded
        self._start = start
        self._taken: list[Packet[AudioStream]] = []  # by seeking
        self._others_end = 0.0  # the latest timestamp in the other streams
        self._damaged = False  # since the last good frame
        self._tally = ByteTally() if container.format in _UNTIMED_FORMATS else None
        # Ogg has that flag only for its chains, which never come here whole.
        may_reset = Flags(container.demuxer.format.flags) & Flags.ts_discont
        is_timed = container.format == "ogg" or not may_reset
        if start and not (is_timed and start < (container.duration or 0) and self._seek()):
            raise SeekError

    def _seek(self) -> bool:
        import av

        stream = self._stream
        with suppress(av.FFmpegError, StopIteration):
            assert stream.time_base
            place = (self._origin + self._start - _PREROLL) / stream.time_base
            self._container.demuxer.seek(max(int(place), 0), stream=stream)
            self._taken = [packet := next(self._packets())]
            self._container.save_position()
            if packet.pts is not None:
                return packet.pts * float(stream.time_base) - self._origin <= self._start
        return False

    def blocks(self) -> Blocks:
        self._container.restore_position()
        for block in _gather(self._pieces()):
            self._container.save_position()
            yield block
            self._container.restore_position()
        if self._damaged and not self._position:
            raise AudioError("none of the file's audio can be decoded")
        if self._damaged or self._ends_early():
            self._report.cut_off(self._position)

    def _pieces(self) -> Iterator[Block]:
        for packet in chain(self._taken, self._packets()):
            for frame in self._decode(packet):
                samples, rate = _samples_of(frame), frame.sample_rate
                if not MIN_RATE <= rate <= MAX_RATE:
                    raise AudioError(f"its sample rate of {rate} Hz cannot be right")
                if self._position < self._start and frame.pts is not None:
                    # A decoder gives nothing for its first packets, and may fail on them.
                    time = frame.pts * float(self._stream.time_base or 0) - self._origin
                    self._position, self._damaged = min(time, self._start), False
                    samples = samples[:, round((self._start - self._position) * rate) :]
                    if self._tally:
                        self._tally.take_lost_seconds()
                missing = round(self._gap_before(frame) * rate)
                for start in range(0, missing, rate):
                    yield np.zeros((len(samples), min(rate, missing - start)), np.float32), rate
                if samples.size:
                    yield samples, rate
                self._position += (missing + frame.samples) / rate

    def _packets(self) -> Iterator[Packet[AudioStream]]:
        import av

        demuxer = self._container.demuxer
        followed = [s for s in demuxer.streams if s.discard != av.stream.Discard.all]
        failures = 0
        while failures < _MAX_DEMUX_FAILURES:
            try:
                for packet in demuxer.demux(followed):
                    failures = 0
                    if packet.stream.index == self._stream.index:
                        yield cast("Packet[AudioStream]", packet)
                    elif packet.pts is not None and packet.time_base:
                        end = (packet.pts + (packet.duration or 0)) * float(packet.time_base)
                        self._others_end = max(self._others_end, end)
                return
            except av.FFmpegError:  # most demuxers resynchronise when called again
                self._damaged = True
                failures += 1

    def _decode(self, packet: Packet[AudioStream]) -> list[AudioFrame]:
        import av

        tally = self._tally if packet.size else None  # an empty packet flushes the decoder
        if tally and not tally.holds_audio(bytes(packet)):
            return []
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            self._damaged |= tally.count_bad(packet) if tally else True
            return []
        if tally:
            tally.count_good(packet)
            for frame in frames:  # the first MP3 frame at a new rate reports the old one
                frame.sample_rate = self._codec.sample_rate
        return [frame for frame in frames if frame.samples]

    def _gap_before(self, frame: AudioFrame) -> float:
        """The seconds of silence that put this frame at its time on the file's clock."""
        gap = self._tally.take_lost_seconds() if self._tally else self._timestamp_gap(frame)
        if gap and (self._damaged or self._position):  # a video's sound may well start late
            self._report.gap(self._position, self._position + gap)
        elif self._damaged:
            self._report.skipped(self._position)
        self._damaged = False
        return gap

    def _timestamp_gap(self, frame: AudioFrame) -> float:
        if frame.pts is None or not self._stream.time_base:
            return 0.0
        time = frame.pts * float(self._stream.time_base) - self._origin
        gap, duration = time - self._position, self._container.duration
        if abs(gap) <= _MIN_GAP:
            return max(gap, 0.0) if self._damaged else 0.0
        if 0 < gap <= _MAX_GAP and (duration is None or time <= duration):
            return gap
        if abs(gap) > 1:  # the clock was reset, as where two recordings are joined
            self._origin += gap
        return 0.0

    def _ends_early(self) -> bool:
        container, stream = self._container, self._stream
        if self._tally:
            # An MP3 starts late only if it has a Xing header, which also gives its length.
            # That no longer holds once a tag or another file has been appended.
            is_measured = bool(stream.start_time) and not self._tally.met_tag
        else:
            is_measured = container.format in _MEASURED_FORMATS
        if not is_measured:
            return container.lacks_bytes
        declared = container.duration or 0.0
        if stream.duration and stream.time_base:
            declared = float(stream.duration * stream.time_base)
        end = max(container.start_time, 0) + self._position  # some lengths count from zero
        if not container.lacks_bytes:
            end = max(end, self._others_end)
        return end < declared - _END_TOLERANCE


def _samples_of(frame: AudioFrame) -> NDArray[np.float32]:
    dtype = _SAMPLE_TYPES[frame.format.name.removesuffix("p")]
    channels = frame.layout.nb_channels
    # Planes are buffers, which the type stubs do not say. Before PyAV 18.1.1, 8 channels get a
    # stray extra plane.
    planes: Any = frame.planes[:channels]
    if frame.format.is_planar:
        return to_float(np.array([np.frombuffer(p, dtype, frame.samples) for p in planes]))
    packed = np.frombuffer(planes[0], dtype, frame.samples * channels)
    return to_float(packed.reshape(-1, channels).T)


def _gather(pieces: Iterable[Block]) -> Blocks:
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
