"""The options as typed keywords, for editors and type checkers. docs/options.md explains each."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from harken.media import AudioInput
from harken.voice import Voice


class _BasicOptions(TypedDict, total=False):
    language: str | None
    languages: Sequence[str] | None
    vad_threshold: float
    silence_cache: bool
    drafter: str | os.PathLike[str] | None


class AlignOptions(_BasicOptions, total=False):
    urgent: bool


class _SharedOptions(_BasicOptions, total=False):
    multilingual: bool
    task: Literal["transcribe", "translate"]
    initial_prompt: str | None
    hotwords: str | Sequence[str] | None
    replacements: Mapping[str, str] | None
    dictation: bool
    dictation_commands: Mapping[str, str] | None

    known_speakers: Mapping[str, AudioInput | Voice] | None
    speaker_model: str | os.PathLike[str] | None
    segmentation_model: str | os.PathLike[str] | None

    temperature: float | Sequence[float]
    best_of: int
    length_penalty: float | None
    seed: int
    condition_on_previous_text: bool
    suppress_tokens: Sequence[int] | None

    compression_ratio_threshold: float | None
    logprob_threshold: float | None
    no_speech_threshold: float | None
    compression_ratio_hallucination_threshold: float | None

    draft_text: str | None


class FileOptions(_SharedOptions, total=False):
    main_language: str | None
    start: float | None
    end: float | None
    word_timestamps: bool
    speakers: bool | int | tuple[int, int] | Literal["channels"]
    beam_size: int
    patience: float
    without_timestamps: bool
    max_new_tokens: int | None
    vad_filter: bool
    vad_min_silence: float
    vad_padding: float
    batch_size: int
    urgent: bool


class StreamOptions(_SharedOptions, total=False):
    speakers: bool | int | tuple[int, int]
    hypothesis_model: str | os.PathLike[str] | None
    update_interval: float | None
    end_silence: float
    max_backlog: float
