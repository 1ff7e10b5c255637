"""Adds noise to clips. A clip gets the same noise at every level and in every configuration."""

import math
import os
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby, islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from harken import _core
from harken.errors import AudioError, OptionError
from harken.evaluate.clips import Clip
from harken.folders import media_below
from harken.media import AudioReader, TrackChoice

Samples: TypeAlias = NDArray[np.float32]
Noise: TypeAlias = Callable[[Clip, int, np.random.Generator], Samples]

_VOICES = 6
_MIN_VOICES = 3  # fewer sound like another speaker, whom the model would transcribe
_CANDIDATES = 64
_SOURCE_SECONDS = 60  # of each voice or recording of noise, which then repeats


@dataclass(frozen=True)
class Condition:
    """A kind and level of noise to add to the clips. The default adds none."""

    name: str | None = None
    snr: float | None = None
    noise: Noise | None = None

    def apply(self, clip: Clip) -> Path | Samples:
        if self.noise is None or self.snr is None:
            return clip.path
        speech = read_samples(clip.path, language=clip.language)
        random = np.random.default_rng(zlib.crc32(ascii(clip.name).encode()))
        return mix(speech, self.noise(clip, len(speech), random), self.snr)


def find_noise(name: str, clips: Sequence[Clip]) -> Noise:
    """`name` is white, babble, or the path of a recording or a folder of them."""
    if name == "white":
        return lambda _, length, random: random.standard_normal(length, np.float32)
    if name == "babble":
        voices = list({c.path: c for c in clips if c.reference and not c.error}.values())
        if len(voices) <= _MIN_VOICES:
            raise OptionError(
                f"babble is mixed from other clips, so it needs {_MIN_VOICES + 1} with speech; "
                "give --noise a recording of babble instead"
            )
        return partial(_babble, voices)
    files = _noise_files(name)
    return lambda _, length, random: _excerpt(files[random.integers(len(files))], length, random)


def mix(speech: Samples, noise: Samples, snr: float) -> Samples:
    """The sum, with `snr` decibels between the mean powers. It is scaled down, never clipped."""
    mixed = speech + _unit_power(noise) * (_rms(speech) / math.pow(10, snr / 20))
    return np.asarray(mixed / np.abs(mixed).max(initial=1), np.float32)


def read_samples(path: Path, seconds: int | None = None, language: str | None = None) -> Samples:
    """Mono at 16 kHz, the model's input, so that the SNR counts only noise within its band."""
    condition = _core.tools.condition
    with closing(AudioReader(path, choice=TrackChoice(language=language))) as reader:
        runs = groupby(islice(iter(reader.read, None), seconds), key=lambda block: block[1])
        pieces = [condition([samples for samples, _ in run], rate) for rate, run in runs]
    return np.concatenate([np.zeros(0, np.float32), *pieces])


def _babble(voices: list[Clip], clip: Clip, length: int, random: np.random.Generator) -> Samples:
    drawn = random.choice(len(voices), min(len(voices), _CANDIDATES), replace=False)
    others = [voices[index] for index in drawn if voices[index].path != clip.path]
    others.sort(
        key=lambda voice: (voice.reference == clip.reference, voice.speaker == clip.speaker)
    )
    babble, mixed = np.zeros(length, np.float32), 0
    for voice in others:
        with suppress(AudioError):  # that clip's error is reported under its own name
            babble += _unit_power(_excerpt(voice.path, length, random))
            mixed += 1
        if mixed == _VOICES:
            break
    if not mixed:
        raise AudioError("no other clip could be read, to make babble from")
    return babble


def _noise_files(name: str) -> list[Path]:
    def fail(message: str) -> None:
        raise AudioError(message)

    if not (os.path.isfile(name) or os.path.isdir(name)):
        raise OptionError(f"--noise takes white, babble, a recording or a folder, not {name!r}")
    files = sorted(media_below(name, fail)) if os.path.isdir(name) else [Path(name)]
    if not files:
        raise AudioError(f"{name} holds no recordings of noise")
    for file in files:
        _source(file)  # a bad one should show before the run
    return files


@lru_cache(maxsize=32)
def _source(path: Path) -> Samples:
    samples = read_samples(path, _SOURCE_SECONDS)
    if not samples.any():
        raise AudioError(f"{path}: it is silent, so it cannot serve as noise")
    return samples


def _excerpt(path: Path, length: int, random: np.random.Generator) -> Samples:
    """A random excerpt that starts on a nonzero sample, since silence cannot be amplified."""
    samples = _source(path)
    return np.resize(np.roll(samples, -random.choice(np.flatnonzero(samples))), length)


def _rms(samples: Samples) -> float:
    return float(np.sqrt(np.square(samples, dtype=np.float64).sum() / max(len(samples), 1)))


def _unit_power(samples: Samples) -> Samples:
    return samples / np.float32(_rms(samples) or 1)
