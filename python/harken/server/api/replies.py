"""Transcripts in OpenAI's response formats and stream events."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from starlette.responses import JSONResponse, PlainTextResponse, Response

from harken import Segment, Transcript, Word, writers
from harken._core import language_name
from harken.results import all_warnings
from harken.server.api.notes import warning_header, with_notes
from harken.server.api.speakers import SpeakerLetters

_LEAST_PROBABILITY = 1e-9
_SEGMENT_FIELDS = (
    *("id", "seek", "start", "end", "text", "tokens", "temperature"),
    *("avg_logprob", "compression_ratio", "no_speech_prob"),
)


def logprobs(words: Iterable[Word]) -> list[dict[str, Any]]:
    """Each word stands for a token, since a transcript has probabilities only for words."""
    return [
        {
            "token": word.word,
            "bytes": list(word.word.encode()),
            "logprob": math.log(max(word.probability, _LEAST_PROBABILITY)),
        }
        for word in words
    ]


def usage(seconds: float) -> dict[str, Any]:
    return {"type": "duration", "seconds": math.ceil(seconds)}


def findings(languages: Iterable[str | None], warnings: list[str]) -> dict[str, Any]:
    """The fields of a finished text that are left out when they are empty."""
    codes = [{"code": code} for code in dict.fromkeys(languages) if code]
    return {name: value for name, value in [("languages", codes), ("warnings", warnings)] if value}


@dataclass(frozen=True)
class Writer:
    format: str
    task: str
    letters: SpeakerLetters
    has_words: bool
    has_logprobs: bool

    def reply(self, result: Transcript) -> Response:
        text, warnings = result.text.lstrip(), all_warnings(result)
        if self.format in ("text", "srt", "vtt"):
            content = text + "\n" if self.format == "text" else writers.render(result, self.format)
            content = with_notes(content, warnings) if self.format == "vtt" else content
            return PlainTextResponse(content, headers=warning_header(warnings))
        body: dict[str, Any] = {"text": text, "usage": usage(result.duration)}
        body |= findings((s.language for s in result.segments), warnings)
        body |= self._logprobs(result.segments)
        if self.format != "json":
            body |= {"task": self.task, "duration": result.duration}
        if self.format == "diarized_json":
            body["segments"] = list(map(self._diarized, result.segments))
        if self.format == "verbose_json":
            language = "en" if self.task == "translate" else result.language or ""
            body["language"] = language_name(language)
            body["segments"] = [
                {f: getattr(s, f) for f in _SEGMENT_FIELDS} for s in result.segments
            ]
            if self.has_words:
                body["words"] = [
                    {"word": word.word.strip(), "start": word.start, "end": word.end}
                    for segment in result.segments
                    for word in segment.words or ()
                ]
        return JSONResponse(body)

    def events(self, results: Iterable[Segment | Transcript]) -> Iterator[dict[str, Any]]:
        """Only finished segments are sent, so the deltas join into the final text."""
        segments: list[Segment] = []
        warnings: list[str] = []
        for result in results:
            if isinstance(result, Transcript):
                warnings = all_warnings(result)
                continue
            text = result.text if segments else result.text.lstrip()
            segments.append(result)
            delta = {"type": "transcript.text.delta", "delta": text, **self._logprobs([result])}
            if result.speaker:
                diarized = self._diarized(result)
                yield delta | {"segment_id": diarized["id"]}
                yield diarized
            else:
                yield delta
        yield {
            "type": "transcript.text.done",
            "text": "".join(segment.text for segment in segments).lstrip(),
            **findings((segment.language for segment in segments), warnings),
            **self._logprobs(segments),
        }

    def _diarized(self, segment: Segment) -> dict[str, Any]:
        return {"type": "transcript.text.segment", **self.letters.describe(segment)}

    def _logprobs(self, segments: Iterable[Segment]) -> dict[str, Any]:
        words = (word for segment in segments for word in segment.words or ())
        return {"logprobs": logprobs(words)} if self.has_logprobs else {}
