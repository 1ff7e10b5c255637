"""The model and the batched pipeline, with faster-whisper's signatures."""

import os
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import harken
from harken.compat.faster_whisper import _calls, _models
from harken.compat.faster_whisper._arguments import CLOSING_MARKS, OPENING_MARKS, Request
from harken.compat.faster_whisper._results import (
    Segment,
    TranscriptionInfo,
    TranscriptionOptions,
    Word,
)
from harken.compat.faster_whisper.audio import AudioFile, Samples
from harken.compat.faster_whisper.tokenizer import (
    _LANGUAGE_CODES,
    Vocabulary,
    get_suppressed_tokens,
)
from harken.compat.faster_whisper.vad import VadOptions

__all__ = [
    "BatchedInferencePipeline",
    "Segment",
    "TranscriptionInfo",
    "TranscriptionOptions",
    "VadOptions",
    "WhisperModel",
    "Word",
    "get_suppressed_tokens",
]


@dataclass(frozen=True)
class _Features:
    """What programs read from `feature_extractor`."""

    sampling_rate: int = _calls.RATE
    chunk_length: int = 30


@dataclass(frozen=True)
class _Network:
    """What programs read from CTranslate2's model."""

    is_multilingual: bool


class WhisperModel:
    """Threads may share it, whatever `num_workers` is."""

    def __init__(
        self,
        model_size_or_path: str | os.PathLike[str],
        device: str = "auto",
        device_index: int | Sequence[int] = 0,
        compute_type: str = "default",
        cpu_threads: int = 0,
        num_workers: int = 1,
        download_root: str | os.PathLike[str] | None = None,
        local_files_only: bool = False,
        files: Mapping[str, Any] | None = None,
        revision: str | None = None,
        use_auth_token: str | bool | None = None,
        **model_kwargs: Any,
    ) -> None:
        if files:
            raise harken.ModelError(
                "files holds a CTranslate2 model, which Harken cannot read; "
                "name the model that it was converted from"
            )
        if device == "cuda":
            device += f":{device_index if isinstance(device_index, int) else device_index[0]}"
        name, revision = _models.find_original(_models.prefer_folder(model_size_or_path), revision)
        self._model = _models.load(
            name,
            revision,
            device,
            compute_type,
            cpu_threads or None,
            download_root,
            local_files_only,
        )
        self.feature_extractor = _Features()

    @cached_property
    def model(self) -> _Network:
        return _Network(_calls.is_multilingual(self._model))

    @cached_property
    def hf_tokenizer(self) -> Vocabulary:
        return Vocabulary(self._model)

    @cached_property
    def supported_languages(self) -> list[str]:
        known = self._model.info.languages or _LANGUAGE_CODES
        return [code for code in _LANGUAGE_CODES if code in known]

    def transcribe(
        self,
        audio: AudioFile | Samples,
        language: str | None = None,
        task: str = "transcribe",
        log_progress: bool = False,
        beam_size: int = 5,
        best_of: int = 5,
        patience: float = 1,
        length_penalty: float = 1,
        repetition_penalty: float = 1,
        no_repeat_ngram_size: int = 0,
        temperature: float | Sequence[float] = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0),
        compression_ratio_threshold: float | None = 2.4,
        log_prob_threshold: float | None = -1.0,
        no_speech_threshold: float | None = 0.6,
        condition_on_previous_text: bool = True,
        prompt_reset_on_temperature: float = 0.5,
        initial_prompt: str | Iterable[int] | None = None,
        prefix: str | None = None,
        suppress_blank: bool = True,
        suppress_tokens: Sequence[int] | None = (-1,),
        without_timestamps: bool = False,
        max_initial_timestamp: float = 1.0,
        word_timestamps: bool = False,
        prepend_punctuations: str = OPENING_MARKS,
        append_punctuations: str = CLOSING_MARKS,
        multilingual: bool = False,
        vad_filter: bool = False,
        vad_parameters: Mapping[str, Any] | VadOptions | None = None,
        max_new_tokens: int | None = None,
        chunk_length: int | None = None,
        clip_timestamps: str | Sequence[float] = "0",
        hallucination_silence_threshold: float | None = None,
        hotwords: str | None = None,
        language_detection_threshold: float | None = 0.5,
        language_detection_segments: int = 1,
    ) -> tuple[Generator[Segment], TranscriptionInfo]:
        """Read the audio and find its language now. Each segment is decoded when it is awaited."""
        return _calls.transcribe(self._model, Request(dict(locals()), VadOptions()))

    def detect_language(
        self,
        audio: Samples | None = None,
        features: Samples | None = None,
        vad_filter: bool = False,
        vad_parameters: Mapping[str, Any] | VadOptions | None = None,
        language_detection_segments: int = 1,
        language_detection_threshold: float = 0.5,
    ) -> tuple[str, float, list[tuple[str, float]]]:
        """The language, its probability, and those of all. Harken listens until it is sure."""
        if audio is None:
            raise harken.OptionError("detect_language needs audio; Harken cannot use features")
        return _calls.describe_language(self._model.detect_language(audio))


class BatchedInferencePipeline:
    """Decodes several windows at once, so none is prompted with the text before it."""

    def __init__(self, model: WhisperModel) -> None:
        self.model = model

    def transcribe(
        self,
        audio: AudioFile | Samples,
        language: str | None = None,
        task: str = "transcribe",
        log_progress: bool = False,
        beam_size: int = 5,
        best_of: int = 5,
        patience: float = 1,
        length_penalty: float = 1,
        repetition_penalty: float = 1,
        no_repeat_ngram_size: int = 0,
        temperature: float | Sequence[float] = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0),
        compression_ratio_threshold: float | None = 2.4,
        log_prob_threshold: float | None = -1.0,
        no_speech_threshold: float | None = 0.6,
        condition_on_previous_text: bool = True,
        prompt_reset_on_temperature: float = 0.5,
        initial_prompt: str | Iterable[int] | None = None,
        prefix: str | None = None,
        suppress_blank: bool = True,
        suppress_tokens: Sequence[int] | None = (-1,),
        without_timestamps: bool = True,
        max_initial_timestamp: float = 1.0,
        word_timestamps: bool = False,
        prepend_punctuations: str = OPENING_MARKS,
        append_punctuations: str = CLOSING_MARKS,
        multilingual: bool = False,
        vad_filter: bool = True,
        vad_parameters: Mapping[str, Any] | VadOptions | None = None,
        max_new_tokens: int | None = None,
        chunk_length: int | None = None,
        clip_timestamps: Sequence[dict[str, float]] | None = None,
        hallucination_silence_threshold: float | None = None,
        batch_size: int = 8,
        hotwords: str | None = None,
        language_detection_threshold: float | None = 0.5,
        language_detection_segments: int = 1,
    ) -> tuple[Generator[Segment], TranscriptionInfo]:
        """As `WhisperModel.transcribe`, with other defaults, and one segment for each clip."""
        arguments = {**locals(), "condition_on_previous_text": False}
        request = Request(arguments, VadOptions(min_silence_duration_ms=160), is_batched=True)
        return _calls.transcribe(self.model._model, request)
