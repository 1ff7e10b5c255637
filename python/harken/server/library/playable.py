"""Makes a file that every browser plays and seeks exactly, on the transcript's own clock."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import IO, Any

import av
import numpy as np
from numpy.typing import NDArray

from harken.media import AudioReader, TrackChoice
from harken.media.containers import Container
from harken.media.conversion import RATE, downmixed, resampled
from harken.server.library.database import is_full

_RATE, _BIT_RATE = 24000, 48000
_PICTURE_SIDE, _PICTURES_A_SECOND = 640, 12
_PEAKS, _PEAK_SAMPLES = 1500, _RATE // 50
# By container and codec. Browsers seek in MP3 by guessing, and some lack Vorbis and Opus.
_PLAYED_AS_IS = {
    ("wav", "pcm_s16le"): "audio/wav",
    ("flac", "flac"): "audio/flac",
    ("mov", "aac"): "audio/mp4",
}


@dataclass(frozen=True)
class Playable:
    media_type: str
    is_copy: bool
    peaks: list[int]  # from 0 to 100, evenly over the recording


def make_playable(upload: IO[bytes], choice: TrackChoice, copy: IO[bytes]) -> Playable:
    """Writes an MP4 file to `copy`, unless the upload will do."""
    with closing(Container(upload, upload.name)) as container:
        picture, media_type = _picture(container), _type_as_is(container)
        is_kept = picture is not None and _is_common(picture) and container.format == "mov"
        track = container.tracks[0]
        declared = float((track.duration or 0) * (track.time_base or 0))
    if media_type and (is_kept or picture is None):
        with closing(_Sound(upload, choice)) as sound:
            seconds = sum(map(len, sound)) / _RATE
        if abs(seconds - declared) < 0.2 and not sound.warnings:
            return Playable("video/mp4" if is_kept else media_type, False, sound.peaks())
    # A picture that cannot be used as it is, or at all, must not cost the sound.
    ways = [_copied] * is_kept + [_encoded] * (picture is not None)
    for way in ways:
        try:
            return Playable("video/mp4", True, _write(upload, choice, copy, way))
        except av.FFmpegError as error:
            if is_full(error):
                raise
    return Playable("audio/mp4", True, _write(upload, choice, copy, None))


def excerpt(playable: IO[bytes], start: float, end: float) -> NDArray[np.float32]:
    """Mono samples at 16 kHz, found by seeking."""
    with closing(Container(playable, "")) as container:
        track, resampler = container.tracks[0], av.AudioResampler("fltp")
        container.demuxer.seek(int(max(start - 0.5, 0) / (track.time_base or 1)), stream=track)
        blocks: list[Any] = []
        first = start
        for frame in container.demuxer.decode(track):
            first = first if blocks else frame.time or 0
            blocks += [(f.to_ndarray(), f.sample_rate) for f in resampler.resample(frame)]
            if (frame.time or 0) >= end:
                break
    joined = [(np.hstack([samples for samples, _ in blocks]), blocks[0][1])] if blocks else []
    return cut(resampled(downmixed(joined)), start - first, end - first)


def cut(blocks: Iterable[NDArray[np.float32]], start: float, end: float) -> NDArray[np.float32]:
    """From blocks of one channel at 16 kHz."""
    first, last, pieces = round(start * RATE), round(end * RATE), [np.zeros(0, np.float32)]
    for (samples,) in blocks:
        pieces.append(samples[max(first, 0) : last].copy())
        first, last = first - len(samples), last - len(samples)
        if last <= 0:
            break
    return np.concatenate(pieces)


class _Sound:
    """The audio that was transcribed, in mono. It notes the peaks as they go by."""

    def __init__(self, upload: IO[bytes], choice: TrackChoice) -> None:
        self._upload = upload
        self._reader = AudioReader(upload, choice=choice)
        self.warnings = self._reader.warnings
        self._levels: list[NDArray[np.float32]] = []

    def __iter__(self) -> Iterator[NDArray[np.float32]]:
        self._upload.seek(0)
        held = np.zeros(0, np.float32)
        for block in resampled(downmixed(iter(self._reader.read, None)), _RATE):
            samples = np.nan_to_num(block[0]).clip(-1, 1)
            held = np.concatenate([held, np.abs(samples)])
            whole = len(held) - len(held) % _PEAK_SAMPLES
            self._levels.append(held[:whole].reshape(-1, _PEAK_SAMPLES).max(1))
            held = held[whole:]
            yield samples

    def peaks(self) -> list[int]:
        levels = np.concatenate([*self._levels, [0]])
        peaks = np.array([p.max() for p in np.array_split(levels, min(_PEAKS, len(levels)))])
        return [round(100 * peak) for peak in (peaks / max(peaks.max(), 0.01)).tolist()]

    def close(self) -> None:
        self._reader.close()


def _picture(container: Container) -> Any:
    """The video stream, if there is one that is no album's cover."""
    cover = av.stream.Disposition.attached_pic
    streams = container.demuxer.streams.video
    return next((s for s in streams if s.codec_context and not s.disposition & cover), None)


