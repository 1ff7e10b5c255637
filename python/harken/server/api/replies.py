"""Transcripts in OpenAI's response formats and stream events."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from starlette.responses import JSONResponse, PlainTextResponse, Response

from harken import Segment, Transcript, writers
from harken._core import language_name
from harken.server.api.speakers import SpeakerLetters

_SEGMENT_FIELDS = (
    *("id", "seek", "start", "end", "text", "tokens", "temperature"),
    *("avg_logprob", "compression_ratio", "no_speech_prob"),
)


def usage(seconds: float) -> dict[str, Any]:
    return {"type": "duration", "seconds": math.ceil(seconds)}


def reply(result: Transcript, format: str, task: str, letters: SpeakerLetters) -> Response:
    text = result.text.lstrip()
    if format == "text":
        return PlainTextResponse(text + "\n")
    if format in ("srt", "vtt"):
        return PlainTextResponse(writers.render(result, format))
    body: dict[str, Any] = {"text": text, "usage": usage(result.duration)}
    if format != "json":
        body |= {"task": task, "duration": result.duration}
    if format == "diarized_json":
        body["segments"] = [_diarized(segment, letters) for segment in result.segments]
    if format == "verbose_json":
        language = "en" if task == "translate" else result.language or ""
        body["language"] = language_name(language)
        body["segments"] = [{f: getattr(s, f) for f in _SEGMENT_FIELDS} for s in result.segments]
        if any(segment.words for segment in result.segments):
            body["words"] = [
                {"word": word.word.strip(), "start": word.start, "end": word.end}
                for segment in result.segments
                for word in segment.words or ()
            ]
    if result.warnings:
        body["warnings"] = result.warnings
    return JSONResponse(body)


def events(segments: Iterable[Segment], letters: SpeakerLetters) -> Iterator[dict[str, Any]]:
    """Only finished segments are sent, so the deltas join into the final text."""
    deltas: list[str] = []
    for segment in segments:
        deltas.append(segment.text if deltas else segment.text.lstrip())
        delta = {"type": "transcript.text.delta", "delta": deltas[-1]}
        if segment.speaker:
            diarized = _diarized(segment, letters)
            yield delta | {"segment_id": diarized["id"]}
            yield diarized
        else:
            yield delta
    yield {"type": "transcript.text.done", "text": "".join(deltas)}


def _diarized(segment: Segment, letters: SpeakerLetters) -> dict[str, Any]:
    return {"type": "transcript.text.segment", **letters.describe(segment)}
