"""What `harken listen` needs of a source of audio, and a file as such a source."""

import os
import stat
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import groupby
from threading import Event
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

from harken.errors import AudioError, OptionError
from harken.media import AudioReader, TrackChoice
from harken.media.arrays import Block
from harken.media.conversion import downmixed, resampled

Blocks: TypeAlias = Generator[NDArray[Any], None, None]
Warn: TypeAlias = Callable[[str], None]

POLL = 0.05  # seconds that a thread may wait without checking whether it should stop
_BLOCKS_A_SECOND = 50


class Source(Protocol):
    rate: int
    channels: int
    can_wait: bool  # whether it can pause for a stream that has fallen behind

    def blocks(self, stop: Event, announce: Warn, warn: Warn) -> Blocks:
        """Yield (frames, channels) samples as they arrive, until they end or `stop` is set."""


class ReplayedFile:
    """Hands out each sample at the time when a microphone would have."""

    can_wait = True

    def __init__(self, path: str, choice: TrackChoice | None = None) -> None:
        # The reader would wait for a pipe's end.
        if os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode):
            raise OptionError(f"{path} is a pipe; read it with: harken listen - < {path}")
        with closing(AudioReader(path, choice=choice)) as reader:
            first = reader.read()
        if first is None:
            raise AudioError(f"{path}: the file holds no audio")
        self._path, self._choice = path, choice
        self.channels, self.rate = len(first[0]), first[1]

    def blocks(self, stop: Event, announce: Warn, warn: Warn) -> Blocks:
        began, played, step = time.monotonic(), 0, self.rate // _BLOCKS_A_SECOND
        for samples in self._decoded(warn):
            for start in range(0, len(samples), step):
                block = samples[start : start + step]
                played += len(block)
                if stop.wait(began + played / self.rate - time.monotonic()):
                    return
                yield block

    def _decoded(self, warn: Warn) -> Blocks:
        """Convert all blocks to the file's first rate and channels, which a stream must keep."""
        for layout, blocks in groupby(self._read(warn), lambda block: (len(block[0]), block[1])):
            if layout == (self.channels, self.rate):
                yield from (samples.T for samples, _ in blocks)
            else:
                for mono in resampled(downmixed(blocks), self.rate):
                    yield mono.T.repeat(self.channels, axis=1)

    def _read(self, warn: Warn) -> Iterator[Block]:
        warned = 0
        with closing(AudioReader(self._path, choice=self._choice)) as reader:
            while True:
                block = reader.read()
                for warning in reader.warnings[warned:]:
                    warn(warning)
                warned = len(reader.warnings)
                if block is None:
                    return
                yield block
