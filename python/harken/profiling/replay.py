"""Plays a recording into a stream, on a clock that counts the compute time."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harken.live import Stream
from harken.results import Update

_PACKET_SECONDS = 0.02


@dataclass(frozen=True)
class TimedUpdate:
    update: Update
    shown: float  # when it would have appeared, in seconds from the recording's start
    seconds: float  # of compute


def replay(
    stream: Stream, samples: NDArray[np.float32], rate: int, *, real_time: bool = False
) -> Iterator[TimedUpdate]:
    """`samples` are (frames,) or (frames, channels). The last update is that of `finish`.

    A stream with a hypothesis model works between updates too, so it needs `real_time`.
    """
    clock, fed, origin = 0.0, 0, time.perf_counter()
    while fed < len(samples):
        if real_time:
            fed = _feed_until_due(stream, samples, rate, fed, origin)
            clock = time.perf_counter() - origin
        else:
            clock = max(clock, min(fed / rate + stream.interval, len(samples) / rate))
        arrived = min(round(clock * rate), len(samples))
        began = time.perf_counter()
        stream.feed(samples[fed:arrived])
        update = stream.update() if arrived < len(samples) else stream.finish()
        seconds = time.perf_counter() - began
        clock, fed = clock + seconds, arrived
        yield TimedUpdate(update, clock, seconds)


def _feed_until_due(
    stream: Stream, samples: NDArray[np.float32], rate: int, fed: int, origin: float
) -> int:
    """Feed as a microphone would, until a loop over the stream would make an update."""
    while True:
        arrived = min(round((time.perf_counter() - origin) * rate), len(samples))
        stream.feed(samples[fed:arrived])
        fed = arrived
        if fed == len(samples) or not (wait := stream.seconds_until_due):
            return fed
        time.sleep(min(wait, _PACKET_SECONDS))
