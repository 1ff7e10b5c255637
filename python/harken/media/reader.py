"""One reader for every kind of input."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from harken.errors import AudioError, OptionError
from harken.media.arrays import (
    MAX_RATE,
    MIN_RATE,
    Block,
    array_blocks,
    channels_first,
    checked_array,
)
from harken.media.containers import open_seekable
from harken.media.decoder import SeekError
from harken.media.files import decode_file
from harken.media.report import Report
from harken.media.tracks import TrackChoice

AudioInput: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes] | ArrayLike

_DEFAULT_RATE = 16000
_SEEK_TOLERANCE = 0.03  # seconds, about one frame of a codec


class AudioReader:
    """Reads a path, a binary file, encoded bytes or an array of samples, a second at a time.

    Nothing is opened before the first `read` or `duration`. A file object is read from its
    current position and left open. `warnings` says what was lost or left out, as it is met.

    Seeking trusts the file's index, which may be wrong. So `may_seek` is only for a file that
    `seeks_exactly` has checked.
    """

    def __init__(
        self,
        audio: AudioInput,
        sample_rate: int | None = None,
        choice: TrackChoice | None = None,
        *,
        may_seek: bool = False,
    ) -> None:
        if sample_rate is not None:
            _check_sample_rate(audio, sample_rate)
        self._choice = choice or TrackChoice()
        if self._choice.track is not None and not _is_encoded(audio):
            raise OptionError("track is for files; an array of samples has no tracks")
        self.warnings: list[str] = []
        self._report = Report(self.warnings)
        self.name = _name_of(audio)
        self._audio = audio
        self._sample_rate = int(sample_rate or _DEFAULT_RATE)
        self._resources = ExitStack()
        self._blocks: Iterator[Block] | None = None
        self._duration: float | None = None
        self._may_seek, self._start = may_seek, 0
        self.error: AudioError | None = None

    @property
    def duration(self) -> float | None:
        """An estimate in seconds; None if unknown, or if opening failed, which `read` raises."""
        if self._blocks is None:
            self._open()
        return self._duration

    def skip_to(self, second: int) -> int:
        """Before the first `read`. Returns the second at which reading starts: that, or else 0."""
        if self._may_seek and self._blocks is None:
            self._start = second
            self._open()
        return self._start

    def read(self) -> Block | None:
        """The next C-contiguous (channels, frames) block and its rate, or None at the end.

        The rate and the number of channels may change between blocks.
        """
        blocks = self._open() if self._blocks is None else self._blocks
        block = None
        try:
            block = next(blocks, None)
        except (AudioError, OSError) as error:
            self._fail(error)
        if self.error is not None:
            raise self.error
        if block is None:
            self.close()
        return block

    def close(self) -> None:
        self._blocks = iter(())
        self._resources.close()

    def _open(self) -> Iterator[Block]:
        try:
            if _is_encoded(self._audio):
                file = open_seekable(self._audio, self._resources)
                source = (file, self.name, self._choice, self._resources, self._report)
                try:
                    self._duration, blocks = decode_file(*source, self._start)
                except SeekError:
                    self._start = 0
                    self._duration, blocks = decode_file(*source)
            else:
                samples = channels_first(checked_array(self._audio))
                self._duration = samples.shape[1] / self._sample_rate
                self._start, blocks = 0, array_blocks(samples, self._sample_rate)
        except (AudioError, OSError) as error:
            self._fail(error)
            return iter(())
        self._resources.callback(blocks.close)
        self._blocks = blocks
        return blocks

    def _fail(self, error: Exception) -> None:
        cause = getattr(error, "strerror", None) or error
        self.error = AudioError(f"{self.name}: {cause}")
        self.error.__cause__ = error.__cause__ if isinstance(error, AudioError) else error
        self.close()


def duration_of(audio: AudioInput) -> float | None:
    with closing(AudioReader(audio)) as reader:
        return reader.duration


def seeks_exactly(audio: AudioInput, choice: TrackChoice, second: int, duration: float) -> bool:
    """Whether reading from `second` ends at the `duration` that reading from the start gave."""
    with closing(AudioReader(audio, choice=choice, may_seek=True)) as reader:
        if reader.skip_to(second) != second:
            return False
        rest = sum(samples.shape[1] / rate for samples, rate in iter(reader.read, None))
    return abs(second + rest - duration) <= _SEEK_TOLERANCE


def _is_encoded(audio: object) -> bool:
    return isinstance(audio, str | os.PathLike | bytes | bytearray) or hasattr(audio, "read")


def _name_of(audio: object) -> str:
    if isinstance(audio, str | os.PathLike):
        return os.fsdecode(audio)
    if hasattr(audio, "read"):
        name = getattr(audio, "name", None)
        return name if isinstance(name, str) else "<file>"
    return "<bytes>" if _is_encoded(audio) else "<samples>"


def _check_sample_rate(audio: object, rate: Any) -> None:
    if _is_encoded(audio):
        raise OptionError(
            f"sample_rate is for arrays of samples; {_name_of(audio)} states its own rate"
        )
    is_number = isinstance(rate, int | float | np.integer | np.floating)
    if not (is_number and MIN_RATE <= rate <= MAX_RATE and rate == int(rate)):
        raise OptionError(
            f"sample_rate must be a whole number from {MIN_RATE} to {MAX_RATE}, not {rate!r}"
        )
