"""The voice activity detector and its settings."""

import math
import warnings
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any

from harken import OptionError, _core
from harken.compat.faster_whisper.audio import Samples, check_mono, check_rate
from harken.media.arrays import checked_array, to_float
from harken.native import runtime
from harken.options.table import all_options

_OPTIONS = {  # Harken's name, and how many of the setting's units make one of its own
    "threshold": ("vad_threshold", 1),
    "speech_pad_ms": ("vad_padding", 1000),
    "min_silence_duration_ms": ("vad_min_silence", 1000),
}


@dataclass
class VadOptions:
    threshold: float = 0.5
    neg_threshold: float | None = None
    min_speech_duration_ms: int = 0
    max_speech_duration_s: float = math.inf
    min_silence_duration_ms: int = 2000
    speech_pad_ms: int = 400


def get_speech_timestamps(
    audio: Samples,
    vad_options: VadOptions | None = None,
    sampling_rate: int = 16000,
    **kwargs: Any,
) -> list[dict[str, int]]:
    """The `start` and `end` of each stretch of speech, in samples. Keywords are `VadOptions`."""
    options = vad_options or VadOptions(**kwargs)
    _check(options)
    notes: list[str] = []
    threshold = nearest(options, "threshold", notes)
    if options.neg_threshold is not None:
        notes.append(f"Harken ignores neg_threshold={options.neg_threshold}: it follows threshold")
    for note in notes:
        warnings.warn(note, stacklevel=2)
    samples = to_float(check_mono(checked_array(audio)))
    padding = options.speech_pad_ms / 1000
    _core.load_runtime(runtime.library_path())
    found = _core.tools.find_speech(
        runtime.SMALL_MODELS / "vad.onnx",
        _core.tools.condition([samples[None]], check_rate(sampling_rate)),
        threshold,
        options.min_silence_duration_ms / 1000,
        options.max_speech_duration_s - 2 * padding,
    )
    found = [(a, b) for a, b in found if 1000 * (b - a) > options.min_speech_duration_ms]
    # Neighbours share a pause that is too short for the padding of both.
    middles = ((end + start) / 2 for (_, end), (start, _) in pairwise(found))
    limits = pairwise([0, *middles, len(samples) / sampling_rate])
    return [
        {
            "start": round(max(start - padding, earliest) * sampling_rate),
            "end": round(min(end + padding, latest) * sampling_rate),
        }
        for (start, end), (earliest, latest) in zip(found, limits, strict=False)
    ]


def nearest(options: VadOptions, name: str, notes: list[str]) -> float:
    """The setting, moved into Harken's range with a note if it is outside."""
    value, (own, scale) = getattr(options, name), _OPTIONS[name]
    if not isinstance(value, Real) or math.isnan(value):
        raise OptionError(f"{name} in vad_parameters must be a number, not {value!r}")
    within = scale * all_options()[own].nearest(float(value) / scale)
    if not math.isclose(within, value):
        notes.append(f"Harken uses {name}={within:g}, its nearest to {value}")
    return within


def _check(options: VadOptions) -> None:
    for name, value in vars(options).items():
        if name != "neg_threshold" and not (isinstance(value, Real) and float(value) >= 0):
            raise OptionError(f"{name} must be a number of at least 0, not {value!r}")
