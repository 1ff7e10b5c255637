"""Decodes a whole recording into memory."""

import os
import warnings
from contextlib import closing
from numbers import Integral
from typing import IO, TypeAlias

import numpy as np
from numpy.typing import NDArray

from harken import OptionError
from harken.media import AudioReader
from harken.media.conversion import resampled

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
        blocks = ((_mixed(samples, channels), rate) for samples, rate in iter(reader.read, None))
        pieces += resampled(blocks, int(sampling_rate))
    for message in reader.warnings:
        warnings.warn(message, stacklevel=2)
    whole = np.concatenate(pieces, axis=1)
    return (whole[0], whole[1]) if split_stereo else whole[0]


def _mixed(block: Samples, channels: int) -> Samples:
    if channels == 1:
        return np.asarray(block.mean(axis=0, keepdims=True))
    return block[[0, min(1, len(block) - 1)]]
