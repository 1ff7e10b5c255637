"""The result types, with faster-whisper's fields in its order."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import harken
from harken.compat.faster_whisper.vad import VadOptions

_SEEKS_PER_SECOND = 100


@dataclass
class Word:
    start: float
    end: float
    word: str
    probability: float

    def _asdict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass
class Segment:
    id: int
    seek: int
    start: float
    end: float
    text: str
    tokens: list[int]
    avg_logprob: float
    compression_ratio: float
    no_speech_prob: float
    words: list[Word] | None
    temperature: float | None

    def _asdict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass
class TranscriptionOptions:
    beam_size: int
    best_of: int
    patience: float
    length_penalty: float
    repetition_penalty: float
    no_repeat_ngram_size: int
    log_prob_threshold: float | None
    no_speech_threshold: float | None
    compression_ratio_threshold: float | None
    condition_on_previous_text: bool
    prompt_reset_on_temperature: float
    temperatures: list[float]
    initial_prompt: str | Iterable[int] | None
    prefix: str | None
    suppress_blank: bool
    suppress_tokens: Sequence[int] | None
    without_timestamps: bool
    max_initial_timestamp: float
    word_timestamps: bool
    prepend_punctuations: str
    append_punctuations: str
    multilingual: bool
    max_new_tokens: int | None
    clip_timestamps: str | Sequence[float]
    hallucination_silence_threshold: float | None
    hotwords: str | None


@dataclass
class TranscriptionInfo:
    language: str
    language_probability: float
    duration: float
    duration_after_vad: float
    all_language_probs: list[tuple[str, float]] | None
    transcription_options: TranscriptionOptions
    vad_options: VadOptions | None


def convert(segment: harken.Segment) -> Segment:
    words = segment.words
    return Segment(
        id=segment.id,
        seek=segment.seek,
        start=segment.start,
        end=segment.end,
        text=segment.text,
        tokens=list(segment.tokens),
        avg_logprob=segment.avg_logprob,
        compression_ratio=segment.compression_ratio,
        no_speech_prob=segment.no_speech_prob,
        words=None
        if words is None
        else [Word(w.start, w.end, w.word, w.probability) for w in words],
        temperature=segment.temperature,
    )


def moved(segment: Segment, seconds: float) -> Segment:
    """From a clip's clock to the recording's."""

    def later(time: float) -> float:
        return round(time + seconds, 3)

    words = segment.words and [
        replace(word, start=later(word.start), end=later(word.end)) for word in segment.words
    ]
    seek = segment.seek + int(seconds * _SEEKS_PER_SECOND)
    return replace(
        segment, seek=seek, start=later(segment.start), end=later(segment.end), words=words
    )


def joined(parts: Sequence[Segment], start: float, end: float, has_words: bool) -> Segment:
    """A clip's one segment. As in faster-whisper, words narrow its times to their own."""
    words = [word for part in parts for word in part.words or ()]
    tokens = [token for part in parts for token in part.tokens]
    logprob = sum(part.avg_logprob * len(part.tokens) for part in parts)
    return Segment(
        id=0,
        seek=int(start * _SEEKS_PER_SECOND),
        start=words[0].start if words else start,
        end=words[-1].end if words else end,
        text="".join(part.text for part in parts),
        tokens=tokens,
        avg_logprob=logprob / max(len(tokens), 1),
        compression_ratio=max((part.compression_ratio for part in parts), default=0.0),
        no_speech_prob=min((part.no_speech_prob for part in parts), default=1.0),
        words=words if has_words else None,
        temperature=max((part.temperature or 0.0 for part in parts), default=0.0),
    )
