"""Carries out a request on a Harken model."""

import warnings
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

import harken
from harken.compat.faster_whisper._arguments import Clip, Request
from harken.compat.faster_whisper._prompts import prompt_options
from harken.compat.faster_whisper._results import Segment, TranscriptionInfo, convert, joined, moved
from harken.compat.faster_whisper.audio import check_mono, decode_audio
from harken.results import all_warnings

RATE = 16000


def transcribe(
    model: harken.Model, request: Request
) -> tuple[Generator[Segment], TranscriptionInfo]:
    samples = _samples_of(request.arguments["audio"])
    prompt = prompt_options(
        model, request.arguments["hotwords"], request.arguments["initial_prompt"]
    )
    options, notes = request.options | prompt, list(request.notes)
    language = request.arguments["language"] or None
    if not is_multilingual(model):  # faster-whisper carries on where Harken would refuse
        if language not in (None, "en"):
            notes.append(f"this model knows only English, so Harken ignores language={language!r}")
        language = "en"
        options |= {"task": "transcribe", "multilingual": False}
    for note in notes:
        warnings.warn(note, stacklevel=3)

    found: tuple[str, float, list[tuple[str, float]] | None] = (language or "", 1.0, None)
    if language is None:
        pieces = list(_cut(samples, request.clips))
        detected = model.detect_language(np.concatenate(pieces) if pieces[1:] else pieces[0])
        language, found = detected.language, describe_language(detected)
    if not options["multilingual"]:
        options["language"] = language
    model.check_options(**options)  # a wrong option is an error now, not in the loop

    duration = len(samples) / RATE
    kept = sum(map(len, _cut(samples, request.clips))) / RATE if request.batches_clips else duration
    decode = _in_one_batch if request.batches_clips else _in_turn
    decoded = decode(model, samples, request.clips, options)
    segments = _numbered(decoded, duration, request.arguments["log_progress"])
    return segments, TranscriptionInfo(
        language=found[0],
        language_probability=found[1],
        duration=duration,
        duration_after_vad=kept,
        all_language_probs=found[2],
        transcription_options=request.described(),
        vad_options=request.vad,
    )


def describe_language(found: harken.DetectedLanguage) -> tuple[str, float, list[tuple[str, float]]]:
    """Programs look the code up, so there is one even if nobody speaks."""
    return found.language or "en", found.probability, list(found.probabilities.items())


def is_multilingual(model: harken.Model) -> bool:
    return model.info.languages != ("en",)


def _samples_of(audio: Any) -> NDArray[Any]:
    """A copy, since a program may delete its file or refill its buffer before it reads segments."""
    samples = np.array(audio) if hasattr(audio, "__array__") else np.asarray(decode_audio(audio))
    return check_mono(samples)


def _cut(samples: NDArray[Any], clips: Sequence[Clip]) -> Iterator[NDArray[Any]]:
    for start, end in clips:
        yield samples[
            round(start * RATE) : None if end is None else round(min(end * RATE, len(samples)))
        ]


def _in_turn(
    model: harken.Model, samples: NDArray[Any], clips: Sequence[Clip], options: dict[str, Any]
) -> Iterator[Segment]:
    for start, end in clips:
        yield from map(convert, model.iter_segments(samples, start=start, end=end, **options))


def _in_one_batch(
    model: harken.Model, samples: NDArray[Any], clips: Sequence[Clip], options: dict[str, Any]
) -> Iterator[Segment]:
    """Every clip has a segment, if need be an empty one, since programs pair them in order."""
    duration = len(samples) / RATE
    times = [(start, max(start, duration) if end is None else end) for start, end in clips]
    results = model.transcribe_many(_cut(samples, clips), **options)
    for (start, end), result in zip(times, results, strict=True):
        if isinstance(result, harken.HarkenError):
            raise result
        for message in all_warnings(result):
            warnings.warn(f"in the clip that starts at {start:g} s: {message}", stacklevel=3)
        parts = [moved(convert(segment), start) for segment in result.segments]
        if options["without_timestamps"] or not parts:
            parts = [joined(parts, start, end, options["word_timestamps"])]
        yield from parts


def _numbered(
    segments: Iterator[Segment], duration: float, log_progress: bool
) -> Generator[Segment]:
    with tqdm(total=round(duration), unit="s", disable=not log_progress) as bar:
        for number, segment in enumerate(segments, 1):
            bar.update(round(min(segment.end, duration)) - bar.n)
            segment.id = number
            yield segment
        bar.update(round(duration) - bar.n)