def _is_common(picture: Any) -> bool:
    codec = picture.codec_context
    return codec.name == "h264" and codec.pix_fmt in ("yuv420p", "yuvj420p")


def _type_as_is(container: Container) -> str | None:
    codec = container.tracks[0].codec_context
    if len(container.tracks) > 1 or not codec or abs(container.start_time) > 0.05:
        return None
    is_usual = codec.channels <= 2 and 8000 <= codec.sample_rate <= 96000
    return _PLAYED_AS_IS.get((container.format, codec.name)) if is_usual else None


def _write(upload: IO[bytes], choice: TrackChoice, copy: IO[bytes], way: Any) -> list[int]:
    copy.seek(0)
    copy.truncate()
    with (
        closing(Container(upload, upload.name)) as container,
        closing(_Sound(upload, choice)) as sound,
        av.open(copy, "w", format="mp4") as output,
    ):
        track = output.add_stream(
            "aac", _RATE, {"aac_coder": "fast"}, layout="mono", bit_rate=_BIT_RATE
        )
        pictures: Iterator[Any] = way(container, output) if way else iter(())
        waiting, position = next(pictures, None), 0
        for samples in sound:
            frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
            frame.sample_rate, frame.time_base, frame.pts = _RATE, Fraction(1, _RATE), position
            output.mux(track.encode(frame))
            position += len(samples)
            while waiting is not None and waiting.pts * waiting.time_base < position / _RATE:
                output.mux(waiting)
                waiting = next(pictures, None)
        output.mux(track.encode(None))
    return sound.peaks()


def _packets(container: Container) -> Iterator[Any]:
    """Of the picture. The sound's reader moves about in the same file meanwhile."""
    packets = container.demuxer.demux(_picture(container))
    while True:
        container.restore_position()
        packet = next(packets, None)
        container.save_position()
        if packet is None:
            return
        yield packet


def _frames(container: Container) -> Iterator[Any]:
    for packet in _packets(container):
        with suppress(av.FFmpegError):  # a damaged frame leaves the one before it on screen
            yield from packet.decode()


def _copied(container: Container, output: Any) -> Iterator[Any]:
    stream = output.add_stream_from_template(_picture(container))
    for packet in _packets(container):
        if packet.size:
            shift = round(container.start_time / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
            yield packet


def _encoded(container: Container, output: Any) -> Iterator[Any]:
    options = {"preset": "ultrafast", "crf": "28", "g": str(2 * _PICTURES_A_SECOND)}
    stream, latest = None, -1
    for frame in _frames(container):
        number = round(((frame.time or 0) - container.start_time) * _PICTURES_A_SECOND)
        if number <= latest:
            continue
        if not stream:
            width = frame.width * (_picture(container).sample_aspect_ratio or 1)
            scale = min(_PICTURE_SIDE / max(width, frame.height), 1)
            size = [2 * max(round(side * scale / 2), 1) for side in (width, frame.height)]
            turns = round(frame.rotation / 90)
            width, height = size[::-1] if turns % 2 else size
            stream = output.add_stream(
                "h264", _PICTURES_A_SECOND, options, width=width, height=height
            )
        upright = np.rot90(frame.reformat(*size, "rgb24").to_ndarray(), turns)
        shown = av.VideoFrame.from_ndarray(np.ascontiguousarray(upright), "rgb24")
        shown.pts, shown.time_base, latest = number, Fraction(1, _PICTURES_A_SECOND), number
        yield from stream.encode(shown)
    yield from stream.encode(None) if stream else ()
