"""Cuts a long recording into parts at pauses.

Each part becomes a file, because a call with `start` still decodes all that comes before it.
"""

import io
import wave
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from harken import Model, _core
from harken.media import AudioReader
from harken.media.conversion import RATE, downmixed, resampled

LONGEST_PART = 360  # seconds

_TICK = RATE // 100  # cuts fall on hundredths of a second, as Whisper's times do
_EARLIEST_CUT, _LATEST_CUT = 270 * RATE, 330 * RATE


@dataclass(frozen=True)
class Part:
    start: float
    samples: NDArray[np.int16]  # (frames, channels)

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / RATE


def as_wav(samples: NDArray[np.int16]) -> io.BytesIO:
    """From (frames, channels) at 16 kHz."""
    file = io.BytesIO()
    with wave.open(file, "wb") as wav:
        wav.setparams((samples.shape[1], 2, RATE, 0, "NONE", ""))
        wav.writeframes(samples.tobytes())
    return file


def as_integers(samples: NDArray[np.float32]) -> NDArray[np.int16]:
    return np.nan_to_num(samples * 32768).round().clip(-32768, 32767).astype(np.int16)


def split(
    reader: AudioReader, model: Model, keeps_channels: bool, starts: Sequence[float] = ()
) -> Iterator[Part]:
    """`starts` are those of an earlier splitting, whose cuts are then made again."""
    later_starts = (round(seconds * RATE) for seconds in starts[1:])
    held: list[NDArray[np.int16]] = []
    start = frames = 0
    for block in _resampled(reader, keeps_channels):
        held.append(block)
        frames += len(block)
        if frames > LONGEST_PART * RATE:
            samples = _joined(held)
            cut = next(later_starts, start) - start
            cut = cut or _EARLIEST_CUT + _pause(model, samples[_EARLIEST_CUT:_LATEST_CUT])
            yield Part(start / RATE, samples[:cut])
            held, start, frames = [samples[cut:]], start + cut, frames - cut
    yield Part(start / RATE, _joined(held))


def _resampled(reader: AudioReader, keeps_channels: bool) -> Iterator[NDArray[np.int16]]:
    """Two channels always stay two, since the core can mix even those in opposite phase."""
    blocks = (
        block
        for channels, run in groupby(iter(reader.read, None), lambda block: len(block[0]))
        for block in (run if keeps_channels or channels <= 2 else downmixed(run))
    )
    for samples in resampled(blocks):
        yield as_integers(samples.T)


def _joined(blocks: list[NDArray[np.int16]]) -> NDArray[np.int16]:
    channels = max((block.shape[1] for block in blocks), default=1)
    widened = [_widened(block, channels) for block in blocks]
    return np.concatenate([np.zeros((0, channels), np.int16), *widened])


def _widened(block: NDArray[np.int16], channels: int) -> NDArray[np.int16]:
    """Pad to `channels` when the layout changes: mono is copied, other new channels are silent."""
    if block.shape[1] in (1, channels):
        return np.broadcast_to(block, (len(block), channels))
    return np.pad(block, ((0, 0), (0, channels - block.shape[1])))


def _pause(model: Model, samples: NDArray[np.int16]) -> int:
    block = np.ascontiguousarray(samples.T / 32768, np.float32)
    return round(_core.find_split(model._open(), block, RATE) * RATE / _TICK) * _TICK
