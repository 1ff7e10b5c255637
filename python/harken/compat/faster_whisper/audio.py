"""Decodes a whole recording into memory."""

import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, groupby
from numbers import Integral
from typing import IO, TypeAlias

import numpy as np
from numpy.typing import NDArray

from harken import OptionError
from harken.media import AudioReader

Samples: TypeAlias = NDArray[np.float32]
AudioFile: TypeAlias = str | os.PathLike[str] | IO[bytes]


def decode_audio(
    input_file: AudioFile, sampling_rate: int = 16000, split_stereo: bool = False
) -> Samples | tuple[Samples, Samples]:
    """Mono float samples, or with `split_stereo` those of the left and the right channel."""
    if not isinstance(sampling_rate, Integral) or sampling_rate < 1:
        raise OptionError(f"sampling_rate must be a positive whole number, not {sampling_rate!r}")
    channels = 2 if split_stereo else 1
    pieces = [np.zeros((channels, 0), np.float32)]
    with closing(AudioReader(input_file)) as reader:
        for rate, run in groupby(iter(reader.read, None), key=lambda block: block[1]):
            blocks = (_mixed(samples, channels) for samples, _ in run)
            pieces += blocks if rate == sampling_rate else _resampled(blocks, rate, sampling_rate)
    for message in reader.warnings:
        warnings.warn(message, stacklevel=2)
    whole = np.concatenate(pieces, axis=1)
    return (whole[0], whole[1]) if split_stereo else whole[0]


def _mixed(block: Samples, channels: int) -> Samples:
    if channels == 1:
        return np.asarray(block.mean(axis=0, keepdims=True))
    return block[[0, min(1, len(block) - 1)]]


def _resampled(blocks: Iterable[Samples], rate: int, new_rate: int) -> Iterator[Samples]:
    import av

    def frame_of(block: Samples) -> av.AudioFrame:
        frame = av.AudioFrame.from_ndarray(block, "fltp", "mono" if len(block) == 1 else "stereo")
        frame.sample_rate = rate
        return frame

    resampler = av.AudioResampler("fltp", rate=int(new_rate))
    for frame in chain(map(frame_of, blocks), [None]):
        for output in resampler.resample(frame):
            yield np.asarray(output.to_ndarray(), np.float32)
