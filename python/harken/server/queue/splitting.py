"""Cuts a long recording into parts at pauses.

Each part becomes a file, because a call with `start` still decodes all that comes before it.
"""

import io
import wave
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import av
import numpy as np
from numpy.typing import NDArray

from harken.media import AudioReader

LONGEST_PART = 360  # seconds

_RATE = 16000
_TICK = _RATE // 100  # cuts fall on hundredths of a second, as Whisper's times do
_EARLIEST_CUT, _LATEST_CUT = 270 * _RATE, 330 * _RATE
_PAUSE_TICKS = 60


@dataclass(frozen=True)
class Part:
    start: float
    samples: NDArray[np.int16]  # (frames, channels)

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / _RATE

    def as_wav(self) -> io.BytesIO:
        file = io.BytesIO()
        with wave.open(file, "wb") as wav:
            wav.setparams((self.samples.shape[1], 2, _RATE, 0, "NONE", ""))
            wav.writeframes(self.samples.tobytes())
        return file


def split(reader: AudioReader) -> Iterator[Part]:
    held: list[NDArray[np.int16]] = []
    start = frames = 0
    for block in _resampled(reader):
        held.append(block)
        frames += len(block)
        if frames > LONGEST_PART * _RATE:
            samples = _joined(held)
            cut = _EARLIEST_CUT + _quietest(samples[_EARLIEST_CUT:_LATEST_CUT])
            yield Part(start / _RATE, samples[:cut])
            held, start, frames = [samples[cut:]], start + cut, frames - cut
    yield Part(start / _RATE, _joined(held))


def _resampled(reader: AudioReader) -> Iterator[NDArray[np.int16]]:
    """Two channels stay two, since the core can mix even those wired in opposite phase."""
    blocks = iter(reader.read, None)
    for (channels, rate), run in groupby(blocks, lambda block: (len(block[0]), block[1])):
        layout, width = ("stereo", 2) if channels == 2 else ("mono", 1)
        resampler = av.AudioResampler("s16", layout, _RATE)
        for samples, _ in run:
            kept = samples if channels == 2 else samples.mean(axis=0, keepdims=True)
            frame = av.AudioFrame.from_ndarray(kept, "fltp", layout)
            frame.sample_rate = rate
            yield from _arrays(resampler.resample(frame), width)
        yield from _arrays(resampler.resample(None), width)


def _arrays(frames: list[av.AudioFrame], channels: int) -> Iterator[NDArray[np.int16]]:
    return (frame.to_ndarray().astype(np.int16).reshape(-1, channels) for frame in frames)


def _joined(blocks: list[NDArray[np.int16]]) -> NDArray[np.int16]:
    channels = max((block.shape[1] for block in blocks), default=1)
    widened = [np.broadcast_to(block, (len(block), channels)) for block in blocks]
    return np.concatenate([np.zeros((0, channels), np.int16), *widened])


def _quietest(samples: NDArray[np.int16]) -> int:
    """The middle of the quietest stretch. The taper centres it in a pause that is shorter."""
    energy = np.square(samples, dtype=np.float32).reshape(len(samples) // _TICK, -1).sum(axis=1)
    loudness = np.convolve(energy, np.hanning(_PAUSE_TICKS), "valid")
    return (int(loudness.argmin()) + _PAUSE_TICKS // 2) * _TICK
