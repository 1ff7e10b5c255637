"""Checks arrays of samples, and turns them into blocks."""

from collections.abc import Generator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from harken.errors import AudioError

Block: TypeAlias = tuple[NDArray[np.float32], int]  # (channels, frames), and their rate
Blocks: TypeAlias = Generator[Block, None, None]

MIN_RATE, MAX_RATE = 1000, 768000

_MAX_ARRAY_CHANNELS = 8
_MAX_FLOAT_PEAK = 8.0  # leaves room for overshoot and mixing; unscaled integers lie far above


def live_block(audio: object, channels: int) -> NDArray[np.float32]:
    """A stream's next samples as (channels, frames). A short block's shape alone is ambiguous."""
    samples = checked_array(audio)
    if channels == 1 and samples.ndim <= 2 and (samples.ndim == 1 or 1 in samples.shape):
        return to_float(samples.reshape(1, samples.size))
    if samples.ndim == 2 and channels in samples.shape:
        return to_float(samples.T if samples.shape[1] == channels else samples)
    raise AudioError(
        f"shape {samples.shape} does not fit a stream with channels={channels}; "
        "pass (frames, channels)"
    )


def checked_array(audio: object) -> NDArray[Any]:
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


def channels_first(samples: NDArray[Any]) -> NDArray[Any]:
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


def array_blocks(samples: NDArray[Any], rate: int) -> Blocks:
    for start in range(0, samples.shape[1], rate):
        yield to_float(samples[:, start : start + rate]), rate


def to_float(samples: NDArray[Any]) -> NDArray[np.float32]:
    """A C-contiguous copy, with the full scale of integers mapped to -1 to 1."""
    block = np.array(samples, dtype=np.float32, order="C")
    if samples.dtype.kind != "f":
        half_range = 2.0 ** (8 * samples.dtype.itemsize - 1)
        if samples.dtype.kind == "u":
            block -= half_range
        block /= half_range
    return block
