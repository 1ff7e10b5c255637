"""Carries out a request on a Harken model."""

import warnings
from collections.abc import Generator, Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

import harken
from harken.compat.faster_whisper._arguments import Request
from harken.compat.faster_whisper._results import Segment, TranscriptionInfo, convert
from harken.compat.faster_whisper.audio import decode_audio

_RATE = 16000


def transcribe(
    model: harken.Model, request: Request
) -> tuple[Generator[Segment], TranscriptionInfo]:
    samples = _samples_of(request.arguments["audio"])
    options, notes = dict(request.options), list(request.notes)
    language = request.arguments["language"] or None
    # Every multilingual Whisper has German. faster-whisper carries on where Harken would refuse.
    if not knows(model, "de"):
        if language not in (None, "en"):
            notes.append(f"this model knows only English, so Harken ignores language={language!r}")
        language = "en"
        options |= {"task": "transcribe", "multilingual": False}
    for note in notes:
        warnings.warn(note, stacklevel=3)

    found: tuple[str, float, list[tuple[str, float]] | None] = (language or "", 1.0, None)
    if language is None:
        detected = model.detect_language(samples, start=request.clips[0][0])
        language, found = detected.language, describe_language(detected)
    if not options["multilingual"]:
        options["language"] = language
    model.check_options(**options)  # a wrong option is an error now, not in the loop

    duration = len(samples) / _RATE
    runs = (model.iter_segments(samples, start=a, end=b, **options) for a, b in request.clips)
    segments = _converted(chain.from_iterable(runs), duration, request.arguments["log_progress"])
    return segments, TranscriptionInfo(
        language=found[0],
        language_probability=found[1],
        duration=duration,
        duration_after_vad=duration,
        all_language_probs=found[2],
        transcription_options=request.described(),
        vad_options=request.vad,
    )


def describe_language(found: harken.DetectedLanguage) -> tuple[str, float, list[tuple[str, float]]]:
    """Programs look the code up, so there is one even if nobody speaks."""
    return found.language or "en", found.probability, list(found.probabilities.items())


def knows(model: harken.Model, language: str) -> bool:
    try:
        model.check_options(language=language, drafter=None)
    except harken.OptionError:
        return False
    return True


def _samples_of(audio: Any) -> NDArray[Any]:
    """A copy, since a program may delete its file or refill its buffer before it reads segments."""
    samples = np.array(audio) if hasattr(audio, "__array__") else np.asarray(decode_audio(audio))
    if samples.ndim != 1:
        raise harken.AudioError(
            f"an array must hold one channel at 16 kHz, but this one has the shape {samples.shape}"
        )
    return samples


def _converted(
    segments: Iterator[harken.Segment], duration: float, log_progress: bool
) -> Generator[Segment]:
    with tqdm(total=round(duration), unit="s", disable=not log_progress) as bar:
        for number, segment in enumerate(segments, 1):
            bar.update(round(segment.end) - bar.n)
            yield convert(segment, number)
        bar.update(round(duration) - bar.n)
