"""Decodes a whole recording into memory."""

import os
import warnings
from contextlib import closing
from numbers import Integral
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from harken import AudioError, OptionError
from harken.media import AudioReader
from harken.media.conversion import resampled

Samples: TypeAlias = NDArray[np.float32]
AudioFile: TypeAlias = str | os.PathLike[str] | IO[bytes]


class MissingAudio(FileNotFoundError, AudioError):
    """Programs catch it either as faster-whisper's error or as Harken's."""


def decode_audio(
    input_file: AudioFile, sampling_rate: int = 16000, split_stereo: bool = False
) -> Samples | tuple[Samples, Samples]:
    """Mono float samples, or with `split_stereo` those of the left and the right channel."""
    new_rate = check_rate(sampling_rate)
    channels = 2 if split_stereo else 1
    pieces = [np.zeros((channels, 0), np.float32)]
    try:
        with closing(AudioReader(input_file)) as reader:
            blocks = ((_mixed(block, channels), rate) for block, rate in iter(reader.read, None))
            pieces += resampled(blocks, new_rate)
    except AudioError as error:
        if isinstance(cause := error.__cause__, FileNotFoundError):
            raise MissingAudio(cause.errno, cause.strerror, cause.filename) from None
        raise
    for message in reader.warnings:
        warnings.warn(message, stacklevel=2)
    whole = np.concatenate(pieces, axis=1)
    return (whole[0], whole[1]) if split_stereo else whole[0]


def check_rate(rate: object) -> int:
    if not isinstance(rate, Integral) or rate < 1:
        raise OptionError(f"sampling_rate must be a positive whole number, not {rate!r}")
    return int(rate)


def check_mono(samples: NDArray[Any]) -> NDArray[Any]:
    if samples.ndim != 1:
        raise AudioError(
            f"an array must hold one channel, but this one has the shape {samples.shape}"
        )
    return samples


def _mixed(block: Samples, channels: int) -> Samples:
    if channels == 1:
        return np.asarray(block.mean(axis=0, keepdims=True))
    return block[[0, min(1, len(block) - 1)]]
