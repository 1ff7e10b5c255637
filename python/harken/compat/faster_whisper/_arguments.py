"""Turns the arguments of faster-whisper's `transcribe` into Harken's options."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from numbers import Real
from typing import Any, TypeAlias

from harken import OptionError
from harken.compat.faster_whisper._results import TranscriptionOptions
from harken.compat.faster_whisper.vad import VadOptions, nearest

Clip: TypeAlias = tuple[float, float | None]

OPENING_MARKS = "\"'“¿([{-"
CLOSING_MARKS = "\"'.。,，!！?？:：”)]}、"

_SAME_NAME = (
    "task",
    "beam_size",
    "best_of",
    "patience",
    "temperature",
    "compression_ratio_threshold",
    "no_speech_threshold",
    "condition_on_previous_text",
    "suppress_tokens",
    "without_timestamps",
    "word_timestamps",
    "multilingual",
    "max_new_tokens",
    "batch_size",
)
_FLAGS = ("condition_on_previous_text", "without_timestamps", "word_timestamps", "multilingual")

# The values that ask for nothing but what Harken does anyway.
_FIXED = {
    "length_penalty": (0, 1),
    "repetition_penalty": (1,),
    "no_repeat_ngram_size": (0,),
    "prompt_reset_on_temperature": (0.5,),
    "prefix": (None, ""),
    "suppress_blank": (True,),
    "max_initial_timestamp": (1,),
    "chunk_length": (None, 30),
}
_FIXED_FOR_WORDS = {
    "prepend_punctuations": (OPENING_MARKS,),
    "append_punctuations": (CLOSING_MARKS,),
    "hallucination_silence_threshold": (None,),
}
_FIXED_FOR_DETECTION = {
    "language_detection_threshold": (None, 0.5),
    "language_detection_segments": (1,),
}
_FIXED_FOR_VAD = {
    "neg_threshold": (None,),
    "min_speech_duration_ms": (0,),
    "max_speech_duration_s": (math.inf, 30),
}


class Request:
    """`options` and `clips` are for Harken, and `notes` says what it cannot honour."""

    def __init__(
        self, arguments: Mapping[str, Any], default_vad: VadOptions, is_batched: bool = False
    ) -> None:
        self.arguments = arguments
        self.notes: list[str] = []
        self.options = {name: arguments[name] for name in _SAME_NAME if name in arguments}
        self.options |= {name: bool(arguments[name]) for name in _FLAGS}
        self.options["logprob_threshold"] = arguments["log_prob_threshold"]
        # Their exponent applies to the length itself, so 1 is Harken's default: the plain mean.
        self.options["length_penalty"] = 0 if arguments["length_penalty"] == 0 else None

        self._note_ignored(arguments, _FIXED)
        if arguments["word_timestamps"]:
            self._note_ignored(arguments, _FIXED_FOR_WORDS)
        if not arguments["language"]:
            self._note_ignored(arguments, _FIXED_FOR_DETECTION)

        clips = _read_clips(arguments["clip_timestamps"], keeps_empty=is_batched)
        self.batches_clips = is_batched and bool(clips)
        self.clips: list[Clip] = clips or [(0, None)]
        self.vad: VadOptions | None = None
        self.options["vad_filter"] = bool(arguments["vad_filter"]) and not clips
        if self.options["vad_filter"]:
            self.vad = _read_vad(arguments["vad_parameters"], default_vad)
            self._set_vad(self.vad)

    def described(self) -> TranscriptionOptions:
        temperature = self.arguments["temperature"]
        given = {
            **self.arguments,
            "temperatures": [temperature] if isinstance(temperature, Real) else list(temperature),
        }
        return TranscriptionOptions(*(given[field.name] for field in fields(TranscriptionOptions)))

    def _note_ignored(self, given: Mapping[str, Any], fixed: Mapping[str, tuple[Any, ...]]) -> None:
        self.notes += [
            f"Harken ignores {name}={given[name]!r}, so the result may differ from faster-whisper's"
            for name, harmless in fixed.items()
            if given[name] not in harmless
        ]

    def _set_vad(self, vad: VadOptions) -> None:
        self._note_ignored(vars(vad), _FIXED_FOR_VAD)
        padding = nearest(vad, "speech_pad_ms", self.notes)
        silence = nearest(vad, "min_silence_duration_ms", self.notes)
        self.options |= {
            "vad_threshold": nearest(vad, "threshold", self.notes),
            "vad_padding": padding / 1000,
            # There the padding fills a short pause. Harken would shorten the padding instead.
            "vad_min_silence": max(silence, 2 * padding) / 1000,
        }


def _read_vad(given: object, default: VadOptions) -> VadOptions:
    if isinstance(given, VadOptions):
        return given
    if not given:
        return replace(default)
    if not isinstance(given, Mapping) or not given.keys() <= vars(default).keys():
        raise OptionError(
            f"vad_parameters must be a VadOptions, or a dict with any of "
            f"{', '.join(vars(default))}, not {given!r}"
        )
    return VadOptions(**given)


def _read_clips(given: Any, keeps_empty: bool) -> list[Clip]:
    """Empty if the whole recording is meant."""
    times: list[float] = []
    try:
        items = filter(None, given.split(",")) if isinstance(given, str) else given
        for item in items if isinstance(items, Iterable) else items or ():
            times += map(float, (item["start"], item["end"]) if isinstance(item, dict) else [item])
    except (TypeError, ValueError, KeyError):
        times = [math.nan]
    clips = list(zip(times[::2], [*times[1::2], None], strict=False))
    is_ordered = all(
        0 <= start < math.inf and (end is None or start <= end) for start, end in clips
    )
    clips = [(start, end) for start, end in clips if keeps_empty or start != end]
    if not is_ordered or (times and not clips):
        raise OptionError(
            f"clip_timestamps must give each start and then its end, in seconds, not {given!r}"
        )
    return [] if times == [0] else clips
