"""Finds the pauses at which a long recording is cut into parts, for several workers."""

from collections.abc import Callable

import numpy as np

from harken import Model, _core
from harken.media import AudioReader, Block
from harken.media.conversion import RATE, downmixed, resampled

LONGEST_PART = 360  # seconds
_EARLIEST_CUT, _LATEST_CUT = 270, 330


def find_starts(
    reader: AudioReader, model: Model, check: Callable[[float], None]
) -> tuple[list[float], float]:
    """Each part's start, and the duration. `check` is given the seconds that have been read."""
    starts, seconds, held_from = [0.0], 0.0, 0.0
    held: list[Block] = []
    for samples, rate in iter(reader.read, None):
        if _EARLIEST_CUT <= seconds - starts[-1] < _LATEST_CUT:
            held_from = held_from if held else seconds
            held.append((samples, rate))
        seconds += samples.shape[1] / rate
        if seconds - starts[-1] > LONGEST_PART:
            check(seconds)
            mono = np.concatenate(list(resampled(downmixed(held))), axis=1)
            starts.append(round(held_from + _core.find_split(model.core, mono, RATE), 2))
            held = []
    check(seconds)
    return starts, seconds
