"""Joins and cuts recordings into windows of varied lengths, whatever their own lengths."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np
from numpy.typing import NDArray

from harken import Model, _core
from harken.media import AudioReader
from harken.train.corpus import Recording
from harken.train.workspace import digest

RATE = 16000
_BLOCKS_AT_ONCE = 300  # of about a second each, at the file's own rate and channels
_JOINED = 2
_LONGEST = 29.5
_LONGEST_SHARE = 0.25
_OTHER_SECONDS = (2.5, 16)
_CUT_REACH = 0.4  # how far back from a window's end a cut may lie, as a share of its length
_PAUSE = RATE // 5
_SHORTEST = RATE  # a remainder below this stays with the window before it, if it fits


@dataclass(frozen=True)
class RecordingGroup:
    """Recordings of one speaker that are joined before they are cut into windows."""

    recordings: tuple[Recording, ...]

    @property
    def key(self) -> str:
        return digest(*(recording.key for recording in self.recordings))

    @property
    def reference(self) -> str:
        return " ".join(recording.text for recording in self.recordings).strip()


def join(recordings: Sequence[Recording]) -> list[RecordingGroup]:
    alike: dict[tuple[str, bool], list[Recording]] = {}
    for recording in dict.fromkeys(recordings):
        alike.setdefault((recording.speaker, bool(recording.text)), []).append(recording)
    return [
        RecordingGroup(tuple(same[first : first + _JOINED]))
        for same in alike.values()
        for first in range(0, len(same), _JOINED)
    ]


def read_samples(recording: Recording) -> NDArray[np.float32]:
    """Mono at 16 kHz, within the range that an array of samples may have."""
    pieces = [np.zeros(0, np.float32)]
    for rate, blocks in groupby(iter(AudioReader(recording.path).read, None), lambda b: b[1]):
        while some := [samples for samples, _ in islice(blocks, _BLOCKS_AT_ONCE)]:
            pieces.append(_core.tools.condition(some, rate))
    whole = np.concatenate(pieces)
    whole /= max(1, np.abs(whole).max(initial=0) / 2)
    return whole


def cut_at_pauses(model: Model, samples: NDArray[np.float32]) -> Iterator[NDArray[np.float32]]:
    """Windows of the length that transcription uses. There is at least one."""
    last = round(_LONGEST * RATE)
    first = round(last * (1 - _CUT_REACH))
    while len(samples) > last:
        end = first + round(RATE * _core.find_split(model.core, samples[None, first:last], RATE))
        yield samples[:end]
        samples = samples[end:]
    yield samples


def cut(samples: NDArray[np.float32]) -> Iterator[NDArray[np.float32]]:
    """Windows of random lengths that end at quiet places. The same audio gives the same cuts."""
    random = np.random.default_rng(len(samples))
    while len(samples):
        seconds = _LONGEST if random.random() < _LONGEST_SHARE else random.uniform(*_OTHER_SECONDS)
        end = round(seconds * RATE)
        if len(samples) <= min(end + _SHORTEST, _LONGEST * RATE):
            end = len(samples)
        else:
            first = round(end * (1 - _CUT_REACH))
            energy = np.cumsum(np.square(samples[first:end], dtype=np.float64))
            end = first + int(np.argmin(energy[_PAUSE:] - energy[:-_PAUSE])) + _PAUSE // 2
        yield samples[:end]
        samples = samples[end:]
